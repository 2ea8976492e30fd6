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
    "SubagentStop": {},
    "PreToolUse": {"matcher": "SendMessage"},
}

_SUBCOMMAND = ["claude", "hook"]
# Without a timeout of its own, a hook at the session's end is given less than two seconds.
_LIMITS = {"SessionEnd": {"timeout": 60}}


def command() -> list[str]:
    """How to run the hook whatever the client's PATH.

    A link is not resolved, because the link stays valid when an installer upgrades the program.
    """
    program = Path(sys.argv[0]).absolute()
    if program.stem == "workpen" and program.is_file() and os.access(program, os.X_OK):
        return [os.path.normpath(program), *_SUBCOMMAND]
    return [sys.executable, "-P", "-m", "workpen", *_SUBCOMMAND]


def words(entry: object) -> list[str]:
    try:
        return shlex.split(entry["command"]) if isinstance(entry, dict) else []
    except (KeyError, ValueError, AttributeError):
        return []


def is_ours(entry: object) -> bool:
    """Match only commands that `install` writes, so that a user's wrapper is left alone."""
    match words(entry):
        case [program, "claude", "hook"]:
            return Path(program).stem == "workpen"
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
        entry = {"type": "command", "command": shlex.join(argv), **_LIMITS.get(event, {})}
        present = [other for other in listed(hooks, event) if is_ours(other)]
        if [words(other) for other in present] != [list(argv)]:
            result[event] = [*_others(hooks.get(event, [])), {**filters, "hooks": [entry]}]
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
