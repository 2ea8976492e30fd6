"""When a git spare may be used, and when not."""

import os

import pytest

from support.git import commit, git
from support.shell import write


@pytest.fixture
def workspaces(repo):
    return repo.open(base="head")


@pytest.fixture
def spare(repo, workspaces):
    workspaces.warm()
    (tree,) = repo.path.glob(".git/workpen/spares/*/tree")
    with (tree / "README").open() as pinned:  # or a later file could get the same inode
        yield tree, os.fstat(pinned.fileno()).st_ino


def adopted(workspace, spare):
    return (workspace.path / "README").stat().st_ino == spare[1]


def test_hooks_includes_and_setup_come_after_adoption(repo, spare):
    write(repo.path, {".env": "late", ".worktreeinclude": ".env"})
    write(repo.path, {".git/hooks/post-checkout": "pwd > hook.db"})
    (repo.path / ".git/hooks/post-checkout").chmod(0o755)
    repo.git("rm", "-q", "docs/guide.txt")
    commit(repo.path, {"src/app.txt": "newer\n"})
    workspace = repo.open(setup="cat .env hook.db > setup.db").create(base="head")
    assert adopted(workspace, spare)
    assert (workspace.path / "setup.db").read_text() == f"late{workspace.path}\n"
    assert not (workspace.path / "docs").exists()
    assert git(workspace.path, "status", "--porcelain") == ""


def same_size_and_time(repo, tree):
    before = (tree / "src/app.txt").stat()
    write(tree, {"src/app.txt": "bad\n"})
    os.utime(tree / "src/app.txt", ns=(before.st_atime_ns, before.st_mtime_ns))


SPOILERS = {
    "same size and time": same_size_and_time,
    "mode": lambda repo, tree: (tree / "src/app.txt").chmod(0o666),
    "ignored file": lambda repo, tree: write(tree, {"src/notes.db": "x"}),
    "half made": lambda repo, tree: (tree.parent / "seal.json").unlink(),
    "index": lambda repo, tree: (tree.parent / "index").write_bytes(b""),
    "attributes": lambda repo, tree: commit(repo.path, {"src/.gitattributes": "* eol=crlf\n"}),
    "private attributes": lambda repo, tree: write(repo.path, {".git/info/attributes": "* -text"}),
    "autocrlf": lambda repo, tree: repo.git("config", "core.autocrlf", "true"),
    "filter": lambda repo, tree: repo.git("config", "filter.new.smudge", "cat"),
}


@pytest.mark.parametrize("how", SPOILERS)
def test_a_spoiled_spare_is_not_used(repo, workspaces, spare, how):
    SPOILERS[how](repo, spare[0])
    workspace = workspaces.create()
    assert not adopted(workspace, spare)
    assert repo.files(workspace.path) == repo.files(workspaces.create().path)
    workspaces.sweep()
    assert list(repo.path.glob(".git/workpen/spares/*")) == []


def test_sparse_rules_must_agree(repo, workspaces, spare):
    assert not adopted(workspaces.create(sparse=["docs"]), spare)
    thin = repo.open(base="head", sparse=["docs"])
    thin.warm()
    commit(repo.path, {"src/new": "x", "docs/new": "x"})
    assert set(repo.files(thin.create().path)) == set(repo.files(thin.create().path))
    assert adopted(workspaces.create(), spare)
    assert list(repo.path.glob(".git/workpen/spares/*")) == []


def test_a_spare_is_dropped_when_a_filters_program_has_changed(repo, workspaces, tmp_path):
    repo.git("config", "filter.stamp.smudge", f"sh {tmp_path}/smudge")
    repo.git("config", "filter.stamp.clean", "sed '$d'")
    write(repo.path, {".git/info/attributes": "README filter=stamp"})
    write(tmp_path, {"smudge": "cat; echo old"})
    workspaces.warm()
    write(tmp_path, {"smudge": "cat; echo new"})
    assert (workspaces.create().path / "README").read_text().endswith("new\n")
