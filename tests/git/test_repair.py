"""git's own files for a workspace, as a power cut leaves them."""

import pytest

from support.git import commit, git
from support.shell import cli, write

ENTRY = [f".git/worktrees/*/{name}" for name in ("HEAD", "commondir", "gitdir", "index")]
FILES = ["../*.worktrees/job/.git", ".git/refs/heads/worktree-job", *ENTRY]
EACH_AND_ALL = pytest.mark.parametrize("patterns", [*([it] for it in FILES), FILES], ids=str)


def empty(repo, patterns):
    for pattern in patterns:
        (file,) = repo.path.glob(pattern)
        file.write_bytes(b"")


def with_work(workspaces, **options):
    path = workspaces.create("job", **options).path
    tip = commit(path, {"committed": "x"})
    write(path, {"README": "edited\n"})
    return path, tip


def assert_whole(repo, path, tip):
    assert (git(path, "rev-parse", "HEAD"), git(path, "status", "--porcelain")) == (tip, "M README")
    repo.git("gc", "-q")


@EACH_AND_ALL
def test_doctor_finds_and_mends(repo, workspaces, patterns):
    path, tip = with_work(workspaces, sparse=["docs"])
    empty(repo, patterns)
    assert cli(repo.path, "doctor", expect=1).stdout.count("--repair") == len(patterns)
    cli(repo.path, "doctor", "--repair")
    assert_whole(repo, path, tip)


@EACH_AND_ALL
def test_a_forced_removal_mends_first(repo, workspaces, patterns):
    path, tip = with_work(workspaces)
    empty(repo, patterns)
    workspaces.remove("job", force=True)
    repo.git("gc", "-q", "--prune=now")
    workspaces.restore("job")
    assert_whole(repo, path, tip)


def test_a_restore_mends(repo, workspaces):
    path, tip = with_work(workspaces)
    workspaces.remove("job", force=True)
    saved = [pattern.replace("worktrees/*", "workpen/trash/*/git") for pattern in ENTRY]
    empty(repo, [".git/refs/workpen/trash/*/*", ".git/workpen/trash/*/tree/.git", *saved])
    workspaces.restore("job")
    assert_whole(repo, path, tip)


def test_an_empty_ref_of_the_trash_does_not_go_on_failing_gc(repo, workspaces):
    workspaces.remove(workspaces.create("job"))
    empty(repo, [".git/refs/workpen/trash/*/*"])
    assert workspaces.doctor()["problems"]
    assert not workspaces.doctor(repair=True)["problems"]
    repo.git("gc", "-q")
