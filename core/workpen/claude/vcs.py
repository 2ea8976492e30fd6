"""The answers to the `vcs.*` events, which the plugin forwards."""

import os
from collections.abc import Callable

from workpen.claude import views
from workpen.claude.events import Answer, Event, MalformedEvent
from workpen.claude.session import Session, undo
from workpen.errors import NotFound, WorkpenError, os_errors
from workpen.manager import Workspaces
from workpen.model import FILE_KINDS, Workspace

LABEL = "workpen"
"""What the client calls the system behind our workspaces. The plugin releases only these."""


def answer(session: Session, event: Event) -> object:
    handler, failure_key = HANDLERS[event.kind]
    try:
        with os_errors():
            return handler(session, event)
    except MalformedEvent:
        raise
    except WorkpenError as error:
        return failure_key and {failure_key: str(error)}


def _isolate(session: Session, event: Event) -> Answer:
    workspace = session.enter(
        event.path("from"),
        event.text("name"),
        for_subagent=event.fields.get("for") == "agent",
        worktree={"baseRef": event.text("base"), **event.table("worktree")},
    )
    session.ledger.facts.put("plugin")
    branch = {"branch": workspace.branch} if workspace.branch else {}
    return {"path": str(workspace.path), "vcs": LABEL, **branch}


def _status(session: Session, event: Event) -> Answer | None:
    if event.fields.get("vcs", LABEL) != LABEL:
        return views.changes(event)
    workspace = _find(event)
    status = Workspaces(workspace.source).status(workspace)
    if status.holds_work and "agentId" in event.fields:  # no other event follows for this subagent
        session.release(workspace)
    files = {work.subject: work.kind for work in status.work if work.kind in FILE_KINDS}
    others = [work.kind for work in status.work if work.kind not in FILE_KINDS]
    if set(others) - {"commit"}:  # kinds of work that the answer has no field for
        return {"unknown": "; ".join(status.reasons)}
    changes = [
        {"path": path, "state": "untracked" if kind == "untracked" else "modified"}
        for path, kind in files.items()
    ]
    return {"changes": changes, "unpublished": len(others)}


def _release(session: Session, event: Event) -> Answer:
    if "agentId" in event.fields:
        # Told "released", the client would let this subagent go on in the main checkout. Told
        # "kept", it remembers the path, and asks for the workspace again when it is needed.
        return {"kept": session.finish(_find(event)) or "in workpen's trash; made anew if needed"}
    if not os.path.lexists(event.path("path")) and not Workspaces.around(event.path("path")):
        return {"isReleased": True}
    workspace = _find(event)
    session.remove(workspace, discard=event.fields.get("isDiscard") is True)
    return {"isReleased": True, "note": undo(workspace)}


def _find(event: Event) -> Workspace:
    path = event.path("path")
    workspace = Workspaces.around(path)
    if not workspace or workspace.path != path:
        raise NotFound(f"workpen has no workspace at {path}, and leaves it as it is")
    return workspace


HANDLERS: dict[str, tuple[Callable[[Session, Event], object], str | None]] = {
    "vcs.isolate": (_isolate, "deny"),
    "vcs.status": (_status, "unknown"),
    "vcs.release": (_release, "kept"),
    "vcs.detect": (lambda _, event: views.detect(event), None),
    "vcs.list": (lambda _, event: views.listing(event), None),
    "vcs.diff": (lambda _, event: views.diff(event), "unknown"),
}
"""Each with the key under which the client expects a failure."""
