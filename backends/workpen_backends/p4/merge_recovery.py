"""Undoing what a merge that failed or was killed has told the server."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from workpen import Snapshot
from workpen_backends.p4 import ledger, open_files
from workpen_backends.p4.client import Client, Open

BEFORE, AFTER = "before.json", "after.json"
"""The files' fingerprints, in the scratch folder. Until they are saved, nothing has happened."""


class Note(TypedDict):
    """Each `Open` is a list of its fields."""

    source: str
    """The id of the workspace."""
    ledger: str
    token: str
    held: Mapping[str, Any]
    """The workspace's locked and exclusive files."""
    have: Mapping[str, str]
    """The target's revision of each file in the merge."""
    opened: Mapping[str, Any]
    change: str
    """The change that the files join. Empty for a new one."""
    description: str
    pending: list[str]
    """The target's changes beforehand."""


def moved_on(client: Client, note: Note) -> set[str]:
    have = client.have(note["have"])
    return {path for path, was in note["have"].items() if str(have.get(path)) != was}


def recover(target: Client, source: Client | None, note: Note, scratch: Path) -> bool | None:
    """The ledger's entry is the point of no return. Files edited since then stay opened."""
    if ledger.has_recorded(Path(note["ledger"]), note["token"]):
        return True
    if not (scratch / BEFORE).exists():
        return False
    before, after = (Snapshot(target.root, scratch / name) for name in (BEFORE, AFTER))
    if any(map(after.unchanged, moved_on(target, note))):  # the user has submitted it
        return None
    made = [
        change.number
        for change in target.pending()
        if change.number not in note["pending"]
        and change.description.split() == note["description"].split()
    ]
    now, numbers = target.opened(), (note["change"], *made)
    ours = {
        path
        for path in note["have"]
        if (before.unchanged(path) or after.unchanged(path))
        and (path not in now or now[path].change in numbers)
    }
    open_files.release(target, now, (ours & now.keys()) - note["opened"].keys())
    _reopen(target, {path: it for path, it in note["opened"].items() if path in ours})
    for number in made:
        open_files.attempt(target, "change", "-d", number)  # refused while it holds anything
    if source:
        _reopen(source, note["held"])
    return False


def _reopen(client: Client, noted: Mapping[str, Any]) -> None:
    if wanted := {path: Open(*fields) for path, fields in noted.items()}:
        open_files.arrange(client, wanted)
        open_files.lock(client, wanted)
        now = client.opened()
        spare = (p for p, it in wanted.items() if p in now and now[p].locked and not it.locked)
        client.run_on(map(client.file, spare), "unlock")
