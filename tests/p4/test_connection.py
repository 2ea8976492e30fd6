"""The user's settings that Perforce's own client acts on: tickets, trust and P4CLIENTPATH."""

import ssl

import P4
import pytest

from support.needs import require_program
from support.p4 import change_client, configure, edit, opened, p4, submit
from support.shell import sh, write
from workpen import CommandFailed
from workpen.testing.checkout import readme_with


def transmits(stand_in):
    return sum(argv[0] == "transmit" for argv in stand_in.log)


def test_a_ticket_is_found_where_the_checkout_keeps_it(stand_in, checkout, workspaces, home):
    stand_in.password, stand_in.parallel_max = "Only-for-tests-1", 8
    configure(checkout.path, P4TICKETS=home / "elsewhere")
    with pytest.raises(CommandFailed, match=f"run: p4 -p {stand_in.port} -u tester login$"):
        workspaces.create("one")

    p4(checkout.path, "login", form=stand_in.password)
    assert not (home / ".p4tickets").exists()
    workspace = workspaces.create("one")
    assert (checkout.files(workspace.path), transmits(stand_in)) == (
        checkout.files(checkout.path),
        4,
    )
    edit(workspace.path, {"README": "agent\n"})
    assert set(opened(workspace.path)) == {"README"}


def test_trust_that_only_the_checkout_has(stand_in, checkout, workspaces, home, monkeypatch):
    both, openssl = home / "server.pem", require_program("openssl")
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=127.0.0.1"
    sh(openssl, *request.split(), "-keyout", both, "-out", both)
    stand_in.tls, stand_in.parallel_max = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), 8
    stand_in.tls.load_cert_chain(both)
    stand_in.tls.num_tickets = 0  # as Perforce's server has it; the client stalls on them
    monkeypatch.setenv("P4PORT", f"ssl:{stand_in.port}")
    configure(checkout.path, P4TRUST=home / "elsewhere")
    with pytest.raises(CommandFailed, match=f"run: p4 -p ssl:{stand_in.port} -u tester trust$"):
        workspaces.create("one")

    p4(checkout.path, "trust", "-y")
    for name, started_in, threads in (("one", home, 0), ("two", checkout.path, 4)):
        monkeypatch.setenv("PWD", str(started_in))
        files = checkout.files(workspaces.create(name).path)
        assert (files, transmits(stand_in)) == (checkout.files(checkout.path), threads)


@pytest.mark.parametrize("set_in", ["P4CONFIG", "environment"])
def test_p4clientpath_is_the_workspaces_own(stand_in, checkout, home, monkeypatch, set_in):
    monkeypatch.setenv("TEMP", str(home / "temp"))  # Perforce allows all that lies there
    monkeypatch.setattr("tempfile.tempdir", str(home))
    monkeypatch.setenv("PWD", str(checkout.path))
    if set_in == "P4CONFIG":
        configure(checkout.path, P4CLIENTPATH=checkout.path)
    else:
        monkeypatch.setenv("P4CLIENTPATH", str(checkout.path))
    workspaces, stand_in.parallel_max = checkout.open(), 8
    workspace = workspaces.create("one")
    assert P4.P4(cwd=str(workspace.path)).env("P4CLIENTPATH") == str(workspace.path)

    write(workspace.path, readme_with({2: "agent"}))
    submit(checkout.path, readme_with({19: "user"}))
    assert workspaces.diff(workspace).files == [("README", 1, 1, False)]
    workspaces.publish(workspace)
    workspaces.merge(workspace)
    assert (checkout.path / "README").read_text() == readme_with({2: "agent", 19: "user"})["README"]
    workspaces.remove(workspace)
    assert workspaces.doctor()["problems"] == []


def test_p4clientpath_still_keeps_the_server_out_of_other_folders(
    stand_in, checkout, home, monkeypatch, tmp_path
):
    monkeypatch.setenv("TEMP", str(home))
    monkeypatch.setattr("tempfile.tempdir", str(home))
    configure(checkout.path, P4CLIENTPATH=checkout.path)

    def move_the_root(argv):
        for name in stand_in.clients.keys() - {checkout.client} if argv[0] == "sync" else ():
            stand_in.clients[name].form["Root"] = str(tmp_path / "elsewhere")

    stand_in.before = move_the_root
    with pytest.raises(CommandFailed, match="not inside permitted"):
        checkout.open().create("one")
    assert not (tmp_path / "elsewhere").exists()


def test_a_root_that_leads_through_a_link(checkout, workspaces, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    change_client(checkout.path, Root=str(tmp_path / "link/repo"))
    write(workspaces.create("one").path, {"new": "new\n", "README": "agent\n"})
    workspaces.merge("one")
    assert opened(checkout.path) == {"new": ("add", "text"), "README": ("edit", "text")}
