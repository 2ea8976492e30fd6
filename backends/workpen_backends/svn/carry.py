"""Copying uncommitted work into a new workspace."""

import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from workpen import Refused, Status, UsageError, Workspace
from workpen_backends.svn import origins
from workpen_backends.svn.apply import apply
from workpen_backends.svn.branches import Branches
from workpen_backends.svn.own_work import OwnWork
from workpen_backends.svn.scan import Scan


class Carry(Branches):
    def carry(self, workspace: Workspace, skip: Collection[str]) -> None:
        """With its moves and properties. Files that are unversioned there are added here."""
        here, svn = self.start("head").source, self.svn.at(workspace.path)
        if workspace.branch_state.reused:
            raise UsageError(f"the work in {here} is not on the branch {workspace.branch}")
        if workspace.sparse:
            raise UsageError("on Subversion, work cannot be carried into a sparse workspace")
        with tempfile.TemporaryDirectory(prefix="workpen-") as scratch:
            own = OwnWork(self, replace(workspace, path=here, data={}), skip, Path(scratch))
            if obstacles := Status(own.scan.work()).obstacles:
                raise Refused(f"{here} is not ready: {'; '.join(obstacles)}")
            moved = origins.repeatable(own.scan, Scan(svn), own.changes)
            apply(svn, {path: change.new for path, change in own.changes.items()}, moved)
