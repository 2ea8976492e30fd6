"""git's own files for a workspace, as a power cut leaves them."""

import pytest

from support.git import commit, git
from support.shell import cli, write
from workpen import Refused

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


@pytest.mark.parametrize("name", ["included", "given"])
def test_an_empty_list_of_what_must_stay_behind_lets_nothing_out(repo, name):
    write(repo.path, {".env": "secret", ".worktreeinclude": ".env"})
    workspaces = repo.open(setup="touch by-setup")
    job = workspaces.create("job")
    write(job.path, {".gitignore": "", ".env": "edited"})
    (job.home / f"{name}.json").write_bytes(b"")
    with pytest.raises(Refused, match="--repair"):
        workspaces.publish(job, message="Scaffold")
    assert workspaces.doctor()["problems"]
    assert not workspaces.doctor(repair=True)["problems"]
    assert ".env" not in [change.path for change in workspaces.diff(job).files]
    assert ("included", ".env", "") in workspaces.status(job).work


@pytest.mark.parametrize("is_trashed", [False, True])
def test_files_that_have_lost_their_record_are_kept(repo, workspaces, is_trashed):
    path, tip = with_work(workspaces)
    if is_trashed:
        workspaces.remove("job", force=True)
    for file in repo.path.glob(".git/workpen/*/*/record*.json"):
        file.write_bytes(b"")
    assert "--repair" in cli(repo.path, "doctor", expect=1).stdout
    cli(repo.path, "doctor", "--repair")
    if is_trashed:
        (kept,) = repo.path.glob(".git/workpen/lost/*/tree/README")
        assert kept.read_text() == "edited\n"
    else:
        assert_whole(repo, path, tip)
        repo.git("worktree", "remove", "--force", path)
    workspaces.create("job", reuse=True)
