"""The answers to the client's hook events."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from workpen.claude import briefing, shell, subagents, team, vcs
from workpen.claude.events import Answer, Blocked, Event, MalformedEvent
from workpen.claude.session import Session, known_names, quietly_around, quietly_open, undo
from workpen.claude.triage import RETURNING
from workpen.errors import InUse, NotFound, WorkpenError, log
from workpen.manager import Workspaces
from workpen.model import Workspace

Handler = Callable[[Session, Event], Answer | None]

_ARRIVAL = "arrival"
"""A note that waits until a prompt or a command shows which folder the session is in.

Its text is the id of the workspace that the session started in, if any.
"""


def answer(event: Event) -> str | None:
    """What goes to stdout."""
    session = Session()
    if event.kind in vcs.HANDLERS:
        return json.dumps(vcs.answer(session, event))
    if event.kind == "WorktreeCreate":
        return str(session.enter(event.path("cwd"), event.text("name")).path)
    if event.kind == "WorktreeRemove":
        _remove(session, event)
        return None
    if event.kind not in _NOTICES:
        raise MalformedEvent(f"is the event {event.kind[:40]!r}, which workpen does not handle")
    try:
        reply = _NOTICES[event.kind](session, event)
    except (MalformedEvent, Blocked):
        raise
    except (WorkpenError, OSError) as error:  # a failure here would hold up the agent
        log.warning("%s", error)
        return None
    return json.dumps(reply) if reply else None


def _remove(session: Session, event: Event) -> None:
    """Never by force: the client sends this whether or not the user was asked."""
    path = event.path("worktree_path")
    workspace = Workspaces.around(path)
    if workspace and workspace.path == path:
        session.remove(workspace)
        log.warning("removed %s; %s", workspace.name, undo(workspace))
    elif os.path.lexists(path):
        raise NotFound(
            f"workpen did not make {path}, and leaves it as it is;"
            " if git did, remove it with: git worktree remove"
        )


def _start_session(session: Session, event: Event) -> Answer | None:
    folder, source = event.path("cwd"), event.fields.get("source")
    workspace, ledger = quietly_around(folder), session.ledger.folder
    exports = shell.exports(str(workspace.path), workspace.env) if workspace else ""
    shell.start_session(str(ledger) if ledger else None, exports)
    is_held = workspace is not None and workspace.id in session.ledger.holds
    is_in_background = session.client is not None and session.client.is_in_background
    # A resumed session has yet to move, and the client starts background ones that nobody uses.
    if source in RETURNING or (workspace and is_in_background and not is_held):
        if workspace or any(known_names(folder)):
            session.ledger.pending.put(_ARRIVAL, workspace.id if workspace else "")
        if workspace and is_in_background and source == "fork":
            session.take_over(workspace)
        return None
    if workspace:
        session.ledger.prepare()  # from now on, `triage` passes the session's events on
    if session.client and (teammate := session.client.teammate) and not is_held:
        return event.tell(briefing.own_workspace_for(teammate)) if quietly_open(folder) else None
    if not workspace:
        return None
    warnings = _hold_or_share(session, workspace)
    return event.tell(_brief(session, workspace, arrives=source == "startup"), *warnings)


def _hold_or_share(session: Session, workspace: Workspace) -> list[str]:
    """For a session that the user has started in this very folder, whoever else is there."""
    try:
        session.hold(workspace)
    except InUse as held:
        return [briefing.shared(str(held))]
    return []


def _brief(session: Session, workspace: Workspace, *, arrives: bool = False) -> str:
    if session.ledger.unannounced.drop(workspace.id):
        return briefing.describe(workspace, workspace.branch)
    status = Workspaces(workspace.source).status(workspace)
    description = briefing.describe(workspace, status.branch or workspace.branch)
    return f"{description}\n{briefing.not_new(status)}" if arrives else description


def _end_session(session: Session, event: Event) -> None:
    if event.fields.get("reason") not in ("clear", "resume"):  # the client goes on where it is
        session.end()


def _start_subagent(session: Session, event: Event) -> Answer | None:
    workspace = quietly_around(event.path("cwd"))
    return event.tell(briefing.describe(workspace, workspace.branch)) if workspace else None


def _catch_up(session: Session, event: Event) -> Answer | None:
    """Before a prompt or a command: what could not be done or said when it happened."""
    if "agent_id" in event.fields:
        return None
    pending, told = session.ledger.pending, []
    if (started_in := pending.get(_ARRIVAL)) is not None:
        told += _arrive(session, quietly_around(event.path("cwd")), started_in)
        pending.drop(_ARRIVAL)
    told += [text for key, text in pending.all().items() if pending.drop(key)]
    return event.tell(*told)


def _arrive(session: Session, workspace: Workspace | None, started_in: str) -> list[str]:
    session.release_all_but(workspace)
    if not workspace:
        return []
    warnings = _hold_or_share(session, workspace)
    if warnings and workspace.id != started_in:
        holder = session.rival_for(workspace)
        raise Blocked(f"{workspace.name} is held by {holder}. End that session, or leave this one")
    return [_brief(session, workspace), *warnings]


def _before_tool(session: Session, event: Event) -> Answer | None:
    tool = event.fields.get("tool_name")
    if tool == "SendMessage":
        subagents.wake(session, event)
    elif tool == "EnterWorktree":
        _before_entering(session, event)
    return _catch_up(session, event)


def _before_entering(session: Session, event: Event) -> None:
    path = event.table("tool_input").get("path")
    if not isinstance(path, str):
        session.ledger.facts.put("model-names")
        return
    workspace = quietly_around(event.path("cwd") / os.path.expanduser(path))
    if workspace and (holder := session.rival_for(workspace)):
        raise Blocked(f"{workspace.name} is held by {holder}")


def _after_tool(session: Session, event: Event) -> Answer | None:
    tool = event.fields.get("tool_name")
    if tool == "Agent":
        return subagents.correct_report(session, event)
    if tool == "ExitWorktree":
        if left := quietly_around(Path(event.table("tool_response").get("worktreePath", "/"))):
            session.release(left)
    elif tool == "EnterWorktree" and (workspace := quietly_around(event.path("cwd"))):
        return _after_entering(session, event, workspace)
    return None


def _after_entering(session: Session, event: Event, workspace: Workspace) -> Answer:
    if workspace.id not in session.ledger.holds:  # entered by its path
        session.hold(workspace)
    result, correction = event.table("tool_response"), {}
    if workspace.id not in session.ledger.unannounced:  # the client says "Created" in any case
        message = str(result.get("message")).replace("Created worktree", "Resumed worktree", 1)
        correction["updatedToolOutput"] = {**result, "message": message}
    return event.answer(additionalContext=_brief(session, workspace, arrives=True), **correction)


_NOTICES: dict[str, Handler] = {
    "SessionStart": _start_session,
    "SessionEnd": _end_session,
    "UserPromptSubmit": _catch_up,
    "PreToolUse": _before_tool,
    "PostToolUse": _after_tool,
    "SubagentStart": _start_subagent,
    "SubagentStop": subagents.stop,
    "TaskCompleted": team.gate,
    "TeammateIdle": team.gate,
}
