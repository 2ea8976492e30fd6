"""Subversion: a working copy of its own, outside the user's.

Detection imports this module in every kind of repository, so the others load on first use.
"""

import logging
import os
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from workpen import (
    Bulk,
    ConfigError,
    Delivery,
    IsolationBackend,
    Status,
    Unsupported,
    Workspace,
    redact,
)

if TYPE_CHECKING:
    from workpen_backends.svn.bases import Bases
    from workpen_backends.svn.branches import Branch
    from workpen_backends.svn.runner import Svn

log = logging.getLogger("workpen")

_ID_FILE = ".svn/workpen-id"


class SubversionBackend(IsolationBackend):
    options: ClassVar[Mapping[str, str | bool | int]] = {
        "server_branch": False,
        "branches": "",
        "username": "",
        "password": "",
    }

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        folders = (start, *start.parents)
        return next((top for top in folders if os.path.isfile(top / ".svn/wc.db")), None)

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        return root / ".svn" if (root / ".svn/wc.db").is_file() else None

    @classmethod
    def missing(cls) -> str | None:
        if not shutil.which("svn"):
            return "svn is not on PATH; install Subversion 1.10 or newer"
        package = find_spec("svn")
        # Subversion's own bindings have the same name.
        folders = (package and package.submodule_search_locations) or ()
        if not any(os.path.exists(f"{folder}/local.py") for folder in folders):
            return "the svn backend needs the `svn` package: pip install 'workpen[svn]'"
        return None

    def resolve(self, base: str) -> str:
        return self._bases.label(self._bases.start(base).position)

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        source, options = self.context.source, self.context.options
        if workspace.path.is_relative_to(source):
            raise ConfigError(
                f"root cannot be inside {source}, where `svn cleanup --remove-unversioned` would"
                " delete the workspaces; set root to a folder outside it"
            )
        if options["server_branch"]:
            from workpen_backends.svn import branches

            branches.plan(self._svn, workspace, self._bases.origin, options["branches"], reuse)
        else:
            workspace.branch = None

    def create(self, workspace: Workspace) -> None:
        from workpen_backends.svn import create as checkout

        start = self._bases.start(workspace.requested)
        checkout.make(self._svn.at(workspace.path), start, workspace.sparse)
        self._finish(workspace)

    def _finish(self, workspace: Workspace) -> None:
        from workpen_backends.svn import create as checkout

        (workspace.path / _ID_FILE).write_text(workspace.id)
        start = self._bases.start(workspace.requested).position
        workspace.data["origin"] = start.url
        if branch := self._branch(workspace):
            start = branch.enter(start)
        checkout.note_start(workspace, start)
        where = "its own branch" if branch else "the shared"
        log.warning("`svn commit` in %s lands on %s %s", workspace.name, where, redact(start.url))

    def inspect(self, workspace: Workspace) -> Status:
        from workpen_backends.svn.work import Survey

        branch = self._branch(workspace)
        remote = branch.inspect() if branch else Status()
        local = Survey(self._svn.at(workspace.path)).work() if workspace.path.exists() else []
        return Status([*local, *remote.work], remote.landed)

    def remove(self, workspace: Workspace) -> None:
        from workpen_backends.svn import locks

        locks.release(self._svn, workspace)
        if branch := self._branch(workspace):
            branch.delete()

    def recognises(self, workspace: Workspace) -> bool:
        with suppress(OSError):
            return (workspace.path / _ID_FILE).read_bytes() == workspace.id.encode()
        return False

    def save(self, workspace: Workspace) -> None:
        from workpen_backends.svn import locks

        locks.note(workspace)

    def restore(self, workspace: Workspace) -> None:
        from workpen_backends.svn import locks

        if branch := self._branch(workspace):
            branch.restore()
        locks.forget_released(self._svn, workspace)

    def discard(self, workspace: Workspace) -> None:
        """Nothing to let go of: the folder is self-contained, and the server forgets nothing."""

    def bulk(self, workspace: Workspace) -> Bulk:
        from workpen_backends.svn import trash as bulk

        return bulk.find(self._svn.at(workspace.path))

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        from workpen_backends.svn import trash as bulk

        bulk.refill(self._svn.at(workspace.path), files)

    def spare_key(self) -> str:
        # Keywords expand to the repository's address and to dates in the local time zone.
        return repr((self._bases.origin.repository, os.environ.get("TZ")))

    def prepare(self, spare: Workspace) -> Iterable[str]:
        from workpen_backends.svn import create as checkout

        return checkout.prepare(self._svn.at(spare.path), self._bases.start(spare.requested), spare)

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        from workpen_backends.svn import create as checkout

        checkout.adopt(self._svn.at(workspace.path), self._bases.start(workspace.requested), spare)
        self._finish(workspace)

    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        from workpen_backends.svn import changes

        return changes.diff(self._svn.at(workspace.path), workspace, skip)

    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        from workpen_backends.svn import merge as merging

        return merging.merge(self._svn, workspace, self._branch(workspace), skip)

    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        from workpen_backends.svn import delivery as publishing

        branch = self._branch(workspace)
        if branch is None:
            raise Unsupported(
                f"{workspace.name} has no branch of its own on the svn server; use `workpen merge`,"
                " or create workspaces with svn.server_branch = true"
            )
        return publishing.publish(self._svn.at(workspace.path), workspace, branch, skip, message)

    @cached_property
    def _svn(self) -> "Svn":
        from workpen_backends.svn.runner import Svn

        return Svn(self.context.source, self.context.options)

    @cached_property
    def _bases(self) -> "Bases":
        from workpen_backends.svn.bases import Bases

        return Bases(self.context, self._svn)

    def _branch(self, workspace: Workspace) -> "Branch | None":
        if "branch" not in workspace.data:
            return None
        from workpen_backends.svn.branches import Branch

        return Branch(self._svn, workspace)
