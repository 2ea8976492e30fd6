"""Bad credentials, and servers that stop or hang."""

import logging
import os
import shutil

import pytest

import workpen
from support.shell import write
from support.svn import SvnCheckout
from workpen import CommandFailed, Unreachable
from workpen.testing.checkout import assert_nothing_left


@pytest.fixture(params=["svn_server", "svn_http_server"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def served(tmp_path, server):
    return SvnCheckout.make(tmp_path, server.create_repository())


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setenv("WORKPEN_TIMEOUT", "2s")


@pytest.mark.parametrize("password", ["", "wrong-Xy12"])
def test_bad_credentials_are_an_error_and_no_outage(served, password):
    with pytest.raises(CommandFailed, match="WORKPEN_SVN_PASSWORD") as failure:
        served.open(svn_password=password).create("denied")
    assert "Xy12" not in str(failure.value)
    assert_nothing_left(served, served.open())


@pytest.mark.parametrize("outage", ["stopped", "paused"])
def test_an_outage_in_the_middle_leaves_nothing(served, server, impatient, outage):
    served.advance({"large": os.urandom(400_000).hex()})
    with getattr(server, outage)(after_bytes=100_000) as began:
        with pytest.raises(Unreachable, match="server"):
            served.open().create("cut")
        assert began.is_set()
    assert_nothing_left(served, served.open())


@pytest.mark.parametrize("outage", ["stopped", "paused"])
def test_offline_fresh_starts_from_the_checkout(served, server, impatient, outage, caplog):
    workspaces = served.open()
    served.advance({"README": "out of reach\n"})
    workspaces.warm()
    with getattr(server, outage)():
        workspace = workspaces.create("offline")
        assert served.files(workspace.path) == served.files(served.path)
        workspaces.remove(workspace)
    assert "last known tip" in caplog.text


def test_an_outage_leaves_the_branch_and_says_what_to_run(served, server, caplog):
    workspaces = served.open(svn_server_branch=True)
    url = f"{served.url}/branches/{workspaces.create('job').branch}"
    with server.stopped():
        workspaces.remove("job", force=True)
    assert f"run: svn delete {url}" in caplog.text
    workspaces.remove(workspaces.restore("job"))
    with server.stopped():
        workspaces.restore("job")
    assert f"run: svn copy {url}@3 {url}" in caplog.text


def test_the_password_is_in_no_argument_log_or_file(
    served, server, tmp_path, home, monkeypatch, caplog
):
    spy = f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec {shutil.which("svn")} "$@"\n'
    write(tmp_path, {"bin/svn": spy})
    (tmp_path / "bin/svn").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("WORKPEN_SVN_USERNAME", server.user)
    monkeypatch.setenv("WORKPEN_SVN_PASSWORD", server.password)
    caplog.set_level(logging.DEBUG)
    workspaces = workpen.Workspaces(served.path, svn_server_branch=True)
    workspaces.remove(workspaces.create("discreet"))

    assert "--password-from-stdin" in (tmp_path / "calls").read_text()
    files = [file for top in (tmp_path, home) for file in top.rglob("*") if file.is_file()]
    assert [file for file in files if server.password.encode() in file.read_bytes()] == []
    assert server.password not in caplog.text
