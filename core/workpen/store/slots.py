"""Each workspace's slot number and folder, and an index that finds one by its path."""

import os
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from workpen.backend import names
from workpen.errors import DamagedRecord, NameTaken, log, warning_on_failure
from workpen.model import Workspace
from workpen.store import backlinks, folder_mark, ports
from workpen.store.folders import Store
from workpen.store.records import Record
from workpen.system.files import read_json, write_json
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
    """Give a workspace its slot and ports, make its parent folder, and save it as a live one.

    The trash keeps its slots, so that a restored workspace has the number that `setup` used.
    """
    workspace, key = record.workspace, names.key(record.workspace.name)
    root, before = workspace.path.parent, (record.slot, record.port)
    with lock(store.folder / "admission.lock"):
        live, trashed = _index(store, store.live), _index(store, store.trash)
        trashed.pop(f"trash/{workspace.id}", None)
        if not record.slot or record.slot in {entry.slot for entry in live.values()}:
            taken = {entry.slot for entry in (live | trashed).values()}
            record.slot = next(slot for slot in count(1) if slot not in taken)
        beside = [e.made_folders for e in live.values() if os.path.dirname(e.path) == str(root)]
        record.made_folders = max([sum(not it.exists() for it in workspace.path.parents), *beside])
        write_json(store.index, live | trashed | {f"live/{key}": _Entry.of(record)})
        record.set_variables()
        root.mkdir(parents=True, exist_ok=True)
        record.mount = folder_mark.mount_of_root(record)
        backlinks.write(workspace)
        workspace.home.mkdir(exist_ok=True)
        record.save()
        record.move_to(store.live / key)
    claim_ports(record)
    if any(old and old != new for old, new in zip(before, (record.slot, record.port), strict=True)):
        log.warning(
            "another workspace has taken the slot or the ports of %s. It now has slot %d and port"
            " %d; update the files that name the old ones",
            *(workspace.name, record.slot, record.port),
        )


def claim_ports(record: Record) -> None:
    with warning_on_failure(f"{record.workspace.name} has no WORKPEN_PORT of its own"):
        ports.claim(record)
    record.set_variables()
    record.save()


def release(store: Store, record: Record) -> None:
    """Remove the backlink and, after a root's last workspace, the folders that workpen made."""
    with lock(store.folder / "admission.lock"):
        backlinks.remove(record.workspace)
        root, live = record.workspace.path.parent, _index(store, store.live)
        live.pop(f"live/{record.home.name}", None)
        if not any(os.path.dirname(entry.path) == str(root) for entry in live.values()):
            backlinks.remove_side_folder(root)
            with suppress(OSError):
                for folder in record.workspace.path.parents[: record.made_folders]:
                    folder.rmdir()


def move(store: Store, record: Record, workspace: Workspace) -> None:
    """Note that the folder lies at the path of `workspace` now."""
    release(store, record)
    with lock(store.folder / "admission.lock"):
        if workspace.path.parent != record.workspace.path.parent:
            record.made_folders = 0
        record.workspace = workspace
        record.set_variables()
        record.mount = folder_mark.mount_of_root(record)
        folder_mark.apply(record)
        backlinks.write(workspace, replace=True)
        store.index.unlink(missing_ok=True)
        record.save()
        write_json(store.index, _index(store, store.live) | _index(store, store.trash))


def live_folders(store: Store) -> dict[str, str]:
    """Each workspace's path, by the key of its name."""
    return {key.removeprefix("live/"): it.path for key, it in _index(store, store.live).items()}


def record_around(store: Store, path: Path) -> Record | None:
    """The record of the workspace that holds `path`, whether or not its folder is still there."""
    folders = set(map(str, (path, *path.parents)))
    innermost_first = sorted(_index(store, store.live).items(), key=lambda it: -len(it[1].path))
    for key, entry in innermost_first:
        with suppress(DamagedRecord):
            record = Record.load(store.folder / key) if entry.path in folders else None
            if record and record.finished and path.is_relative_to(record.workspace.path):
                return record
    return None


def names_inside(store: Store, folder: Path) -> list[str]:
    """The names of the workspaces that lie in `folder`, as an adopted one may."""
    return [key for key, it in live_folders(store).items() if it.startswith(f"{folder}{os.sep}")]


def _index(store: Store, area: Path) -> dict[str, _Entry]:
    """A cache, so that not every record has to be read. What it lacks comes from the records."""
    cached, index = read_json(store.index, {}), {}
    for key in (f"{area.name}/{name}" for name in (os.listdir(area) if area.exists() else ())):
        with suppress(DamagedRecord):
            if key in cached:
                index[key] = _Entry(*cached[key])
            elif record := Record.load(store.folder / key):
                index[key] = _Entry.of(record)
    return index
