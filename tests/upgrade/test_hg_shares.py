"""The first release's Mercurial shares become clones, and the user's store loses only theirs."""

import shutil
from pathlib import Path

import pytest

from support.hg import HgCheckout, commit, hg
from support.shell import write
from workpen import Workspaces
from workpen.testing.faults import steps

LOG = ("log", "--hidden", "-T", "{desc}:{phase}:{bookmarks} ")


@pytest.fixture
def repo(tmp_path):
    return HgCheckout.make(tmp_path)


@pytest.fixture
def share(repo, released):
    return lambda name, *options: Path(released(repo.path, "create", name, *options))


def commits(workspaces, name):
    found = workspaces.status(name).work
    return [work.subject.split()[1] for work in found if work.kind == "commit"]


def test_reading_leaves_the_store_alone_and_the_first_change_clears_it(repo, share):
    one, other = share("one"), share("other")
    commit(one, {"one": "work\n"}, "One")
    hg(other, "bookmark", "--inactive")
    commit(other, {"nameless": "work\n"}, "Nameless")
    hg(other, "update", "worktree-other")
    commit(repo.path, {"mine": "later than the agents'\n"}, "Mine")
    repo.hg("bookmark", "mine")
    workspaces, before = repo.open(), repo.store()
    assert (commits(workspaces, "one"), commits(workspaces, "other")) == (["One"], ["Nameless"])
    assert repo.store() == before

    workspaces.create("new")
    assert repo.hg(*LOG) == "Mine:draft:mine Begin:public:"
    assert hg(one, *LOG) == "Mine:draft:mine One:secret:worktree-one Begin:public:"
    commit(one, {"one": "more\n"}, "Two")
    assert hg(one, "log", "-r", ".", "-T", "{activebookmark}") == "worktree-one"
    assert (commits(workspaces, "one"), repo.leftovers()) == (["Two", "One"], ["mine"])
    for folder in (repo.path, one, other):
        hg(folder, "verify")


def test_what_the_user_made_or_uses_stays(repo, share, released):
    write(repo.path, {"private": "mine\n"})
    repo.hg("commit", "--secret", "-Am", "Private")
    repo.hg("update", "0")
    visitor = share("visitor")
    hg(visitor, "update", "--rev", "desc(Private)")
    commit(visitor, {"visitor": ""}, "On-private")
    repo.hg("update", commit(share("built-on"), {"built": ""}, "Built-on"))
    commit(repo.path, {"mine": ""}, "Mine")
    repo.hg("bookmark", "--rev", commit(share("marked"), {"marked": ""}, "Marked"), "liked")
    repo.hg("update", "0")
    commit(share("merged"), {"merged": ""}, "Merged")
    released(repo.path, "merge", "merged")
    repo.hg("update", commit(share("visited"), {"visited": ""}, "Visited"))
    before = repo.hg("log", "-T", "{node} {phase} "), repo.state()

    repo.open().create("new")
    assert (repo.hg("log", "-T", "{node} {phase} "), repo.state()) == before
    assert "liked" in repo.bookmarks()


def test_a_share_on_another_shares_commit_keeps_it(repo, share):
    node = commit(share("first"), {"work": "work\n"}, "First")
    second = share("second", "--base", node)
    workspaces = repo.open()
    workspaces.remove("first", force=True)
    workspaces.empty_trash()
    assert (repo.leftovers(), commits(workspaces, "second")) == ([], ["First"])
    assert hg(second, "status") == ""


def test_a_share_keeps_a_commit_that_it_has_left_and_another_has_built_on(repo, share):
    first = share("first")
    node = commit(first, {"work": "work\n"}, "First")
    hg(first, "update", "0")
    commit(share("second", "--base", node), {"more": "work\n"}, "Second")
    workspaces = repo.open()
    workspaces.create("new")
    assert commits(workspaces, "first") == ["First"]
    assert (commits(workspaces, "second"), repo.leftovers()) == (["Second", "First"], [])


def test_the_trash_brings_back_what_the_user_had_stripped(repo, share, released):
    node = commit(share("job"), {"work": "work\n"}, "Work")
    released(repo.path, "remove", "--force", "job")
    repo.hg("debugstrip", "--no-backup", node)
    path = repo.open().restore("job").path
    assert hg(path, "log", "-r", ".", "-T", "{node} {activebookmark}") == f"{node} worktree-job"
    assert (commits(repo.open(), "job"), repo.leftovers()) == (["Work"], [])


def test_the_bookmark_of_a_share_that_was_deleted_by_hand_stays(repo, share):
    path = share("gone")
    commit(path, {"work": "work\n"}, "Work")
    shutil.rmtree(path)
    repo.open().remove("gone")
    assert repo.hg(*LOG) == "Work:secret:worktree-gone Begin:public:"


def test_subrepositories_sparse_rules_and_links_in_a_moved_repository(repo, share, tmp_path):
    shutil.copytree(repo.url, repo.path / "lib")
    write(repo.path, {".hgsub": "lib = lib\n"})
    repo.hg("commit", "--addremove", "-m", "Library")
    write(repo.path, {"deps/a": "", ".workpen.toml": 'symlink = ["deps"]\nsparse = ["src"]\n'})
    path = share("job", "--base", "head")
    node = commit(path / "lib", {"work": "work\n"}, "Inner")
    hg(path, "commit", "-m", "Pin")
    moved = repo.path.rename(tmp_path / "moved")

    workspaces = Workspaces(moved)
    workspaces.create("new")
    assert hg(moved / "lib", *LOG) == "Begin:public:"
    assert (hg(path, "status", "--subrepos"), (path / "docs").exists()) == ("", False)
    workspaces.merge("job")
    assert hg(moved / "lib", "log", "-r", ".", "-T", "{node} {phase}") == f"{node} draft"


def test_a_strip_that_was_cut_short_loses_nothing_of_the_users(repo, share, monkeypatch):
    commit(share("job"), {"work": "work\n"}, "Work")
    mine = commit(repo.path, {"mine": "mine\n"}, "Mine")
    repo.hg("update", "0")

    def cut_short(main, *args, **options):
        """hg has truncated the history, and has not yet put the later commits back."""
        repo.hg("debugstrip", "--no-backup", "1:")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        repo.open().status("job")
        patch.setattr("workpen_backends.hg.commits.strip", cut_short)
        repo.open().create("new")
    repo.open().create("new")
    assert repo.hg("log", "-r", "1:", "-T", "{node} {phase}") == f"{mine} draft"
    assert commits(repo.open(), "job") == ["Work"]


def test_a_fault_in_the_migration_loses_nothing(repo, share, released, tmp_path):
    """Each try starts from the same bytes, at the same paths."""
    commit(share("live"), {"live": "work\n"}, "Live")
    commit(share("kept"), {"kept": "work\n"}, "Kept")
    released(repo.path, "remove", "--keep-branch", "kept")
    commit(repo.path, {"mine": "mine\n"}, "Mine")
    folders = repo.path, tmp_path / "repo.worktrees"
    for folder in folders:
        shutil.copytree(folder, tmp_path / "saved" / folder.name, symlinks=True)

    def migrate():
        with repo.open()._project.backend() as backend:
            backend.migrate()

    for step in steps(migrate, "kill"):
        workspaces = repo.open()
        workspaces.create("kept", reuse=True, base="head")
        found = commits(workspaces, "live"), commits(workspaces, "kept"), repo.hg(*LOG)
        assert found == (["Live"], ["Kept"], "Mine:draft: Begin:public:"), step
        assert "Kept" not in hg(folders[1] / "live", *LOG), step
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "saved" / folder.name, folder, symlinks=True)
