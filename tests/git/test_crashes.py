"""Faults in the steps that only git has. `BackendContract` injects them into the others."""

import pytest

from support.shell import write
from workpen.testing.checkout import assert_nothing_left
from workpen.testing.faults import interrupt, steps


@pytest.mark.parametrize("fault", ["kill", "ctrl-c", "full disk"])
def test_create_with_includes(repo, fault, tmp_path):
    write(repo.path, {".env": "secret", ".worktreeinclude": ".env"})
    database = tmp_path / "database"
    workspaces = repo.open(base="head", setup=f"touch {database}", teardown=f"rm -f {database}")
    before, expected = repo.state(), set(repo.files(repo.path)) - {".worktreeinclude"}
    for step in steps(lambda: workspaces.create("job"), fault):
        repo.assert_usable()
        for workspace in workspaces:
            assert set(repo.files(workspace.path)) == expected, step
            workspaces.remove(workspace)
        assert not database.exists(), step
        assert_nothing_left(repo, workspaces)
        assert repo.state() == before, step


def test_create_from_a_spare(repo, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # nothing tampers with these spares
    workspaces = repo.open(base="head")
    workspaces.warm()
    for step in steps(lambda: workspaces.create("job"), "kill"):
        repo.assert_usable()
        workspace = workspaces.create("job", reuse=True)
        assert repo.files(workspace.path) == repo.files(repo.path), step
        workspaces.remove(workspace)
        assert_nothing_left(repo, workspaces)
        workspaces.warm()


def test_what_was_written_into_a_half_made_workspace_goes_to_the_trash(repo):
    workspaces = repo.open(setup="echo mine > written; kill -9 $PPID")
    assert interrupt(lambda: workspaces.create("job"), 10**6, "kill")
    (entry,) = workspaces.trash()
    assert (entry.files / "written").read_text() == "mine\n"


def test_shedding(repo):
    workspaces = repo.open(trash_max_size="0")
    path = workspaces.create("job").path
    write(path, {"README": "edited\n"})
    before = repo.files(path)
    workspaces.remove("job", force=True)
    for step in steps(workspaces.sweep, "kill"):
        assert repo.files(workspaces.restore("job").path) == before, step
        workspaces.remove("job", force=True)
