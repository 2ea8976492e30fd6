import pytest

from support.p4 import edit, file, move, new_change, opened, p4, pending, submit
from support.p4_standin_wire import Hangup
from support.shell import write
from workpen import CommandFailed, Conflict, Unreachable, Unsupported
from workpen.testing import FILES

README = FILES["README"]


def everything(checkout):
    modes = {path: path.lstat().st_mode for path in checkout.path.rglob("*")}
    return checkout.files(checkout.path), modes, checkout.state(), pending(checkout.path)


def assert_conflict(checkout, workspaces, workspace, files):
    before = everything(checkout), workspaces.status(workspace).work
    with pytest.raises(Conflict) as conflict:
        workspaces.merge(workspace)
    assert conflict.value.files == files
    assert (everything(checkout), workspaces.status(workspace).work) == before


def make_exclusive(checkout, path):
    p4(checkout.path, "edit", "-t", "text+l", file(checkout.path, path))
    submit(checkout.path, {})


def test_every_kind_of_change_arrives_opened(checkout, workspaces):
    workspace = workspaces.create("one")
    path = workspace.path
    move(path, "src/app.txt", "lib/a@b.txt")
    write(path, {"lib/a@b.txt": "moved\n"})
    p4(path, "edit", "-t", "text+w", file(path, "src/deep/util.txt"))
    new_change(path, "The agent's")
    (path / "README").chmod(0o755)
    (path / "docs/guide.txt").unlink()
    (path / "image").write_bytes(bytes(range(256)))
    (path / "link").symlink_to("README")
    (path / "empty").touch(0o755)

    workspaces.merge(workspace, message="Rework")
    assert checkout.files(checkout.path) == checkout.files(path)
    assert opened(checkout.path) == {
        "README": ("edit", "text+x"),
        "docs/guide.txt": ("delete", "text"),
        "empty": ("add", "text+x"),
        "image": ("add", "binary"),
        "lib/a%40b.txt": ("move/add", "text"),
        "link": ("add", "symlink"),
        "src/app.txt": ("move/delete", "text"),
        "src/deep/util.txt": ("edit", "text+w"),
    }
    assert workspaces.merge(workspace).outcome == "nothing"
    assert list(pending(checkout.path).values()) == ["Rework"]
    workspaces.remove(workspace)
    assert (workspaces.create("later").path / "src/app.txt").exists()


def test_the_users_open_files_stay_in_their_own_change(checkout, workspaces):
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "agent\n"})
    edit(checkout.path, {"src/app.txt": "user\n"})
    workspaces.merge(workspace)
    changes = {row["depotFile"]: row["change"] for row in p4(checkout.path, "opened")}
    assert changes[f"{checkout.depot}/src/app.txt"] == "default"


@pytest.mark.parametrize("moved", [False, True])
def test_a_newer_revision_is_merged_three_way(checkout, workspaces, moved):
    workspace, name = workspaces.create("one"), "MOVED" if moved else "README"
    if moved:
        move(workspace.path, "README", name)
    write(workspace.path, {name: README + "last\n"})
    submit(checkout.path, {"README": "first\n" + README})
    workspaces.merge(workspace)
    assert (checkout.path / name).read_text() == f"first\n{README}last\n"


def test_an_older_revision_gets_only_the_workspaces_change(checkout, workspaces):
    checkout.advance({"README": "first\n" + README})
    workspace = workspaces.create("one")
    write(workspace.path, {"README": f"first\n{README}last\n"})
    workspaces.merge(workspace)
    assert (checkout.path / "README").read_text() == README + "last\n"


_OBSTACLES = {
    "same line": ("src/app.txt", lambda c: submit(c.path, {"src/app.txt": "other\n"})),
    "deleted": ("src/app.txt", lambda c: submit(c.path, {"src/app.txt": None})),
    "opened": ("src/app.txt", lambda c: edit(c.path, {"src/app.txt": "app\n"})),
    "missing": ("src/app.txt", lambda c: (c.path / "src/app.txt").unlink()),
    "edited there": ("docs/guide.txt", lambda c: submit(c.path, {"docs/guide.txt": "more\n"})),
    "untracked": ("new/file", lambda c: write(c.path, {"new/file": "the user's\n"})),
    "added": ("new/file", lambda c: submit(c.path, {"new/file": "other\n"})),
    "added, not synced": ("new/file", lambda c: c.advance({"new/file": "other\n"})),
    "link above": ("new/file", lambda c: (c.path / "new").symlink_to(c.path.parent)),
    "folder": ("new/file", lambda c: (c.path / "new/file").mkdir(parents=True)),
}


@pytest.mark.parametrize("obstacle", _OBSTACLES)
def test_a_conflict_changes_nothing(checkout, workspaces, obstacle):
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "agent\n", "src/app.txt": "agent\n", "new/file": "agent\n"})
    (workspace.path / "docs/guide.txt").unlink()
    path, make = _OBSTACLES[obstacle]
    make(checkout)
    assert_conflict(checkout, workspaces, workspace, [path])


def test_an_exclusive_file_passes_to_the_user(checkout, workspaces):
    make_exclusive(checkout, "README")
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "agent\n"})
    workspaces.merge(workspace)
    assert opened(checkout.path) == {"README": ("edit", "text+l")}
    workspaces.remove(workspace)


