"""What a backend may add for a person at a terminal. Having the methods is enough."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from workpen.backend.delivery import Changes
from workpen.model import Workspace


@runtime_checkable
class Completing(Protocol):
    """Names for the Tab key, so they must come quickly and without asking a server."""

    def branch_names(self) -> Iterable[str]:
        """The existing branches, as `--branch` takes them."""

    def revision_names(self) -> Iterable[str]:
        """The branches, tags and so on, as `--base` takes them."""


@runtime_checkable
class Paging(Protocol):
    def pager(self) -> str | None:
        """The shell command that the user has chosen as this VCS's pager, if any."""


@runtime_checkable
class Stamping(Protocol):
    """Lets `list` remember a workspace's conflicts and lines. The core watches the files."""

    def stamp(self, workspace: Workspace) -> str:
        """Text that changes with the revisions and the staged files of it or the main checkout."""


@runtime_checkable
class LineCounting(Protocol):
    def count_lines(self, changes: Changes) -> tuple[int, int] | None:
        """The lines that `changes.diff` adds and removes. With None, the core reads that diff."""
