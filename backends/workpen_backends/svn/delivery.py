"""Showing a workspace's changes, and committing them to its own branch."""

import os
from collections.abc import Collection, Iterator

from workpen import Delivery, Refused, Workspace, ancestors, file_diff, is_repository
from workpen_backends.svn import guard, paths
from workpen_backends.svn.branches import Branches
from workpen_backends.svn.changes import Change, collect
from workpen_backends.svn.repository import own_branch, started_at
from workpen_backends.svn.runner import Svn, target
from workpen_backends.svn.work import Scan


class Deliver(Branches):
    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        svn = self.svn.at(workspace.path)
        changes = collect(svn, Scan(svn), skip, started_at(workspace))
        return b"".join(_section(path or ".", change) for path, change in changes.items())

    def needs_branch(
        self, workspace: Workspace, skip: Collection[str], message: str | None
    ) -> bool:
        if own_branch(workspace):
            return False
        self.branch_url(workspace)  # fails if the settings allow no branch
        # Scheduled now, because the switch to the branch would bring back the missing files.
        has_work = _schedule(self.svn.at(workspace.path), workspace, skip, message)
        return has_work or bool(workspace.branch)  # an interrupted publish is finished too

    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        if not (url := own_branch(workspace)):
            return Delivery(f"{workspace.name} has nothing to publish")
        guard.install(workspace)
        self.require_current(workspace)
        svn = self.svn.at(workspace.path)
        if _schedule(svn, workspace, skip, message):
            _commit(svn, workspace, _edited(Scan(svn), skip), str(message))
        return Delivery(f"published {workspace.name} on {url}")


def _schedule(svn: Svn, workspace: Workspace, skip: Collection[str], message: str | None) -> bool:
    """Tell svn of new and missing files. Return whether there is anything to commit."""
    scan = Scan(svn)
    new = [
        path
        for path in scan.untracked
        if not paths.within(path, skip)
        and not is_repository(scan.root / path)
        and path not in scan.tree.base
    ]
    edited = _edited(scan, skip)
    if foreign := [path for path in (*new, *edited) if _is_external(scan, path)]:
        raise Refused(
            f"{foreign[0]} belongs to an external, which is not on the branch;"
            " revert it, or use `workpen merge`"
        )
    if (new or edited) and not message:
        raise Refused(f"{workspace.name} has uncommitted work; pass -m MESSAGE")
    missing = {it.path for it in scan.entries if it.item == "missing"} & set(edited)
    svn.each("delete", paths=(it for it in missing if paths.parent(it) not in missing))
    svn.each("add", "--parents", "--depth=empty", "--no-ignore", paths=new)
    return bool(new or edited)


def _edited(scan: Scan, skip: Collection[str]) -> list[str]:
    return [it.path for it in scan.entries if it.edited and not paths.within(it.path, skip)]


def _is_external(scan: Scan, path: str) -> bool:
    versioned = scan.tree.versioned
    nearest = next(it for it in (path, *ancestors(path)) if it in versioned)
    return versioned[nearest].external


def _commit(svn: Svn, workspace: Workspace, edited: Collection[str], message: str) -> None:
    if not edited:
        return
    listing = workspace.home / "commit-targets"
    listing.write_bytes(os.fsencode("\n".join(map(target, edited))))
    try:
        arguments = ("--depth=empty", f"--targets={listing}", "--force-log", f"--message={message}")
        svn.online("commit", *arguments, patient=True)
    finally:
        listing.unlink()


def _section(path: str, change: Change) -> bytes:
    old, new = (node.content if node and node.kind != "folder" else None for node in change)
    text = file_diff(path, old, new)
    notes = b"".join(_property_notes(change))
    if notes and not text:
        text = file_diff(path, None, b"").partition(b"\n")[0] + b"\n"
    return text + notes


def _property_notes(change: Change) -> Iterator[bytes]:
    """A unified diff has no place for properties, so these are lines that `patch` passes over."""
    if change.new is None:
        return
    old, new = change.old.properties if change.old else {}, change.new.properties
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield os.fsencode(f"Property {name} deleted\n")
        elif old.get(name) != new[name]:
            yield os.fsencode(f"Property {name} set to {new[name].decode(errors='replace')!r}\n")