def test_a_file_that_a_colleague_holds_undoes_the_merge(checkout, workspaces):
    for path in ("README", "src/app.txt"):
        make_exclusive(checkout, path)
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "agent\n"})
    write(workspace.path, {"src/app.txt": "agent\n"})
    edit(checkout.colleague(), {"src/app.txt": "colleague\n"})
    assert_conflict(checkout, workspaces, workspace, ["src/app.txt"])


def test_a_lost_connection_undoes_the_merge(stand_in, checkout, workspaces):
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "agent\n", "new/file": "agent\n"})
    before = everything(checkout)

    def drop(argv):
        if argv[0] == "edit":
            raise Hangup

    stand_in.before = drop
    with pytest.raises(Unreachable):
        workspaces.merge(workspace)
    assert everything(checkout) == before


def test_an_edit_during_the_merge_is_not_overwritten(stand_in, checkout, workspaces):
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "agent\n", "src/app.txt": "agent\n"})
    (checkout.path / "src/app.txt").chmod(0o644)
    stand_in.before = lambda argv: (
        argv == ["change", "-i"] and write(checkout.path, {"src/app.txt": "user\n"})
    )
    with pytest.raises(Conflict, match="changed meanwhile"):
        workspaces.merge(workspace)
    assert (checkout.path / "src/app.txt").read_text() == "user\n"
    assert (checkout.path / "README").read_text() == README


def test_files_that_are_already_alike_are_only_opened(checkout, workspaces):
    workspace = workspaces.create("one")
    (checkout.path / "README").chmod(0o644)
    for root in (workspace.path, checkout.path):
        write(root, {"README": "agent\n", "new": "agent\n"})
        (root / "docs/guide.txt").unlink()
    workspaces.merge(workspace)
    assert set(opened(checkout.path)) == {"README", "new", "docs/guide.txt"}


def test_an_integration_is_not_flattened(stand_in, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "from a branch\n"})
    (how,) = stand_in.clients[workspace.env["P4CLIENT"]].opened.values()
    how["action"] = "integrate"
    with pytest.raises(Unsupported, match="workpen publish one"):
        workspaces.merge(workspace)
    workspaces.publish(workspace)
    assert opened(workspace.path) == {"README": ("integrate", "text")}


def test_diff_shows_both_ends_of_a_move_and_no_synced_change(checkout, workspaces):
    workspace = workspaces.create("one")
    move(workspace.path, "src/app.txt", "app.txt")
    checkout.advance({"README": "newer\n"})
    p4(workspace.path, "sync", file(workspace.path, "README"))
    assert workspaces.diff(workspace).files == [
        ("app.txt", 1, 0, False),
        ("src/app.txt", 0, 1, False),
    ]


def test_the_shelf_holds_what_is_on_disk_however_it_was_opened(checkout):
    workspaces = checkout.open(setup="echo secret > by-setup")
    workspace = workspaces.create("one")
    path = workspace.path
    edit(path, {"docs/guide.txt": None, "README": "edited\n"})
    move(path, "src/app.txt", "app.txt")
    write(path, {"docs/guide.txt": "back\n", "src/app.txt": "back too\n"})
    (path / "README").unlink()

    workspaces.publish(workspace, message="Share")
    assert {name: action for name, (action, _) in opened(path).items()} == {
        "README": "delete",
        "app.txt": "add",
        "docs/guide.txt": "edit",
        "src/app.txt": "edit",
    }
    assert checkout.published(workspace, "src/app.txt") == "back too\n"
    assert list(pending(path).values()) == ["Share"]
    workspaces.remove(workspace)
    assert checkout.leftovers() == []


@pytest.mark.parametrize("services", ["standard", "commit-server", "edge-server"])
def test_a_shelf_on_an_edge_server_is_promoted(stand_in, workspaces, services):
    stand_in.services = services
    write(workspaces.create("one").path, {"README": "agent\n"})
    change = stand_in.changes[int(workspaces.publish("one").branch)]
    assert change.is_promoted == (services == "edge-server")


def test_a_second_publish_leaves_the_first_shelf(checkout, workspaces):
    workspace = workspaces.create("one")
    for text in ("first\n", "second\n"):
        write(workspace.path, {"README": text})
        assert workspaces.status(workspace).holds_work
        workspaces.publish(workspace)
    workspaces.remove(workspace)
    texts = {checkout.shelved(number, "README") for number in pending(checkout.path)}
    assert texts == {"first\n", "second\n"}


def test_a_file_whose_shelf_was_deleted_is_work_again(workspaces):
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "agent\n"})
    workspaces.publish(workspace)
    p4(workspace.path, "shelve", "-d", "-c", *pending(workspace.path))
    assert "README" in [work.subject for work in workspaces.status(workspace).work]


@pytest.mark.parametrize("name", ["taken", "a...b"])
def test_a_publish_that_cannot_take_everything_takes_nothing(checkout, workspaces, name):
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "agent\n"})
    write(workspace.path, {name: "agent\n", "src/app.txt": "agent\n"})
    checkout.advance({"taken": "other\n"})
    before = workspaces.status(workspace).work
    with pytest.raises(CommandFailed, match=name):
        workspaces.publish(workspace)
    assert workspaces.status(workspace).work == before
