"""Finding work. The disk is compared with the have list, so the view can hide nothing."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from workpen import Snapshot, Status, Work, Workspace, ancestors, is_folder, walk
from workpen_backends.p4.client import Client, Open, Pending, Revision
from workpen_backends.p4.ignore import IgnoreRules
from workpen_backends.p4.repository import P4Repository, own_files, stored


class Scan(NamedTuple):
    have: Mapping[str, Revision]
    opened: Mapping[str, Open]
    present: Collection[str]
    """The files and links on disk, apart from those in ignored folders."""
    changed: Collection[str]
    """Edited or deleted without being opened."""
    untracked: Collection[str]

    @property
    def paths(self) -> set[str]:
        return {*self.opened, *self.changed, *self.untracked}


def scan(client: Client, workspace: Workspace) -> Scan:
    have, opened, rules = client.have(), client.opened(), IgnoreRules(client)
    known = {*have, *opened}
    folders = {path.rpartition("/")[0] for path in known}
    folders |= {outer for folder in folders for outer in ancestors(folder)}
    present = {
        path
        for path, entry in walk(client.root, lambda f: f in folders or not rules.ignores_folder(f))
        if entry.is_symlink() or entry.is_file()
    }
    ours = own_files(workspace)
    unopened = have.keys() - opened.keys() - ours
    synced = _synced(workspace)
    touched = {p: have[p] for p in unopened & present if not synced.unchanged(p, str(have[p]))}
    changed = (unopened - present) | client.differing(touched)
    untracked = {path for path in present - known - ours if not rules.ignores(path)}
    return Scan(have, opened, present, changed, untracked)


class Inspect(P4Repository):
    def inspect(self, workspace: Workspace) -> Status:
        client = self.client(workspace)
        has_folder = is_folder(client.root)
        if not client.exists():
            return Status.unknown(f"the client {client.name} is gone") if has_folder else Status()
        found = scan(client, workspace) if has_folder else Scan({}, client.opened(), (), (), ())
        unshelved, pending = _unshelved(workspace), client.pending()
        # Part of a file's state, so that a published file is work again once its shelf is deleted.
        shelves = {change.number: " shelved" for change in pending if change.shelved}
        work = [
            *(
                Work("changed", path, _state(file) + shelves.get(file.change, ""))
                for path, file in found.opened.items()
                if not unshelved.unchanged(path, _state(file))
            ),
            *(Work("changed", path) for path in found.changed),
            *(Work("untracked", path) for path in found.untracked),
            *(Work("lock", path) for path, file in found.opened.items() if file.locked),
            *(
                Work("operation", f"resolve of {p}")
                for p, f in found.opened.items()
                if f.unresolved
            ),
            *map(pending_work, pending),
        ]
        submitted = client.run("changes", "-m1", "-s", "submitted", "-c", client.name)
        return Status(sorted(work), landed=bool(submitted))

    def delivered(self, workspace: Workspace, found: Scan, skip: Collection[str]) -> list[Work]:
        """The work that a delivery of `found` covers, in the form that it has afterwards."""
        paths, work = found.paths - set(skip), self.inspect(workspace).work
        return [it for it in work if it.kind == "staged" or it.subject in paths]


def pending_work(change: Pending) -> Work:
    if change.shelved:
        return Work("shelf", f"change {change.number}")
    # Not by number: a restore makes the change anew.
    text = change.description.strip()
    return Work("staged", f"pending change {' '.join(text.split())[:50]!r}", text)


def _state(file: Open) -> str:
    return f"{file.action} {file.type} {file.partner}"


def note_synced(workspace: Workspace, have: Mapping[str, Revision]) -> None:
    """Remember the files' times, so that only those touched since need to be hashed."""
    # An edit within the clock tick of the sync would leave the times as they are.
    now = (workspace.path / stored(workspace)["config"]).stat().st_ctime_ns
    synced = _synced(workspace)
    for path, revision in have.items():
        if os.lstat(f"{workspace.path}/{path}").st_ctime_ns < now:
            synced.add([path], content=False, note=str(revision))
    synced.save()


def note_unshelved(client: Client, workspace: Workspace) -> None:
    """These files are on a shelf, so they are not work until somebody changes them."""
    unshelved = _unshelved(workspace)
    for path, file in client.opened().items():
        unshelved.add([path], note=_state(file))
    unshelved.save()


def _synced(workspace: Workspace) -> Snapshot:
    return Snapshot(workspace.path, workspace.home / "p4-synced.json")


def _unshelved(workspace: Workspace) -> Snapshot:
    return Snapshot(workspace.path, workspace.home / "p4-unshelved.json")
