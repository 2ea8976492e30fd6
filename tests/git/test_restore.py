"""What comes back from the trash of a git repository."""

import os

import pytest

from support.git import commit, git
from support.shell import write
from workpen import CommandFailed


def scour(repo):
    repo.git("reflog", "expire", "--expire=now", "--single-worktree", "--all")
    repo.git("worktree", "prune")
    repo.git("gc", "-q", "--prune=now")
    repo.git("clean", "-ffdxq")


def test_everything_survives_gc_and_clean(repo, workspaces):
    path = workspaces.create("job").path
    commit(path, {"pushed": "x"})
    git(path, "push", "-qu", "origin", "HEAD")
    commit(path, {"on-branch": "x"})
    git(path, "switch", "-q", "--detach")
    detached = commit(path, {"detached": "x"})
    git(path, "switch", "-q", "worktree-job")
    write(path, {"README": "staged\n"})
    git(path, "add", "README")
    write(path, {"README": "unstaged\n", "untracked": "x", "notes.db": "x"})

    def everything():
        asked = (["status", "--porcelain=2", "--branch"], ["diff", "--cached"], ["reflog"])
        return repo.files(path), [git(path, *question) for question in asked]

    before = everything()
    workspaces.remove("job", force=True)
    assert repo.git("branch", "--list", "worktree-job") == ""
    assert "worktree-job" not in repo.git("config", "--list")
    scour(repo)
    workspaces.restore("job")
    assert everything() == before
    assert git(path, "show", f"{detached}:detached") == "x"
    assert repo.git("status", "--porcelain") == repo.git("for-each-ref", "refs/workpen") == ""
    repo.git("fsck")


def test_a_paused_rebase_can_be_finished(repo, workspaces):
    path = workspaces.create("job").path
    commit(path, {"README": "mine\n"})
    commit(path, {"second": "x"})
    commit(repo.path, {"README": "theirs\n"})
    write(path, {"src/app.txt": "autostashed\n"})
    git(path, "rebase", "--autostash", "main", check=False)
    workspaces.remove("job", force=True)
    scour(repo)
    workspaces.restore("job")

    git(path, "checkout", "--theirs", "README")
    git(path, "add", "README")
    git(path, "rebase", "--continue", env=os.environ | {"GIT_EDITOR": "true"})
    texts = [(path / name).read_text() for name in ("README", "second", "src/app.txt")]
    assert texts == ["mine\n", "x", "autostashed\n"]
    assert git(path, "branch", "--show-current") == "worktree-job"


def test_a_branch_that_has_moved_on_is_not_reset(repo, workspaces):
    tip = commit(workspaces.create("job").path, {"mine": "x"})
    workspaces.remove("job", force=True)
    repo.git("branch", "worktree-job")
    restored = workspaces.restore("job")
    assert git(restored.path, "rev-parse", "HEAD") == tip
    assert git(restored.path, "branch", "--show-current") == restored.branch != "worktree-job"
    assert repo.git("rev-parse", "worktree-job") == repo.git("rev-parse", "main")


def test_if_saving_fails_nothing_is_removed(repo, workspaces):
    workspace = workspaces.create("job")
    tip = commit(workspace.path, {"mine": "x"})
    repo.git("update-ref", "refs/workpen", "HEAD")  # takes the place of the trash's refs
    with pytest.raises(CommandFailed):
        workspaces.remove(workspace, force=True)
    assert git(workspaces.get("job").path, "rev-parse", "HEAD") == tip
    assert workspaces.trash() == []
    assert "locked" not in repo.git("worktree", "list", "--porcelain")


def test_shed_files_come_back_as_they_were_whatever_the_attributes_say_now(repo):
    workspaces = repo.open(trash_max_size="1B")
    path = workspaces.create("job").path
    files = repo.files(path)
    workspaces.remove("job")
    workspaces.sweep()
    assert not (workspaces.trash()[0].files / "README").exists()
    write(repo.path, {".git/info/attributes": "* text eol=crlf"})
    assert repo.files(workspaces.restore("job").path) == files


def test_what_the_index_has_cached_survives_too(repo, workspaces):
    path = workspaces.create("job").path
    write(path, {"src/app.txt": "staged\n"})
    git(path, "add", "src")
    git(path, "write-tree")  # as a commit does that its hook then rejects
    workspaces.remove("job", force=True)
    scour(repo)
    workspaces.restore("job")
    repo.git("gc", "-q")
    assert git(path, "show", ":src/app.txt") == "staged"


def test_a_branch_name_that_has_become_a_folder(repo, workspaces):
    workspaces.remove(workspaces.create("job"))
    repo.git("branch", "worktree-job/other")
    assert not workspaces.status(workspaces.restore("job")).holds_work
