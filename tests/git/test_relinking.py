"""Workspaces that somebody has moved or pruned with git."""

import shutil

import pytest

from support.git import commit, git
from support.shell import cli, write
from workpen import NotFound, Workspaces, WouldLoseWork


@pytest.fixture(params=["made", "nested", "sparse", "adopted"])
def job(request, repo, tmp_path):
    if request.param == "adopted":
        repo.git("worktree", "add", "-q", tmp_path / "job")
        workspace = repo.open().adopt(tmp_path / "job")
    else:
        root = ".claude/worktrees" if request.param == "nested" else None
        workspace = repo.open(root=root).create(
            "job", sparse=["docs"] * (request.param == "sparse")
        )
    commit(workspace.path, {"committed": "x"})
    write(workspace.path, {"README": "staged\n"})
    git(workspace.path, "add", "README")
    return workspace


def state(path):
    return git(path, "status", "--porcelain=2", "--branch"), git(path, "ls-files", "-t")


def prune(repo, path):
    """As in a container, where the folder is not at the path that git has noted."""
    away = path.rename(path.with_name("away"))
    repo.git("worktree", "prune")
    away.rename(path)


@pytest.mark.parametrize("is_beside", [True, False], ids=["renamed", "elsewhere"])
def test_a_moved_one_is_managed_where_it_is(repo, workspaces, job, tmp_path, is_beside):
    (tmp_path / "mine").mkdir()
    before, path = state(job.path), (job.path.parent if is_beside else tmp_path / "mine") / "new"
    repo.git("worktree", "move", job.path, path)
    assert "README" in cli(path / "docs", "diff").stdout
    moved = workspaces.get("job")
    assert (moved.path, moved.env["WORKPEN_PATH"], state(path)) == (path, str(path), before)
    assert moved.env["WORKPEN_PORT"] == job.env["WORKPEN_PORT"]
    assert (workspaces.adoptable(), repo.git("status", "--porcelain")) == ([], "")

    workspaces.remove("job", force=True)
    assert state(workspaces.restore("job").path) == before
    workspaces.merge("job", message="Done", remove=True)
    assert [it.name for it in (*tmp_path.glob("mine/*"), *tmp_path.glob("*.worktrees"))] == []
    assert ((tmp_path / "mine").exists(), (repo.path / ".claude").exists()) == (True, False)


def test_two_that_have_changed_places(repo, workspaces):
    one, two = (workspaces.create(name).path for name in ("one", "two"))
    repo.git("worktree", "move", one, repo.root / "three")
    repo.git("worktree", "move", two, one)
    assert [it.path.name for it in workspaces] == ["three", "one"]
    assert [cli(it.path, "path", it.name).stdout.strip() for it in workspaces] == [
        str(repo.root / "three"),
        str(one),
    ]


def test_a_repaired_copy_does_not_replace_the_original(repo, workspaces, tmp_path):
    path = workspaces.create("job").path
    git(shutil.copytree(path, tmp_path / "copy"), "worktree", "repair")
    assert workspaces.get("job").path == path


def test_a_pruned_one_is_linked_again_with_all_its_work(repo, workspaces, job):
    git(job.path, "reset", "-q")
    (job.path / "committed").unlink()
    before, status = state(job.path), workspaces.status("job")
    prune(repo, job.path)
    assert "linked again" in cli(job.path, "list").stderr
    assert (state(job.path), workspaces.status("job")) == (before, status)
    assert not workspaces.doctor()["problems"]
    with pytest.raises(WouldLoseWork):
        workspaces.remove("job")


@pytest.mark.parametrize("then", [["switch", "-q"], ["branch", "-qD"]], ids=["taken", "deleted"])
def test_a_pruned_one_whose_branch_is_not_free_is_detached(repo, workspaces, then):
    job = workspaces.create("job")
    commit(job.path, {"work": "x"})
    prune(repo, job.path)
    repo.git(*then, job.branch)
    assert git(workspaces.get("job").path, "branch", "--show-current") == ""
    assert (job.path / "work").exists()
    assert workspaces.status("job").holds_work


def test_a_later_worktree_keeps_the_name_of_a_pruned_one(repo, workspaces, tmp_path):
    first, second = tmp_path / "one/fix", tmp_path / "two/fix"
    repo.git("worktree", "add", "-q", "-b", "first", first)
    workspaces.adopt(first)
    prune(repo, first)
    repo.git("worktree", "add", "-q", "-b", "second", second)
    assert workspaces.adoptable() == [second]
    assert [git(it, "branch", "--show-current") for it in (first, second)] == ["first", "second"]


def test_one_that_git_has_removed_is_not_made_again(repo, workspaces):
    path = workspaces.create("job").path
    repo.git("worktree", "remove", path)
    with pytest.raises(NotFound):
        Workspaces(repo.path).get("job")
    assert repo.git("worktree", "list").count("\n") == 0
