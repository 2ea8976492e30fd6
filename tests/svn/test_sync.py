"""Bringing a working copy up to date, on the trunk and on its own branch."""

import pytest

from support.shell import write
from support.svn import attempt, commit, svn
from workpen import Conflict, delete_tree
from workpen.testing.checkout import readme_with

BOTH = pytest.mark.parametrize("on_branch", [False, True])


def changed(workspaces, name):
    return [change.path for change in workspaces.diff(name).files]


def test_it_leaves_what_svn_update_leaves_and_the_guard(rich, tmp_path):
    workspaces = rich.open()
    path, native = workspaces.create("job").path, tmp_path / "native"
    svn(tmp_path, "checkout", rich.trunk, "native")
    for folder in (path, native):
        write(folder, readme_with({2: "agent"}) | {"loose": "new\n", "notes.db": "ignored\n"})
        svn(folder, "move", "run.sh", "moved.sh")
        svn(folder, "changelist", "later", "README")
    write(rich.path, readme_with({19: "user"}) | {"keywords.txt": "$Id$\n", "a/b": "added\n"})
    rich.svn("delete", "src/deep")
    rich.svn("propset", "svn:externals", "^/library fourth\n^/library/guide.txt borrowed.txt", ".")
    rich.svn("add", "a")
    rich.svn("commit", "-m", "Change")

    workspaces.sync("job")
    svn(native, "update")
    assert rich.files(path) == rich.files(native)
    assert svn(path, "status", "--verbose") == svn(native, "status", "--verbose")
    svn(path, "cleanup", "--vacuum-pristines")
    assert svn(path, "diff") == svn(native, "diff")
    write(path, {"fourth/guide.txt": "edited\n"})
    for folder in (path, path / "fourth"):
        assert "workpen publish" in attempt(folder, "commit", "-m", "No").stderr


def test_a_missing_file_stays_missing_and_an_ignored_one_is_kept(repo, workspaces):
    path = workspaces.create("job").path
    (path / "README").unlink()
    write(path, {"notes.db": "the agent's\n"})
    commit(repo.path, {"src/app.txt": "newer\n"})
    workspaces.sync("job")
    assert svn(path, "status").split() == ["!", "README"]
    commit(repo.path, {"notes.db": "versioned\n"})
    with pytest.raises(Conflict, match=r"notes\.db"):
        workspaces.sync("job")
    assert (path / "notes.db").read_text() == "the agent's\n"


@BOTH
def test_work_does_not_conflict_with_its_merged_self(repo, on_branch):
    workspaces = repo.open(svn_server_branch=on_branch)
    path = workspaces.create("job").path
    svn(path, "move", "docs", "manual")
    (commit if on_branch else write)(path, readme_with({5: "first"}) | {"new/file": "first\n"})
    workspaces.merge("job")
    repo.commit_main()
    write(path, readme_with({5: "second"}) | {"new/file": "second\n", "new/more": "more\n"})
    files = repo.files(path)
    assert workspaces.sync("job").outcome == "synced"
    assert repo.files(path) == files
    assert changed(workspaces, "job") == ["README", "new/file", "new/more"]
    workspaces.merge("job")
    assert repo.files(repo.path) == files


@BOTH
def test_behind_counts_the_revisions_of_the_checkouts_folder(repo, on_branch):
    workspaces = repo.open(svn_server_branch=on_branch)
    workspaces.create("job")
    for text in ("one\n", "two\n"):
        commit(repo.path, {"README": text})
        repo.svn("mkdir", "-m", "Elsewhere", f"^/{text.strip()}")
    assert workspaces.status("job").behind == 2
    head = repo.svn("info", "--revision=HEAD", "--show-item=revision")
    workspaces.sync("job")
    status = workspaces.status("job")
    assert (status.behind, status.work) == (0, [])
    assert repo.svn("info", "--revision=HEAD", "--show-item=revision") == head


