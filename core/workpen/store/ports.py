"""Blocks of ten ports, each claimed by one workspace of this user, in any repository.

A claim is a file named after the block's first port. It lasts while the workspace is in the trash,
because the files that `setup` wrote name those ports.
"""

import os
from functools import cache
from pathlib import Path

from platformdirs import user_data_path

from workpen.errors import WorkpenError
from workpen.store.folders import Store
from workpen.store.records import Record
from workpen.system.files import read_json, write_json
from workpen.system.locks import lock

BLOCKS = range(20000, 32760, 10)
"""Above the well-known services, and below the ports that Linux gives to outgoing connections."""


def claim(record: Record) -> None:
    """Set `record.port`, keeping its old block if that is free."""
    folder = _folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lock(folder.with_suffix(".lock")):
        if not (record.port and _is_free_for(record)):
            record.port = 0  # if none is free, it must not keep another workspace's
            taken = set(os.listdir(folder))
            free = (port for port in BLOCKS if str(port) not in taken)
            record.port = next(free, 0) or _take_back(folder)
        write_json(folder / str(record.port), [record.store, record.workspace.id])


def release(record: Record) -> None:
    if record.port and _folder().exists():
        with lock(_folder().with_suffix(".lock")):
            if _is_free_for(record):
                (_folder() / str(record.port)).unlink(missing_ok=True)


def _is_free_for(record: Record) -> bool:
    """A copy of a repository has the same ids, so the store must match too, or have moved."""
    store, owner = read_json(_folder() / str(record.port), [record.store, record.workspace.id])
    return owner == record.workspace.id and (store == record.store or not os.path.isdir(store))


def _take_back(folder: Path) -> int:
    """Free the blocks of deleted repositories, or else the one that is longest in the trash."""

    @cache
    def records(path: str) -> dict[str, Record]:
        store = Store(Path(path))
        found = (it for area in (store.live, store.trash) for it in store.records(area, quiet=True))
        return {record.workspace.id: record for record in found}

    unused = {}
    for port in BLOCKS:
        store, owner = read_json(folder / str(port), ["", ""])
        if (record := records(store).get(owner) if store else None) is None:
            (folder / str(port)).unlink(missing_ok=True)
            unused[port] = 0.0
        elif record.state == "trashed":
            unused[port] = record.removed
    if not unused:
        raise WorkpenError(f"all {len(BLOCKS):,} blocks are taken; remove some workspaces")
    return min(unused, key=unused.__getitem__)


def _folder() -> Path:
    return user_data_path("workpen", appauthor=False) / "ports"
