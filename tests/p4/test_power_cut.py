from pathlib import Path

import P4
import pytest

from support.p4 import edit, file, p4, submit
from support.shell import write
from workpen import Conflict


@pytest.mark.parametrize("name", [".p4config", ".workpen-p4ignore"])
@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_settings_file_is_found_and_mended(checkout, workspaces, name, lose):
    write(checkout.path, {"modules/package.txt": "shared\n"})
    workspace = workspaces.create("one", symlink=["modules"])
    before = (workspace.path / name).read_text()
    lose(workspace.path / name)
    (problem,) = workspaces.doctor()["problems"]
    assert name in problem
    assert workspaces.doctor(repair=True)["problems"] == []
    assert (workspace.path / name).read_text() == before
    assert P4.P4(cwd=str(workspace.path)).client == f"workpen-{workspace.id}"


def test_a_restore_without_its_saved_state_claims_only_what_it_can_prove(checkout, workspaces):
    workspace = workspaces.create("one")
    submit(checkout.path, {"src/app.txt": "newer\n"})
    p4(workspace.path, "sync", file(workspace.path))
    edit(workspace.path, {"README": "agent\n"})
    files = checkout.files(workspace.path)
    workspaces.remove(workspace, force=True)
    (saved,) = Path(workspaces.doctor()["state"]).rglob("p4-client.json")
    saved.write_bytes(b"")
    assert saved.name in workspaces.doctor()["problems"][0]

    workspace = workspaces.restore("one")
    assert (checkout.files(workspace.path), workspaces.doctor()["problems"]) == (files, [])
    assert [it.subject for it in workspaces.status(workspace).work] == ["README", "src/app.txt"]
    with pytest.raises(Conflict):
        workspaces.merge(workspace)
    assert workspaces.sync(workspace, leave_conflicts=True).files == ["README"]


def test_an_emptied_copy_of_a_merged_file_is_no_base(checkout, workspaces):
    workspace = workspaces.create("one")
    write(workspace.path, {"new": "first\n"})
    workspaces.merge(workspace)
    (copy,) = (workspace.home / "p4-merged").iterdir()
    copy.write_bytes(b"")
    write(workspace.path, {"new": "second\n"})
    assert workspaces.status(workspace).conflicts == ["new"]
    assert (checkout.path / "new").read_text() == "first\n"
