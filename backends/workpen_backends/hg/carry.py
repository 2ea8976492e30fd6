"""Copying uncommitted work into a new workspace."""

from collections.abc import Collection

from workpen import Refused, UsageError, Workspace
from workpen_backends.hg import uncommitted, work
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import literal


class Carry(HgRepository):
    def carry(self, workspace: Workspace, skip: Collection[str]) -> None:
        """With its adds, copies and renames."""
        here = self.clone(self.context.inside) if self.context.inside else self.hg
        clone, parents = self.clone(workspace), here.parents()
        if busy := work.operations(here, parents):
            raise Refused(f"{here.root} is in the middle of {busy[0].subject}; finish that first")
        if parents != [workspace.base]:
            raise UsageError(f"the work in {here.root} is on another commit than the new workspace")
        if workspace.sparse:
            raise UsageError("on Mercurial, work cannot be carried into a sparse workspace")
        found = work.file_work(here)
        pending = uncommitted.paths(here.root, found, skip)
        uncommitted.replicate(here, clone, pending)
        if unknown := pending.intersection(it.subject for it in found if it.kind == "untracked"):
            clone("forget", *literal(unknown), config=clone.hooks_off(), ok=None)
