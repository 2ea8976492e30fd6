"""Answering the events that have nothing to do with a workspace, before workpen is loaded.

Every session sends these, some at each prompt and command. So this imports next to nothing, and in
any doubt, bad input included, leaves the event to `hooks`.
"""

import io
import json
import os
import sys

from workpen.claude import places, shell

INPUT_LIMIT = 4_000_000
"""Far above any real event: the longest carry one message of the model's."""
RETURNING = ("resume", "fork")
"""The starts after which a session may go back into a workspace, with no event to say so."""

_MARKS = (".git", ".hg", ".svn", ".jj")
_FREQUENT = ("UserPromptSubmit", "PreToolUse")
_OCCASIONAL = (
    "PostToolUse",
    "SessionEnd",
    "SubagentStart",
    "SubagentStop",
    "TaskCompleted",
    "TeammateIdle",
)


def answer_if_routine() -> bool:
    """True if the event was answered. Any other is put back on stdin."""
    if not sys.stdin or sys.stdin.isatty():
        return False
    data = sys.stdin.buffer.read(INPUT_LIMIT + 1)
    try:
        if len(data) <= INPUT_LIMIT and _answer(json.loads(data)):
            return True
    except (ValueError, KeyError, TypeError, RecursionError, OSError):
        pass
    sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    return False


def _answer(event: dict[str, str]) -> bool:
    kind = event["hook_event_name"]
    if kind in ("vcs.detect", "vcs.list"):
        nearest = next(iter(_marks(event["path"])), set())
        if is_gits := nearest.intersection(_MARKS) == {".git"}:
            print("null")  # the client knows git by itself
        return is_gits
    ledger, tool = places.ledger(), event.get("tool_name")
    if not ledger or tool == "EnterWorktree":
        return False
    if kind in _FREQUENT and tool != "SendMessage":
        pending = os.path.join(ledger, places.PENDING)
        return not (os.path.exists(pending) and os.listdir(pending))
    if os.path.exists(ledger):
        return False
    if kind != "SessionStart":
        return kind in _FREQUENT + _OCCASIONAL
    may_be_teammate = "agent_type" in event or "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS" in os.environ
    if event.get("source") in RETURNING or may_be_teammate or _may_be_workspace(event["cwd"]):
        return False
    shell.start_session(ledger)
    return True


def _may_be_workspace(start: str) -> bool:
    """A workspace has a backlink, is a linked git worktree, or lies within its main checkout."""
    marks = _marks(start)
    return len(marks) > 1 or any("link" in it or it == {".workpen.toml"} for it in marks)


def _marks(start: str) -> list[set[str]]:
    """For each folder around `start` that is the top of something, what shows that it is."""
    found, folder = [], os.path.realpath(start)
    while True:
        parent, name = os.path.split(folder)
        marks = {it for it in (*_MARKS, ".workpen.toml") if os.path.lexists(f"{folder}/{it}")}
        if os.path.isfile(f"{folder}/.git") or os.path.isfile(f"{parent}/.workpen/sources/{name}"):
            marks.add("link")
        found += [marks] * bool(marks)
        if parent == folder:
            return found
        folder = parent
