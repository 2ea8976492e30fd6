"""What a backend supplies for delivery: a workspace's `Changes`, and a `Trial` of landing them.

The core words the refusals, runs `check`, holds the lock, keeps the journal and rolls files back.
Paths are `/`-separated and start at the top of a checkout, which itself is ".".
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, Self

from workpen.backend.sparse import ancestors
from workpen.errors import Unsupported
from workpen.model import Work, Workspace

Method = Literal["merge", "squash", "rebase"]


class Scope(NamedTuple):
    """What the core tells a backend about one delivery."""

    into: Workspace | None
    """The target: another workspace of this backend, or None for the main checkout."""
    skip: Collection[str]
    """Files that stay behind, staged or not: included ones, and those from `setup` or `symlink`."""
    work: Sequence[Work]
    """The work that the core has just found, for a backend that can save a second look."""
    scratch: Path
    """An empty, private folder. The core deletes it afterwards, after a crash too."""
    only_reads: bool
    """Nothing will be checked out, committed, landed or pushed, so leave no trace."""


class Pushed(NamedTuple):
    summary: str
    branch: str | None = None
    """What the work is called on the server. None if there was nothing to push."""
    revision: str | None = None
    delivered: Sequence[Work] = ()
    """What `inspect` will go on reporting, but is no longer work for as long as it is unchanged."""
    url: str | None = None
    """The request's page, or the one that the server offers for opening a request."""


class Trial(ABC):
    """The result of a merge or a sync, worked out without changing any checkout.

    A merge lands in the target, and a sync in the workspace.
    """

    into: str
    """The target as its user would name it, such as a branch. For a sync, the new base."""
    onto: str | None = None
    """For a merge into a workspace: what `sync --onto` takes to get its work, if anything does."""
    is_empty: bool = False
    """Whether there is nothing to land."""
    paths: Collection[str] = ()
    """Every file, link and folder that `land` would make, change or delete."""
    conflicts: Collection[str] = ()
    edited: Collection[str] = ()
    """What is uncommitted, untracked or ignored where the result lands, and `land` could not keep.

    Those that overlap neither `paths` nor `conflicts` may be left out.
    """
    revision: str | None = None
    """The revision after `land`. None if the result lands as uncommitted changes."""
    others: Sequence[str] = ()
    """One line for each commit that comes along, and is not the workspace's own."""
    delivered: Sequence[Work] = ()
    """As in `Pushed`. It is read after `land`, or if `is_empty`."""
    advice: str = ""
    """What to type next: after a merge, or once the conflicts that a sync leaves are resolved."""
    note: Any = None
    """JSON for `Deliverable.recover`. It is read after `prepare`."""

    @property
    def added(self) -> Collection[str]:
        """As `Changes.added`, for the commits that `land` would bring."""
        return self.paths

    @abstractmethod
    def stage(self, folder: Path) -> None:
        """Write the files and links among `paths` into `folder`, as `land` would write them."""

    def check_out(self, folder: Path) -> None:
        """Make a whole checkout of the result at `folder`, for `check`. Its parent exists.

        The core just deletes the folder, so register it nowhere.
        """
        raise Unsupported("this backend cannot check out the result of a merge")

    def prepare(self, checkout: Callable[[], Path]) -> None:
        """The last step before `land`: run the user's commit hooks, and fix the result.

        `checkout()` makes a checkout of the result with the workspace's dependencies. What this
        method puts into `workspace.data` is saved before `land`.
        """

    @abstractmethod
    def land(self, staged: Path) -> None:
        """The only write. Fail if the checkout has moved, or a file in `paths` has changed.

        `staged` is the folder that `stage` has filled; leave its files there. Replace files rather
        than write into them, because the core keeps the old ones as hard links. After a failure
        just raise: the core calls `Deliverable.recover`, then puts the files back.
        """

    def announce(self) -> None:
        """Run the user's hooks for after a merge. All locks are free, so they may call workpen."""


