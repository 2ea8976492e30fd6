"""The real client: resumed and background sessions, and subagents that go on."""

import re

import pytest

from support.claude_model import LAST_WORDS, Call, bash, subagent
from support.claude_steps import WHERE, both_ways, enter, message, names, on_git_and_hg, steps
from support.shell import cli, eventually

pytestmark = on_git_and_hg

SESSION = "12345678-1234-4234-8234-123456789abc"


@both_ways
def test_a_resumed_session_has_its_hold_and_its_env_again(claude, plugin, checkout, untouched):
    def main():
        yield from steps(enter("job"), bash("echo precious > notes.txt"), None)
        assert (yield WHERE).text == f"{untouched.get('job').path},job"
        assert "workpen workspace job" in machine.heard_by("main")
        assert "session 12345678" in cli(checkout.path, "list").stdout
        refusal = machine.run(*claude.command("--worktree=job", "-p", role="other"), expect=1)
        assert "job is held by session 12345678" in refusal

    with claude.machine(checkout.path, main=main()) as machine:
        machine.run(*claude.command("-p", f"--session-id={SESSION}"))
        assert not untouched.status("job").in_use
        machine.run(*claude.command("-p", f"--resume={SESSION}"))
        assert machine.is_done("main")
    assert not untouched.status("job").in_use


def test_a_resumed_session_waits_for_the_one_that_has_taken_its_place(claude, checkout, untouched):
    def other():
        output = machine.run(*claude.command("-p", f"--resume={SESSION}"), expect=None)
        assert "job is held by session" in output
        yield WHERE

    scripts = {"main": steps(enter("job"), None, bash("touch intruder")), "other": other()}
    with claude.machine(checkout.path, **scripts) as machine:
        machine.run(*claude.command("-p", f"--session-id={SESSION}"))
        machine.run(*claude.command("-p", "--worktree=job", role="other"))
        assert machine.is_done("other")
    assert not untouched.status("job").holds_work


@both_ways
def test_a_background_session_is_attached_and_deleted(claude, plugin, checkout, untouched):
    seen = []

    def main():
        yield from steps(enter("job"))
        for _ in range(2):
            seen.append(((yield WHERE).text, untouched.status("job").holder.name))
            yield

    with claude.machine(checkout.path, main=main()) as machine:
        job = re.search(r"\b[0-9a-f]{8}\b", machine.run(*claude.command("--bg")))[0]
        machine.wait_until(lambda: seen)
        machine.run(claude.program, "stop", job)
        eventually(lambda: not untouched.status("job").in_use)
        with machine.terminal(claude.program, "attach", job) as terminal:
            terminal.expect("worktree")
            terminal.enter("go on")
            machine.wait_until(lambda: len(seen) == 2)
        assert seen == [(f"{untouched.get('job').path},job", f"session {job}")] * 2
        assert untouched.sweep(older_than=0) == []
        machine.run(claude.program, "rm", job, expect=None)
        eventually(lambda: not untouched.status("job").in_use)
        assert names(untouched.sweep(older_than=0)) == ["job"]
        if not plugin:  # the client keeps a session for as long as a hook's folder is there
            machine.run(claude.program, "rm", job)


@both_ways
def test_only_a_name_that_the_user_chose_outlives_a_sweep(claude, plugin, checkout, untouched):
    claude.run(checkout.path, "--worktree", main=steps())
    claude.run(checkout.path, "-w", "mine", main=steps())
    claude.run(checkout.path, main=steps(enter("clean")))
    claude.run(checkout.path, main=steps(enter("dirty"), bash("echo precious > notes.txt")))
    with claude.machine(checkout.path, main=steps(WHERE)) as machine:
        machine.run(*claude.command("--bg", "--worktree", "mine-too"))
        machine.wait_for("main")
    assert len(untouched.sweep(older_than=0)) == 2
    assert names(untouched) == ["dirty", "mine", "mine-too"]


@both_ways
def test_a_subagent_goes_on_by_its_name(claude, plugin, checkout, untouched):
    seen = []

    def worker():
        seen.append((yield WHERE).text)
        yield
        seen.append((yield WHERE).text)

    def main():
        report = yield Call("Agent", subagent("worker").input | {"name": "ann"})
        assert names(untouched) == []
        assert ".worktrees" not in report.text
        assert "worktree-agent" not in report.text
        yield message("ann")
        eventually(lambda: len(seen) == 2)

    claude.run(checkout.path, main=main(), worker=worker())
    assert seen[0] == seen[1]
    assert ".worktrees/agent-a" in seen[0]


@both_ways
def test_the_lead_hears_which_workspaces_are_gone(claude, plugin, checkout, untouched):
    def main():
        report = yield subagent("writer")
        [kept] = untouched
        assert str(kept.path) in report.text
        yield Call("Agent", subagent("reader").input | {"run_in_background": True})
        while "<worktreePath>" not in machine.heard_by("main"):
            yield
        yield WHERE
        [removed] = untouched.trash()
        assert f"{removed.name} is gone" in machine.heard_by("main")
        assert f"{kept.name} is gone" not in machine.heard_by("main")

    scripts = {"writer": steps(bash("touch new")), "reader": steps(WHERE)}
    with claude.machine(checkout.path, main=main(), **scripts) as machine:
        assert LAST_WORDS in machine.run(*claude.command("-p"))
        assert machine.is_done("main")


@both_ways
def test_a_name_in_use_again_is_not_called_new(claude, plugin, checkout, untouched):
    (untouched.create("old").path / "theirs.txt").write_text("precious\n")

    def main():
        assert (yield enter("new")).text.startswith("Created")
        assert "not new" not in machine.heard_by("main")
        yield Call("ExitWorktree", {"action": "keep"})
        assert untouched.status("new").holder is None
        assert (yield enter("old")).text.startswith("Resumed")
        assert re.search(r"not new.*theirs\.txt", machine.heard_by("main"))

    with claude.machine(checkout.path, main=main(), other=steps()) as machine:
        machine.run(*claude.command("-p"))
        machine.run(*claude.command("-p", "--worktree=old", role="other"))
        assert machine.is_done("main")
        assert re.search(r"not new.*theirs\.txt", machine.heard_by("other"))


def test_a_session_keeps_its_hold_on_the_way_to_the_background(claude, checkout, untouched):
    if untouched.backend != "git":
        pytest.skip("off git, the client starts no background session from inside a workspace")

    def holder():
        return untouched.status("job").holder

    with claude.machine(checkout.path, main=steps(WHERE)) as machine:
        with machine.terminal(*claude.command("--worktree=job")) as terminal:
            terminal.expect(LAST_WORDS)
            before = holder()
            terminal.press("\x1b[D")
            machine.wait_until(lambda: holder() not in (before, None))
            terminal.process.terminate()
            machine.wait_until(lambda: terminal.process.poll() is not None)
        listed = machine.run(claude.program, "agents", "--json")
        assert f'"id": "{holder().name.removeprefix("session ")}"' in listed
