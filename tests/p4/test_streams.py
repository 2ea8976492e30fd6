"""Stream clients, and edits of a stream's own spec."""

import pytest

from support.p4 import PerforceCheckout, change_client, edit, new_change, opened, p4, pending
from support.shell import write
from workpen import Refused, WouldLoseWork


@pytest.fixture
def checkout(server, tmp_path):
    return PerforceCheckout.make(tmp_path, stream=True)


def spec(checkout, folder):
    return p4(folder, "stream", "-o", checkout.depot)[0]


def edit_spec(checkout, folder):
    p4(folder, "edit", "-So")
    p4(folder, "stream", "-i", form=spec(checkout, folder) | {"Description": "Edited\n"})


def has_open_spec(folder):
    return any("depotFile" not in row for row in p4(folder, "opened"))


@pytest.mark.parametrize("syntax", ["client", "depot"])
def test_limitview_is_copied(checkout, workspaces, syntax):
    top = f"//{checkout.client}" if syntax == "client" else checkout.depot
    change_client(checkout.path, LimitView=[f"{top}/...", f"-{top}/docs/..."])
    files = checkout.files(workspaces.create("one").path)
    assert set(files) == set(checkout.files(checkout.path)) - {"docs/guide.txt"}


def test_the_users_open_spec_stays_out_of_a_merge(checkout, workspaces):
    edit_spec(checkout, checkout.path)
    write(workspaces.create("one", carry=True).path, {"README": "agent\n"})
    workspaces.merge("one")
    changes = [row["change"] for row in p4(checkout.path, "opened")]
    assert changes == ["default", *pending(checkout.path)]


def test_an_open_spec_is_work_and_comes_back(checkout, workspaces):
    workspace = workspaces.create("one")
    edit_spec(checkout, workspace.path)
    with pytest.raises(WouldLoseWork, match=f"spec of {checkout.depot}"):
        workspaces.remove(workspace)
    with pytest.raises(Refused, match=f"spec of {checkout.depot}"):
        workspaces.merge(workspace)

    new_change(workspace.path, "With the spec")
    workspaces.remove(workspace, force=True)
    assert checkout.leftovers() == []
    workspaces.restore("one")
    assert has_open_spec(workspace.path)
    assert spec(checkout, workspace.path)["Description"] == "Edited\n"
    assert spec(checkout, checkout.path).get("Description") != "Edited\n"


def test_a_shelved_spec_is_not_unshelved(checkout, workspaces):
    colleague = checkout.colleague()
    edit_spec(checkout, colleague)
    edit(colleague, {"README": "review\n"})
    number = new_change(colleague, "Both")
    p4(colleague, "shelve", "-c", number)
    workspace = workspaces.create(f"#{number}")
    assert (has_open_spec(workspace.path), set(opened(workspace.path))) == (False, {"README"})
    workspaces.remove(workspace)
