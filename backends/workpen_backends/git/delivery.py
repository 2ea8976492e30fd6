"""Where the core's delivery pipeline meets git."""

from pathlib import Path

from workpen import Changes, Scope, Workspace
from workpen_backends.git import landing
from workpen_backends.git.create import Create


class Deliver(Create):
    def changes(self, workspace: Workspace, scope: Scope) -> Changes:
        from workpen_backends.git.changes import (
            GitChanges,
        )  # only now, so that `create` starts sooner

        return GitChanges(self, workspace, scope)

    def recover(
        self, workspace: Workspace | None, note: landing.Note, scratch: Path
    ) -> bool | None:
        return landing.recover(self, landing.Checkout.of(self, workspace), note)

    def can_merge(self) -> bool:
        return not self.is_bare

    def behind(self, workspace: Workspace) -> int | None:
        theirs = f"^worktrees/{self.entry(workspace).name}/HEAD"
        counted = self.git("rev-list", "--count", "HEAD", theirs, "--", ok=None)
        return None if counted.status else int(counted.text)
