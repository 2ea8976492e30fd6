import shutil
import subprocess

import pytest

from support.hg import HgCheckout, add_library, commit, configure, hg
from support.shell import write
from workpen import Conflict, Refused


@pytest.fixture
def workspace(repo, workspaces):
    add_library(repo.path)
    return workspaces.create("agent", base="head")


def test_work_inside_blocks_and_comes_back(workspaces, workspace):
    def held():
        return [(work.kind, work.subject) for work in workspaces.status(workspace).work]

    lib = workspace.path / "lib"
    assert held() == []
    write(lib, {"README": "edited\n"})
    assert held() == [("changed", "lib/README")]
    node = commit(lib, {"README": "committed\n"}, "Inner")
    hg(lib, "update", "0")
    assert held() == [("commit", f"{node[:12]} Inner in lib")]

    workspaces.remove(workspace, force=True)
    workspaces.restore("agent")
    assert hg(lib, "log", "-r", node, "-T", "{phase}") == "secret"


def test_work_inside_is_shown_and_merged(repo, workspaces, workspace):
    write(workspace.path, {"lib/README": "edited\n", "lib/new": "new\n"})
    commit(repo.path, {"theirs": "theirs\n"})
    assert {"lib/README", "lib/new"} <= {file.path for file in workspaces.diff(workspace).files}
    workspaces.merge(workspace, message="Library")
    assert (repo.path / "lib/new").read_text() == "new\n"
    assert hg(repo.path / "lib", "log", "-r", ".", "-T", "{phase}") == "draft"
    workspaces.remove(workspace)


def test_one_that_only_the_remote_has_is_not_shared_with_it(repo, workspaces):
    remote = repo.path.with_name("remote")
    add_library(remote)
    commit(workspaces.create("agent").path / "lib", {"work": "work\n"})
    assert hg(remote / "lib", "log", "-T", "{rev}") == "0"


def test_commits_inside_stay_there_and_outlive_a_kept_branch(repo, workspaces, workspace):
    node = commit(workspace.path / "lib", {"work": "work\n"})
    hg(workspace.path, "commit", "-m", "Pin")
    workspaces.remove(workspace, keep_branch=True)
    workspaces.empty_trash()
    again = workspaces.create("agent", reuse=True)
    assert hg(again.path / "lib", "log", "-r", ".", "-T", "{node}") == node
    assert hg(repo.path / "lib", "log", "-T", "{rev}") == "0"


def test_one_that_an_agent_adds_is_merged(repo, workspaces):
    workspace = workspaces.create("agent")
    add_library(workspace.path)
    workspaces.merge(workspace)
    assert repo.files(repo.path) == repo.files(workspace.path)


def test_a_spare_has_them_too(repo):
    add_library(repo.path)
    workspaces = repo.open(base="head")
    workspaces.warm()
    (file,) = repo.path.glob(".hg/workpen/spares/*/tree/lib/README")
    inode, later = file.stat().st_ino, commit(repo.path / "lib", {"later": ""})
    workspace = workspaces.create("warm")
    assert (workspace.path / "lib/README").stat().st_ino == inode
    assert hg(workspace.path / "lib", "log", "-r", later, "-T", "{phase}") == "draft"
    assert not workspaces.status(workspace).holds_work


def test_a_linked_folder_inside_is_never_committed(repo, workspaces, workspace):
    write(repo.path, {"lib/deps/a": ""})
    linked = workspaces.create("linked", base="head", symlink=["lib/deps"])
    assert (linked.path / "lib/deps").is_symlink()
    assert hg(linked.path, "addremove", "--subrepos") == ""


def test_publish_sends_only_what_the_work_pins(repo):
    remote = repo.path.with_name("remote")
    add_library(remote)
    repo.hg("pull", "--update")
    commit(repo.path / "lib", {"private": "mine\n"}, "Private")
    workspaces = repo.open(**repo.publishing)
    workspace = workspaces.create("agent")
    commit(workspace.path / "lib", {"work": "work\n"}, "Pinned")
    hg(workspace.path, "commit", "-m", "Pin")
    commit(workspace.path / "lib", {"work": "more\n"}, "Unpinned")
    hg(workspace.path / "lib", "update", ".^")
    workspaces.publish(workspace)
    assert hg(remote / "lib", "log", "-T", "{desc} ") == "Pinned Begin"
    assert repo.published(workspace, "lib/work") == "work\n"


