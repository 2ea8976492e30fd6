"""The answers to the client's hook events. Each handler returns what goes to stdout."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workpen.claude import entries, settings, shell, vcs
from workpen.claude.client import Client
from workpen.claude.events import Event, MalformedEvent
from workpen.claude.session import Session, is_subagent_name, undo
from workpen.errors import NotFound, UsageError, WorkpenError, log
from workpen.manager import Workspaces
from workpen.model import Workspace

Handler = Callable[[Session, Event], str | None]


def answer(event: Event) -> str | None:
    session = Session(Client.calling())
    if event.kind in vcs.HANDLERS:
        return json.dumps(vcs.answer(session, event))
    if event.kind in _REQUESTS:
        return _REQUESTS[event.kind](session, event)
    if event.kind not in _NOTICES:
        raise MalformedEvent(f"is the event {event.kind[:40]!r}, which workpen does not handle")
    try:
        return _NOTICES[event.kind](session, event)
    except MalformedEvent:
        raise
    except (WorkpenError, OSError) as error:  # a failure here would hold up the agent
        log.warning("%s", error)
        return None


def _create(session: Session, event: Event) -> str:
    return str(session.enter(event.path("cwd"), event.text("name")).path)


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


def _start_session(session: Session, event: Event) -> None:
    workspace = _quietly_around(event.path("cwd"))
    if script := os.environ.get("CLAUDE_ENV_FILE"):
        later = session.ledger.script if session.ledger else None
        shell.append(Path(script), shell.session_script(workspace, later))


def _end_session(session: Session, event: Event) -> None:
    if event.fields.get("reason") not in ("clear", "resume"):  # the client goes on where it is
        session.end()


def _stop_subagent(session: Session, event: Event) -> str | None:
    workspace = _quietly_around(event.path("cwd"))
    # A subagent that is not isolated stops in its parent's workspace.
    if not workspace or workspace.name != f"agent-{event.text('agent_id')}":
        return None
    if not workspace.ephemeral or _may_go_on(session, workspace):
        return None
    why = session.finish(workspace)
    return why and json.dumps({"systemMessage": why})


def _may_go_on(session: Session, workspace: Workspace) -> bool:
    """Another hook can send a stopping subagent back to work, and we would not be told.

    The plugin is told when it really ends. Without it, the workspace stays until the session ends.
    """
    if session.ledger is None:
        return False
    if session.ledger.has_plugin:
        return True
    hooks = settings.table(settings.layers(workspace.source, session.client), "hooks")
    return not all(map(entries.is_ours, entries.listed(hooks, "SubagentStop")))


def _send_message(session: Session, event: Event) -> None:
    """A message makes a stopped subagent go on, which the client allows only in its workspace."""
    message = event.fields.get("tool_input")
    name = f"agent-{message.get('to')}" if isinstance(message, dict) else ""
    folder = event.path("cwd")
    if is_subagent_name(name) and _was_made(folder, name):
        session.enter(folder, name)


def _was_made(folder: Path, name: str) -> bool:
    """Whether the repository around `folder` has a workspace of that name, if only in the trash."""
    with suppress(UsageError):
        workspaces = Workspaces(folder)
        return name in workspaces or any(entry.name == name for entry in workspaces.trash())
    return False


def _quietly_around(path: Path) -> Workspace | None:
    """Bad settings in a repository must not disturb a session that does not use workpen."""
    with suppress(WorkpenError, OSError):
        return Workspaces.around(path)
    return None


_REQUESTS: dict[str, Handler] = {"WorktreeCreate": _create, "WorktreeRemove": _remove}
_NOTICES: dict[str, Handler] = {
    "SessionStart": _start_session,
    "SessionEnd": _end_session,
    "SubagentStop": _stop_subagent,
    "PreToolUse": _send_message,
}
