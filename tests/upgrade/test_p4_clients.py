"""What the first release made on Perforce is still used. The server is a STAND-IN."""

from contextlib import closing
from pathlib import Path

import pytest

from support.needs import require_module

require_module("P4")

from support.p4 import PerforceCheckout, edit, opened, submit  # noqa: E402
from support.p4_standin import StandIn  # noqa: E402


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    with closing(StandIn()) as server:
        monkeypatch.setenv("P4PORT", server.port)
        monkeypatch.setenv("P4CONFIG", ".p4config")
        yield PerforceCheckout.make(tmp_path)


def test_a_trashed_workspace_comes_back_and_merges(checkout, released):
    edit(Path(released(checkout.path, "create", "job")), {"README": "work\n", "new": "new\n"})
    released(checkout.path, "remove", "--force", "job")
    workspaces = checkout.open()
    expected = {"README": ("edit", "text"), "new": ("add", "text")}
    assert opened(workspaces.restore("job").path) == expected
    workspaces.merge("job")
    workspaces.remove("job")
    assert (opened(checkout.path), checkout.leftovers()) == (expected, [])


def test_what_it_submitted_has_landed(checkout, released):
    submit(Path(released(checkout.path, "create", "job")), {"README": "work\n"})
    assert checkout.open().status("job").landed
