"""Merges that follow one another, what counts as landed, locks, `check`, and crashes."""

import os
import sys

import pytest

from support.p4 import edit, file, move, opened, p4, pending, submit
from support.p4_standin_wire import Hangup
from support.shell import write
from workpen import CheckFailed, Conflict, Unreachable
from workpen.testing import FILES
from workpen.testing.checkout import readme_with
from workpen.testing.faults import interrupt, steps


def locked(folder):
    rows = p4(folder, "fstat", "-Op", "-Ro", file(folder))
    return {row["clientFile"].split("/", 3)[3] for row in rows if "ourLock" in row}


def merged(workspaces, files, name="one"):
    workspace = workspaces.create(name)
    write(workspace.path, files)
    workspaces.merge(workspace, message=name)
    return workspace


def test_workspaces_that_share_a_file_share_a_change(checkout, workspaces):
    merged(workspaces, readme_with({2: "one"}))
    other = workspaces.create("other")
    write(other.path, readme_with({19: "other"}) | {"new": "new\n"})
    result = workspaces.merge(other, message="other")
    ((number, text),) = pending(checkout.path).items()
    assert (text.split(), result.splitlines()[-1].split()[-1]) == (["one", "other"], number)
    assert {row["change"] for row in p4(checkout.path, "opened")} == {number}


def test_the_users_edit_after_a_merge_is_in_the_way(checkout, workspaces):
    merged(workspaces, readme_with({2: "one"}))
    write(checkout.path, readme_with({2: "one", 10: "user"}))
    with pytest.raises(Conflict, match="uncommitted"):
        merged(workspaces, readme_with({19: "other"}), "other")


@pytest.mark.parametrize("submitted", [False, True])
def test_an_edit_follows_a_move_that_landed_first(checkout, workspaces, submitted):
    mover, editor = workspaces.create("mover"), workspaces.create("editor")
    move(mover.path, "README", "docs/README")
    write(editor.path, readme_with({2: "edited"}))
    assert workspaces.conflicts() == []
    workspaces.merge(mover)
    if submitted:
        checkout.commit_main()
    workspaces.merge(editor)
    assert (checkout.path / "docs/README").read_text() == readme_with({2: "edited"})["README"]
    assert opened(checkout.path)["docs/README"][0] == ("edit" if submitted else "move/add")
    assert len(workspaces.sweep(merged=True)) == 2


def test_a_file_that_is_moved_again_is_still_one_move(checkout, workspaces):
    workspace = workspaces.create("one")
    move(workspace.path, "README", "first")
    workspaces.merge(workspace)
    p4(workspace.path, "revert", file(workspace.path))
    (workspace.path / "first").unlink(missing_ok=True)
    move(workspace.path, "README", "second")
    workspaces.merge(workspace)
    assert opened(checkout.path) == opened(workspace.path)
    assert checkout.files(checkout.path) == checkout.files(workspace.path)


def test_a_file_and_a_folder_change_places(checkout, workspaces):
    workspace = workspaces.create("one")
    (workspace.path / "docs/guide.txt").unlink()
    (workspace.path / "docs").rmdir()
    (workspace.path / "README").unlink()
    write(workspace.path, {"docs": "a file\n", "README/inside": "in a folder\n"})
    workspaces.merge(workspace)
    assert checkout.files(checkout.path) == checkout.files(workspace.path)


def test_a_binary_type_is_never_merged_by_lines(checkout, workspaces):
    p4(checkout.path, "edit", "-t", "binary", file(checkout.path, "README"))
    submit(checkout.path, {})
    workspace = workspaces.create("one")
    write(workspace.path, readme_with({2: "agent"}))
    submit(checkout.path, readme_with({19: "user"}))
    assert workspaces.status(workspace).conflicts == ["README"]


def test_a_new_task_does_not_take_back_the_last(checkout, workspaces, caplog):
    workspace = merged(workspaces, {"first": "only copy\n"})
    (workspace.path / "first").unlink()
    write(workspace.path, {"second": "new\n"})
    assert workspaces.merge(workspace).files == ["second"]
    assert set(opened(checkout.path)) == {"first", "second"}
    assert "dropped what it merged earlier in first" in caplog.text


def test_a_client_that_lacks_the_file_is_told_to_sync(checkout, workspaces):
    checkout.advance({"newer": "colleague\n"})
    workspace = workspaces.create("one")
    (workspace.path / "newer").unlink()
    assert workspaces.status(workspace).conflicts == ["newer"]
    with pytest.raises(Conflict, match="Run `p4 sync`"):
        workspaces.merge(workspace)
    p4(checkout.path, "sync", file(checkout.path))
    workspaces.merge(workspace)
    assert opened(checkout.path) == {"newer": ("delete", "text")}


