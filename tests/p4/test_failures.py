import socket
import threading

import P4
import pytest

from support.p4 import edit, file, p4, submit
from support.p4_standin_state import Failure
from support.shell import write
from workpen import Cancelled, CommandFailed, Unreachable, WorkpenError, Workspaces, WouldLoseWork
from workpen.system.cancel import cancelled_by


def fail(stand_in, command, failure):
    def before(argv):
        if argv[: len(command)] == command:
            raise failure

    stand_in.before = before


@pytest.mark.parametrize(
    ("command", "message", "said", "mend"),
    [
        (["changes"], "MsgServer.LoginExpired", "has expired", "p4 -p {port} -u tester login"),
        (["changes"], "MsgServer.LoggedOut", "logged out", "p4 -p {port} -u tester login"),
        (["changes"], "MsgServer.Login2Required", "Multi factor", "-u tester login2"),
        (["info"], "MsgRpc.HostKeyMismatch", "HAS CHANGED", "p4 -p {port} -u tester trust -f"),
        (["sync"], "MsgDb.MaxResults", "too large", "groups -v tester"),
        (["client", "-i"], "MsgDm.TooManyClients", "license quota", "clients -u tester"),
    ],
)
def test_a_failure_names_its_mend(stand_in, checkout, tmp_path, command, message, said, mend):
    fail(stand_in, command, Failure(message))
    with pytest.raises(CommandFailed, match=said) as error:
        checkout.open().create("one")
    assert str(error.value).endswith(mend.format(port=stand_in.port))
    assert checkout.leftovers() == []
    assert not (tmp_path / "repo.worktrees/one").exists()


@pytest.mark.parametrize("command", ["clients", "fstat", "opened", "changes"])
def test_an_unexpected_warning_is_not_an_empty_answer(stand_in, workspaces, command):
    workspace = workspaces.create("one")
    fail(stand_in, [command], Failure("MsgDm.ExPROTECT"))
    with pytest.raises(WouldLoseWork, match=r"could not be determined.*No permission"):
        workspaces.remove(workspace)


@pytest.mark.parametrize(
    "message",
    ["MsgDm.ExATDATE", "MsgDm.ExATREVISION", "MsgDm.ExVIEW2", "MsgDm2.ExLIMITVIEW"],
)
def test_an_empty_answer_is_no_failure(stand_in, workspaces, message):
    fail(stand_in, ["sync", "-n"], Failure(message))
    assert (workspaces.create("one", sparse=["src"]).path / "src/app.txt").exists()


def test_an_unloaded_client_is_not_gone(stand_in, checkout, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "agent\n"})
    for name, act in (
        (workspace.env["P4CLIENT"], lambda: workspaces.remove(workspace)),
        (workspace.env["P4CLIENT"], lambda: workspaces.remove(workspace, force=True)),
        (checkout.client, lambda: workspaces.create("two")),
    ):
        p4(checkout.path, "unload", "-c", name)
        with pytest.raises(WorkpenError, match=f"unloaded.* reload -c {name}"):
            act()
        p4(checkout.path, "reload", "-c", name)
    assert [work.subject for work in workspaces.status(workspace).work] == ["README"]


@pytest.mark.parametrize("message", ["MsgDm.ExUNLOADED", "MsgDm.UnloadDepotMissing"])
def test_a_deleted_client_is_not_taken_for_unloaded(stand_in, workspaces, message):
    workspace = workspaces.create("one")
    p4(workspace.path, "client", "-d", workspace.env["P4CLIENT"])
    fail(stand_in, ["clients", "-U"], Failure(message))
    workspaces.remove(workspace, force=True)
    assert list(workspaces) == []


def test_no_query_scans_the_servers_whole_history(stand_in, checkout, workspaces):
    first, colleague = workspaces.create("first"), checkout.colleague()
    for number in range(5):
        submit(colleague, {"README": f"{number}\n"})
    p4(checkout.path, "sync", file(checkout.path))
    stand_in.max_scan_rows = 3
    workspace = workspaces.create("one", base=first.base)
    assert workspaces.status(workspace).work == []
    assert workspaces.sync(workspace).files == ["README"]
    submit(workspace.path, {"README": "agent\n"})
    assert workspaces.status(workspace).landed


def test_while_the_server_is_down_nothing_is_removed(stand_in, workspaces):
    workspace = workspaces.create("one", ephemeral=True)
    with stand_in.down():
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


@pytest.mark.parametrize("argv", [["obliterate"], ["revert", "-w", "//..."]])
def test_the_stand_in_rejects_what_it_does_not_know(stand_in, tmp_path, argv):
    with pytest.raises(P4.P4Exception):
        p4(tmp_path, *argv)
    assert "does not know" in str(stand_in.errors.pop())
