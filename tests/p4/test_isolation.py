"""A plain `p4` in a workspace acts on that workspace's client, and leaves its links alone."""

import os
import sys

import P4
import pytest

from support.p4 import file, opened, p4, submit
from support.shell import sh, write
from workpen import ConfigError


def client_in(folder):
    """The client of a process that was only started there."""
    env = os.environ | {"PWD": str(folder)}
    return sh(sys.executable, "-c", "import P4; print(P4.P4().client)", cwd=folder, env=env)


@pytest.mark.parametrize("client_from", ["environment", "P4ENVIRO"])
@pytest.mark.parametrize("config", [None, "", "noconfig", "/no/such/file"])
def test_without_p4config_create_names_the_command_that_mends_it(
    checkout, home, monkeypatch, client_from, config
):
    (checkout.path / ".p4config").unlink()
    monkeypatch.delenv("P4CONFIG")
    if config is not None:
        monkeypatch.setenv("P4CONFIG", config)
    if client_from == "environment":
        monkeypatch.setenv("P4CLIENT", checkout.client)
    else:
        write(home, {".p4enviro": f"P4CLIENT={checkout.client}\n"})
    write(home, {"probe/.p4config": "P4CLIENT=other\n"})
    assert client_in(home / "probe") == checkout.client
    with pytest.raises(ConfigError, match="your own client") as refusal:
        checkout.open().create("one")
    assert checkout.leftovers() == []

    command, setting = str(refusal.value).split("Run: ")[1].rsplit(" ", 1)
    run = {"export": monkeypatch.setenv, "p4 set": P4.P4().set_env}[command]
    run(*setting.split("="))
    workspace = checkout.open().create("one")
    assert client_in(workspace.path / "src") == f"workpen-{workspace.id}"
    assert client_in(checkout.path) == checkout.client


@pytest.mark.parametrize("rule", ["", "modules/", "!modules"])
def test_a_linked_folder_is_never_opened(checkout, workspaces, rule):
    submit(checkout.path, {".p4ignore": f"*.db\n{rule}\n"})
    write(checkout.path, {"modules/package.txt": "shared\n"})
    workspace = workspaces.create("one", symlink=["modules"])
    path = workspace.path
    assert not workspaces.status(workspace).holds_work
    write(path, {"notes.db": "ignored\n", "src/modules": "new\n"})
    p4(path, "reconcile", file(path))
    p4(path, "clean", file(path))
    assert set(opened(path)) == {"src/modules"}
    assert P4.P4(cwd=str(path)).is_ignored(str(path / "modules"))


def test_a_link_that_was_opened_by_force_is_not_delivered(checkout, workspaces):
    write(checkout.path, {"modules/package.txt": "shared\n"})
    workspace = workspaces.create("one", symlink=["modules"])
    p4(workspace.path, "add", "-f", "-I", workspace.path / "modules")
    write(workspace.path, {"new": "new\n"})
    number = workspaces.publish(workspace).rpartition(" ")[2]
    shelf = p4(checkout.path, "describe", "-s", "-S", number)[0]
    assert shelf["depotFile"] == [f"{checkout.depot}/new"]
    workspaces.merge(workspace)
    assert set(opened(checkout.path)) == {"new"}
