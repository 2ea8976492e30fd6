"""What comes back from the trash of a git repository."""

import os

import pytest

from support.git import commit, git
from support.needs import require_program
from support.shell import write
from workpen import CommandFailed, Workspaces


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


def test_no_push_sends_what_is_in_the_trash(repo, workspaces, tmp_path):
    path = workspaces.create("job").path
    commit(path, {"committed": "SECRET=1"})
    write(path, {"staged": "SECRET=2"})
    git(path, "add", "staged")
    workspaces.remove("job", force=True)
    repo.git("init", "-q", "--bare", tmp_path / "mirror")
    repo.git("push", "-q", "--mirror", tmp_path / "mirror")
    listing = git(tmp_path / "mirror", "cat-file", "--batch-all-objects", "--batch-check")
    for name in ("committed", "staged"):
        assert repo.git("hash-object", workspaces.trash()[0].files / name) not in listing


def test_work_survives_the_pruning_of_our_refs(repo, workspaces):
    """As `git fetch --prune` does in a mirror."""
    made = commit(workspaces.create("job").path, {"work": "x"})
    workspaces.remove("job", force=True)
    for ref in repo.git("for-each-ref", "--format=%(refname)", "refs/workpen").split():
        repo.git("update-ref", "-d", ref)
    scour(repo)
    assert git(workspaces.restore("job").path, "rev-parse", "HEAD") == made
    repo.git("fsck", "--connectivity-only")


def test_work_survives_the_loss_of_the_branch_that_it_was_built_on(repo, workspaces):
    repo.git("switch", "-qc", "feature")
    commit(repo.path, {"feature": "x"})
    repo.git("switch", "-q", "main")
    path = workspaces.create("job").path
    git(path, "merge", "-q", "feature")
    commit(path, {"work": "x"})
    workspaces.remove("job", force=True)
    repo.git("branch", "-D", "feature")
    scour(repo)
    workspaces.restore("job")
    assert git(path, "show", "HEAD~:feature") == "x"


def test_large_files_survive_lfs_prune(repo, workspaces):
    require_program("git-lfs")
    repo.git("lfs", "install", "--local")
    path = workspaces.create("job").path
    for text in ("first", "second"):
        commit(path, {".gitattributes": "*.bin filter=lfs -text\n", "big.bin": text})
    workspaces.remove("job", force=True)
    repo.git("lfs", "prune")
    assert not [file for file in repo.path.glob(".git/lfs/objects/**/*") if file.is_file()]
    workspaces.restore("job")
    assert git(path, "cat-file", "--filters", "HEAD~:big.bin") == "first"


def test_a_partial_clone_needs_no_server_for_a_removal(repo, tmp_path):
    server = repo.git("remote", "get-url", "origin")
    git(server, "config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--sparse", "--filter=blob:none", f"file://{server}", tmp_path / "part")
    workspaces = Workspaces(tmp_path / "part")
    made = commit(workspaces.create("job", sparse=["docs"]).path, {"docs/work": "x"})
    os.rename(server, tmp_path / "away")
    workspaces.remove("job", force=True)
    assert git(workspaces.restore("job").path, "rev-parse", "HEAD") == made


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


def test_a_mirrors_prune_does_not_reach_the_base(repo, tmp_path):
    mirror, begin = tmp_path / "mirror.git", repo.git("rev-parse", "HEAD")
    base = repo.advance({"since": "x"})
    git(tmp_path, "clone", "-q", "--mirror", repo.url, mirror)
    workspaces = Workspaces(mirror)
    workspaces.remove(workspaces.create("job", base="head"))
    git(repo.url, "update-ref", "refs/heads/main", begin)
    git(mirror, "fetch", "-q", "--prune")
    git(mirror, "gc", "-q", "--prune=now")
    path = workspaces.restore("job").path
    assert (git(path, "rev-parse", "HEAD"), git(path, "status", "--porcelain")) == (base, "")
    assert [*mirror.glob("WORKPEN*"), *git(mirror, "for-each-ref", "refs/workpen").split()] == []


def test_a_resolved_conflict_can_be_redone_after_a_restore(repo, workspaces):
    path = workspaces.create("job").path
    sides = [git(path, "hash-object", "-w", "--stdin", input=f"side {n}\n") for n in (2, 3)]
    stages = [
        f"0 {'0' * 40}\tREADME",
        *(f"100644 {it} {n}\tREADME" for n, it in enumerate(sides, 2)),
    ]
    git(path, "update-index", "--index-info", input="\n".join(stages) + "\n")
    git(path, "add", "README")
    workspaces.remove("job")
    repo.git("gc", "-q", "--prune=now")
    git(workspaces.restore("job").path, "checkout", "--merge", "README")
    assert "side 2\n=======\nside 3" in (path / "README").read_text()
