"""Finishing or undoing whatever a crash interrupted."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from workpen.backend.protocols import Restorable
from workpen.errors import DamagedRecord, WorkpenError
from workpen.lifecycle import relocation
from workpen.lifecycle import remove as removal
from workpen.model import Workspace
from workpen.store.folder_mark import is_ours
from workpen.store.project import Repository
from workpen.store.records import Record
from workpen.system.cancel import cancelled_by
from workpen.system.files import children, copy_over, is_folder
from workpen.system.locks import Busy

log = logging.getLogger("workpen")


def recover(repository: Repository) -> None:
    """Run before every operation. With nothing to do, it costs two small reads."""
    relocation.follow_move(repository)
    for marker in children(repository.store.busy):
        try:
            with suppress(Busy), repository.store.claim(marker.name, wait=False):
                settle(repository, marker.name)
        except (WorkpenError, OSError) as error:
            log.warning("an interrupted step on %s will be retried: %s", marker.name, error)


@contextmanager
def claimed(repository: Repository, which: Workspace | str) -> Iterator[Record]:
    """A workspace's ready record, which nobody else changes meanwhile."""
    key = repository.key(which)
    with repository.store.claim(key):
        settle(repository, key)
        yield repository.find(which)


def settle(repository: Repository, key: str) -> Record | None:
    """Bring a claimed name to rest: return its ready record, or None if it is free."""
    home = repository.store.live / key
    record = Record.load(home)
    if record is None:
        if any(child.suffix != ".tmp" for child in children(home)):
            raise DamagedRecord(f"{home} has lost its record; move it away to free the name")
        if home.exists():
            home.rename(repository.store.new_garbage())
        return None
    if record.state != "ready":
        with cancelled_by(None):
            _resume(repository, record)
    return record if record.state == "ready" else None


def _resume(repository: Repository, record: Record) -> None:
    workspace = record.workspace
    with repository.backend(record) as backend:
        if record.state == "trashed":
            record.move_to(repository.store.trash / workspace.id)
        elif record.state == "restoring":
            if not isinstance(backend, Restorable) and is_folder(workspace.path):
                # It is about to be overwritten, and may have been written to since.
                copy_over(workspace.path, record.home / "interrupted")
            removal.put_back(backend, record)
        elif removal.is_secured(backend, record):
            if record.copied and is_ours(record, backend):
                copy_over(workspace.path, record.tree)  # it may have been written to since
            removal.detach(repository, backend, record)
        elif record.finished:
            removal.call_off(backend, record)
        else:
            removal.abandon(repository, backend, record)
