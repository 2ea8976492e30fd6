"""Finding work. The disk is compared with the have list, so the view can hide nothing."""

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from workpen import Snapshot, Status, Work, Workspace, ancestors, is_folder, walk
from workpen_backends.p4 import content
from workpen_backends.p4.client import Client, Open, Pending, Revision
from workpen_backends.p4.ignore import IgnoreRules
from workpen_backends.p4.repository import LEDGER, P4Repository, own_files, stored


class Scan(NamedTuple):
    have: Mapping[str, Revision]
    opened: Mapping[str, Open]
    present: Collection[str]
    """The files and links on disk, apart from those in ignored folders."""
    changed: Collection[str]
    """Edited or deleted without being opened."""
    untracked: Collection[str]
    ignored: Collection[str]
    """Files and whole folders."""
    stream: str
    """The stream whose spec is open, if any."""

    @property
    def paths(self) -> set[str]:
        return {*self.opened, *self.changed, *self.untracked}


def read(client: Client, workspace: Workspace) -> Scan:
    have, (opened, stream), rules = client.have(), client.open_state(), IgnoreRules(client)
    known = {*have, *opened}
    folders = {path.rpartition("/")[0] for path in known}
    folders |= {outer for folder in folders for outer in ancestors(folder)}
    ignored = set()

    def enter(folder: str) -> bool:
        if folder not in folders and rules.ignores_folder(folder):
            ignored.add(folder)
        return folder not in ignored

    present = {path for path, it in walk(client.root, enter) if it.is_symlink() or it.is_file()}
    ours = own_files(workspace)
    unopened = have.keys() - opened.keys() - ours
    synced = _synced(workspace)
    touched = {p: have[p] for p in unopened & present if not synced.unchanged(p, str(have[p]))}
    changed = (unopened - present) | client.differing(touched)
    unknown = present - known - ours
    ignored.update(filter(rules.ignores, unknown))
    return Scan(have, opened, present, changed, unknown - ignored, ignored, stream)


def _read_without_folder(client: Client) -> Scan:
    opened, stream = client.open_state()
    return Scan({}, opened, (), (), (), (), stream)


class Inspect(P4Repository):
    @cached_property
    def _scans(self) -> dict[Workspace, Scan]:
        return {}

    def scan(self, workspace: Workspace) -> Scan:
        """What `inspect` saw last, if it has run."""
        return self._scans.get(workspace) or read(self.client(workspace), workspace)

    def inspect(self, workspace: Workspace) -> Status:
        client = self.client(workspace)
        has_folder = is_folder(client.root)
        if not client.exists():
            return Status.unknown(f"the client {client.name} is gone") if has_folder else Status()
        found = read(client, workspace) if has_folder else _read_without_folder(client)
        self._scans[workspace] = found
        unresolved = {path for path, file in found.opened.items() if file.unresolved}
        marked = (path for path in stored(workspace).get("marked", ()) if path in found.present)
        unresolved.update(path for path in marked if content.has_markers(client.root / path))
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
            *(Work("operation", f"resolve of {path}") for path in unresolved),
            *map(pending_work, pending),
        ]
        if found.stream:
            work.append(Work("operation", f"edit of the spec of {found.stream}"))
        data = stored(workspace)
        landed = data.get("landed") or client.latest_submit(data.get("since", 0))
        published = bool(shelves) and not (landed or (workspace.home / LEDGER).exists())
        return Status(sorted(work), landed=bool(landed), published=published, needs_message=False)


def pending_work(change: Pending) -> Work:
    if change.shelved:
        return Work("shelf", f"change {change.number}")
    # Not by number: a restore makes the change anew.
    text = change.description.strip()
    return Work("staged", f"pending change {' '.join(text.split())[:50]!r}", text)


def _state(file: Open) -> str:
    return f"{file.action} {file.type} {file.partner}"


def note_synced(workspace: Workspace, have: Mapping[str, Revision], later: Path) -> None:
    """Remember the files' times, so that only those touched since need to be hashed.

    `later` is a file that was written just after them.
    """
    # An edit within the clock tick of the sync would leave the times as they are.
    now = later.stat().st_ctime_ns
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
