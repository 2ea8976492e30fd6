"""The format of `record.json`, and the upgrade of older formats. docs/safety.md describes it."""

from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Any

from workpen.system.files import read_json

FORMAT = 2

Document = dict[str, Any]
Schema = Mapping[str, type | UnionType]
"""The keys of one JSON object, with their types. Each is the attribute of the same name."""

RECORD: Schema = {
    "state": str,
    "store": str,
    "slot": int,
    "port": int,
    "folder_mark": str,
    "spare_key": str,
    "symlink": list,
    "provided": dict,
    "owner": dict | None,
    "used": int | float,
    "teardown": str,
    "finished": bool,
    "mount": str,
    "made_folders": int,
    "forced": bool,
    "removed": int | float,
    "uptime": dict | None,
    "order": int | float,
    "keep": int | float | None,
    "reasons": list,
    "copied": bool,
    "size": int | None,
    "shed": bool,
    "caches": list,
    "outside_tree": str,
}
WORKSPACE: Schema = {
    "name": str,
    "id": str,
    "path": str,
    "source": str,
    "backend": str,
    "branch": str | None,
    "base": str,
    "fork": str,
    "requested": str,
    "env": dict,
    "created": int | float,
    "ephemeral": bool,
    "sparse": list,
    "data": dict,
    "is_adopted": bool,
    "task": str,
    "outcome": str,
}
BRANCH: Schema = {"ours": bool, "reused": bool, "is_chosen": bool, "keep": bool, "tip": str | None}


def read(section: Document, schema: Schema) -> Document:
    """The keys that the schema knows. Others are a later release's, and are passed over."""
    for key, kind in schema.items():
        if key in section and not isinstance(section[key], kind):
            raise ValueError(f"{key} has the wrong type")
    return {key: section[key] for key in schema if key in section}


def write(value: object, schema: Schema) -> Document:
    fields = {key: getattr(value, key) for key in schema}
    return {key: str(it) if isinstance(it, Path) else it for key, it in fields.items()}


def upgrade_format_1(record: Document, home: Path) -> None:
    """Format 1 left the branch's state to each backend's `data`, under names of its own."""
    workspace, data = record["workspace"], record["workspace"]["data"]
    record["spare_key" if record["state"] == "spare" else "folder_mark"] = record.pop("stamp")
    record["shed"], record["outside_tree"] = record.pop("lean"), record.pop("far_tree")
    record["order"] = record["removed"]
    record["forced"], workspace["fork"] = workspace.pop("forced"), workspace["base"]
    branch = record["branch"] = {"keep": workspace.pop("keep_branch")}
    if workspace["backend"] in ("git", "hg"):
        workspace["fork"] = data.pop("since", None) or data.pop("fork", workspace["base"])
        branch["ours"] = not (data.pop("foreign_branch", False) or data.pop("foreign", False))
        branch["reused"], branch["tip"] = data.pop("picked_up", False), data.pop("tip", None)
    if workspace["backend"] == "git":
        data["entry"] = f"workpen-{workspace['id']}"
        data["trash_ref"] = f"refs/workpen/trash/{workspace['id']}"
        data["base_is_shared"] = data.pop("borrowed", False)
    if workspace["backend"] == "svn" and "branch" in data:
        noted = read_json(home / "branch.json", None)  # written when the branch was made
        branch["ours"] = noted is not None and not data.pop("stays", False)
        branch["tip"] = str(noted["tip"]) if noted else None


def upgrade_store(folder: Path) -> None:
    """Format 1 listed the git branches that removals had kept in a file of another name."""
    if (kept := folder / "backends/git/kept.json").exists():
        kept.replace(kept.with_name("forks.json"))
