"""What a backend may be able to do beyond create and remove. Having the methods is enough."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from workpen.errors import WorkpenError
from workpen.model import Workspace


@runtime_checkable
class Restorable(Protocol):
    """Removal by renaming: the core calls `save`, renames the folder away, then calls `remove`.

    Without this the core copies the folder to the trash and calls `remove` with it in place.
    All three methods are idempotent and cope with a half-made or missing workspace.
    """

    def save(self, workspace: Workspace) -> None:
        """Save what `restore` needs from outside the folder. Destroy nothing."""

    def restore(self, workspace: Workspace) -> None:
        """Undo a `remove`, even a partial one. The folder, if it had one, is back in place."""

    def discard(self, workspace: Workspace) -> None:
        """Delete what `save` saved."""


class Bulk(NamedTuple):
    files: Sequence[str]
    """Tracked files whose bytes `refill` can reproduce."""
    folders: Sequence[str]
    """Folders that are ignored as a whole."""


@runtime_checkable
class Sheddable(Protocol):
    """Lets a trash that is over its size delete the files that can be checked out again."""

    def bulk(self, workspace: Workspace) -> Bulk:
        """Read a removed workspace, whose `path` is now in the trash. Compare real content."""

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        """Write these deleted files again, just after `restore`."""


class StaleSpare(WorkpenError):
    """Raised by `adopt` when this spare cannot become what `create` would give."""


@runtime_checkable
class Spareable(Protocol):
    """Checkouts made ahead of time. A spare has a `path`, `home`, `base`, `sparse` and `data`."""

    def spare_key(self) -> str:
        """A digest of the settings that affect a checkout's files, apart from `sparse`."""

    def prepare(self, spare: Workspace) -> Iterable[str]:
        """Check out at `spare.path`, leaving no trace outside it and `spare.home`.

        The core never hands out a spare in which anything has changed since. Return the folders,
        if any, whose content changes by itself and must be left out of that check.
        """

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        """In place of `create`: rename `spare.path` to `workspace.path`, and update it."""


@runtime_checkable
class IncludeMatcher(Protocol):
    """The gitignore matching that the include copier needs. Folders end in `/`."""

    def ignored_entries(self) -> list[str]:
        """The main checkout's ignored files and folders, without entering those folders."""

    def matching(self, patterns: str, paths: Sequence[str]) -> list[str]:
        """Those of `paths` that `patterns` select."""

    def ignored_in(self, workspace: Workspace, paths: Sequence[str]) -> list[str]:
        """Those of `paths` that would be ignored in the workspace."""
