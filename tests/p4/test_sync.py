import pytest

from support.p4 import edit, file, move, new_change, opened, p4, submit
from support.p4_standin_wire import Hangup
from support.shell import write
from workpen import Conflict, Refused, Unreachable
from workpen.testing.checkout import readme_with


def is_level(workspace):
    """Whether Perforce itself finds nothing left to sync."""
    return p4(workspace.path, "sync", "-n", file(workspace.path)) == []


def test_opened_files_keep_their_change_their_move_and_their_lock(checkout, workspaces):
    workspace = workspaces.create("one")
    path = workspace.path
    move(path, "README", "MOVED")
    edit(path, {"src/app.txt": "app\n"})
    p4(path, "lock", file(path, "src/app.txt"))
    number, before = new_change(path, "Half done"), opened(path)
    submit(checkout.path, readme_with({19: "user"}) | {"src/app.txt": "user\n"})
    workspaces.sync(workspace)
    assert (path / "MOVED").read_text() == readme_with({19: "user"})["README"]
    assert (path / "src/app.txt").read_text() == "user\n"
    assert (opened(path), {row["change"] for row in p4(path, "opened")}) == (before, {number})
    assert "lock" in {work.kind for work in workspaces.status(workspace).work}


def test_an_opened_file_follows_a_move(checkout, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, readme_with({2: "agent"}))
    move(checkout.path, "README", "MOVED")
    submit(checkout.path, {})
    workspaces.sync(workspace)
    assert opened(workspace.path) == {"MOVED": ("edit", "text")}
    assert workspaces.diff(workspace).files == [("MOVED", 1, 1, False)]
    assert is_level(workspace)


def test_more_work_on_lines_that_were_submitted_does_not_conflict(checkout, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, readme_with({2: "first"}) | {"new": "first\n"})
    workspaces.merge(workspace)
    write(workspace.path, readme_with({2: "second"}) | {"new": "second\n"})
    checkout.commit_main()
    workspaces.sync(workspace)
    assert opened(workspace.path) == {"README": ("edit", "text"), "new": ("edit", "text")}
    assert str(workspaces.diff(workspace)).count("\n-first\n+second\n") == 2


def test_work_that_a_sync_finds_submitted_has_landed(checkout, workspaces):
    workspace, idle = workspaces.create("one"), workspaces.create("idle")
    edit(workspace.path, {"README": "agent\n"})
    workspaces.merge(workspace)
    checkout.commit_main()
    workspaces.sync(workspace)
    workspaces.sync(idle)
    assert workspaces.sweep(merged=True) == [workspace]


def test_a_move_that_a_sync_finds_submitted_is_no_longer_open(checkout, workspaces):
    workspace = workspaces.create("one")
    move(workspace.path, "README", "MOVED")
    workspaces.merge(workspace)
    checkout.commit_main()
    workspaces.sync(workspace)
    assert (opened(workspace.path), workspaces.status(workspace).landed) == ({}, True)


def test_a_change_that_only_deletes_is_followed_and_never_undone(checkout, workspaces):
    older = workspaces.create("older")
    submit(checkout.path, {"docs/guide.txt": None})
    checkout.advance({"src/app.txt": None})
    newer = workspaces.create("newer")
    assert [workspaces.status(it).behind for it in (older, newer)] == [1, 0]
    assert [[*workspaces.sync(it).files] for it in (older, newer)] == [["docs/guide.txt"], []]
    assert not (older.path / "docs").exists()
    assert workspaces.status(older).behind == 0


def test_onto_an_earlier_change(checkout, workspaces):
    first = workspaces.create("first")
    submit(checkout.path, {"added": "user\n", "README": "user\n"})
    workspace = workspaces.create("one")
    workspaces.sync(workspace, onto=first.base)
    assert checkout.files(workspace.path) == checkout.files(first.path)
    status = workspaces.status(workspace)
    assert (status.work, status.behind) == ([], 1)


def test_a_sparse_workspace_stays_sparse(checkout, workspaces):
    workspace = workspaces.create("one", sparse=["src/deep"])
    submit(checkout.path, {"docs/new": "outside\n"})
    assert workspaces.status(workspace).behind == 0
    submit(checkout.path, {"src/deep/new": "inside\n"})
    assert workspaces.sync(workspace).files == ["src/deep/new"]


