"""The user works with git in the main checkout, and jj has not looked since."""

import pytest

from support import git as plain_git
from support.jj import commit, log
from support.shell import write
from workpen import Refused, UsageError


@pytest.fixture
def job(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"own": ""}, "Own")
    repo.git("switch", "--quiet", "main")
    return workspace


def git_state(repo):
    files = ((repo.path / ".git" / name).read_bytes() for name in ("HEAD", "index"))
    return *files, repo.git("--no-optional-locks", "status")


def pause(repo, operation):
    repo.git("switch", "--quiet", "--create", "side")
    plain_git.commit(repo.path, {"README": "side\n"})
    repo.git("switch", "--quiet", "main")
    plain_git.commit(repo.path, {"README": "main\n"})
    repo.git(operation, "side", check=False)
    assert repo.git("status", "--porcelain") == "UU README"


@pytest.mark.parametrize("operation", ["rebase", "merge", "cherry-pick"])
def test_what_git_has_paused_goes_on(repo, workspaces, job, operation):
    earlier = repo.open(backend="git").create("earlier")
    pause(repo, operation)
    repo.advance({"newer": ""})
    before = git_state(repo)
    workspaces.status(job)
    workspaces.diff(job)
    workspaces.conflicts()
    workspaces.publish(job)
    workspaces.edits(None)
    for base in ("fresh", "head", "side"):
        workspaces.create(base, base=base)
    workspaces.sync("fresh", onto="side", leave_conflicts=True)
    workspaces.remove(earlier)
    with pytest.raises(Refused, match=f"middle of a git {operation}"):
        workspaces.merge(job)
    assert git_state(repo) == before
    repo.git("add", "README")
    repo.git("-c", "core.editor=true", operation, "--continue")


def test_a_merge_refuses_what_git_has_begun_during_the_check(repo, job):
    with pytest.raises(Refused, match="git bisect"):
        repo.open(check=f"git -C '{repo.path}' bisect start").merge(job)
    assert not (repo.path / "own").exists()


def test_what_is_staged_stays_and_is_carried(repo, workspaces, job):
    write(repo.path, {"README": "staged\n"})
    repo.git("add", "README")
    write(repo.path, {"README": "later\n", "new": ""})
    (repo.path / "src/app.txt").unlink()
    repo.advance({"newer": ""})
    before = git_state(repo)
    assert (workspaces.create("fresh").path / "newer").exists()
    assert repo.files(workspaces.create("carried", carry=True).path) == repo.files(repo.path)
    assert git_state(repo) == before


@pytest.mark.parametrize("where", ["main", "--detach"])
def test_a_commit_made_with_git_counts_at_once(repo, workspaces, job, where):
    repo.git("switch", "--quiet", where)
    plain_git.commit(repo.path, {"mine": ""})
    head, before = repo.git("rev-parse", "HEAD"), git_state(repo)
    assert workspaces.status(job).behind == 1
    assert workspaces.create("second", base="head").base == head
    assert workspaces.sync(job).files == ["mine"]
    with pytest.raises(UsageError, match="jj status"):
        workspaces.create("third", base="@-")
    assert git_state(repo) == before
    assert (repo.log("@-", "commit_id"), repo.jj("diff", "--summary")) == ([head], "")
    assert log(job.path, "@--", "commit_id") == [head]
    assert repo.log("divergent()", "change_id") == []


def test_a_branch_made_with_git_is_found(repo, workspaces):
    repo.git("switch", "--quiet", "--create", "side")
    plain_git.commit(repo.path, {"side": ""})
    repo.git("switch", "--quiet", "main")
    assert workspaces.create(branch="side").base == repo.git("rev-parse", "side")
