import socket
import threading

import P4
import pytest

from support.p4_standin_state import WARNING, Failure
from support.shell import write
from workpen import Cancelled, CommandFailed, Unreachable, Workspaces, WouldLoseWork
from workpen.system.cancel import cancelled_by


def fail(stand_in, command, failure):
    def before(argv):
        if argv[: len(command)] == command:
            raise failure

    stand_in.before = before


@pytest.mark.parametrize(
    ("command", "msgid", "mend"),
    [
        (["changes"], 7189, "p4 -p 127.0.0.1:2 -u tester login"),
        (["changes"], 7480, "p4 -p 127.0.0.1:2 -u tester login"),
        (["info"], 3120, "p4 -p 127.0.0.1:2 -u tester trust"),
        (["info"], 3121, "p4 -p 127.0.0.1:2 -u tester trust -f"),
        (["changes"], 7190, "p4 set P4CHARSET=utf8"),
        (["changes"], 7191, "p4 set P4CHARSET=none"),
        (["sync"], 4128, "groups -v tester"),
        (["client", "-i"], 6181, "clients -u tester"),
    ],
)
def test_a_failure_names_its_mend(stand_in, checkout, workspaces, tmp_path, command, msgid, mend):
    fail(stand_in, command, Failure(msgid, "as the server puts it", generic=0x26 * (msgid < 4000)))
    with pytest.raises(CommandFailed, match="as the server puts it") as error:
        workspaces.create("one")
    assert str(error.value).endswith(mend)
    assert checkout.leftovers() == []
    assert not (tmp_path / "repo.worktrees/one").exists()


@pytest.mark.parametrize("command", ["clients", "fstat", "opened", "changes"])
def test_an_unexpected_warning_is_not_an_empty_answer(stand_in, workspaces, command):
    workspace = workspaces.create("one")
    fail(stand_in, [command], Failure(6513, "no permission", severity=WARNING))
    with pytest.raises(WouldLoseWork, match=r"could not be determined.*no permission"):
        workspaces.remove(workspace)


def test_while_the_server_is_down_nothing_is_removed(stand_in, workspaces, monkeypatch):
    workspace = workspaces.create("one", ephemeral=True)
    with monkeypatch.context() as outage:
        outage.setattr("support.p4_standin.PORT", None)  # P4Python dials, and is refused
        assert [work.kind for work in workspaces.status(workspace).work] == ["unknown"]
        assert workspaces.sweep(older_than="0s") == []
        with pytest.raises(Unreachable, match="Connection refused"):
            workspaces.remove(workspace, force=True)
    assert workspaces.sweep(older_than="0s") == [workspace]


def test_a_workspace_is_removed_from_the_server_that_has_it(checkout, workspaces, monkeypatch):
    workspace = workspaces.create("one")
    with monkeypatch.context() as changed:
        changed.setenv("P4PORT", "127.0.0.1:1")
        workspaces.remove(workspace)
    assert checkout.leftovers() == []


@pytest.mark.parametrize("setting", ["p4.timeout = 1", 'timeout = "1s"'])
def test_a_silent_server_cannot_hang_us(tmp_path, monkeypatch, setting):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("P4PORT", f"127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("P4CONFIG", ".p4config")
        write(tmp_path, {"repo/.p4config": "P4CLIENT=c\n", "repo/.workpen.toml": setting})
        with pytest.raises(Unreachable, match="1 seconds"):
            Workspaces(tmp_path / "repo").create("one")


def test_a_trigger_on_shelve_may_outlast_both_timeouts(stand_in, checkout):
    workspaces, limits = checkout.open(timeout="3s"), {}
    workspace = workspaces.create("one")
    write(workspace.path, {"README": "agent\n"})
    stand_in.before = lambda argv: limits.setdefault(argv[0], P4.P4().get_tunable("net.maxwait"))
    workspaces.publish(workspace)
    assert [int(limits[it]) for it in ("clients", "fstat", "shelve")] == [3, 60, 3600]


def test_a_cancelled_sync_leaves_nothing(checkout):
    signal, counts = threading.Event(), []

    def on_progress(progress):
        if progress.done:
            counts.append(progress.done)
            signal.set()

    with cancelled_by(signal), pytest.raises(Cancelled):
        checkout.open(progress=on_progress).create("one")
    assert (counts, checkout.leftovers()) == ([1], [])


@pytest.mark.parametrize("argv", [["obliterate"], ["login"], ["revert", "-w", "//..."]])
def test_the_stand_in_rejects_what_it_does_not_know(stand_in, argv):
    with pytest.raises(AssertionError, match="does not know"):
        stand_in.answer(None, argv)
