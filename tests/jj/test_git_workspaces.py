"""Workspaces that the git backend has made in a repository where jj is colocated."""

import shutil

import pytest

from support import git as plain_git
from support.jj import commit
from support.shell import write
from workpen import BackendUnavailable


@pytest.fixture
def earlier(repo):
    """It is built on a commit of the user's that no bookmark holds."""
    commit(repo.path, {"mine": "the user's\n"}, "Mine")
    workspace = repo.open(backend="git").create("job", base="head")
    repo.jj("status")
    return workspace


@pytest.mark.parametrize("squash", [False, True])
def test_merged_work_stays_when_the_workspace_goes(repo, workspaces, earlier, squash):
    plain_git.commit(earlier.path, {"own": "work\n"})
    workspaces.merge("job", squash=squash)
    repo.jj("status")
    workspaces.remove("job")
    repo.jj("status")
    assert {"mine", "own"} <= set(repo.files(repo.path))
    assert repo.git("branch", "--list", "worktree-*") == ""
    restored = workspaces.restore("job")
    assert (restored.backend, plain_git.git(restored.path, "status", "--porcelain")) == ("git", "")


def test_the_users_commit_stays_when_an_unused_workspace_goes(repo, workspaces, earlier):
    workspaces.remove("job")
    assert repo.log("@-") == ["Mine"]


def test_without_jj_nothing_is_made_and_the_branch_is_kept(
    repo, workspaces, earlier, tmp_path, monkeypatch, caplog
):
    write(earlier.path, {"own": "work\n"})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"))
        with pytest.raises(BackendUnavailable, match="install Jujutsu"):
            workspaces.create("new")
        assert workspaces.merge("job", message="Own", remove=True).error is None
    assert "the branch worktree-job is kept" in caplog.text
    repo.jj("status")
    assert {"mine", "own"} <= set(repo.files(repo.path))