def test_one_that_hg_downloads_gets_no_password(tmp_path, hg_server):
    library = HgCheckout.make(
        tmp_path / "library", hg_server.with_credentials(hg_server.create_repository())
    )
    repo = HgCheckout.make(tmp_path, hg_server.with_credentials(hg_server.create_repository()))
    repo.hg("clone", library.path, "lib")
    write(repo.path, {".hgsub": f"lib = ../{library.url.rpartition('/')[2]}\n"})
    repo.hg("commit", "-Am", "Library")
    shutil.rmtree(repo.path / "lib")
    workspace = repo.open().create("agent", base="head")
    assert (workspace.path / "lib/README").exists()
    files = (path for path in workspace.path.rglob("*") if path.is_file())
    assert [path for path in files if hg_server.password.encode() in path.read_bytes()] == []


def test_a_sync_moves_one_unless_it_has_edits(repo, workspaces, workspace):
    write(workspace.path, {"lib/README": "edited\n"})
    commit(repo.path, {"mine": "mine\n"})
    workspaces.sync(workspace)
    assert hg(workspace.path, "status", "--subrepos") == "M lib/README"
    commit(repo.path / "lib", {"newer": "mine\n"})
    repo.hg("commit", "-m", "Pin")
    with pytest.raises(Conflict, match="lib/README"):
        workspaces.sync(workspace)
    hg(workspace.path / "lib", "revert", "--all", "--no-backup")
    workspaces.sync(workspace)
    assert repo.files(workspace.path) == repo.files(repo.path)
    assert not workspaces.status(workspace).holds_work


def test_one_that_both_sides_have_moved_is_a_conflict(repo, workspaces, workspace):
    for folder in (repo.path, workspace.path):
        commit(folder / "lib", {folder.name: "new\n"})
        hg(folder, "commit", "-m", "Pin")
    with pytest.raises(Conflict) as conflict:
        workspaces.merge(workspace)
    assert conflict.value.files == ["lib"]
    workspaces.sync(workspace, leave_conflicts=True)
    hg(workspace.path, "resolve", "--mark", "--all")
    hg(workspace.path, "commit", "--subrepos", "-m", "Merge")
    workspaces.merge(workspace)
    assert {"lib/repo", "lib/agent"} <= set(repo.files(repo.path))


def sh(folder, script):
    git = 'git() { command git -c user.name=A -c user.email=a@example.com "$@"; }'
    subprocess.run(["sh", "-ec", f"{git}; {script}"], cwd=folder, check=True)


@pytest.mark.parametrize(
    ("kind", "script"),
    [
        ("git", "git checkout -b side; git commit --allow-empty -m Side; git checkout -"),
        ("git", "echo more >> file; git stash"),
        ("svn", "echo more >> file"),
        ("svn", "echo new > new"),
    ],
)
def test_work_in_one_of_another_kind_blocks_a_removal(repo, tmp_path, kind, script):
    if not shutil.which(kind):
        pytest.skip(f"needs {kind}")
    source = (tmp_path / "source").as_uri()
    make = {
        "git": "git init source; cd source; echo one > file; git add .; git commit -m One",
        "svn": f"svnadmin create source; echo one > file; svn import -m One file {source}/file",
    }
    sh(tmp_path, make[kind])
    sh(repo.path, f"{'git clone' if kind == 'git' else 'svn checkout'} {source} lib")
    configure(repo.path, f"[subrepos]\n{kind}:allowed = true")
    write(repo.path, {".hgsub": f"lib = [{kind}]{source}\n"})
    repo.hg("add", ".hgsub")
    repo.hg("commit", "-m", "Library")
    workspaces = repo.open()
    workspace = workspaces.create("agent", base="head")
    assert workspaces.status(workspace).work == []
    sh(workspace.path / "lib", script)
    with pytest.raises(Refused, match="lib"):
        workspaces.remove(workspace)
