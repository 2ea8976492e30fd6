"""The interface between the core, which decides, and a backend, which knows its VCS."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from workpen.errors import BackendUnavailable, Unreachable, Unsupported
from workpen.model import Progress, Status, Workspace
from workpen.system.files import read_json, write_json
from workpen.system.locks import lock

log = logging.getLogger("workpen")


@dataclass(frozen=True)
class Context:
    """What the core lends to a backend."""

    source: Path
    """The main checkout."""
    start: Path
    """The folder that the caller stands in."""
    inside: Workspace | None
    """The workspace that holds `start`, if one does."""
    state: Path
    """A private folder for what the backend remembers about this repository."""
    options: Mapping[str, Any]
    """The values of the backend's own `options`."""
    fetch_every: float
    progress: Callable[[Progress], None]

    def lock(self, name: str = "repository") -> AbstractContextManager[object]:
        """Exclude other threads and processes. Not re-entrant; keep checkouts outside it."""
        return lock(self.state / f"{name}.lock")

    def refresh(self, fetch: Callable[[], None]) -> None:
        """Have `fetch` bring in the remote's tip, unless another caller just did.

        When it raises `Unreachable` the user gets a notice, and the caller goes on from the
        last known tip.
        """
        asked = time.time()
        stamp = self.state / "fetch.json"
        with self.lock("fetch"):
            last = read_json(stamp, {"at": 0.0, "failure": None})
            allowance = 0 if last["failure"] else self.fetch_every
            if not asked - allowance <= last["at"] <= time.time():
                self.progress(Progress("fetching"))
                last = {"at": time.time(), "failure": None}
                try:
                    fetch()
                except Unreachable as error:
                    # Dated at its end, so that all who waited for it share the failure.
                    last = {"at": time.time(), "failure": str(error)}
                write_json(stamp, last)
        if last["failure"]:
            log.warning("starting from the last known tip: %s", last["failure"])


class IsolationBackend(ABC):
    """One version-control system. Register it in the entry-point group `workpen.backends`.

    An instance serves one operation, so it may cache freely. See `workpen.abilities` for more.
    """

    default_root: ClassVar[str] = "../{repository}.worktrees"
    options: ClassVar[Mapping[str, str | bool | int]] = {}
    """Settings in the backend's own table, with their defaults."""
    guarded_options: ClassVar[frozenset[str]] = frozenset()
    """Those options, such as commands, that a repository's own file may set only with trust."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.ran_hooks = False
        """Set it when the user's hooks ran in a new workspace: what they wrote is not work."""

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        """The main checkout of the innermost repository around `start`. Local and cheap.

        A backend that leaves this out is never detected, and works wherever it is chosen.
        """
        return None

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        """A folder that moves with the repository and that its clean commands do not reach."""
        return None

    @classmethod
    def missing(cls) -> str | None:
        """Say what the backend lacks on this machine, and how to install it."""
        return None

    def resolve(self, base: str) -> str:
        """Fix "fresh", "head", a revision or a request (see `request_number`) to one revision."""
        return base

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        """Set `branch`, `env` and `data`, changing nothing outside; they are recorded next.

        `branch` comes as the core's proposal. Raise `NameTaken` if it exists, unless `reuse`.
        """
        workspace.branch = None
        if workspace.sparse:
            raise Unsupported(f"the {workspace.backend} backend cannot make sparse workspaces")

    @abstractmethod
    def create(self, workspace: Workspace) -> None:
        """Make a complete checkout at `workspace.path`, whose parent exists."""

    def inspect(self, workspace: Workspace) -> Status:
        """Find what exists only here; if the folder is gone, what is left elsewhere."""
        return Status.unknown(f"the {workspace.backend} backend cannot look for work")

    @abstractmethod
    def remove(self, workspace: Workspace) -> None:
        """Undo what `create` did outside the folder; the core sees to the folder itself.

        Idempotent, and copes with a half-made workspace and with a folder that is gone.
        """

    def recognises(self, workspace: Workspace) -> bool:
        """Whether the folder bears a mark that `create` gave to this very workspace."""
        return False

    def close(self) -> None:  # noqa: B027
        """End the helper processes and connections that this operation opened."""

    @classmethod
    def require(cls) -> None:
        if lacking := cls.missing():
            raise BackendUnavailable(lacking)
