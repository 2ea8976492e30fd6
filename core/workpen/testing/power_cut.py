"""A power cut leaves empty the files that had not reached the disk."""

from pathlib import Path

from workpen import Workspace, Workspaces
from workpen.testing.checkout import Checkout, Fixtures


class PowerCutTests(Fixtures):
    def test_an_empty_file_of_a_live_workspace_loses_nothing(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        for name in _files_of(workspace := _with_work(workspaces)):
            files = checkout.files(workspace.path)
            (workspace.home / name).write_bytes(b"")
            workspaces.remove("job", force=True)
            assert checkout.files(workspaces.restore("job").path) == files, name
        workspaces.remove("job", force=True)
        workspaces.create("job")

    def test_an_empty_record_in_the_trash_loses_nothing(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        workspace = _with_work(workspaces)
        files = checkout.files(workspace.path)
        workspaces.remove("job", force=True)
        (workspace.home.parents[1] / "trash" / workspace.id / "record.json").write_bytes(b"")
        assert checkout.files(workspaces.restore("job").path) == files


def _with_work(workspaces: Workspaces) -> Workspace:
    workspace = workspaces.create("job")
    (workspace.path / "only-here.txt").write_text("work\n")
    return workspace


def _files_of(workspace: Workspace) -> list[Path]:
    files = (path for path in workspace.home.rglob("*") if path.is_file())
    return sorted(path.relative_to(workspace.home) for path in files)
