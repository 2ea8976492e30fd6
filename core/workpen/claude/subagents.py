"""Isolated subagents: their workspaces go when they end, and come back when they go on."""

from workpen.claude import entries, settings
from workpen.claude.events import Answer, Event
from workpen.claude.session import Session, is_subagent_name, known_names, quietly_around
from workpen.model import Workspace
from workpen.system.files import read_json


def stop(session: Session, event: Event) -> Answer | None:
    workspace = quietly_around(event.path("cwd"))
    # A subagent that is not isolated stops in its parent's workspace.
    if not workspace or workspace.name != f"agent-{event.text('agent_id')}":
        return None
    if not workspace.ephemeral or _may_go_on(session, workspace):
        return None
    why = session.finish(workspace)
    return {"systemMessage": why} if why else None


def _may_go_on(session: Session, workspace: Workspace) -> bool:
    """Another hook can send a stopping subagent back to work, and we would not be told.

    The plugin is told when it really ends. Without it, the workspace stays until the session ends.
    """
    if not session.client:
        return False
    if "plugin" in session.ledger.facts:
        return True
    hooks = settings.table(settings.layers(workspace.source, session.client), "hooks")
    return not all(map(entries.is_ours, entries.listed(hooks, "SubagentStop")))


def correct_report(session: Session, event: Event) -> Answer | None:
    """The client names the path and the branch of a workspace even if we have removed it."""
    report = event.table("tool_response")
    name = f"agent-{report.get('agentId')}"
    if not (is_subagent_name(name) and "worktreePath" in report):
        return None
    if not session.ledger.pending.drop(name):
        return None
    rest = {key: it for key, it in report.items() if key not in ("worktreePath", "worktreeBranch")}
    return event.answer(updatedToolOutput=rest)


def wake(session: Session, event: Event) -> None:
    """A message makes a stopped subagent go on, which the client allows only in its workspace."""
    recipient, folder = event.table("tool_input").get("to"), event.path("cwd")
    name = f"agent-{recipient}"
    if not is_subagent_name(name):
        name = _named(event, recipient)
    if is_subagent_name(name) and name in known_names(folder):
        session.enter(folder, name)


def _named(event: Event, name: object) -> str:
    """Only the client's notes beside the transcript link a name to an id. The latest has it."""
    folder = event.path("transcript_path").with_suffix("") / "subagents"
    notes = [it for it in folder.glob("*.meta.json") if read_json(it, {}).get("name") == name]
    latest = max(notes, key=lambda it: it.stat().st_mtime_ns, default=None)
    return latest.name.removesuffix(".meta.json") if latest else ""
