"""The trash: listing, expiry and the size cap."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from workpen.backend import names
from workpen.backend.protocols import Restorable
from workpen.errors import WorkpenError, log
from workpen.lifecycle import shedding
from workpen.model import Trashed
from workpen.store import ports
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.files import tree_size
from workpen.system.process import batches


def entries(project: Project) -> list[Trashed]:
    """Newest first."""
    keep = project.settings["trash.keep"]
    return [
        Trashed(
            record.workspace.name,
            record.workspace.id,
            record.removed,
            record.removed + keep,
            record.reasons if record.finished else ["an interrupted create"],
            record.tree,
        )
        for record in reversed(_oldest_first(project))
    ]


def expire(project: Project, keep: float) -> None:
    for record in _oldest_first(project):
        if time.time() - record.removed >= keep:
            with _reporting(record), _claimed(project, record) as current:
                if current:
                    _discard(project, current)


def _discard(project: Project, record: Record) -> None:
    with project.backend(record) as backend:
        if isinstance(backend, Restorable):
            backend.discard(record.workspace)
    ports.release(record)
    project.store.throw_away(record)
    log.info("deleted %s from the trash", record.workspace.name)


def cap(project: Project) -> None:
    """Shed entries, oldest first, until the trash fits. It may stay above the limit."""
    records = _oldest_first(project)
    for record in records:
        if record.size is None:
            with _reporting(record):
                _measure(project, record)
    for record in records:
        if sum(other.size or 0 for other in records) <= project.settings["trash.max_size"]:
            return
        if not record.shed:
            with _reporting(record):
                _shed(project, record)


def _measure(project: Project, record: Record) -> None:
    record.size = tree_size(record.tree)
    with _claimed(project, record) as current:
        if current:
            current.size, current.shed = record.size, record.shed
            current.save()


def _shed(project: Project, record: Record) -> None:
    """Holds the claim only for moments, so that a restore never has to wait."""
    with project.backend(record) as backend:
        modes, folders = shedding.choose(backend, record)
    paths = [*modes, *(path for folder in folders for path in shedding.bulk_in(record, folder))]
    for number, batch in enumerate(batches(paths)):
        with _claimed(project, record) as current:
            if not current:
                return
            if number == 0:
                shedding.write_manifest(record, modes, folders)
            for path in batch:
                with suppress(PermissionError):
                    os.unlink(f"{record.tree}/{path}")
        time.sleep(0.002)  # lets a waiting restore in
    record.shed = True
    _measure(project, record)


def _oldest_first(project: Project) -> list[Record]:
    return sorted(project.store.records(project.store.trash), key=lambda r: r.removed)


@contextmanager
def _claimed(project: Project, record: Record) -> Iterator[Record | None]:
    """The record again, unless it was restored, and perhaps removed anew, since it was read."""
    with project.store.claim(names.key(record.workspace.name)):
        current = Record.load(record.home)
        yield current if current and current.removed == record.removed else None


@contextmanager
def _reporting(record: Record) -> Iterator[None]:
    """A failure leaves this entry as it is. One that was restored meanwhile is no failure."""
    try:
        yield
    except (WorkpenError, OSError) as error:
        if record.home.exists():
            log.warning("%s stays in the trash as it is: %s", record.workspace.name, error)