class Changes(ABC):
    """A workspace's own work, committed or not, that the target lacks."""

    pushes_files = False
    """Whether `push` sends the files as they are by then, and not a commit."""

    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        self.workspace, self.scope = workspace, scope

    @property
    @abstractmethod
    def paths(self) -> Collection[str]:
        """All that the work touches, or more, with any folder that it renames. `list` asks."""

    @property
    def incoming(self) -> Collection[str] | None:
        """What the target has changed since the work began, committed or not, or None if unknown.

        Where it does not overlap `paths`, a forecast needs no trial.
        """
        return None

    @property
    def needs_commit(self) -> bool:
        """Whether there is uncommitted work, which `commit` must take before `land` or `push`."""
        return False

    @property
    def message(self) -> str | None:
        """The message that the uncommitted work has already, in a VCS that allows for one."""
        return None

    @property
    def check_variables(self) -> Mapping[str, str]:
        """What `check` needs in place of those variables that lead the VCS to the workspace."""
        return {}

    @property
    def added(self) -> Collection[str]:
        """The files that any commit adds that `push` would send. Needed with included files."""
        return self.paths

    def way_back(self, commit: str) -> str | None:
        """If the workspace has moved away from this commit of its own: what a user types there."""
        return None

    @abstractmethod
    def diff(self, paths: Sequence[str], against: Self | None) -> bytes:
        """The work as a git-style diff, limited to any `paths` and to what lies below them.

        With `against`, compare that workspace's files with this one's, where either has work.
        A file above `LARGE_FILE` is named as binary, and never held in memory.
        """

    @staticmethod
    def limited(files: Iterable[str], paths: Sequence[str]) -> set[str]:
        """For `diff`: those of the files that its `paths` ask for."""
        return {it for it in files if not paths or not {".", it, *ancestors(it)}.isdisjoint(paths)}

    @abstractmethod
    def trial(self, method: Method, message: str | None) -> Trial:
        """Merge into the target. Conflicts are a result; raise `Refused` for the user's policy.

        With `needs_commit`, count the uncommitted work as one more commit.
        """

    def forecast(self) -> Trial:
        """A trial that is never landed, so no policy refuses it: for `conflicts` and `check`."""
        return self.trial("squash", None)

    @abstractmethod
    def conflicts_with(self, other: Self) -> Collection[str]:
        """The files that would conflict if both workspaces were merged."""

    @abstractmethod
    def ignored(self) -> Collection[str]:
        """The workspace's ignored files and folders, without entering those folders."""

    def sync_trial(self, onto: str | None, leave_conflicts: bool) -> Trial:
        """Bring the workspace to the main checkout's revision, or to `onto` as the user typed it.

        Uncommitted work stays uncommitted, and what was published is not rewritten. With
        `leave_conflicts`, the result has the VCS's markers and conflict state.
        """
        raise Unsupported(f"the {self.workspace.backend} backend cannot sync")

    def commit(self, message: str) -> Self:
        """Commit the uncommitted work in the workspace, with the user's hooks.

        Return the changes up to that commit, without anything that was written since. They must
        keep the target as it was first read, because that is what `check` has seen.
        """
        return self

    def check_out(self, folder: Path) -> None:
        """As `Trial.check_out`, for what `push` would send."""
        raise Unsupported(f"the {self.workspace.backend} backend cannot check out its work")

    def require_pushable(self, message: str | None) -> None:
        """Raise what `push` would refuse with, so that a refusal leaves no commit behind."""

    def push(self, message: str | None) -> Pushed:
        """Put the work on the server, on a branch or shelf of its own.

        `context.timeout` bounds the connection, but not the server's hooks.
        """
        raise Unsupported(f"the {self.workspace.backend} backend cannot publish")

    def require_proposable(self) -> None:
        """As `require_pushable`, for `propose`."""
        raise Unsupported(f"the {self.workspace.backend} backend cannot open pull requests")

    def propose(self, message: str | None, *, is_draft: bool) -> str | None:
        """After `push`: open a pull request, or find the open one, and return its URL."""
        return None

    def find_pushed(self) -> Pushed | None:
        """After `push` has failed: ask the server whether the work arrived all the same."""
        return None


class Deliverable(Protocol):
    """`changes` gives a backend diff, check, conflicts, merge, sync and publish."""

    def changes(self, workspace: Workspace, scope: Scope) -> Changes:
        """Read the workspace's work. Change nothing."""

    def recover(self, workspace: Workspace | None, note: Any, scratch: Path) -> bool | None:
        """Deal with a `land` that failed or was killed, in `workspace` or the main checkout.

        Past its point of no return, finish it and return True. If the user has since moved the
        checkout on, return None. Otherwise undo what it did to the VCS's own state, locks included,
        and return False: the core then puts the files back. It may be run again.
        """
