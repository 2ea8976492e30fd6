"""Our entries among the hooks in a settings file, and how to tell them from everybody else's."""

import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

EVENTS: dict[str, dict[str, str]] = {
    "WorktreeCreate": {},
    "WorktreeRemove": {},
    "SessionStart": {},
    "SessionEnd": {},
    "UserPromptSubmit": {},
    "PreToolUse": {"matcher": "Bash|EnterWorktree|SendMessage"},
    "PostToolUse": {"matcher": "Agent|EnterWorktree|ExitWorktree"},
    "SubagentStart": {},
    "SubagentStop": {},
    "TaskCompleted": {},
    "TeammateIdle": {},
}

_DAY = 86400
# The client would end a hook after ten minutes, without a word, and `setup`, a checkout or `check`
# may take longer. At the session's end it would give one less than two seconds.
_SECONDS = {"SessionEnd": 60} | dict.fromkeys(
    (
        "WorktreeCreate",
        "WorktreeRemove",
        "PreToolUse",
        "SubagentStop",
        "TaskCompleted",
        "TeammateIdle",
    ),
    _DAY,
)


def program() -> list[str]:
    """How to run workpen whatever the client's PATH.

    A link is not resolved, because the link stays valid when an installer upgrades the program.
    """
    path = Path(sys.argv[0]).absolute()
    if path.stem == "workpen" and path.is_file() and os.access(path, os.X_OK):
        return [os.path.normpath(path)]
    return [sys.executable, "-P", "-m", "workpen"]


def command() -> list[str]:
    return [*program(), "claude", "hook"]


def words(entry: object) -> list[str]:
    try:
        return shlex.split(entry["command"]) if isinstance(entry, dict) else []
    except (KeyError, ValueError, AttributeError):
        return []


def is_ours(entry: object) -> bool:
    """Match only commands that `install` writes, so that a user's wrapper is left alone."""
    match words(entry):
        case [path, "claude", "hook"]:
            return Path(path).stem == "workpen"
        case [_, "-P", "-m", "workpen", "claude", "hook"]:
            return True
    return False


def listed(hooks: Mapping[str, Any], event: str) -> Iterator[object]:
    """Everybody's entries for an event."""
    groups = hooks.get(event)
    for group in groups if isinstance(groups, list) else ():
        yield from _members(group)


def with_ours(hooks: Mapping[str, Any], argv: Sequence[str]) -> dict[str, Any]:
    result = dict(hooks)
    for event, filters in EVENTS.items():
        limit = {"timeout": _SECONDS[event]} if event in _SECONDS else {}
        ours = {**filters, "hooks": [{"type": "command", "command": shlex.join(argv), **limit}]}
        groups = hooks.get(event, [])
        if [group for group in groups if any(map(is_ours, _members(group)))] != [ours]:
            result[event] = [*_others(groups), ours]
    return result


def without_ours(hooks: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(hooks)
    for event in hooks:
        if any(map(is_ours, listed(hooks, event))):
            result[event] = _others(hooks[event])
            if not result[event]:
                del result[event]
    return result


def _others(groups: Sequence[Any]) -> list[Any]:
    kept = []
    for group in groups:
        theirs = [entry for entry in _members(group) if not is_ours(entry)]
        if len(theirs) == len(_members(group)):
            kept.append(group)
        elif theirs:
            kept.append({**group, "hooks": theirs})
    return kept


def _members(group: object) -> list[object]:
    members = group.get("hooks") if isinstance(group, dict) else None
    return members if isinstance(members, list) else []
