"""What the model is told about its workspace."""

import re
import shlex
import shutil
import zlib

from workpen.backend.names import argument
from workpen.claude import entries
from workpen.claude.client import Teammate
from workpen.config import plugins
from workpen.model import Status, Workspace


def describe(workspace: Workspace, branch: str | None) -> str:
    backend, name = plugins.load(workspace.backend), argument(workspace.name)
    system = backend.title or workspace.backend
    on_branch = f", on the branch {branch}" if branch else ""
    lines = [
        f"You are in the workpen workspace {workspace.name}, at {workspace.path}: a separate"
        f" {system} checkout{on_branch}. Change nothing in the main checkout, {workspace.source}."
    ]
    if port := workspace.env.get("WORKPEN_PORT"):
        lines.append(f"- Ports {port} ($WORKPEN_PORT) to {int(port) + 9} are this workspace's own.")
    if backend.commit_advice:
        lines.append(f"- {backend.commit_advice}")
    if backend.implementation().overrides("changes"):
        lines += [
            f"- To take in newer work from the main checkout: `workpen sync {name}`.",
            f"- When you are asked to push or publish: `workpen publish {name}`, which keeps the"
            " work off the team's branch. `-m MESSAGE` commits what is uncommitted first.",
            f"- Merge only when you are asked to: `workpen merge {name}`.",
        ]
    if not shutil.which("workpen"):
        lines.append(f"- `workpen` is not on PATH. Run it as: {shlex.join(entries.program())}")
    return "\n".join(lines)


def not_new(status: Status) -> str:
    found = "; ".join(status.reasons)
    holds = f"It holds earlier work, which you must not discard: {found}" if found else ""
    return f"This workspace is not new: it was resumed as it stood. {holds}".strip()


def shared(holder: str) -> str:
    return f"{holder}, which may change its files while you work."


def own_workspace_for(teammate: Teammate) -> str:
    """The name has a mark of the team, so that a later team's namesake starts afresh."""
    name = re.sub(r"[^\w-]+", "-", teammate.name, flags=re.ASCII).strip("-")[:40] or "teammate"
    mark = zlib.crc32(f"{teammate.name}@{teammate.team}".encode(errors="replace")) & 0xFFFF
    return (
        "Your teammates start in this same folder. Before you change any file, call EnterWorktree"
        f' with the name "{name}-{mark:04x}", which gives you a workspace of your own. Name it'
        " when you report, so that the lead can merge your work."
    )


def removed(workspace: Workspace) -> str:
    return (
        f"The workspace {workspace.name} held nothing to merge when its subagent ended, so workpen"
        f" has removed it. {workspace.path} is gone, whatever the report says."
    )
