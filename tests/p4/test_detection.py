import subprocess
import sys

import P4
import pytest

from support.p4 import p4
from support.shell import write
from workpen import BackendUnavailable, ConfigError, UsageError, Workspaces
from workpen_backends.p4 import PerforceBackend


@pytest.fixture
def by_variable(checkout, monkeypatch):
    """The user names their client in the environment, and has no P4CONFIG."""
    (checkout.path / ".p4config").unlink()
    monkeypatch.delenv("P4CONFIG")
    monkeypatch.setenv("P4CLIENT", checkout.client)
    return checkout


def test_a_config_file_is_found_without_a_connection(stand_in, checkout):
    stand_in.log.clear()
    found = Workspaces(checkout.path / "src/deep")
    assert (found.backend, found.source, stand_in.log) == ("p4", checkout.path, [])


def test_the_config_name_can_come_from_p4_set(checkout, home, monkeypatch):
    monkeypatch.delenv("P4CONFIG")
    assert PerforceBackend.find_root(checkout.path) is None
    write(home, {".p4enviro": "P4CONFIG=.p4config\n"})
    assert PerforceBackend.find_root(checkout.path) == checkout.path


def test_detection_does_not_import_p4python(checkout):
    script = (
        "import sys, pathlib, workpen_backends.p4 as p4;"
        "print(p4.PerforceBackend.find_root(pathlib.Path.cwd()), 'P4' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], cwd=checkout.path, text=True)
    assert said == f"{checkout.path} False\n"


def test_a_client_named_by_a_variable_is_placed_by_the_server(by_variable, tmp_path):
    assert Workspaces(by_variable.path / "src").source == by_variable.path
    with pytest.raises(UsageError, match="in no repository"):
        Workspaces(tmp_path)


def test_a_workspace_with_its_variables_leads_back_to_the_users_client(by_variable, monkeypatch):
    monkeypatch.setenv("P4CONFIG", ".p4config")
    first = by_variable.open().create("first")
    for name, value in first.env.items():
        monkeypatch.setenv(name, value)
    second = Workspaces(first.path).create("second")
    assert second.source == by_variable.path


def test_a_config_file_in_the_home_folder_is_no_root(server, home):
    write(home, {".p4config": "P4CLIENT=elsewhere\n", "notes/todo": ""})
    with pytest.raises(UsageError, match="in no repository"):
        Workspaces(home / "notes")


@pytest.mark.parametrize("unset", ["P4CLIENT", "P4PORT"])
def test_nothing_is_asked_of_a_default(stand_in, by_variable, monkeypatch, unset):
    monkeypatch.setattr(P4.P4, "connect", lambda _: pytest.fail("it connected"))
    monkeypatch.delenv(unset)
    with pytest.raises(UsageError, match="in no repository"):
        Workspaces(by_variable.path)


def test_a_server_that_is_down_does_not_change_the_usual_error(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("P4CLIENT", "mine")
    with pytest.raises(UsageError, match="in no repository"):
        Workspaces(tmp_path)
    assert "127.0.0.1:1 cannot be reached" in caplog.text


def test_without_p4python_the_extra_is_named(checkout, monkeypatch):
    monkeypatch.setattr("workpen_backends.p4.find_spec", lambda name: None)
    with pytest.raises(BackendUnavailable, match=r"pip install 'workpen\[p4\]'"):
        checkout.open().create("one")


def test_a_config_file_away_from_the_root_is_refused(checkout):
    (checkout.path / ".p4config").rename(checkout.path / "src/.p4config")
    with pytest.raises(ConfigError, match=r"Move .*src/\.p4config to the root"):
        Workspaces(checkout.path / "src").create("one")
    assert checkout.leftovers() == []


def test_a_client_that_was_deleted_is_named(checkout):
    p4(checkout.path, "client", "-d", checkout.client)
    with pytest.raises(ConfigError, match=f"no client {checkout.client}"):
        checkout.open().create("one")


def test_a_config_file_cannot_run_a_program(tmp_path, monkeypatch):
    monkeypatch.setenv("P4CONFIG", ".p4config")
    write(tmp_path, {"repo/.p4config": f"P4CLIENT=c\nP4PORT=rsh:touch {tmp_path}/ran\n"})
    with pytest.raises(ConfigError, match="would run a program"):
        Workspaces(tmp_path / "repo").create("one")
    assert not (tmp_path / "ran").exists()