def test_an_ignored_file_is_not_overwritten(checkout, workspaces):
    workspace = workspaces.create("one")
    write(workspace.path, {"notes.db": "only copy\n"})
    submit(checkout.path, {"notes.db": "user\n"})
    with pytest.raises(Conflict, match=r"overwrite: notes\.db"):
        workspaces.sync(workspace)


def test_a_conflict_is_left_as_a_pending_resolve(checkout, workspaces):
    workspace = workspaces.create("one")
    write(workspace.path, {"src/app.txt": "agent"})
    submit(checkout.path, {"src/app.txt": "user\n"})
    workspaces.sync(workspace, leave_conflicts=True)
    assert (workspace.path / "src/app.txt").read_text() == (
        ">>>> ORIGINAL\napp\n==== THEIRS\nuser\n==== YOURS\nagent\n<<<<\n"
    )
    assert "unresolved" in p4(workspace.path, "fstat", "-Ro", file(workspace.path))[0]
    checkout.resolve(workspace)
    with pytest.raises(Refused, match=r"resolve of src/app\.txt"):  # the markers are still there
        workspaces.merge(workspace)


def test_conflicts_that_perforce_has_no_resolve_for(checkout, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "agent\n", "src/app.txt": None, "new": "agent\n"})
    submit(checkout.path, {"README": None, "src/app.txt": "user\n", "new": "user\n"})
    assert workspaces.sync(workspace, leave_conflicts=True).files == [
        *sorted(opened(workspace.path))
    ]
    actions = {path: action for path, (action, _) in opened(workspace.path).items()}
    assert actions == {"README": "add", "src/app.txt": "delete", "new": "edit"}
    assert workspaces.status(workspace).obstacles == ["operations in progress: resolve of new"]
    write(workspace.path, {"new": "both\n"})
    workspaces.merge(workspace)
    assert checkout.files(checkout.path) == checkout.files(workspace.path)


def test_a_sync_that_an_outage_stopped_is_finished_later(stand_in, checkout, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, readme_with({2: "agent"}))
    submit(checkout.path, readme_with({19: "user"}))

    def drop(argv):
        if argv[0] == "sync":
            raise Hangup

    stand_in.before = drop
    with pytest.raises(Unreachable):
        workspaces.sync(workspace)
    stand_in.before = lambda argv: None
    assert workspaces.diff(workspace).files == [("README", 1, 1, False)]
    assert (is_level(workspace), set(opened(workspace.path))) == (True, {"README"})


def test_a_colleagues_deletion_counts_as_behind_once_the_user_has_it(checkout, workspaces):
    workspace = workspaces.create("one")
    checkout.advance({"src/app.txt": None})
    assert workspaces.status(workspace).behind == 0
    p4(checkout.path, "sync", file(checkout.path))
    assert workspaces.status(workspace).behind == 1
    assert workspaces.sync(workspace).files == ["src/app.txt"]
    assert workspaces.status(workspace).behind == 0


@pytest.mark.parametrize("between", [[], [{"other": "x\n"}]])
def test_a_deletion_of_the_newest_files_is_followed(checkout, workspaces, between):
    checkout.advance({"newest": "x\n"})
    workspace = workspaces.create("one")
    for files in (*between, {"newest": None}, *(dict.fromkeys(it) for it in between)):
        checkout.advance(files)
    p4(checkout.path, "sync", file(checkout.path))
    assert workspaces.status(workspace).behind == 1
    assert workspaces.sync(workspace).files == ["newest"]
    assert (is_level(workspace), workspaces.status(workspace).behind) == (True, 0)


@pytest.mark.parametrize("rest", [{"README": "edited\n"}, {"README": None}, {"added": "x\n"}])
def test_a_deletion_does_not_come_without_the_rest_of_its_change(checkout, workspaces, rest):
    checkout.advance({"newest": "x\n"})
    workspace = workspaces.create("one")
    checkout.advance({"newest": None} | rest)
    assert workspaces.status(workspace).behind == 0
    assert not workspaces.sync(workspace).files
    assert (workspace.path / "newest").exists()
