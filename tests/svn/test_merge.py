"""Merging into the main checkout, as local modifications."""

import sys

import pytest

from support.shell import cli, sh, write
from support.svn import commit, sabotage, svn
from workpen import CommandFailed, Conflict, Refused, delete_tree
from workpen.testing import FILES


def change_everything(path):
    svn(path, "mkdir", "new")
    write(path, {"new/deep/file": "new\n", "tool": "true\n", "third/library/guide.txt": "mine\n"})
    (path / "tool").chmod(0o755)
    (path / "image.bin").write_bytes(bytes(range(256)))
    (path / "crlf.txt").write_bytes(b"one\r\nthree\r\n")
    (path / "keywords.txt").write_text(
        (path / "keywords.txt").read_text().replace("\n1\n", "\nI\n")
    )
    (path / "link").unlink()
    (path / "link").symlink_to("run.sh")
    delete_tree(path / "é")
    svn(path, "move", "src", "new-src")
    write(path, {"new-src/app.txt": "moved and edited\n"})
    svn(path, "delete", "new-src/deep/util.txt")
    svn(path, "move", "a@b/@c@", "new/d@e")
    svn(path, "delete", "native.txt")
    svn(path, "mkdir", "native.txt")
    svn(path, "propset", "colour", "red", "docs", "README")
    svn(path, "propdel", "svn:executable", "run.sh")


def seen(checkout):
    return checkout.files(checkout.path), checkout.state()


def test_every_kind_of_change_arrives_uncommitted(rich):
    workspaces = rich.open()
    workspace = workspaces.create("all")
    change_everything(workspace.path)
    rich.svn("propset", "owner", "user", "docs")
    workspaces.merge(workspace)

    expected = rich.files(workspace.path) | {"keywords.txt": (b"$Id$\nI\n2\n$URL$\n", False)}
    assert rich.files(rich.path) == expected
    status = rich.svn("status")
    assert "moved from src" in status
    assert "moved from a@b/@c" in status
    assert not [line for line in status.splitlines() if line.startswith(("?", "!", "~"))]
    assert rich.svn("proplist", "--quiet", "docs").split() == ["colour", "owner"]
    assert rich.svn("info", "-r", "HEAD", "--show-item", "revision") == workspace.base
    assert not workspaces.status(workspace).holds_work
    rich.svn("commit", "-m", "Merged")

    svn(workspace.path, "propset", "colour", "blue", "docs")
    assert workspaces.status(workspace).reasons == ["staged changes: properties of docs"]


@pytest.mark.parametrize("command", ["move", "propset"])
def test_a_failed_step_takes_everything_back(rich, tmp_path, monkeypatch, command):
    workspaces = rich.open()
    workspace = workspaces.create("all")
    change_everything(workspace.path)
    write(rich.path, {"docs/guide.txt": "the user's\n", "new/theirs": "the user's\n"})
    write(rich.path, {"src/notes.db": "ignored, in a folder that moves\n"})
    rich.svn("propset", "owner", "user", "docs")
    before = seen(rich)
    sabotage(tmp_path, monkeypatch, command, "exit 1")
    with pytest.raises(CommandFailed):
        workspaces.merge(workspace)
    assert seen(rich) == before


def test_a_killed_svn_leaves_no_trace_in_the_checkout(rich, tmp_path, monkeypatch):
    workspace = rich.open().create("all")
    change_everything(workspace.path)
    before = seen(rich)
    sabotage(tmp_path, monkeypatch, "propset", "kill -9 $PPID $$")
    cli(rich.path, "merge", "all", expect=-9)
    assert seen(rich) == before
    assert rich.open().merge("all").outcome == "merged"


@pytest.mark.parametrize("stands", [False, True])
def test_a_kill_around_the_transaction_is_undone_or_finished(rich, stands):
    workspaces = rich.open()
    workspace = workspaces.create("all")
    change_everything(workspace.path)
    write(workspace.path, {"third/library/added": "in an external\n"})
    before = seen(rich)
    step = "_finish_externals" if stands else "share_pristines"
    script = f"""if True:
        import os, workpen, workpen_backends.svn.landing as landing
        landing.{step} = lambda *_: os.kill(os.getpid(), 9)
        workpen.Workspaces().merge("all")
    """
    sh(sys.executable, "-c", script, cwd=rich.path, check=False)
    assert (rich.path / "tool").exists()
    assert workspace in workspaces
    if stands:
        assert "A       third/library/added" in rich.svn("status")
        assert not [it for it in rich.svn("status").splitlines() if it.startswith(("?", "!", "~"))]
    else:
        assert seen(rich) == before


