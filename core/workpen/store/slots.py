"""Each live workspace's slot number and folder, and an index that finds one by its path."""

import os
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from workpen.backend import names
from workpen.errors import DamagedRecord, NameTaken
from workpen.store import backlinks
from workpen.store.folders import Store
from workpen.store.records import Record
from workpen.system.files import children, read_json, write_json
from workpen.system.locks import lock


class _Entry(NamedTuple):
    slot: int
    path: str
    made_folders: int

    @classmethod
    def of(cls, record: Record) -> "_Entry":
        return cls(record.slot, str(record.workspace.path), record.made_folders)


def require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise NameTaken(f"{path} is in the way and is not ours; move it, or use another name")


def reserve(store: Store, record: Record) -> None:
    """Give a workspace its slot, make its parent folder, and save its record as a live one."""
    workspace, key = record.workspace, names.key(record.workspace.name)
    root = workspace.path.parent
    with lock(store.folder / "admission.lock"):
        index = _index(store)
        taken = {entry.slot for entry in index.values()}
        if not record.slot or record.slot in taken:
            record.slot = next(slot for slot in count(1) if slot not in taken)
        beside = [e.made_folders for e in index.values() if os.path.dirname(e.path) == str(root)]
        record.made_folders = max([sum(not it.exists() for it in workspace.path.parents), *beside])
        write_json(store.index, index | {key: _Entry.of(record)})
        record.set_variables()
        root.mkdir(parents=True, exist_ok=True)
        backlinks.write(workspace)
        workspace.home.mkdir(exist_ok=True)
        record.save()
        record.move_to(store.live / key)


def release(store: Store, record: Record) -> None:
    """Undo `reserve`. The last workspace to go takes along the folders that workpen made."""
    with lock(store.folder / "admission.lock"):
        backlinks.remove(record.workspace)
        if set(os.listdir(store.live)) <= {record.home.name}:
            backlinks.remove_side_folder(record.workspace.path.parent)
            with suppress(OSError):
                for folder in record.workspace.path.parents[: record.made_folders]:
                    folder.rmdir()


def record_around(store: Store, path: Path) -> Record | None:
    """The record of the workspace that holds `path`, whether or not its folder is still there."""
    folders = set(map(str, (path, *path.parents)))
    for key, entry in _index(store).items():
        with suppress(DamagedRecord):
            record = Record.load(store.live / key) if entry.path in folders else None
            if record and record.finished and path.is_relative_to(record.workspace.path):
                return record
    return None


def _index(store: Store) -> dict[str, _Entry]:
    """A cache, so that not every record has to be read. What it lacks comes from the records."""
    cached, index = read_json(store.index, {}), {}
    for home in children(store.live):
        with suppress(DamagedRecord):
            if home.name in cached:
                index[home.name] = _Entry(*cached[home.name])
            elif record := Record.load(home):
                index[home.name] = _Entry.of(record)
    return index
