"""hg itself is killed, or fails, in the middle of writing to a checkout."""

import subprocess

import pytest

from support.hg import add_library, commit, configure, hg
from support.shell import WORKPEN, write
from workpen import CommandFailed, Refused
from workpen.testing.checkout import readme_with

KILLER = """
import os, signal
from mercurial import extensions

def uisetup(ui):
    module, _, name = os.environ.get("DIE_AFTER", "").rpartition(".")
    def die(original, repo, *args, **options):
        result = original(repo, *args, **options)
        if repo.root.decode() == os.environ["DIE_IN"]:
            for pid in (os.getppid(), os.getpid()):
                os.kill(pid, signal.SIGKILL)
        return result
    if name:
        extensions.wrapfunction(__import__("mercurial." + module, fromlist=["*"]), name, die)
"""


@pytest.fixture
def killed(repo, home, monkeypatch):
    """Run workpen, and kill it with its hg once a function of hg's has run in `folder`."""
    write(home, {"killer.py": KILLER})
    with (home / ".hgrc").open("a") as hgrc:
        hgrc.write(f"[extensions]\nkiller = {home}/killer.py\n")

    def run(command, folder, function):
        with monkeypatch.context() as patch:
            patch.setenv("DIE_AFTER", function)
            patch.setenv("DIE_IN", str(folder))
            assert subprocess.run([WORKPEN, command, "agent"], cwd=repo.path).returncode == -9

    return run


def look(repo, folder):
    return repo.files(folder), hg(folder, "summary"), hg(folder, "log"), hg(folder, "status", "-SC")


@pytest.mark.parametrize("function", ["bundle2.applybundle", "mergestate.recordupdates"])
@pytest.mark.parametrize("command", ["merge", "sync"])
def test_a_killed_hg_is_undone(repo, workspaces, killed, command, function):
    add_library(repo.path)
    workspace = workspaces.create("agent", base="head")
    written, other = (repo.path, workspace.path)[:: 1 if command == "merge" else -1]
    commit(other / "lib", {"inner": "new\n"})
    write(other, {"new/file": "new\n", "src/app.txt": "changed\n"} | readme_with({2: "other"}))
    hg(other, "commit", "--addremove", "-m", "Other")
    commit(written, {"own": "own\n"})
    repo.stage(
        written, {"added": "kept\n"} | (readme_with({19: "own"}) if command == "sync" else {})
    )
    before = look(repo, written), look(repo, written / "lib")
    killed(command, written, function)
    assert list(workspaces) == [workspace]
    assert (look(repo, written), look(repo, written / "lib")) == before
    getattr(workspaces, command)(workspace)
    assert (written / "lib/inner").exists()
    hg(written, "verify")


@pytest.mark.parametrize("function", ["repair.backupbundle", "repair.stripmanifest"])
def test_a_sync_that_is_killed_while_it_strips_is_finished(repo, workspaces, killed, function):
    workspace = workspaces.create("agent")
    commit(workspace.path, {"one": "work\n"}, "One")
    commit(repo.path, {"mine": "mine\n"}, "Mine")
    killed("sync", workspace.path, function)
    assert [it.subject.split()[1] for it in workspaces.status(workspace).work] == ["One"]
    assert (
        hg(workspace.path, "log", "-T", "{desc}{activebookmark} ") == "Oneworktree-agent Mine Begin"
    )
    hg(workspace.path, "verify")


def test_what_the_user_did_after_a_crash_stays(repo, workspaces, killed):
    commit(workspaces.create("agent").path, {"one": "work\n", "two": "work\n"})
    killed("merge", repo.path, "mergestate.recordupdates")
    repo.stage(repo.path, {"one": "edited since\n", "later": "mine\n"})
    assert len(list(workspaces)) == 1
    assert (repo.hg("status"), repo.leftovers()) == ("A later\nA one", [])
    assert (repo.path / "one").read_text() == "edited since\n"


def test_a_commit_during_check_fails_the_merge(repo):
    workspaces = repo.open(check=f"cd '{repo.path}' && date >> mine && hg commit -qAm Mine")
    write(workspaces.create("agent").path, {"one": "work\n"})
    with pytest.raises(Refused, match="has moved"):
        workspaces.merge("agent", message="One")
    assert (repo.hg("log", "-T", "{desc} "), repo.hg("status")) == ("Mine Begin", "")


def test_a_new_subrepository_goes_again_with_a_failed_merge(repo, workspaces):
    add_library(workspaces.create("agent").path)
    configure(repo.path, "[hooks]\npreupdate = false")
    with pytest.raises(CommandFailed, match="hook"):
        workspaces.merge("agent")
    assert ((repo.path / "lib").exists(), repo.leftovers()) == (False, [])
