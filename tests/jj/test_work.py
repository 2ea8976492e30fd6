import os

import pytest

from support.jj import commit, jj, log
from support.shell import write
from workpen import WouldLoseWork
from workpen.store.project import Project
from workpen.system.files import delete_tree
from workpen.testing.checkout import assert_nothing_left


def test_looking_adds_no_file_to_a_commit(repo, workspaces):
    workspace = workspaces.create("job")
    write(workspace.path, {"new": "", "README": "edited\n"})
    write(repo.path, {"README": "the user's\n", "secret": ""})
    assert workspaces.status(workspace).conflicts == ["README"]
    assert len(workspaces.diff(workspace).files) == 2
    assert jj(workspace.path, "diff", "--summary", "--ignore-working-copy") == "M README"
    assert repo.jj("diff", "--summary", "--ignore-working-copy") == ""


def test_a_name_that_jj_cannot_read_blocks_and_comes_back(workspaces):
    file = workspaces.create("job").path / os.fsdecode(b"caf\xe9")
    file.write_text("work\n")
    with pytest.raises(WouldLoseWork):
        workspaces.remove("job")
    workspaces.remove("job", force=True)
    workspaces.restore("job")
    assert file.read_text() == "work\n"


def test_a_stale_workspace_holds_work_only_if_its_files_have_changed(repo, workspaces):
    repo.jj("config", "set", "--repo", "snapshot.auto-update-stale", "true")
    commit(repo.path, {"mine": "first\n"})
    idle, busy = (workspaces.create(name, base="head") for name in ("idle", "busy"))
    write(busy.path, {"README": "only on the disk\n"})
    write(repo.path, {"mine": "amended\n"})
    repo.jj("squash")
    workspaces.remove(idle)
    with pytest.raises(WouldLoseWork, match="update-stale"):
        workspaces.remove(busy)
    assert (busy.path / "README").read_text() == "only on the disk\n"


def test_a_removal_hides_no_commit_of_the_users(repo, workspaces):
    workspace = workspaces.create("job")
    commit(repo.path, {"side": ""}, "The user's side")
    (side,) = repo.log("@-", "change_id")
    repo.jj("new", "main")
    jj(workspace.path, "new", side)
    commit(workspace.path, {"own": ""}, "Own")
    workspaces.remove(workspace, force=True)
    assert repo.log("main.. ~ @") == ["The user's side"]


def test_commits_come_back_after_jj_has_forgotten_and_pruned_them(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"own": "work\n"}, "Own")
    workspaces.remove(workspace, force=True)
    repo.jj("status")
    repo.jj("operation", "abandon", "..@-")
    repo.jj("util", "gc", "--expire=now")
    workspaces.restore(workspace)
    jj(workspace.path, "workspace", "update-stale")
    assert repo.log("bookmarks()", "local_bookmarks") == ["main"]
    assert "Own" in log(workspace.path, "::@")
    workspaces.merge(workspace, message="Land", squash=True)
    assert (repo.path / "own").read_text() == "work\n"


def test_the_commits_of_a_folder_that_was_deleted_block_and_come_back(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"own": ""}, "Own")
    delete_tree(workspace.path)
    with pytest.raises(WouldLoseWork, match="Own"):
        workspaces.remove(workspace)
    workspaces.remove(workspace, force=True)
    assert "Own" not in repo.log("all()")
    workspaces.restore(workspace)
    assert "Own" in repo.log("all()")


def test_a_workspace_that_was_renamed_in_jj_goes_without_a_trace(repo, workspaces):
    jj(workspaces.create("job").path, "workspace", "rename", "other")
    workspaces.remove("job")
    assert_nothing_left(repo, workspaces)


def test_a_workspace_that_jj_has_forgotten_is_kept(workspaces):
    path = workspaces.create("job").path
    jj(path, "workspace", "forget")
    write(path, {"README": "only on the disk\n"})
    assert workspaces.status("job").holds_work
    workspaces.remove("job", force=True)
    assert (workspaces.restore("job").path / "README").read_text() == "only on the disk\n"


def test_work_that_the_server_has_squashed_has_landed(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"own": "work\n"})
    workspaces.publish(workspace)
    assert workspaces.sweep(merged=True) == []
    repo.advance({"own": "work\n", "other": ""})
    assert workspaces.sweep(merged=True) == [workspace]


def test_a_checkouts_edits_are_shown_to_an_agents_tool(repo, workspaces):
    path = workspaces.create("job").path
    repo.stage(path, {"tracked": "", "src/app.txt": "edited\n"})
    write(path, {"new": ""})
    (path / "README").unlink()
    with Project(repo.path, {}).backend() as backend:
        assert backend.edits(path) == {
            "README": "deleted",
            "src/app.txt": "modified",
            "tracked": "added",
            "new": "untracked",
        }
        assert [backend.committed(path, it) for it in ("src/app.txt", "new")] == [b"app\n", None]
        standing = backend.standing(path)
    assert (standing.branch, standing.target) == ("worktree-job", "main")
