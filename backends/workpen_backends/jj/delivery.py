"""Where the core's delivery pipeline meets jj."""

from pathlib import Path

from workpen import Changes, Scope, Workspace
from workpen_backends.jj import landing
from workpen_backends.jj.changes import JjChanges
from workpen_backends.jj.repository import stored
from workpen_backends.jj.runner import quoted
from workpen_backends.jj.trash import Trash


class Deliver(Trash):
    def changes(self, workspace: Workspace, scope: Scope) -> Changes:
        return JjChanges(self, workspace, scope)

    def recover(
        self, workspace: Workspace | None, note: landing.Note, scratch: Path
    ) -> bool | None:
        return landing.recover(self, workspace, note)

    def behind(self, workspace: Workspace) -> int | None:
        missing = f"{quoted(stored(workspace)['name'])}@..{self.checkout(None).head}"
        counted = self.reader("log", "--count", f"-r={missing}", ok=None)
        return None if counted.status else int(counted.text)
