"""What the tests on the real client have the model do, again and again."""

import re

import pytest

from support.claude_model import Call, bash

WHERE = bash('echo "$PWD,$WORKPEN_NAME"')
LEAVE = Call("ExitWorktree", {"action": "remove"})
DISCARD = Call("ExitWorktree", {"action": "remove", "discard_changes": True})

both_ways = pytest.mark.parametrize("plugin", [True, False], ids=["plugin", "hooks"])
on_git_and_hg = pytest.mark.parametrize("checkout", ["git", "hg"], indirect=True)


def enter(name):
    return Call("EnterWorktree", {"name": name})


def steps(*calls):
    for call in calls:
        result = yield call
        assert call is None or not result.failed, result.text


def names(entries):
    return sorted(entry.name for entry in entries)


def message(recipient):
    return Call("SendMessage", {"to": recipient, "summary": "Go on", "message": "Go on"})


def go_on(report):
    return message(re.search(r"agentId: (\w+)", report.text)[1])