def test_an_edit_made_during_the_merge_survives(repo, workspaces, tmp_path, monkeypatch):
    workspace = workspaces.create("racing")
    svn(workspace.path, "move", "docs", "manual")
    write(workspace.path, {"README": "the workspace's\n"})
    sabotage(tmp_path, monkeypatch, "move", f"echo typed > {repo.path}/README")
    with pytest.raises(Conflict, match="README"):
        workspaces.merge(workspace)
    assert repo.svn("status").split() == ["M", "README"]
    assert (repo.path / "README").read_text() == "typed\n"


def test_three_way_when_the_checkout_is_at_another_revision(repo, workspaces):
    workspace = workspaces.create("behind")
    commit(repo.path, {"README": "top\n" + FILES["README"]})
    write(workspace.path, {"README": FILES["README"] + "bottom\n"})
    workspaces.merge(workspace)
    assert (repo.path / "README").read_text() == f"top\n{FILES['README']}bottom\n"


def test_a_workspace_can_be_merged_again(repo, workspaces):
    workspace = workspaces.create("twice")
    for text in ("first\n", "second\n"):
        write(workspace.path, {"README": text, "new": text})
        workspaces.merge(workspace)
    assert repo.files(repo.path) == repo.files(workspace.path)


_CLASHES = {
    "src/app.txt": lambda repo: commit(repo.path, {"src/app.txt": "committed\n"}),
    "README": lambda repo: repo.svn("delete", "README"),
    "new": lambda repo: write(repo.path, {"new": "unversioned\n"}),
    "docs/mine": lambda repo: write(repo.path, {"docs/mine": "in a folder that goes\n"}),
    "docs/guide.txt": lambda repo: repo.svn("propset", "colour", "red", "docs/guide.txt"),
    "src/deep/added": lambda repo: repo.svn("delete", "src/deep"),
    "src": lambda repo: repo.svn("propset", "colour", "blue", "src"),
}


@pytest.mark.parametrize("path", _CLASHES)
def test_a_clash_names_the_path_and_changes_nothing(repo, workspaces, path):
    workspace = workspaces.create("clash")
    names = ("src/app.txt", "README", "new", "src/deep/added")
    write(workspace.path, dict.fromkeys(names, "the workspace's\n"))
    svn(workspace.path, "delete", "docs")
    svn(workspace.path, "propset", "colour", "red", "src")
    _CLASHES[path](repo)
    before = seen(repo)
    with pytest.raises(Conflict) as conflict:
        workspaces.merge(workspace)
    assert conflict.value.files == [path]
    assert seen(repo) == before


def test_a_nested_repository_stays_behind_as_work(repo, workspaces):
    workspace = workspaces.create("nested")
    svn(workspace.path, "checkout", "^/trunk/docs", "vendor")
    workspaces.merge(workspace)
    assert workspaces.status(workspace).reasons == ["untracked files: vendor"]


def test_diff_has_commits_and_properties(repo):
    workspaces = repo.open(svn_server_branch=True)
    workspace = workspaces.create("shown")
    svn(workspace.path, "delete", "src/deep")
    commit(workspace.path, {"README": "committed\n", "new/file": "new\n"})
    svn(workspace.path, "propset", "colour", "red", "docs")
    diff = workspaces.diff(workspace)
    assert diff.files == [
        ("README", 1, 20, False),
        ("docs", 0, 0, False),
        ("new/file", 1, 0, False),
        ("src/deep/util.txt", 0, 1, False),
    ]
    assert "Property colour set to 'red'" in str(diff)


def test_merge_says_how_to_get_what_was_committed(repo, caplog):
    workspaces = repo.open()
    workspace = workspaces.create("shared")
    workspaces.merge(workspace)
    assert "uncommitted work" not in caplog.text
    repo.advance({"README": "committed\n"})
    svn(workspace.path, "update")
    workspaces.merge(workspace)
    assert "run: svn update" in caplog.text
    caplog.clear()
    repo.svn("update")
    workspaces.merge(workspace)
    assert not caplog.text


@pytest.mark.parametrize("base", ["^/trunk/src", "^/"])
def test_a_folder_of_another_level_is_not_merged_into_the_top(repo, base):
    workspaces = repo.open()
    workspace = workspaces.create("other", base=base)
    write(workspace.path, {"new": "new\n"})
    with pytest.raises(Refused, match="workpen publish"):
        workspaces.merge(workspace)
    assert not (repo.path / "new").exists()


