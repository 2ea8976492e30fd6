"""What a backend may be able to do beyond create and remove. Having the methods is enough."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from workpen.errors import WorkpenError
from workpen.model import Work, Workspace


@runtime_checkable
class Restorable(Protocol):
    """Removal by renaming: the core calls `save`, renames the folder away, then calls `remove`.

    Without this the core copies the folder to the trash and calls `remove` with it in place.
    All three methods are idempotent and cope with a half-made or missing workspace.
    """

    def save(self, workspace: Workspace) -> None:
        """Secure what `restore` needs from outside the folder. Destroy nothing."""

    def restore(self, workspace: Workspace) -> None:
        """Undo a `remove`, even a partial one. The folder, if it had one, is back in place."""

    def discard(self, workspace: Workspace) -> None:
        """Let go of what `save` secured."""


class Bulk(NamedTuple):
    files: Sequence[str]
    """Tracked files whose bytes `refill` can reproduce."""
    folders: Sequence[str]
    """Folders that are ignored as a whole."""


@runtime_checkable
class Sheddable(Protocol):
    """Lets a trash that is over its size drop what can be had again."""

    def bulk(self, workspace: Workspace) -> Bulk:
        """Read a removed workspace, whose `path` is now in the trash. Compare real content."""

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        """Write these shed files again, just after `restore`."""


class StaleSpare(WorkpenError):
    """Raised by `adopt` when this spare cannot become what a cold create would give."""


@runtime_checkable
class Spareable(Protocol):
    """Checkouts made ahead of time. A spare has a `path`, `home`, `base`, `sparse` and `data`."""

    def spare_key(self) -> str:
        """Digest all that shapes a checkout's files, apart from the revision and `sparse`."""

    def prepare(self, spare: Workspace) -> Iterable[str]:
        """Check out at `spare.path`, leaving no trace outside it and `spare.home`.

        The core seals the result and never hands out a spare in which anything changed since.
        Return the folders, if any, whose content changes by itself and must stay unsealed.
        """

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        """In place of `create`: rename `spare.path` to `workspace.path` and finish the job."""


@runtime_checkable
class SpareVerifier(Protocol):
    """For a VCS that checks files faster than Python does. The core still checks the folders."""

    def files_intact(self, spare: Workspace) -> bool: ...


@runtime_checkable
class IncludeMatcher(Protocol):
    """The gitignore matching that the include copier needs. Folders end in `/`."""

    def ignored_entries(self) -> list[str]:
        """The main checkout's ignored files and folders, without entering those folders."""

    def matching(self, patterns: str, paths: Sequence[str]) -> list[str]:
        """Those of `paths` that `patterns` select."""

    def ignored_in(self, workspace: Workspace, paths: Sequence[str]) -> list[str]:
        """Those of `paths` that would be ignored in the workspace."""


@runtime_checkable
class LinkIgnorer(Protocol):
    """For a VCS in which a rule that ignores a folder does not ignore a link in its place."""

    def ignore_links(self, workspace: Workspace, paths: Sequence[str]) -> None: ...


@runtime_checkable
class Lockable(Protocol):
    """Tells the VCS itself that a workspace has an owner."""

    def mark_held(self, workspace: Workspace, held: bool) -> None: ...


@runtime_checkable
class Relinkable(Protocol):
    """Mends the links between a workspace and a repository that was moved or copied."""

    def relink(self, workspace: Workspace) -> None: ...


@runtime_checkable
class Tidy(Protocol):
    """Clears, during a sweep, what crashes left on a server."""

    def tidy(self, known_ids: Collection[str]) -> None:
        """Spare the workspaces with these ids, anything recent, and all that is not ours."""


class Delivery(NamedTuple):
    """The outcome of a merge or a publish."""

    summary: str
    delivered: Sequence[Work] = ()
    """What `inspect` will go on reporting, but is no longer work for as long as it is unchanged."""


@runtime_checkable
class Diffable(Protocol):
    """Here and below, `skip` holds the files that workpen and `setup` put in: leave them out."""

    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        """Everything since the base as a git-style unified diff. Change nothing."""


@runtime_checkable
class Mergeable(Protocol):
    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        """Bring the work into the main checkout, or raise `Conflict` and change nothing."""


@runtime_checkable
class Publishable(Protocol):
    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        """Put the work on the server, where it disturbs nobody."""


@runtime_checkable
class Locatable(Protocol):
    """For a VCS whose checkouts only a server can place. Asked when no `find_root` answers."""

    @classmethod
    def ask_root(cls, start: Path) -> Path | None: ...
