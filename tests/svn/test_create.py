"""Cloning and checking out give the same working copy, wherever it is asked to stand."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from support.shell import cli, write
from support.svn import SvnCheckout, commit, svn
from workpen import ConfigError, UsageError, walk


def described(checkout, folder):
    """All that a user can see of a working copy."""
    modes = {
        path: entry.stat(follow_symlinks=False).st_mode
        for path, entry in walk(folder, lambda inner: not inner.endswith(".svn"))
    }
    said = [svn(folder, "status", "--verbose", "--no-ignore"), svn(folder, "proplist", "-Rv")]
    places = svn(folder, "info", "--recursive", "--show-item", "url")
    depths = svn(folder, "info", "--recursive", "--show-item", "depth")
    return (
        checkout.files(folder),
        modes,
        [sorted(it.splitlines()) for it in (*said, places, depths)],
    )


def is_clone(workspace):
    return any(file.stat().st_nlink > 1 for file in workspace.path.glob(".svn/pristine/*/*"))


def sql(checkout, statement):
    with closing(sqlite3.connect(checkout.path / ".svn/wc.db")) as database, database:
        database.execute(statement)


def both_ways(checkout, **options):
    cloned = checkout.open().create("cloned", **options)
    sql(checkout, "INSERT INTO wc_lock VALUES (1, '', -1)")  # as during the user's `svn update`
    downloaded = checkout.open().create("downloaded", **options)
    sql(checkout, "DELETE FROM wc_lock")
    assert (is_clone(cloned), is_clone(downloaded)) == (True, False)
    assert described(checkout, cloned.path) == described(checkout, downloaded.path)
    assert not checkout.open().status(cloned).holds_work
    return cloned


@pytest.mark.parametrize("base", ["head", "fresh", "2"])
def test_a_clone_equals_a_checkout_whatever_the_user_is_doing(rich, base):
    write(rich.path, {"README": "edited\n", "added.txt": "new\n", "stray": "stray\n"})
    rich.svn("add", "added.txt")
    rich.svn("move", "src/deep", "docs/moved")
    rich.svn("propset", "colour", "red", "run.sh")
    rich.svn("changelist", "later", "README")
    rich.svn("lock", "needs-lock.txt")
    if base == "fresh":
        rich.advance({"src/app.txt": "newer\n"})
    before = rich.state(), rich.files(rich.path)
    both_ways(rich, base=base)
    assert (rich.state(), rich.files(rich.path)) == before


def test_head_reproduces_mixed_revisions_and_switched_folders(repo):
    repo.advance({"README": "not updated to\n"})
    repo.svn("copy", "-m", "Branch", "^/trunk/src/deep", "^/branches/deep")
    repo.svn("switch", "^/branches/deep", "src/deep")
    repo.svn("delete", "docs/guide.txt")
    commit(repo.path, {"src/app.txt": "mine\n", "new/a@b": "mine\n"})
    workspace = both_ways(repo, base="head")
    assert workspace.base == "2:5"
    assert described(repo, workspace.path) == described(repo, repo.path)

    fresh = repo.open().create("fresh")
    assert svn(fresh.path, "status") == ""
    assert (fresh.path / "README").read_text() == "not updated to\n"


def test_head_has_the_users_revisions_of_externals(rich, tmp_path):
    svn(tmp_path, "checkout", f"{rich.url}/library", "library")
    commit(tmp_path / "library", {"guide.txt": "newer\n"})
    rich.svn("update", "--set-depth=empty", "src")  # so that it cannot be cloned
    workspace = rich.open().create("downloaded", base="head")
    assert not is_clone(workspace)
    assert rich.files(workspace.path / "third") == rich.files(rich.path / "third")
    assert not rich.open().status(workspace).holds_work
    ours, users = workspace.path / "borrowed.txt", rich.path / "borrowed.txt"
    assert ours.read_text() == users.read_text() != "newer\n"
    assert svn(ours.parent, "status", "-v", ours.name) == svn(rich.path, "status", "-v", ours.name)
    svn(workspace.path, "update")
    assert ours.read_text() == "newer\n"


def test_sparse_keeps_the_files_on_the_way(repo):
    commit(repo.path, {"src/other/file.txt": "other\n", "docs/more.txt": "more\n"})
    workspace = both_ways(repo, sparse=["src/deep"], base="head")
    assert set(repo.files(workspace.path)) == {"README", "src/app.txt", "src/deep/util.txt"}


@pytest.mark.parametrize("depth", ["empty", "exclude"])
def test_a_sparse_main_checkout_gives_a_complete_workspace(repo, depth):
    complete = repo.files(repo.path)
    repo.svn("update", "--set-depth", depth, "src")
    assert repo.files(repo.open().create("all", base="head").path) == complete


@pytest.mark.parametrize("harm", [os.unlink, lambda file: file.write_text("rot\n")])
def test_a_damaged_pristine_store_is_not_cloned(repo, harm):
    file = next(repo.path.glob(".svn/pristine/*/*"))
    file.chmod(0o644)
    harm(file)
    assert repo.files(repo.open().create("sound").path) == repo.files(repo.path)


def test_a_spare_with_externals_follows_them(rich, tmp_path):
    workspaces = rich.open()
    workspaces.warm()
    (inode,) = (file.stat().st_ino for file in rich.path.glob(".svn/workpen/spares/*/tree/README"))
    svn(tmp_path, "checkout", f"{rich.url}/library", "library")
    commit(tmp_path / "library", {"guide.txt": "newer\n"})
    cold = rich.open(spares=0).create("cold")  # links the pristines that the spare shares
    warm = workspaces.create("warm")
    assert (warm.path / "README").stat().st_ino == inode
    assert (warm.path / "third/library/guide.txt").read_text() == "newer\n"
    assert described(rich, warm.path) == described(rich, cold.path)


def test_bases(repo):
    repo.svn("copy", "-m", "Branch", "^/trunk", "^/branches/é b")
    workspaces = repo.open()
    other = workspaces.create("other", base="^/branches/é b")
    assert svn(other.path, "info", "--show-item", "relative-url") == "^/branches/%C3%A9%20b"
    assert workspaces.create("again", base=other.base).base == other.base
    assert cli(other.path, "create", "inner", "--base", "head").stdout
    assert workspaces.get("inner").base == other.base
    assert repo.files(workspaces.create("first", base="r1").path) == {}
    for wrong in ("99", "tip", "^/nowhere", "^/trunk/README", "0"):
        with pytest.raises(UsageError, match="no revision"):
            workspaces.create("wrong", base=wrong)


def test_awkward_names_in_the_c_locale(tmp_path):
    repo = SvnCheckout.make(tmp_path / "é@1")
    commit(repo.path, {"ü@2/ñ@3": "one\n"})
    env = os.environ | {"LC_ALL": "C"}
    cli(repo.path, "create", "plain", env=env)
    write(repo.open().get("plain").path, {"ü@2/ñ@3": "two\n", "@ö": "new\n"})
    cli(repo.path, "remove", "plain", env=env, expect=3)
    cli(repo.path, "merge", "plain", env=env)
    assert repo.svn("status").split() == ["A", "@ö", "M", "ü@2/ñ@3"]


def test_create_says_where_a_commit_would_land(repo, caplog):
    repo.open().create("plain")
    assert "run: workpen publish -m MESSAGE plain" in caplog.text
    assert f"is refused, as it would change {repo.trunk}" in caplog.text


def test_a_root_inside_the_checkout_is_refused(repo):
    with pytest.raises(ConfigError, match="remove-unversioned"):
        repo.open(root="trees").create("nested")
    assert repo.svn("status", "--no-ignore") == ""


def test_the_users_cleanup_reaches_neither_trash_nor_spares(repo):
    workspaces = repo.open()
    write(workspaces.create("old").path, {"README": "work\n"})
    workspaces.remove("old", force=True)
    workspaces.warm()
    repo.svn("cleanup")
    repo.svn("cleanup", "--remove-unversioned", "--remove-ignored", "--vacuum-pristines")
    repo.svn("upgrade")
    assert (workspaces.restore("old").path / "README").read_text() == "work\n"
    assert len(list(repo.path.glob(".svn/workpen/spares/*/tree/README"))) == 1


def test_importing_the_backend_loads_nothing_heavy():
    code = "import sys, workpen_backends.svn; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"sqlite3", "xml", "svn", "workpen_backends.svn.runner"}.isdisjoint(loaded)