def test_a_copy_keeps_its_history(repo, workspaces):
    workspace = workspaces.create("job")
    svn(workspace.path, "copy", "src", "again")
    svn(workspace.path, "copy", "README", "docs/README")
    write(workspace.path, {"again/app.txt": "edited\n"})
    workspaces.merge(workspace)
    assert repo.svn("status") == svn(workspace.path, "status")
    assert repo.files(repo.path) == repo.files(workspace.path)


def test_a_move_that_loses_its_history_is_named(repo, workspaces, caplog):
    workspace = workspaces.create("job")
    svn(workspace.path, "move", "src", "lib")
    svn(workspace.path, "move", "lib/app.txt", "lib/main.txt")
    svn(workspace.path, "move", "README", "docs/README")
    workspaces.merge(workspace)
    assert repo.files(repo.path) == repo.files(workspace.path)
    assert "A       lib/main.txt" in repo.svn("status").splitlines()
    assert caplog.text.endswith("without history: lib/main.txt\n")


def test_a_lock_passes_to_the_main_checkout(rich):
    workspaces = rich.open()
    workspace = workspaces.create("job")
    svn(workspace.path, "lock", "needs-lock.txt")
    write(workspace.path, {"needs-lock.txt": "edited\n"})
    workspaces.merge(workspace)
    workspaces.remove(workspace)
    assert rich.leftovers() == ["lock"]
    assert (rich.path / "needs-lock.txt").stat().st_mode & 0o200
    rich.svn("commit", "-m", "Land")
    assert rich.leftovers() == []


@pytest.mark.parametrize("on_branch", [False, True])
def test_landed_outlasts_later_edits_but_not_a_reverse_merge(repo, on_branch):
    workspaces = repo.open(svn_server_branch=on_branch)
    kept, undone = workspaces.create("kept"), workspaces.create("undone")
    for workspace, name in ((kept, "README"), (undone, "src/app.txt")):
        (commit if on_branch else write)(workspace.path, {name: "agent\n"})
        workspaces.merge(workspace)
        repo.commit_main()
    landing = repo.svn("info", "--show-item=revision")
    for text in ("edited\n", "edited again\n"):
        commit(repo.path, {"README": text})
    assert [workspaces.status(it).landed for it in (kept, undone)] == [True, True]
    assert workspaces.merge(kept).outcome == "nothing"
    repo.svn("update")
    repo.svn("merge", f"--change=-{landing}", ".")
    repo.commit_main()
    assert workspaces.sweep(merged=True) == [kept]
    assert workspaces.merge(undone).files == ["src/app.txt"]


def test_the_forecast_sees_the_users_uncommitted_changes(repo, workspaces):
    workspace = workspaces.create("job")
    names = ["README", "docs/new", "src/deep/util.txt", "stray"]
    write(workspace.path, dict.fromkeys([*names, "src/app.txt"], "agent\n"))
    assert workspaces.status(workspace).conflicts == []
    write(repo.path, {"README": "user\n", "stray": "user\n"})
    repo.svn("delete", "docs")
    repo.svn("propset", "colour", "red", "src/deep/util.txt")
    assert workspaces.status(workspace).conflicts == names


def test_a_move_and_a_deletion_of_one_file_conflict(repo, workspaces):
    svn(workspaces.create("moves").path, "move", "README", "docs/README")
    (workspaces.create("deletes").path / "README").unlink()
    assert workspaces.conflicts() == [("moves", "deletes", ["README"])]
    results = workspaces.merge_each(["moves", "deletes"])
    assert [it.outcome for it in results] == ["merged", "conflict"]
    assert results[0].into == "^/trunk"


def test_the_users_svn_command_during_check_is_kept(repo):
    workspaces = repo.open(check=f"svn propset colour red {repo.path}/docs")
    write(workspaces.create("job").path, {"new": "new\n"})
    with pytest.raises(Conflict, match="try again"):
        workspaces.merge("job")
    assert repo.svn("status").split() == ["M", "docs"]


@pytest.mark.parametrize("on_branch", [False, True])
def test_nothing_is_written_through_a_link(repo, tmp_path, on_branch):
    write(outside := tmp_path / "outside", {"guide.txt": "outside\n"})
    (repo.path / "link").symlink_to(outside)
    repo.commit_main()
    workspaces = repo.open(svn_server_branch=on_branch)
    path = workspaces.create("job").path
    svn(path, "delete", "link", "docs")
    write(path, {"link/guide.txt": "inside\n"})
    (path / "docs").symlink_to(outside)
    if on_branch:
        svn(path, "add", "link", "docs")
        svn(path, "commit", "-m", "Swap")
    workspaces.merge("job")
    assert repo.files(repo.path) == repo.files(path)
    assert repo.files(outside) == {"guide.txt": (b"outside\n", False)}
