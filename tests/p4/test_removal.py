import shutil

import pytest

from support.p4 import edit, file, move, new_change, opened, p4, pending, shelve, submit
from support.p4_standin_state import Failure
from workpen import CommandFailed, WouldLoseWork


def test_a_shelf_passes_to_the_users_client_and_back(checkout, workspaces):
    workspace = workspaces.create("one")
    number = shelve(workspace.path, {"README": "only here\n"})
    workspaces.remove(workspace, force=True)
    assert (checkout.leftovers(), list(pending(checkout.path))) == ([], [number])
    workspaces.restore("one")
    assert (pending(checkout.path), list(pending(workspace.path))) == ({}, [number])
    workspaces.remove(workspace, force=True)
    workspaces.empty_trash()
    assert checkout.shelved(number, "README") == "only here\n"


def test_a_shelf_that_cannot_pass_keeps_its_client(stand_in, checkout, workspaces, caplog):
    workspace = workspaces.create("one")
    number = shelve(workspace.path, {"README": "only here\n"})
    edit(workspace.path, {"src/app.txt": "open\n"})

    def refuse(argv):
        if argv == ["change", "-i"]:
            raise Failure("MsgDm.OpenFilesCantChange")

    stand_in.before = refuse
    workspaces.remove(workspace, force=True)
    (name,) = checkout.leftovers()
    assert f"{name} stays" in caplog.text
    assert stand_in.clients[name].opened == {}
    assert checkout.shelved(number, "README") == "only here\n"


def test_removal_frees_an_exclusive_file_for_others(checkout, workspaces, caplog):
    p4(checkout.path, "edit", "-t", "text+l", file(checkout.path, "README"))
    submit(checkout.path, {})
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "mine\n"})
    workspaces.remove(workspace, force=True)
    edit(checkout.path, {"README": "the user's\n"})
    assert set(opened(checkout.path)) == {"README"}

    workspaces.restore("one")
    assert "README are back, but not opened" in caplog.text
    assert (workspace.path / "README").read_text() == "mine\n"
    assert workspaces.status(workspace).holds_work


def test_restore_keeps_the_revisions_and_the_changes(checkout, workspaces):
    workspace = workspaces.create("one")
    move(workspace.path, "src/app.txt", "app.txt")
    new_change(workspace.path, "Same")
    edit(workspace.path, {"README": "edited\n"})
    new_change(workspace.path, "Same")
    before = opened(workspace.path)
    workspaces.remove(workspace, force=True)
    checkout.advance({"docs/guide.txt": "newer\n"})

    workspaces.restore("one")
    assert opened(workspace.path) == before
    assert list(pending(workspace.path).values()) == ["Same", "Same"]
    p4(workspace.path, "sync", file(workspace.path, "docs/..."))
    assert (workspace.path / "docs/guide.txt").read_text() == "newer\n"


def test_a_change_that_fixes_a_job_goes_too(stand_in, checkout, workspaces):
    workspace = workspaces.create("one")
    stand_in.changes[int(new_change(workspace.path, "Fix"))].jobs.append("job000001")
    workspaces.remove(workspace, force=True)
    assert checkout.leftovers() == []


def test_a_removal_that_fails_halfway_is_undone(stand_in, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "edited\n"})
    new_change(workspace.path, "Half done")
    before = workspaces.status(workspace).work

    def refuse(argv):
        if argv[:2] == ["client", "-d"]:
            raise Failure("MsgDm.LockedClient")

    stand_in.before = refuse
    with pytest.raises(CommandFailed, match="Locked client"):
        workspaces.remove(workspace, force=True)
    assert workspaces.status(workspace).work == before


def test_a_shelf_counts_though_the_folder_is_gone(workspaces):
    workspace = workspaces.create("one")
    shelve(workspace.path, {"README": "shelved\n"})
    shutil.rmtree(workspace.path)
    with pytest.raises(WouldLoseWork, match="shelves"):
        workspaces.remove(workspace)


def test_a_copy_put_in_its_place_is_recognised(workspaces):
    workspace = workspaces.create("one")
    aside = workspace.path.rename(workspace.path.with_name("aside"))
    shutil.copytree(aside, workspace.path, copy_function=shutil.copy)
    assert list(workspaces) == [workspace]
    workspaces.remove(workspace)


def test_sweep_deletes_only_our_own_abandoned_clients(stand_in, checkout, workspaces, tmp_path):
    live = workspaces.create("live")
    model = p4(live.path, "client", "-o", live.env["P4CLIENT"])[0]
    shutil.rmtree(live.path)

    def plant(name, idle=10**6, **fields):
        view = [f"{checkout.depot}/... //{name}/..."]
        p4(tmp_path, "client", "-i", form=model | {"Client": name, "View": view} | fields)
        stand_in.clients[name].used -= idle

    stand_in.clients[live.env["P4CLIENT"]].used = 0
    plant("workpen-abandoned")
    plant("workpen-recent", idle=0)
    plant("workpen-with-folder", Root=str(tmp_path))
    plant("workpen-of-colleague", Owner="colleague")
    plant("workpen-of-other-checkout", Description=model["Description"].replace("/repo", "/repo2"))
    plant("workpen-with-open-file")
    plant("copied-by-user")
    how = {"action": "add", "type": "text", "change": "default", "rev": "1"}
    stand_in.clients["workpen-with-open-file"].opened[f"{checkout.depot}/new"] = how
    before = set(stand_in.clients)
    workspaces.sweep()
    assert before - set(stand_in.clients) == {"workpen-abandoned"}
