"""The `vcs.*` events that only read: what the client finds out by itself on git.

None leaves an event to the client, and to other plugins.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from workpen.backend.diff import Diff
from workpen.claude.events import Answer, Event
from workpen.errors import Unsupported, UsageError
from workpen.manager import Workspaces
from workpen.model import Workspace


class _Checkout(NamedTuple):
    workspaces: Workspaces
    workspace: Workspace | None
    """None for the main checkout."""

    @property
    def root(self) -> Path:
        return self.workspace.path if self.workspace else self.workspaces.source

    @property
    def system(self) -> str:
        return self.workspace.backend if self.workspace else self.workspaces.backend


def _around(event: Event) -> _Checkout | None:
    path = event.path("path")
    with suppress(UsageError):
        checkout = _Checkout(Workspaces(path), Workspaces.around(path))
        if checkout.system not in ("git", "command") and path.is_relative_to(checkout.root):
            return checkout
    return None


def detect(event: Event) -> Answer | None:
    if not (checkout := _around(event)):
        return None
    standing = checkout.workspaces.standing(checkout.workspace)
    return {
        "vcs": checkout.system,
        "root": str(checkout.root),
        "mainRoot": str(checkout.workspaces.source),
        "revision": standing.revision,
        "branch": standing.branch,
        "defaultBranch": standing.target,
        "remote": None,
    }


def listing(event: Event) -> list[Answer] | None:
    """Without the main checkout, which the client would let a session enter as its own."""
    if not (checkout := _around(event)):
        return None
    return [
        {"path": str(it.path), "vcs": it.backend} | ({"branch": it.branch} if it.branch else {})
        for it in checkout.workspaces
        if it.path.is_dir()
    ]


def changes(event: Event) -> Answer | None:
    """For the status in the model's prompt. No removal rests on it."""
    with suppress(Unsupported):
        if (checkout := _around(event)) and checkout.system == event.text("vcs"):
            edits = checkout.workspaces.edits(checkout.workspace)
            return {
                "changes": [{"path": it.path, "state": it.state} for it in edits],
                "unpublished": 0,
            }
    return None


def diff(event: Event) -> Answer | None:
    checkout, paths = _around(event), event.fields.get("paths")
    if not checkout or checkout.system != event.text("vcs"):
        return None
    workspaces, workspace = checkout
    wants_all = event.text("base") == "default"
    try:
        edits = workspaces.edits(
            workspace, paths=paths or (), patches=not (workspace and wants_all)
        )
    except Unsupported:
        if not workspace:
            return None
        edits, wants_all = [], True
    if workspace and wants_all:
        base, found = "the workspace's base", workspaces.diff(workspace, paths=paths or ())
    else:
        base = workspaces.standing(workspace).revision or "the revision checked out"
        found = Diff(b"".join(it.patch for it in edits))
    untracked = {it.path for it in edits if it.state == "untracked"}
    files = {it["path"]: it for it in (_file(part, untracked) for part in found.parts)}
    if event.fields.get("isStatOnly"):
        for file in files.values():
            file.pop("patch", None)
    return {"base": base, "files": [] if paths == [] else list(files.values())}


def _file(part: Diff, untracked: set[str]) -> dict[str, Any]:
    [change], hunks = part.files, str(part).partition("\n@@")[2]
    return {
        "path": change.path,
        "renamedFrom": part.renames.get(change.path),
        "added": change.added,
        "removed": change.removed,
        "isBinary": change.binary,
        "isUntracked": change.path in untracked,
    } | ({"patch": f"@@{hunks}"} if hunks else {})
