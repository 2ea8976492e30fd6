"""An agent's `svn commit` does not reach the team's branch, and its other commands work."""

import os
import signal
import subprocess

import pytest

from support.shell import cli, eventually, write
from support.svn import SvnCheckout, attempt, commit, svn


def head(checkout):
    return checkout.svn("info", "-r", "HEAD", "--show-item", "revision")


def assert_refused(checkout, folder, *args, env=None):
    before = head(checkout)
    done = attempt(folder, *args, env=env)
    assert done.returncode and "Run: workpen publish -m MESSAGE" in done.stderr, done.stderr
    assert head(checkout) == before


def assert_guarded(checkout, workspace):
    write(workspace.path, {"README": f"work of {workspace.name}\n"})
    assert_refused(checkout, workspace.path, "commit", "-m", "Work")
    assert_refused(checkout, workspace.path, "commit", "-m", "Work", "README", env=workspace.env)


@pytest.mark.parametrize("server", [None, "svn_server", "svn_http_server"])
def test_a_commit_is_refused_with_a_command_that_works(request, tmp_path, server):
    repo = SvnCheckout.make(
        tmp_path, server and request.getfixturevalue(server).create_repository()
    )
    workspaces, before = repo.open(), head(repo)
    workspace = workspaces.create("feat/job")
    assert_guarded(repo, workspace)
    repo.advance({"src/app.txt": "newer\n"})
    svn(workspace.path, "update")
    assert (workspace.path / "src/app.txt").read_text() == "newer\n"
    assert svn(workspace.path, "status").split() == ["M", "README"]
    assert int(head(repo)) == int(before) + 1

    said = attempt(workspace.path, "ci", "-m", "Work", env=workspace.env).stderr
    login = {f"WORKPEN_{name.upper()}": value for name, value in repo.settings.items()}
    cli(
        workspace.path,
        *said.split("Run: workpen")[1].split(),
        env=os.environ | workspace.env | login,
    )
    for number, env in enumerate((None, workspace.env)):
        write(workspace.path, {"README": f"{number}\n"})
        svn(workspace.path, "commit", "-m", "Go on", env=env)
        assert repo.published(workspaces.get("feat/job"), "README") == f"{number}\n"
    assert "line 1" in repo.svn("cat", "^/trunk/README")


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        (".", "ci -qm Work src/app.txt"),
        (".", "--depth empty commit --message Work -- src/app.txt"),
        (".", "commit -m Work docs"),
        (".", "commit -m Work borrowed.txt"),
        ("src", "commit -mWork"),
        ("third/library", "commit -m Work"),
        ("..", "commit -m Work job/src/app.txt"),
    ],
)
def test_with_the_environment_a_commit_of_a_part_is_refused(rich, folder, command):
    workspace = rich.open().create("job")
    edits = ("src/app.txt", "borrowed.txt", "third/library/guide.txt")
    write(workspace.path, dict.fromkeys(edits, "work\n"))
    svn(workspace.path, "delete", "docs")
    assert_refused(rich, workspace.path / folder, *command.split(), env=workspace.env)


@pytest.mark.parametrize("server", [None, "svn_server", "svn_http_server"])
def test_without_the_environment_no_new_content_is_committed(request, tmp_path, server):
    address = server and request.getfixturevalue(server).create_repository()
    repo = SvnCheckout.make(tmp_path, address)
    path = repo.open().create("job").path
    write(path, {"README": "work\n", "src/app.txt": "work\n", "docs/new.txt": "new\n"})
    svn(path, "add", "docs/new.txt")
    repo.advance({"src/deep/util.txt": "newer\n"})
    svn(path, "update")
    before = svn(path, "status")
    for folder, *targets in (("", "README"), ("", "docs/new.txt"), ("", "src"), ("src",)):
        assert_refused(repo, path / folder, "commit", "-m", "Work", *targets)
        assert svn(path, "status") == before


def test_without_the_environment_folders_update_and_a_file_names_the_way(rich):
    path = rich.open().create("job").path
    rich.advance({"README": "newer\n", "src/app.txt": "newer\n", "made/file": "new\n"})
    assert "run: workpen run job -- svn" in attempt(path, "update", "README").stderr
    cli(path, "run", "job", "--", "svn", "update", "README")
    svn(path, "update", "src", "made")
    for name in ("README", "src/app.txt", "made/file"):
        assert (path / name).read_text().startswith("new")
    svn(path, "update", "--revision", "1")
    svn(path, "update")
    assert (path / "borrowed.txt").exists()


def test_a_branch_opens_the_way_to_nothing_else(rich):
    workspace = rich.open(svn_server_branch=True).create("job")
    path, env = workspace.path, workspace.env
    write(path, {"borrowed.txt": "work\n", "third/library/guide.txt": "work\n"})
    assert_refused(rich, path / "third/library", "commit", "-m", "Work")
    for arguments in ("borrowed.txt", "third/library/guide.txt", "--include-externals"):
        assert_refused(rich, path, "commit", "-m", "Work", arguments, env=env)
    svn(path, "switch", "^/trunk")
    assert_guarded(rich, workspace)


