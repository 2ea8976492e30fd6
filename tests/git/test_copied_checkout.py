"""A checkout that copies the main checkout's files equals the one that git makes."""

import os

import pytest

from support.git import GitCheckout, commit, git, init
from support.shell import write
from workpen.system import bulk_copy

TEXT = "one $Id$\ntwo\n"
CASES = {
    "plain": ("", {}),
    "line ends by attribute": ("a.txt eol=crlf\nb.txt text eol=lf\n", {}),
    "autocrlf": ("", {"core.autocrlf": "true"}),
    "core.eol": ("* text\n", {"core.eol": "crlf"}),
    "old crlf attribute": ("* crlf\n", {"core.autocrlf": "input"}),
    "ident": ("a.txt ident\n", {}),
    "macro": ("[attr]windows text eol=crlf\nb.txt windows\n", {}),
    "encoding": ("a.txt working-tree-encoding=UTF-16LE\n", {}),
    "filter": (
        "a.txt filter=up\n",
        {"filter.up.smudge": "tr a-z A-Z", "filter.up.clean": "tr A-Z a-z"},
    ),
    "no links": ("", {"core.symlinks": "false"}),
    "many files": ("", {"feature.manyFiles": "true"}),
    "split index": ("", {"core.splitIndex": "true"}),
}


def everything(folder):
    def facts(path):
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return path.lstat().st_mode, content

    files = {it.relative_to(folder): facts(it) for it in folder.rglob("*") if it.name != ".git"}
    return files, git(folder, "ls-files", "-sv", "--eol"), git(folder, "status", "--porcelain")


@pytest.mark.parametrize("where", [".gitattributes", ".git/info/attributes"])
@pytest.mark.parametrize("case", CASES)
def test_it_equals_gits_own(repo, tmp_path, monkeypatch, case, where):
    """The main checkout has each blob's very bytes, as it had before the conversion was set."""
    monkeypatch.setattr(bulk_copy, "_FEW", 4 if where == ".gitattributes" else 100)
    names = ["a.txt", "b.txt", "run", "edited", "now a folder", "né\n\\ \udcff", "x" * 200]
    (repo.path / "link").symlink_to("src")
    repo.git("add", "link")
    write(repo.path, dict.fromkeys(names, TEXT))
    (repo.path / "run").chmod(0o755)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    commit(repo.path, {"empty": ""})
    repo.git("add", *names)
    attributes, config = CASES[case]
    write(repo.path, {where: attributes})
    repo.git("add", *([where] if where == ".gitattributes" else ["empty"]))
    tree = repo.git("write-tree")
    repo.git("update-ref", "HEAD", repo.git("commit-tree", "-m", "All", "-p", "HEAD", tree))
    for key, value in config.items():
        repo.git("config", key, value)
    (repo.path / "now a folder").unlink()
    (repo.path / "run").chmod(0o644)
    write(repo.path, {"edited": TEXT.upper(), "now a folder/file": ""})

    ours = repo.open().create(base="head").path
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "native")
    assert everything(ours) == everything(tmp_path / "native")
    repo.git("fsck", "--no-dangling")


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_git_does_not_have_to_read_the_copies_again(tmp_path, algorithm):
    repo = GitCheckout(init(tmp_path / "repo", f"--object-format={algorithm}"))
    own = repo.open().create().path
    assert git(own, "diff-files", "--name-only") == ""  # which goes by the index alone
    index = own / git(own, "rev-parse", "--git-path", "index")
    assert int((own / "README").stat().st_mtime) < int(index.stat().st_mtime)


def test_files_that_are_not_in_memory_are_left_to_git(repo, monkeypatch):
    monkeypatch.setattr(bulk_copy, "_FEW", 2)
    monkeypatch.setattr("workpen.system.copy_worker.clone_file", lambda *_: False)
    workspaces = repo.open()
    for is_in_memory in (True, False):
        monkeypatch.setattr(bulk_copy.platform, "is_in_memory", lambda _, it=is_in_memory: it)
        workspace = workspaces.create()
        assert ((workspace.path / "README").stat().st_mtime < workspace.created - 1) == is_in_memory
        assert repo.files(workspace.path) == repo.files(repo.path)


def test_line_ends_that_are_set_for_a_branch_apply(repo, tmp_path):
    write(tmp_path, {"settings": "[core]\nautocrlf = true\n"})
    repo.git("config", "includeIf.onbranch:worktree-*.path", tmp_path / "settings")
    assert (repo.open().create().path / "src/app.txt").read_bytes() == b"app\r\n"
