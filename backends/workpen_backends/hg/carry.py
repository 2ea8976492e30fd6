"""Copying uncommitted work into a new workspace."""

from collections.abc import Collection

from workpen import UsageError, Workspace, require_carriable
from workpen_backends.hg import uncommitted, work
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import literal


class Carry(HgRepository):
    def carry(self, workspace: Workspace, skip: Collection[str]) -> None:
        """With its adds, copies and renames."""
        here = self.clone(self.context.inside) if self.context.inside else self.hg
        clone, parents = self.clone(workspace), here.parents()
        unfinished = [it.subject for it in work.operations(here, parents)]
        require_carriable(workspace, str(here.root), here.checked_out(), unfinished)
        if workspace.sparse:
            raise UsageError("on Mercurial, work cannot be carried into a sparse workspace")
        found = work.file_work(here)
        pending = uncommitted.paths(here.root, found, skip)
        uncommitted.replicate(here, clone, pending)
        if unknown := pending.intersection(it.subject for it in found if it.kind == "untracked"):
            clone("forget", *literal(unknown), config=clone.hooks_off(), ok=None)