def test_other_working_copies_commit_as_ever(repo):
    workspace = repo.open().create("job")
    write(repo.path, {"README": "the user's\n"})
    svn(workspace.path, "commit", "-m", "ci", repo.path / "README", env=workspace.env)
    assert repo.svn("cat", "^/trunk/README") == "the user's"
    assert svn(workspace.path, "log", "--search", "ci", "^/", env=workspace.env).count("| 1 line")


def test_spares_restored_and_nested_workspaces_are_guarded(repo, monkeypatch):
    workspaces = repo.open()
    workspaces.warm()
    assert_guarded(repo, workspaces.create("spare"))
    workspaces.remove("spare", force=True)
    outer = workspaces.restore("spare")
    assert_guarded(repo, outer)

    workspaces.publish(outer, message="Publish")
    cli(outer.path, "create", "inner", "--base", "head", env=os.environ | outer.env)
    monkeypatch.setenv("PATH", outer.env["PATH"])  # so there are two wrappers on it
    inner = workspaces.get("inner")
    assert_guarded(repo, inner)
    assert svn(inner.path, "status", env=inner.env).split() == ["M", "README"]


def test_every_other_command_does_what_it_does_in_a_plain_checkout(rich, tmp_path):
    rich.svn("copy", "-m", "Branch", "^/trunk", "^/branches/feature")
    svn(tmp_path, "checkout", f"{rich.url}/branches/feature", "feature")
    commit(tmp_path / "feature", {"feature.txt": "feature\n"})
    workspace = rich.open().create("job")
    svn(tmp_path, "checkout", rich.trunk, "plain")
    rich.advance({"README": "newer\n", "src/app.txt": "newer\n", "docs/new.txt": "new\n"})
    commands = (
        "update README; update docs; update --accept postpone; resolve -R --accept mine-full .;"
        " add --force .; add --force .; move docs manual; copy ^/library copied; delete run.sh;"
        " propset colour red .; changelist later README; diff; revert -R .;"
        " cleanup --remove-unversioned; update; merge ^/branches/feature; revert -R .;"
        " update --set-depth files; update --set-depth infinity; lock README; unlock README;"
        " switch ^/branches/feature; log --quiet; cleanup"
    )

    def run(folder, env):
        write(folder, {"src/app.txt": "ours\n", "new/file": "new\n"})
        for command in commands.split(";"):
            said = svn(folder, *command.split(), env=env).replace(str(folder), "")
            yield command, sorted(said.splitlines()), svn(folder, "status"), rich.files(folder)

    plain = list(run(tmp_path / "plain", None))
    for got, expected in zip(run(workspace.path, workspace.env), plain, strict=True):
        assert got == expected


def test_cleanup_clears_what_a_killed_svn_leaves(repo, tmp_path):
    workspaces = repo.open()
    workspace = workspaces.create("job")
    repo.advance({"README": "theirs\n"})
    write(workspace.path, {"README": "ours\n"})
    write(tmp_path, {"diff3": f"#!/bin/sh\ntouch {tmp_path}/merging; sleep 60\n"})
    (tmp_path / "diff3").chmod(0o755)
    argv = ["svn", "update", "--non-interactive", "--diff3-cmd", tmp_path / "diff3"]
    with subprocess.Popen(argv, cwd=workspace.path, start_new_session=True) as update:
        eventually((tmp_path / "merging").exists)
        os.killpg(update.pid, signal.SIGKILL)
    assert workspaces.status(workspace).obstacles
    svn(workspace.path, "cleanup")
    svn(workspace.path, "update", "--accept", "mine-full")
    assert svn(workspace.path, "status").split() == ["M", "README"]
    assert_guarded(repo, workspace)


@pytest.mark.parametrize("link", ["modules", "new/it's", "third/library/cache"])
def test_a_linked_folder_is_never_added(rich, link):
    write(rich.path, {f"{link}/package.txt": "shared\n"})
    workspaces = rich.open(svn_server_branch=True)
    workspace = workspaces.create("job", symlink=[link])
    (workspace.path / "own").symlink_to("README")
    svn(workspace.path, "add", "own")
    top = "third/library" if link.startswith("third") else link.partition("/")[0]
    svn(workspace.path, "add", "--force", "--no-ignore", top)
    assert svn(workspace.path, "status", link).split() == ["?", link]
    svn(workspace.path, "commit", "-m", "Work")
    svn(workspace.path, "update")
    workspaces.publish(workspace, message="Publish")
    listing = rich.svn("list", "--recursive", f"^/branches/{workspace.branch}").split()
    assert "own" in listing and link not in listing
    assert not workspaces.status(workspace).holds_work


def test_adding_everything_leaves_out_a_link_but_not_a_folder_in_its_place(repo):
    write(repo.path, {"modules/package.txt": "shared\n"})
    workspace = repo.open().create("job", symlink=["modules"])
    svn(workspace.path, "add", "--force", ".")
    assert svn(workspace.path, "status").split() == ["?", "modules"]
    (workspace.path / "modules").unlink()
    write(workspace.path, {"modules/own.txt": "own\n"})
    svn(workspace.path, "add", "--force", ".")
    assert svn(workspace.path, "status").split() == ["A", "modules", "A", "modules/own.txt"]
