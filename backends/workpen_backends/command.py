"""The user's own scripts, for any other system."""

from collections.abc import Mapping
from typing import ClassVar

from workpen import ConfigError, IsolationBackend, Snapshot, Status, Work, Workspace, run_script


class CommandBackend(IsolationBackend):
    options: ClassVar[Mapping[str, str]] = {"create": "", "remove": "", "inspect": ""}
    guarded_options = frozenset(options)

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        super().plan(workspace, reuse)
        # Stored, so that a workspace is removed by the scripts that it was made with.
        workspace.data = dict(self.context.options)
        for script in ("create", "remove"):
            if not workspace.data[script]:
                raise ConfigError(f"the command backend needs `{script}` under [command]")

    def create(self, workspace: Workspace) -> None:
        self._run("create", workspace)
        if not workspace.data["inspect"] and workspace.path.is_dir():
            _snapshot(workspace).take()

    def inspect(self, workspace: Workspace) -> Status:
        script = workspace.data["inspect"]
        if not script or not workspace.path.is_dir():
            return Status(_snapshot(workspace).differences())
        said = run_script("command.inspect", script, workspace, cwd=workspace.path, show=False)
        return Status([Work("changed", line) for line in said.text.splitlines() if line.strip()])

    def remove(self, workspace: Workspace) -> None:
        self._run("remove", workspace)

    def _run(self, script: str, workspace: Workspace) -> None:
        run_script(f"command.{script}", workspace.data[script], workspace, cwd=workspace.source)


def _snapshot(workspace: Workspace) -> Snapshot:
    return Snapshot(workspace.path, workspace.home / "created.json")
