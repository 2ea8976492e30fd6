"""The real client: an agent team whose teammates are processes of their own, in tmux."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest

from support.claude_model import Call, bash, prompt
from support.claude_steps import WHERE, enter, on_git_and_hg, steps
from support.shell import cli, write
from workpen.claude.team import ATTEMPTS

pytestmark = [on_git_and_hg, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]

COMPLETE = Call("TaskUpdate", {"taskId": "1", "status": "completed"})
CHECK = "check = 'if test -e broken; then echo It is broken; exit 1; fi'\n"


@pytest.fixture
def team(claude, checkout, home):
    @contextmanager
    def start(mate, settings=CHECK):
        write(home, {".config/workpen/config.toml": settings})
        task = Call("TaskCreate", {"subject": "Mend", "description": "Mend it"})
        spawn = Call("Agent", {"description": "Mend", "prompt": prompt("mate"), "name": "alice"})
        with (
            claude.machine(checkout.path, main=steps(task, spawn), mate=mate) as machine,
            machine.terminal(*claude.command()),
        ):
            yield machine

    claude.configure(
        env={"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"},
        teammateMode="tmux",
        permissions={"allow": ["Bash", "EnterWorktree"]},
    )
    return start


def test_a_teammate_gets_a_workspace_and_is_not_done_until_check_passes(team, checkout, untouched):
    def mate():
        name = re.search(r'EnterWorktree with the name "(alice-\w+)"', machine.heard_by("mate"))[1]
        yield from steps(enter(name), bash("touch broken mended"))
        assert (yield WHERE).text == f"{untouched.get(name).path},{name}"
        assert "teammate alice" in cli(checkout.path, "list").stdout
        assert "It is broken" in (yield COMPLETE).text
        yield
        assert machine.heard_by("mate").count("It is broken") > 1
        assert "check failed" in cli(checkout.path, "list").stdout
        yield bash("rm broken")
        assert "Task completed" in (yield COMPLETE).text
        assert untouched.get(name).outcome == "check passed"

    with team(mate()) as machine:
        machine.wait_for("mate")
    assert "EnterWorktree with the name" not in machine.heard_by("main")


def test_a_teammate_that_cannot_mend_it_is_let_go_and_its_task_stays_open(team, home, untouched):
    turns = []

    def mate():
        begin = Call("TaskUpdate", {"taskId": "1", "status": "in_progress", "owner": "alice"})
        yield from steps(enter("job"), begin, bash("touch broken"))
        for _ in range(ATTEMPTS):
            assert "until the check passes" in (yield COMPLETE).text
        assert "Stop trying" in (yield COMPLETE).text
        while True:
            turns.append((yield))

    with team(mate()) as machine:
        machine.wait_until(lambda: "idle_notification" in machine.heard_by("main"))
    assert len(turns) <= 1
    [task] = home.glob(".claude/tasks/*/1.json")
    assert json.loads(task.read_text())["status"] == "in_progress"
    assert untouched.get("job").outcome == "check failed"


def test_a_setting_turns_the_gate_off(team):
    def mate():
        yield from steps(enter("job"), bash("touch broken"))
        assert "Task completed" in (yield COMPLETE).text

    with team(mate(), f"{CHECK}team_gate = false\n") as machine:
        machine.wait_for("mate")
