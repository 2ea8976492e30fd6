"""What a sync does to a git workspace's commits and index."""

import pytest

from support.git import commit, git
from support.shell import cli, write
from workpen import Conflict, UsageError
from workpen.testing.checkout import readme_with


@pytest.fixture
def job(workspaces):
    return workspaces.create("job")


def history(workspace):
    return git(workspace.path, "log", "--format=%s", "--first-parent").splitlines()


def test_commits_are_rebased_and_what_is_staged_stays_staged(repo, workspaces, job):
    commit(job.path, {"own": "x"}, "Own")
    repo.stage(job.path, readme_with({2: "staged"}))
    write(job.path, readme_with({2: "staged", 9: "edited"}) | {"untracked": "x", "intended": "x"})
    git(job.path, "add", "--intent-to-add", "intended")
    before = git(job.path, "status", "--porcelain")
    commit(repo.path, readme_with({19: "user"}), "User")
    workspaces.sync(job)
    assert history(job) == ["Own", "User", "Begin"]
    assert git(job.path, "status", "--porcelain") == before
    assert git(job.path, "show", ":README") == readme_with({2: "staged", 19: "user"})["README"][:-1]


@pytest.mark.parametrize("holder", ["the server", "another workspace"])
def test_commits_that_others_have_are_merged_and_not_rewritten(repo, workspaces, job, holder):
    own = commit(job.path, {"own": "x"}, "Own")
    if holder == "the server":
        workspaces.publish(job)
    else:
        workspaces.create("helper", base=job.branch)
    commit(repo.path, {"user": "x"}, "User")
    workspaces.sync(job)
    assert git(job.path, "rev-parse", "HEAD^1", "HEAD^2").split() == [
        own,
        repo.git("rev-parse", "@"),
    ]


def test_a_sync_alone_is_neither_work_nor_landed(repo, workspaces, job):
    commit(repo.path, {"user": "x"})
    workspaces.sync(job)
    repo.git("commit", "-q", "--amend", "-m", "Amended")
    status = workspaces.status(job)
    assert (status.holds_work, status.landed) == (False, False)
    workspaces.sync(job)
    assert history(job) == ["Amended", "Begin"]


def test_onto_another_branch(repo, workspaces, job):
    repo.git("switch", "-qc", "release")
    commit(repo.path, {"released": "x"})
    repo.git("switch", "-q", "main")
    commit(job.path, {"own": "x"})
    workspaces.sync(job, onto="release")
    assert [change.path for change in workspaces.diff(job).files] == ["own"]
    with pytest.raises(UsageError, match="nowhere"):
        workspaces.sync(job, onto="nowhere")


def test_an_ignored_file_is_not_overwritten(repo, workspaces, job):
    write(job.path, {"notes.db": "the agent's", "build/made": "the agent's"})
    commit(repo.path, {"notes.db": "x", "build/made": "x", "build/other": "x"})
    with pytest.raises(Conflict) as conflict:
        workspaces.sync(job)
    assert conflict.value.files == ["build/made", "notes.db"]


def test_a_sparse_workspace_stays_sparse(repo, workspaces):
    thin = workspaces.create(sparse=["docs"])
    commit(repo.path, {"src/app.txt": "x", "src/new": "x", "docs/new": "x"})
    workspaces.sync(thin)
    assert ((thin.path / "src").exists(), (thin.path / "docs/new").exists()) == (False, True)
    assert not workspaces.status(thin).holds_work


def test_conflicts_are_left_as_git_leaves_them(repo, workspaces, job, tmp_path):
    commit(job.path, readme_with({5: "agent"}) | {"docs/guide.txt": "edited\n"})
    repo.git("rm", "-q", "docs/guide.txt")
    commit(repo.path, readme_with({5: "user"}) | {"fine": "x"})
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "native", job.branch)
    git(tmp_path / "native", "merge", "main", check=False)
    cli(job.path / "src", "sync", "--leave-conflicts", expect=3)
    for command in (
        ("status", "--porcelain"),
        ("ls-files", "--stage"),
        ("rev-parse", "MERGE_HEAD"),
    ):
        assert git(job.path, *command) == git(tmp_path / "native", *command)
    git(job.path, "merge", "--abort")
    assert git(job.path, "status", "--porcelain") == ""