@pytest.mark.parametrize("has_ledger", [True, False])
@pytest.mark.parametrize("name", ["README", "added"])
def test_landed_is_read_from_the_users_client(checkout, workspaces, name, has_ledger):
    """Without the ledger, the state is what the release wrote."""
    workspace = merged(workspaces, {name: "agent\n"})
    for revert in (("revert",), ("revert", "-k")):
        if not has_ledger:
            (workspace.home / "p4-merged.json").unlink()
        assert workspaces.status(workspace).landed
        p4(checkout.path, *revert, file(checkout.path))
        assert workspaces.status(workspace).holds_work
        workspaces.merge(workspace)
    checkout.commit_main()
    submit(checkout.path, {name: "reworded\n"})
    assert workspaces.status(workspace).landed
    submit(checkout.path, {name: FILES.get(name)})
    assert not workspaces.status(workspace).landed


def test_an_older_shelf_does_not_stand_for_a_reverted_merge(checkout, workspaces):
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "shelved\n"})
    workspaces.publish(workspace)
    write(workspace.path, {"README": "merged\n"})
    workspaces.merge(workspace)
    checkout.revert_merge()
    assert [it.subject for it in workspaces.status(workspace).work] == ["README"]


def test_work_in_a_workspace_that_was_thrown_away_has_not_landed(workspaces):
    lead, helper = workspaces.create("lead"), workspaces.create("helper")
    write(helper.path, {"new": "new\n"})
    workspaces.merge(helper, into=lead)
    assert workspaces.status(helper).landed
    workspaces.remove(lead, force=True)
    assert workspaces.status(helper).holds_work


def test_a_lock_passes_to_the_user(checkout, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "agent\n"})
    p4(workspace.path, "lock", file(workspace.path, "README"))
    workspaces.merge(workspace)
    assert (locked(checkout.path), locked(workspace.path)) == ({"README"}, set())
    workspaces.remove(workspace)


def test_a_kill_at_any_step_gives_opens_and_locks_back(stand_in, checkout, workspaces):
    p4(checkout.path, "edit", "-t", "text+l", file(checkout.path, "src/app.txt"))
    submit(checkout.path, {})
    workspace = workspaces.create("one")
    merged(workspaces, readme_with({2: "earlier"}), "earlier")
    edit(workspace.path, readme_with({19: "agent"}) | {"src/app.txt": "agent\n"})
    move(workspace.path, "docs/guide.txt", "guide.txt")
    p4(workspace.path, "lock", file(workspace.path, "README"))

    def look():
        assert workspace in workspaces
        folders = (checkout.path, workspace.path)
        return [(checkout.files(it), opened(it), locked(it), pending(it)) for it in folders]

    before = look()
    for _ in steps(lambda: workspaces.merge(workspace), "kill"):
        if look() != before:
            break
    assert opened(checkout.path).keys() == {"README", "src/app.txt", "docs/guide.txt", "guide.txt"}
    assert (locked(checkout.path), locked(workspace.path)) == ({"README"}, set())
    assert "agent" in (checkout.path / "README").read_text()


@pytest.mark.parametrize("user", ["edits", "submits"])
def test_recovery_respects_what_the_user_did_since(stand_in, checkout, workspaces, home, user):
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "agent\n", "src/app.txt": "agent\n"})
    start = len(stand_in.log)

    def merge():
        (home / "pid").write_text(str(os.getpid()))
        workspaces.merge(workspace)

    def kill(argv):
        if any(it[0] == "edit" for it in stand_in.log[start:-1]):
            os.kill(int((home / "pid").read_text()), 9)

    stand_in.before = kill
    assert interrupt(merge, 10**6, "kill")
    stand_in.before = lambda argv: None
    if user == "edits":
        write(checkout.path, {"README": "user\n"})
    else:
        checkout.commit_main()
    assert workspace in workspaces
    texts = [(checkout.path / name).read_text() for name in ("README", "src/app.txt")]
    expected = (["user\n", "app\n"], {"README"}) if user == "edits" else (["agent\n"] * 2, set())
    assert (texts, opened(checkout.path).keys()) == expected


def test_check_sees_the_users_files_and_no_client(checkout, tmp_path):
    probe = f"{sys.executable} -c 'import P4; print(P4.P4().client)'"
    script = f"cat earlier src/app.txt README; {probe}; cd /; {probe}; false"
    merged(checkout.open(), {"earlier": "earlier\n"}, "earlier")
    edit(checkout.path, {"src/app.txt": "user\n"})
    with pytest.raises(CheckFailed) as failure:
        merged(checkout.open(check=script), {"README": "agent\n"})
    *texts, inside, outside = failure.value.output.split()
    assert (texts, inside) == (["earlier", "user", "agent"], outside)
    assert p4(checkout.path, "clients", "-e", inside) == []


@pytest.mark.parametrize("arrived", [True, False])
def test_a_lost_answer_to_shelve_is_looked_into(stand_in, checkout, workspaces, arrived):
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "agent\n"})

    def drop(argv):
        if stand_in.log[-2 if arrived else -1][0] == "shelve":
            raise Hangup

    stand_in.before = drop
    if arrived:
        assert checkout.shelved(workspaces.publish(workspace).branch, "README") == "agent\n"
    else:
        with pytest.raises(Unreachable):
            workspaces.publish(workspace)
        assert (pending(workspace.path), opened(workspace.path)) == ({}, {})
    assert workspaces.status(workspace).holds_work != arrived
