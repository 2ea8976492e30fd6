"""A branch on the server for each workspace."""

import pytest

from support.shell import write
from support.svn import commit, svn
from workpen import CommandFailed, Conflict, NameTaken, Refused, UsageError, WouldLoseWork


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


def natively(repo, tmp_path, name):
    """A colleague's checkout, after `svn merge` of a workspace's branch."""
    svn(tmp_path, "checkout", repo.trunk, "native")
    svn(tmp_path / "native", "merge", f"^/branches/worktree-{name}")
    return tmp_path / "native"


@pytest.mark.parametrize("synced", [False, True])
def test_commits_land_as_svn_merges_them(repo, workspaces, tmp_path, synced):
    path = workspaces.create("own").path
    svn(path, "move", "docs", "manual")
    svn(path, "propset", "colour", "red", ".")
    commit(path, {"README": "committed\n", "new/file": "new\n"})
    repo.advance({"src/app.txt": "taken back later\n"})
    if synced:
        svn(path, "update")
        svn(path, "merge", "^/trunk")
        svn(path, "commit", "-m", "Sync")
    repo.advance({"src/app.txt": "app\n"})
    repo.svn("update")
    assert "src/app.txt" not in [it.path for it in workspaces.diff("own").files]
    workspaces.merge("own")
    native = natively(repo, tmp_path, "own")
    assert repo.files(repo.path) == repo.files(native)
    assert repo.svn("status") == svn(native, "status")
    repo.svn("commit", "-m", "Land")
    assert repo.svn("mergeinfo", "--show-revs=eligible", "^/branches/worktree-own", "^/trunk") == ""
    assert repo.svn("proplist", "--quiet", ".") == svn(native, "proplist", "--quiet", ".")


def test_a_merge_goes_on_past_a_cherry_pick(repo, workspaces):
    path = workspaces.create("own").path
    write(path, {"first": "1\n"})
    workspaces.merge("own")
    for name in ("first", "second", "third"):
        commit(path, {name: "1\n"})
    picked = svn(path, "info", "--show-item=last-changed-revision", "second")
    repo.svn("merge", f"--change={picked}", "^/branches/worktree-own")
    assert workspaces.merge("own").files == ["third"]
    repo.svn("commit", "-m", "Land")
    assert repo.files(repo.path) == repo.files(path)


def test_conflicting_commits_change_nothing(repo, workspaces):
    path = workspaces.create("own").path
    commit(path, {"README": "agent\n", "new": "new\n"})
    commit(repo.path, {"README": "user\n"})
    before = repo.state()
    assert workspaces.conflicts() == [("own", None, ["README"])]
    with pytest.raises(Conflict, match="README"):
        workspaces.merge("own")
    assert repo.state() == before


def test_commits_land_beside_the_users_changes(repo, workspaces):
    commit(workspaces.create("own").path, {"src/app.txt": "agent\n", "new": "agent\n"})
    write(repo.path, {"README": "user\n", "new": "in the way\n"})
    (repo.path / "docs/guide.txt").unlink()
    with pytest.raises(Conflict, match="way: new"):
        workspaces.merge("own")
    (repo.path / "new").unlink()
    assert workspaces.merge("own").files == ["new", "src/app.txt"]
    status = [line.split() for line in repo.svn("status").splitlines()]
    assert status == [
        ["M", "."],
        ["M", "README"],
        ["!", "docs/guide.txt"],
        ["A", "+", "new"],
        ["M", "src/app.txt"],
    ]


def test_a_committed_file_from_setup_stays_behind(repo):
    workspaces = repo.open(svn_server_branch=True, setup="echo secret > key")
    repo.commit(workspace := workspaces.create("own"), {"README": "work\n"})
    assert workspaces.merge(workspace).files == ["README"]
    assert not (repo.path / "key").exists()


def test_a_chosen_branch_never_lies_inside_another(repo):
    workspaces = repo.open()
    lead = workspaces.create(branch="team/login")
    repo.commit(lead, {"own": "x"})
    workspaces.create(branch="team/logout")
    for inner in ("team/login/more", "team/login/src"):
        with pytest.raises(UsageError, match="inside the branch team/login"):
            workspaces.create(branch=inner)
    workspaces.remove(lead, keep_branch=True)
    assert (workspaces.create(base="team/login").path / "own").exists()
