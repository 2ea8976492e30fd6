"""Commits below a workspace are rewritten or abandoned from elsewhere."""

import pytest

from support.jj import commit, jj, log
from support.shell import sh, write
from workpen import Refused, WouldLoseWork


@pytest.fixture
def job(repo, workspaces):
    """With a commit of its own, on one of the user's."""
    commit(repo.path, {"mine": "", "secret": ""}, "Mine")
    workspace = workspaces.create("job", base="head")
    commit(workspace.path, {"own": "work\n"}, "Own")
    return workspace


def amend(repo):
    (repo.path / "secret").unlink()
    repo.jj("squash")


def follow(advice, workspace):
    sh("sh", "-c", str(advice).rpartition("run there: ")[2].rstrip(")"), cwd=workspace.path)


def delete_on_server(repo):
    sh("git", "-C", repo.url, "branch", "-D", "worktree-job")
    repo.jj("git", "fetch")
    assert "Own" not in repo.log("all()")


@pytest.fixture
def published(workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"own": "work\n"}, "Own")
    workspaces.publish(workspace)
    return workspace


def test_a_commit_that_a_fetch_has_abandoned_is_work(repo, workspaces, published):
    delete_on_server(repo)
    with pytest.raises(WouldLoseWork, match="Own"):
        workspaces.remove(published)
    with pytest.raises(Refused, match="abandoned") as refusal:
        workspaces.sync(published)
    follow(refusal.value, published)
    assert workspaces.merge(published).files == ["own"]


def test_it_is_still_work_after_the_agent_has_updated_its_files(repo, workspaces, published):
    delete_on_server(repo)
    jj(published.path, "workspace", "update-stale")
    (work,) = workspaces.status(published).work
    follow(work.subject, published)
    assert (published.path / "own").read_text() == "work\n"


def test_it_is_no_work_once_the_server_has_squashed_it(repo, workspaces, published):
    repo.advance({"own": "work\n", "other": ""})
    delete_on_server(repo)
    assert not workspaces.status(published).holds_work


def test_the_advice_for_a_stale_workspace_keeps_its_edits(repo, workspaces, job):
    write(job.path, {"own": "edited\n", "new": ""})
    amend(repo)
    (unknown,) = workspaces.status(job).work
    follow(unknown.subject, job)
    assert jj(job.path, "diff", "--summary").splitlines() == ["A new", "M own"]
    assert repo.log("divergent()", "change_id") == []


@pytest.mark.parametrize("commits_again", [False, True])
def test_edits_that_jj_has_set_aside_are_work(repo, workspaces, commits_again):
    commit(repo.path, {"mine": "", "secret": ""})
    job = workspaces.create("job", base="head")
    write(job.path, {"README": "edited\n"})
    amend(repo)
    jj(job.path, "workspace", "update-stale")
    if commits_again:
        jj(job.path, "new")
    (work,) = workspaces.status(job).work
    follow(work.subject, job)
    assert (job.path / "README").read_text() == "edited\n"
    assert [it.subject for it in workspaces.status(job).work] == ["README"]


@pytest.mark.parametrize("verb", ["merge", "sync", "publish"])
def test_a_stale_workspace_without_edits_is_delivered(repo, workspaces, job, verb):
    write(job.path, {"new": ""})
    amend(repo)
    commit(repo.path, {"later": ""})
    assert [it.path for it in workspaces.diff(job).files] == ["new", "own"]
    assert (job.path / "secret").exists()
    getattr(workspaces, verb)(job, **({} if verb == "sync" else {"message": "New"}))
    files = set(jj(job.path, "file", "list").split())
    assert files & {"new", "own", "secret"} == {"new", "own"}
    assert (repo.path / "new").exists() == (verb == "merge")
    assert repo.log("divergent()", "change_id") == []


def test_a_restore_follows_an_amended_base(repo, workspaces, job):
    changes = log(job.path, "::@", "change_id")
    workspaces.remove(job, force=True)
    amend(repo)
    assert workspaces.restore(job).branch == "worktree-job"
    assert log(job.path, "::@", "change_id") == changes
    assert repo.log("divergent()", "change_id") == []
    assert workspaces.merge(job).files == ["own"]
    assert repo.files(job.path) == repo.files(repo.path)


def test_an_old_version_of_the_users_commit_never_lands(repo, workspaces, job, caplog):
    commit(job.path, {"secret": "would conflict\n"})
    files = repo.files(job.path)
    workspaces.remove(job, force=True)
    amend(repo)
    assert repo.files(workspaces.restore(job).path) == files
    assert "rewritten" in caplog.text
    for option in ({}, {"squash": True}, {"rebase": True}):
        with pytest.raises(Refused, match="divergent") as refusal:
            workspaces.merge(job, **option)
    follow(refusal.value, job)
    assert log(job.path, "::@ & description('Mine*')", "commit_id") == repo.log("@-", "commit_id")
