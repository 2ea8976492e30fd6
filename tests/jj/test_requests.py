"""Workspaces for a request, on a remote that no client serves."""

import pytest

from support import git as plain_git
from support.jj import JjCheckout, commit, log
from support.shell import sh
from workpen import CommandFailed, UsageError


@pytest.fixture(params=[True, False], ids=["colocated", "alone"])
def repo(request, tmp_path):
    return JjCheckout.make(tmp_path, colocated=request.param)


@pytest.fixture
def author(repo, tmp_path):
    """A colleague's clone, from which request 12 comes."""
    sh("git", "clone", "--quiet", repo.url, folder := tmp_path / "author")
    plain_git.commit(folder, {"idea": "rough\n", "slip": ""}, "An idea")
    push(folder)
    return folder


def push(folder):
    plain_git.git(folder, "push", "-qf", "origin", "HEAD:refs/heads/idea", "HEAD:refs/pull/12/head")


def test_a_request_is_reviewed_mended_and_removed(repo, workspaces, author):
    repo.advance({"newer": ""})
    before = repo.state()
    review = workspaces.create("#12")
    assert [it.path for it in workspaces.diff(review).files] == ["idea", "slip"]
    assert not workspaces.status(review).holds_work
    commit(review.path, {"idea": "polished\n"}, "Polish")
    assert workspaces.status(review).holds_work
    assert workspaces.publish(review).branch == "idea"
    assert sh("git", "-C", repo.url, "show", "idea:idea") == "polished"
    workspaces.remove(review)
    assert repo.state() == before
    with pytest.raises(UsageError, match="no pull or merge request 13"):
        workspaces.create("#13")


def test_what_the_author_has_forced_out_does_not_come_back(repo, workspaces, author):
    review = workspaces.create("#12")
    commit(review.path, {"fix": ""}, "Fix")
    plain_git.git(author, "rm", "-q", "slip")
    plain_git.git(author, "commit", "-q", "--amend", "-m", "A better idea")
    push(author)
    with pytest.raises(CommandFailed, match="sync --onto '#12' pr-12"):
        workspaces.publish(review)
    workspaces.create("#12", reuse=True)
    assert log(review.path, "main..@-") == ["Fix", "A better idea"]
    assert [it.path for it in workspaces.diff(review).files] == ["fix", "idea"]


def test_a_workspace_on_a_request_has_only_its_own_work(workspaces, author):
    workspace = workspaces.create("job", base="#12")
    commit(workspace.path, {"own": ""})
    assert [it.path for it in workspaces.diff(workspace).files] == ["own"]
    assert workspaces.publish(workspace).branch == "worktree-job"
