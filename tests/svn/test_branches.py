"""A branch on the server for each workspace."""

import pytest

from support.shell import write
from support.svn import commit, svn
from workpen import CommandFailed, NameTaken, Refused, WouldLoseWork


@pytest.fixture
def workspaces(repo):
    return repo.open(svn_server_branch=True)


def test_an_unused_branch_goes_with_its_workspace(repo, workspaces, caplog):
    commit(repo.path, {"README": "at a later revision\n"})
    workspace = workspaces.create("own", base="head")
    assert f"lands on its own branch {repo.url}/branches/worktree-own" in caplog.text
    assert repo.files(workspace.path) == repo.files(repo.path)
    workspaces.remove(workspace)
    with pytest.raises(CommandFailed):
        repo.open(svn_server_branch=True, setup="false").create("doomed")
    assert repo.leftovers() == []


def test_commits_are_work_and_come_back(repo, workspaces):
    workspace = workspaces.create("own")
    commit(workspace.path, {"README": "committed\n"}, "Improve")
    with pytest.raises(WouldLoseWork, match="r4 Improve"):
        workspaces.remove(workspace)
    workspaces.remove(workspace, force=True)
    assert repo.leftovers() == []

    workspace = workspaces.restore("own")
    assert repo.published(workspace, "README") == "committed\n"
    commit(workspace.path, {"README": "again\n"}, "Go on")
    assert [work.subject for work in workspaces.status(workspace).work] == [
        "r7 Go on",
        "r4 Improve",
    ]


def test_commits_that_svn_merged_have_landed(repo, workspaces):
    workspace = workspaces.create("own")
    commit(workspace.path, {"README": "committed\n"})
    repo.svn("merge", "^/branches/worktree-own")
    repo.svn("commit", "-m", "Merge")
    assert workspaces.sweep(merged=True) == [workspace]
    assert repo.leftovers() == []


def test_merge_brings_commits_and_edits(repo, workspaces):
    workspace = workspaces.create("own")
    svn(workspace.path, "delete", "src/deep")
    commit(workspace.path, {"README": "committed\n", "new/file": "new\n"})
    write(workspace.path, {"new/file": "edited\n"})
    workspaces.merge(workspace)
    assert repo.files(repo.path) == repo.files(workspace.path)
    workspaces.remove(workspace)
    assert repo.leftovers() == []


def test_a_published_branch_has_landed_once_it_is_merged(repo, workspaces):
    workspace = workspaces.create("own")
    write(workspace.path, {"README": "published\n"})
    workspaces.publish(workspace, message="Publish")
    assert not workspaces.status(workspace).landed
    workspaces.merge(workspace)
    assert workspaces.status(workspace).landed
    commit(workspace.path, {"later": "later\n"})
    assert workspaces.sweep(merged=True) == []
    workspaces.merge(workspace)
    assert workspaces.sweep(merged=True) == [workspace]
    assert repo.leftovers() == ["worktree-own/"]


def test_a_commit_that_the_workspace_lacks_is_not_taken_for_merged(repo, workspaces):
    workspace = workspaces.create("own")
    repo.svn("mkdir", "-m", "From elsewhere", "^/branches/worktree-own/elsewhere")
    with pytest.raises(Refused, match="svn update"):
        workspaces.merge(workspace)


def test_a_kept_branch_is_reused_and_never_reset(repo, workspaces):
    commit(workspaces.create("own").path, {"README": "kept\n"})
    workspaces.remove("own", keep_branch=True)
    with pytest.raises(NameTaken):
        workspaces.create("own")
    with pytest.raises(CommandFailed):
        repo.open(svn_server_branch=True, setup="false").create("own", reuse=True)
    workspace = workspaces.create("own", reuse=True)
    assert (workspace.path / "README").read_text() == "kept\n"
    workspaces.remove(workspace, force=True)
    assert repo.leftovers() == ["worktree-own/"]


def test_publish_commits_all_but_what_setup_made(repo):
    workspaces = repo.open(
        svn_server_branch=True, setup="mkdir new; echo secret | tee new/key README"
    )
    workspace = workspaces.create("own")
    write(workspace.path, {"new/a@b": "new\n"})
    (workspace.path / "docs/guide.txt").unlink()
    svn(workspace.path, "move", "src", "source")
    write(workspace.path, {"source/app.txt": "edited\n"})
    with pytest.raises(Refused, match="-m"):
        workspaces.publish(workspace)
    workspaces.publish(workspace, message="README")
    listing = repo.svn("list", "-R", "^/branches/worktree-own").split()
    files = {name for name in listing if not name.endswith("/")}
    assert files == {"README", "new/a@b", "source/app.txt", "source/deep/util.txt"}
    assert repo.published(workspace, "source/app.txt") == "edited\n"
    assert "secret" not in repo.published(workspace, "README")
    assert not workspaces.status(workspace).holds_work


def test_publish_never_commits_to_the_trunk(repo, workspaces):
    strayed = workspaces.create("strayed")
    svn(strayed.path, "switch", "^/trunk")
    write(strayed.path, {"README": "work\n"})
    with pytest.raises(Refused, match="branch"):
        workspaces.publish(strayed, message="No")
    assert "work" not in repo.svn("cat", "^/trunk/README")
