"""The interface between the core, which decides, and a backend, which knows its VCS."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from workpen.backend.remote import last_known_tip, shared_fetch
from workpen.errors import BackendUnavailable, Unsupported
from workpen.model import Damage, EditState, Progress, Standing, Status, Work, Workspace
from workpen.system.files import read_json, write_json
from workpen.system.locks import lock


@dataclass(frozen=True)
class Context:
    """What the core gives a backend for one operation."""

    source: Path
    """The main checkout."""
    start: Path
    """The folder that the operation was started in."""
    inside: Workspace | None
    """The workspace that holds `start`, if one does."""
    state: Path
    """A private folder for what the backend remembers about this repository."""
    options: Mapping[str, Any]
    """The values of the backend's own `options`."""
    fetch_every: float
    timeout: float
    """Seconds for which a server may stay silent, except while it deals with a write."""
    progress: Callable[[Progress], None]
    live: Callable[[], list[Workspace]]
    """Reads this backend's workspaces, apart from those in the trash."""
    trashed: Callable[[], list[Workspace]]
    """Reads those in the trash. Each `path` is where its files lie now."""
    colocated: Sequence[type["IsolationBackend"]] = ()
    """The other backends whose VCS shares the main checkout, as jj may with git."""

    def lock(self, name: str = "repository") -> AbstractContextManager[object]:
        """Exclude other threads and processes. Not re-entrant; keep checkouts outside it."""
        return lock(self.state / f"{name}.lock")

    def refresh(self, fetch: Callable[[], str | None], remote: str = "") -> str | None:
        """Have `fetch` bring in and return the tip of `remote`, unless another caller just did.

        If it raises `Unreachable`, the user gets a notice and the result is None. The caller
        then goes on from the last known tip.
        """
        self.progress(Progress("fetching"))
        return shared_fetch(self.state, fetch, remote, self.fetch_every)

    @property
    def last_known_tip(self) -> str | None:
        """What the last `fetch` that succeeded has returned."""
        return last_known_tip(self.state)

    @property
    def forks(self) -> dict[str, str]:
        """The branches that workpen has made, each with the revision at which its work began."""
        return dict(read_json(self.state / "forks.json", {}))

    def set_fork(self, branch: str, fork: str | None) -> None:
        """None forgets the branch. The caller holds `lock()`."""
        forks = self.forks | {branch: fork}
        write_json(self.state / "forks.json", {name: at for name, at in forks.items() if at})


