"""Merging into the main checkout, as local modifications."""

import os
import shutil

import pytest

from support.shell import cli, write
from support.svn import commit, svn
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


def sabotage(tmp_path, monkeypatch, command, action):
    """Put an svn on PATH that does `action` the first time that it is given `command`."""
    fired = tmp_path / "fired"
    script = f"""#!/bin/sh
        if [ "$1" = {command} ] && mkdir '{fired}' 2>/dev/null; then {action}; fi
        exec {shutil.which("svn")} "$@"
    """
    write(tmp_path, {"bin/svn": script})
    (tmp_path / "bin/svn").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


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


@pytest.mark.parametrize("command", ["move", "delete", "propset"])
def test_a_killed_merge_loses_nothing_and_can_be_repeated(rich, tmp_path, monkeypatch, command):
    workspace = rich.open().create("all")
    change_everything(workspace.path)
    write(rich.path, {"docs/guide.txt": "the user's\n"})
    sabotage(tmp_path, monkeypatch, command, "kill -9 $PPID; exit 1")
    cli(rich.path, "merge", "all", expect=-9)
    assert (rich.path / "docs/guide.txt").read_text() == "the user's\n"
    assert rich.open().status(workspace).holds_work

    cli(rich.path, "merge", "all")
    assert rich.files(rich.path) == rich.files(workspace.path) | {
        "docs/guide.txt": (b"the user's\n", False),
        "keywords.txt": (b"$Id$\nI\n2\n$URL$\n", False),
    }
    assert not [it for it in rich.svn("status").splitlines() if it.startswith(("?", "!", "~"))]


def test_an_edit_made_during_the_merge_survives(repo, workspaces, tmp_path, monkeypatch):
    workspace = workspaces.create("racing")
    svn(workspace.path, "move", "docs", "manual")
    write(workspace.path, {"README": "the workspace's\n"})
    sabotage(tmp_path, monkeypatch, "move", "echo typed > README")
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
