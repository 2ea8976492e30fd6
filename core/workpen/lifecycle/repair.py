"""Mending a workspace's files, ours and the VCS's, which a power cut may have emptied."""

import os
from pathlib import Path

from workpen.backend.base import IsolationBackend
from workpen.errors import log, warning_on_failure
from workpen.model import Damage
from workpen.safety import work
from workpen.store.folder_mark import is_ours, without_folder
from workpen.store.folders import Store
from workpen.store.records import Record


def find(backend: IsolationBackend, record: Record) -> list[Damage]:
    workspace = record.workspace
    is_present = record.state != "trashed" and is_ours(record, backend)
    found = backend.damage(workspace if is_present else without_folder(workspace))
    return [*found, *work.damage(workspace, backend)]


def mend(backend: IsolationBackend, record: Record) -> None:
    """What cannot be mended does not stop a removal or a restore from being tried."""
    for damage in find(backend, record):
        with warning_on_failure(f"{damage.file} could not be mended"):
            damage.mend()
            log.warning("mended %s, which was empty or missing", damage.file)


def set_aside(store: Store, home: Path) -> None:
    """Without a record nothing proves what is ours, so every file is kept."""
    store.lost.mkdir(exist_ok=True)
    place = home.rename(store.lost / f"{home.name}-{os.urandom(3).hex()}")
    if home.parent == store.trash:
        log.warning("a trash entry had lost its record; its files are now in %s", place)
    else:
        log.warning(
            "%s had lost its record, and is no longer managed. Its folder and its branch are as"
            " they were, and what workpen had stored for it is in %s",
            *(home.name, place),
        )