class IsolationBackend(ABC):
    """One version-control system. Register it in the entry-point group `workpen.backends`.

    An instance serves one operation, so it may cache freely. Only `create` and `remove` are
    required; `workpen.backend.protocols` has the optional abilities.
    """

    title: ClassVar[str] = ""
    """The system's name, if it is not the backend's."""
    commit_advice: ClassVar[str] = ""
    """A sentence that tells an agent how to record its work in a workspace."""
    default_root: ClassVar[str] = "../{repository}.worktrees"
    fallback_root: ClassVar[str | None] = None
    """For a checkout whose parent folder is not writable, or is on another filesystem."""
    options: ClassVar[Mapping[str, str | bool | int]] = {}
    """Settings in the backend's own table, with their defaults."""
    guarded_options: ClassVar[frozenset[str]] = frozenset()
    """Those options, such as commands, that a repository's own file may set only with trust."""
    priority: ClassVar[int] = 0
    """Of several backends that claim the same folder, the highest wins."""
    ran_hooks = False
    """Whether the user's hooks ran in a new workspace. What they wrote there is not work."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @classmethod
    def implementation(cls) -> type["IsolationBackend"]:
        """The class to instantiate. Detection loads this one, so a large backend defers here."""
        return cls

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        """The main checkout of the innermost repository around `start`. Local and cheap.

        A backend that leaves this out is never detected, and works wherever it is chosen.
        """
        return None

    @classmethod
    def ask_root(cls, start: Path) -> Path | None:
        """The same by asking a server. It is called only when no `find_root` has an answer."""
        return None

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        """A folder that moves with the repository and that its clean commands do not reach."""
        return None

    @classmethod
    def linked_folders(cls, root: Path) -> Container[str] | None:
        """The paths of the checkouts that the VCS lists, if it can move or forget one by itself.

        This is asked before every operation, so it must start no program.
        """
        return None

    @classmethod
    def missing(cls) -> str | None:
        """Say what the backend lacks on this machine, and how to install it."""
        return None

    @classmethod
    def forget_branch(cls, root: Path, name: str) -> None:
        """A colocated backend is about to delete this branch. If this raises, the branch stays."""

    def resolve(self, base: str) -> str:
        """Fix "fresh", "head", a revision or a request (see `request_number`) to one revision."""
        return base

    def fetch(self) -> None:
        """Learn what has landed on the server, for the next `inspect`."""
        self.resolve("fresh")

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        """Set `branch`, `env` and `data`, changing nothing outside; they are recorded next.

        `branch` comes as the core's proposal. Make it a name that the VCS allows, or None. If the
        backend is `Branching`, the core deals with a branch that exists, and with `reuse`.
        """
        workspace.branch = None
        if workspace.sparse:
            raise Unsupported(f"the {workspace.backend} backend cannot make sparse workspaces")

    @abstractmethod
    def create(self, workspace: Workspace) -> None:
        """Make a complete checkout at `workspace.path`, whose parent exists."""

    def finish(self, workspace: Workspace) -> None:
        """Complete a new workspace once its files, perhaps from a spare, and its branch exist."""

    def share_hooks(self, workspace: Workspace) -> Sequence[str]:
        """Make the main checkout's hooks guard a new workspace. Return the files put there."""
        return ()

    def carry(self, workspace: Workspace, skip: Collection[str]) -> None:
        """Copy the uncommitted work around `context.start` into a new workspace on its revision."""
        raise Unsupported(f"the {workspace.backend} backend cannot carry work along")

    def strays(self) -> Iterable[Path]:
        """The linked checkouts of this repository that other tools have made. Local and cheap."""
        return ()

    def take_over(self, workspace: Workspace) -> None:
        """In place of `plan` and `create`, for one of the `strays`. Set `base` and `fork` too."""

    def inspect(self, workspace: Workspace) -> Status:
        """Find what exists only here; if the folder is gone, what is left elsewhere."""
        return Status.unknown(f"the {workspace.backend} backend cannot look for work")

    def learn_of_pushes(self, workspace: Workspace) -> bool:
        """Ask the server, if the VCS does not note pushes. True if `inspect` may now find less."""
        return False

    @abstractmethod
    def remove(self, workspace: Workspace) -> None:
        """Undo what `create` did outside the folder; the core removes the folder itself.

        Idempotent, and copes with a half-made workspace and with a folder that is gone.
        """

    def can_merge(self) -> bool:
        """Whether to advise a merge. Not where there is no main checkout to merge into."""
        return self.overrides("changes")

    def behind(self, workspace: Workspace) -> int | None:
        """How many revisions the main checkout has that the workspace lacks. Quick."""
        return None

    def standing(self, root: Path) -> Standing:
        """For an agent's tool that does not know this VCS. `root` may be the main checkout."""
        return Standing()

    def edits(self, root: Path) -> Mapping[str, EditState]:
        """For such a tool too: each file that differs from the revision that is checked out."""
        raise Unsupported("this backend cannot list a checkout's uncommitted files")

    def committed(self, root: Path, path: str) -> bytes | None:
        """The content of one of the `edits` in that revision."""
        return None

    def undelivered(self, workspace: Workspace, delivered: Sequence[Work]) -> Collection[Work]:
        """The part of this delivered work that is no longer where it went, as after a revert."""
        return ()

    def recognises(self, workspace: Workspace) -> bool:
        """Whether the folder has a mark that `create` gave to this very workspace."""
        return False

    def relink(self, workspace: Workspace) -> None:
        """Repair the links between a workspace and a repository that was moved or copied."""

    def find_unlinked(self, workspace: Workspace) -> Path | None:
        """Where its folder is, if the VCS has moved or forgotten it. See `linked_folders`."""
        return None

    def link_again(self, before: Workspace, workspace: Workspace) -> None:
        """Make the folder that `find_unlinked` has found a whole checkout. Idempotent."""

    def damage(self, workspace: Workspace) -> Iterable[Damage]:
        """What a power cut has done to the VCS's own files, in the order in which to mend it."""
        return ()

    def mark_held(self, workspace: Workspace, held: bool) -> None:
        """Lock the workspace in the VCS, or unlock it, as a process takes or gives up its hold."""

    def ignore_links(self, workspace: Workspace, paths: Sequence[str]) -> None:
        """Keep our links and copies out of commits. Each call names all of them."""

    def leave_untracked(self, workspace: Workspace, paths: Sequence[str]) -> None:
        """Keep what `setup` has left out of commits, if the VCS adds new files by itself."""

    def shared_hooks(self) -> Sequence[Path]:
        """Hooks and settings files that a workspace can write, and the main checkout runs."""
        return ()

    def files_intact(self, spare: Workspace) -> bool | None:
        """Whether a spare's files are unchanged. With None, the core compares them itself."""
        return None

    def tidy(self, known_ids: Collection[str]) -> None:
        """Delete what crashes left on a server, unless it is recent, known, or not ours."""

    def close(self) -> None:
        """End the helper processes and connections that this operation opened."""

    @classmethod
    def overrides(cls, method: str) -> bool:
        """Whether the backend has this method of its own, and not just a default."""
        return any(method in vars(kind) for kind in cls.__mro__ if kind is not IsolationBackend)

    @classmethod
    def require(cls) -> None:
        if lacking := cls.missing():
            raise BackendUnavailable(lacking)
