"""What counts as work in a Subversion working copy."""

import pytest

from support.shell import sh, write
from support.svn import svn
from workpen import WouldLoseWork, delete_tree


def found(workspaces, workspace):
    return {(work.kind, work.subject) for work in workspaces.status(workspace).work}


def test_work_in_and_beside_externals(rich):
    workspaces = rich.open()
    workspace = workspaces.create("externals")
    assert found(workspaces, workspace) == set()
    edits = ("third/library/guide.txt", "borrowed.txt", "third/library/new", "third/beside")
    write(workspace.path, dict.fromkeys(edits, "work\n"))
    kinds = ("changed", "changed", "untracked", "untracked")
    assert found(workspaces, workspace) == set(zip(kinds, edits, strict=True))


def test_unversioned_folders_are_listed_by_file(repo, workspaces):
    workspace = workspaces.create("new")
    names = ("new/a", "new/b/c", "new/x.pyc", "new/node_modules/d", "only/notes.db")
    write(workspace.path, dict.fromkeys(names, "text\n"))
    svn(workspace.path, "checkout", "^/trunk/docs", "new/nested")
    assert found(workspaces, workspace) == {
        ("untracked", name) for name in ("new/a", "new/b/c", "new/nested")
    }


def test_the_users_ignore_patterns_hide_nothing(workspaces, home):
    workspace = workspaces.create("hidden")
    write(home, {".subversion/config": "[miscellany]\nglobal-ignores = *\n"})
    write(workspace.path, {"thesis.txt": "work\n"})
    assert svn(workspace.path, "status") == ""
    assert found(workspaces, workspace) == {("untracked", "thesis.txt")}


def test_an_edit_of_the_same_size_straight_after_create_shows(workspaces):
    workspace = workspaces.create("quick")
    write(workspace.path, {"src/app.txt": "APP\n"})
    assert found(workspaces, workspace) == {("changed", "src/app.txt")}


def test_a_conflict_and_a_shelf(repo, workspaces):
    workspace = workspaces.create("stuck")
    repo.advance({"src/app.txt": "theirs\n"})
    write(workspace.path, {"src/app.txt": "ours\n"})
    svn(workspace.path, "update")
    write(workspace.path, {f".svn/experimental/shelves/v3/{b'idea'.hex()}.current": "1\n"})
    assert found(workspaces, workspace) >= {
        ("operation", "conflict in src/app.txt"),
        ("shelf", "idea"),
    }


@pytest.mark.parametrize(
    "harm", [delete_tree, lambda admin: (admin / "wc.db").write_text("not a database\n" * 99)]
)
def test_a_broken_working_copy_never_looks_clean(workspaces, harm):
    workspace = workspaces.create("broken")
    harm(workspace.path / ".svn")
    with pytest.raises(WouldLoseWork, match="could not be determined"):
        workspaces.remove(workspace)
    workspaces.remove(workspace, force=True)
    assert (workspaces.restore("broken").path / "README").exists()


def test_the_users_lock_stays_theirs(repo, workspaces):
    repo.svn("lock", "README")
    workspace = workspaces.create("beside")
    assert "Lock Token" not in svn(workspace.path, "info", "README")  # a commit would release it
    workspaces.remove(workspace)
    assert repo.leftovers() == ["lock"]


def test_a_forced_removal_releases_only_the_workspaces_live_locks(repo, workspaces):
    workspace = workspaces.create("locking")
    svn(workspace.path, "lock", "README", "src/app.txt")
    repo.svn("lock", "--force", "README")
    assert found(workspaces, workspace) == {("lock", "src/app.txt")}
    workspaces.remove(workspace, force=True)
    assert "Lock Token" in repo.svn("info", "^/trunk/README")
    assert "Lock Token" not in repo.svn("info", "^/trunk/src/app.txt")
    assert found(workspaces, workspaces.restore("locking")) == set()


def test_shedding_keeps_an_edit_that_status_cannot_see(rich):
    workspaces = rich.open(trash_max_size="1B")
    workspace = workspaces.create("sly")
    sh(
        "sh",
        "-c",
        "cp -p run.sh ../was; echo TRUE >run.sh; touch -r ../was run.sh",
        cwd=workspace.path,
    )
    files = rich.files(workspace.path)
    workspaces.remove(workspace)
    workspaces.sweep()
    assert not (workspaces.trash()[0].files / "third/library/guide.txt").exists()
    assert rich.files(workspaces.restore("sly").path) == files
