"""A clone's own files, as a power cut leaves them."""

import pytest

from support.hg import commit, hg
from support.shell import write

NEEDED = ["requires", "hgrc", "workpen.rc", "dirstate", "bookmarks", "sparse", "store/phaseroots"]
NEEDED += ["workpen-workspace", "workpen-inherited"]
ALL = [*NEEDED, "bookmarks.current", "branch"]


def look(workspaces, path):
    facts = hg(path, "log", "-r", ".", "-T", "{node} {phase} {activebookmark}"), hg(path, "branch")
    return facts, hg(path, "status"), hg(path, "paths"), workspaces.status("job").work


@pytest.fixture
def path(repo, workspaces):
    repo.hg("branch", "feature")
    commit(repo.path, {"draft": "mine\n"})
    path = workspaces.create("job", base="head", sparse=["docs"]).path
    commit(path, {"committed": "work\n"})
    write(path, {"README": "edited\n"})
    return path


def lose(path, names, *, empty=True):
    for name in names:
        (path / ".hg" / name).unlink()  # it may be a hard link
        if empty:
            (path / ".hg" / name).touch()


def test_doctor_finds_and_mends_each(workspaces, path):
    before = look(workspaces, path)
    for name, empty in [(it, True) for it in ALL] + [(it, False) for it in NEEDED]:
        lose(path, [name], empty=empty)
        (problem,) = workspaces.doctor()["problems"]
        assert f".hg/{name} is empty or missing" in problem
        assert workspaces.status("job").obstacles, name
        assert workspaces.doctor(repair=True)["problems"] == [], name
        assert look(workspaces, path) == before, name


def test_all_at_once(workspaces, path):
    before = look(workspaces, path)
    lose(path, ALL)
    assert workspaces.doctor(repair=True)["problems"] == []
    assert look(workspaces, path) == before


@pytest.mark.parametrize("in_trash", [False, True])
def test_a_removal_and_a_restore_mend_first(workspaces, path, in_trash):
    before = look(workspaces, path)
    if not in_trash:
        lose(path, ALL)
    workspaces.remove("job", force=True)
    if in_trash:
        lose(workspaces.trash()[0].files, ALL)
    assert look(workspaces, workspaces.restore("job").path) == before


def test_commits_that_are_rightly_public_are_no_damage(workspaces):
    path = workspaces.create("job").path
    commit(path, {"work": "work\n"})
    hg(path, "phase", "--draft", ".")
    hg(path, "push", "--rev", ".")
    hg(path, "bookmark", "--delete", "worktree-job")
    assert workspaces.doctor()["problems"] == []