@BOTH
def test_a_workspace_from_another_folder_comes_over_with_its_own_work(repo, on_branch):
    workspaces = repo.open(svn_server_branch=on_branch)
    repo.svn("copy", "-m", "Branch", "^/trunk", "^/branches/stable")
    repo.svn("mkdir", "-m", "Only there", "^/branches/stable/old")
    path = workspaces.create("job", base="^/branches/stable").path
    (commit if on_branch else write)(path, readme_with({2: "agent"}))
    for number in (18, 19):
        commit(repo.path, readme_with({number: "user"}))
        workspaces.sync("job")
        assert changed(workspaces, "job") == ["README"]
    if on_branch:
        workspaces.publish("job", message="Sync")
    assert workspaces.merge("job").files == ["README"]
    assert repo.files(repo.path) == repo.files(path)
    assert not (path / "old").exists()
    assert "workpen" not in repo.svn("proplist", "--quiet", ".")


@BOTH
def test_a_sparse_workspace_takes_nothing_back_that_it_lacks(repo, on_branch):
    workspaces = repo.open(svn_server_branch=on_branch)
    path = workspaces.create("job", sparse=["src"]).path
    (commit if on_branch else write)(path, {"src/own": "own\n"})
    commit(repo.path, dict.fromkeys(["docs/guide.txt", "src/app.txt", "more/file"], "user\n"))
    workspaces.sync("job")
    assert (path / "src/app.txt").read_text() == "user\n"
    assert changed(workspaces, "job") == ["src/own"]
    workspaces.publish("job", message="Sync")
    assert changed(workspaces, "job") == ["src/own"]
    assert workspaces.merge("job").files == ["src/own"]


def test_a_branch_of_mixed_revisions(repo):
    workspaces = repo.open(svn_server_branch=True)
    commit(repo.path, {"added": "user\n", "src/app.txt": "user\n"})
    path = workspaces.create("job", base="head").path
    commit(path, {"added": "agent\n", "src/app.txt": "agent\n"})
    assert workspaces.sync("job").outcome == "nothing"
    commit(repo.path, {"README": "later\n"})
    workspaces.sync("job")
    assert changed(workspaces, "job") == ["added", "src/app.txt"]
    workspaces.merge("job")
    assert repo.files(repo.path) == repo.files(path)


@BOTH
def test_the_advice_on_a_conflict_with_another_workspace_works(repo, on_branch):
    workspaces = repo.open(svn_server_branch=on_branch)
    lead, helper = workspaces.create("lead"), workspaces.create("helper")
    write(lead.path, readme_with({5: "lead"}))
    workspaces.publish(lead, message="Lead")
    (commit if on_branch else write)(helper.path, readme_with({5: "helper"}))
    with pytest.raises(Conflict, match="--onto worktree-lead helper"):
        workspaces.merge(helper, into="lead")
    assert workspaces.sync(helper, onto="worktree-lead", leave_conflicts=True).files == ["README"]
    write(helper.path, readme_with({5: "both"}))
    repo.resolve(helper)
    workspaces.merge(helper, into="lead")
    assert repo.files(lead.path) == repo.files(helper.path)
    assert workspaces.status(helper).landed


@BOTH
def test_an_untracked_file_does_not_replace_the_one_that_arrives(repo, on_branch):
    workspaces = repo.open(svn_server_branch=on_branch)
    path = workspaces.create("job").path
    write(path, {"new/mine": "agent\n", "same": "same\n"})
    commit(repo.path, {"new/theirs": "user\n", "same": "same\n"})
    workspaces.sync("job")
    assert changed(workspaces, "job") == ["new/mine"]
    write(path, {"both": "agent\n"})
    commit(repo.path, {"both": "user\n"})
    with pytest.raises(Conflict, match="both"):
        workspaces.sync("job")


@BOTH
@pytest.mark.parametrize("then", ["merge", "publish"])
def test_paths_that_changed_their_kind_without_svn(repo, on_branch, then):
    workspaces = repo.open(svn_server_branch=on_branch)
    workspace = workspaces.create("job")
    for name in ("docs", "README", "src/app.txt"):
        delete_tree(workspace.path / name)
    write(workspace.path, {"docs": "a file\n", "README/inside": "in a folder\n"})
    (workspace.path / "src/app.txt").symlink_to("deep")
    commit(repo.path, {"added": "user\n"})
    expected = repo.files(workspace.path) | {"added": (b"user\n", False)}
    if then == "publish":
        workspaces.publish(workspace, message="Publish")
        assert svn(workspace.path, "status") == ""
    workspaces.sync("job")
    workspaces.merge("job")
    repo.commit_main()
    assert repo.files(workspace.path) == repo.files(repo.path) == expected
