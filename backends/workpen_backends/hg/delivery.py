"""Where the core's diff, merge, sync and publish enter the backend."""

from pathlib import Path

from workpen import Changes, Scope, Workspace
from workpen_backends.hg import landing
from workpen_backends.hg.ancestry import Ancestry
from workpen_backends.hg.bases import Bases


class Deliver(Bases):
    def changes(self, workspace: Workspace, scope: Scope) -> Changes:
        from workpen_backends.hg.changes import (
            HgChanges,
        )  # only now, so that `create` starts sooner

        if not scope.only_reads:
            self.migrate()
        return HgChanges(self, workspace, scope)

    def recover(
        self, workspace: Workspace | None, note: landing.Note, scratch: Path
    ) -> bool | None:
        return landing.recover(self.clone(workspace) if workspace else self.hg, note, scratch)

    def behind(self, workspace: Workspace) -> int | None:
        tips, heads = self.clone(workspace).parents(), self.hg.parents()
        if not (tips and heads):
            return None
        return Ancestry(self, workspace, tips[0], self.hg, heads[0]).behind
