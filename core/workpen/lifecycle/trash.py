"""The trash: listing, restoring, expiry and the size cap."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from workpen.backend import names
from workpen.backend.protocols import Restorable
from workpen.errors import NameTaken, NotFound, WorkpenError
from workpen.lifecycle import recovery, shedding
from workpen.lifecycle import remove as removal
from workpen.model import Trashed, Workspace
from workpen.safety.policy import argument
from workpen.store.project import Repository
from workpen.store.records import Record
from workpen.system.cancel import cancelled_by
from workpen.system.files import tree_size

log = logging.getLogger("workpen")

_BATCH = 500


def entries(repository: Repository) -> list[Trashed]:
    """Newest first."""
    keep = repository.settings["trash.keep"]
    return [
        Trashed(
            record.workspace.name,
            record.workspace.id,
            record.removed,
            record.removed + keep,
            record.reasons if record.finished else ["an interrupted create"],
            record.tree,
        )
        for record in reversed(_oldest_first(repository))
    ]


def restore(repository: Repository, which: Workspace | str) -> Workspace:
    found = _find(repository, which)
    name = found.workspace.name
    with repository.store.claim(names.key(name)), cancelled_by(None):
        if recovery.settle(repository, names.key(name)):
            raise NameTaken(
                f"another workspace is named {name} now. Run: workpen remove {argument(name)}\n"
                f"and then: workpen restore {found.workspace.id}"
            )
        record = Record.load(found.home)
        if not record:
            raise NotFound(f"{name} is no longer in the trash")
        repository.require_free(record.workspace.path)
        with repository.backend(record) as backend:
            # Whoever asks for it back does not want the next sweep to take it again.
            record.workspace.ephemeral = False
            record.state, record.size, record.lean = "restoring", None, False
            repository.admit(record)
            removal.put_back(backend, record)
    if record.teardown:
        log.warning("`teardown` has run for %s, and `setup` is not run again", name)
    if not record.workspace.path.exists():
        log.warning("the folder of %s had been deleted by hand; only its history is back", name)
    return record.workspace


def _find(repository: Repository, which: Workspace | str) -> Record:
    wanted = which.id if isinstance(which, Workspace) else repository.key(which)
    matches = [
        record
        for record in _oldest_first(repository)
        if wanted in (record.workspace.id, names.key(record.workspace.name))
    ]
    if not matches:
        name = which.name if isinstance(which, Workspace) else which
        raise NotFound(f"{name!r} is not in the trash; see: workpen trash")
    if len(matches) > 1:
        log.warning("restoring the latest of %d with that name; see: workpen trash", len(matches))
    return max(matches, key=lambda record: (record.finished, record.removed))


def expire(repository: Repository, keep: float) -> None:
    for record in _oldest_first(repository):
        if time.time() - record.removed >= keep:
            with _reporting(record), _claimed(repository, record) as current:
                if current:
                    _discard(repository, current)


def _discard(repository: Repository, record: Record) -> None:
    with repository.backend(record) as backend:
        if isinstance(backend, Restorable):
            backend.discard(record.workspace)
    repository.store.throw_away(record)


def cap(repository: Repository) -> None:
    """Shed bulk, oldest first, until the trash fits. What remains stays, even above the cap."""
    records = _oldest_first(repository)
    for record in records:
        if record.size is None:
            with _reporting(record):
                _measure(repository, record)
    for record in records:
        if sum(other.size or 0 for other in records) <= repository.settings["trash.max_size"]:
            return
        if not record.lean:
            with _reporting(record):
                _shed(repository, record)


def _measure(repository: Repository, record: Record) -> None:
    record.size = tree_size(record.tree)
    with _claimed(repository, record) as current:
        if current:
            current.size, current.lean = record.size, record.lean
            current.save()


def _shed(repository: Repository, record: Record) -> None:
    """Holds the claim only for moments, so that a restore never has to wait."""
    with repository.backend(record) as backend:
        modes, folders = shedding.choose(backend, record)
    paths = [*modes, *(path for folder in folders for path in shedding.bulk_in(record, folder))]
    for start in range(0, len(paths), _BATCH):
        with _claimed(repository, record) as current:
            if not current:
                return
            if start == 0:
                shedding.write_manifest(record, modes, folders)
            for path in paths[start : start + _BATCH]:
                with suppress(PermissionError):
                    os.unlink(f"{record.tree}/{path}")
        time.sleep(0.002)  # lets a waiting restore in
    record.lean = True
    _measure(repository, record)


def _oldest_first(repository: Repository) -> list[Record]:
    return sorted(repository.store.records(repository.store.trash), key=lambda r: r.removed)


@contextmanager
def _claimed(repository: Repository, record: Record) -> Iterator[Record | None]:
    """The record again, unless it was restored, and perhaps removed anew, since it was read."""
    with repository.store.claim(names.key(record.workspace.name)):
        current = Record.load(record.home)
        yield current if current and current.removed == record.removed else None


@contextmanager
def _reporting(record: Record) -> Iterator[None]:
    """Trouble with one entry leaves it as it is, and does not stop the others."""
    try:
        yield
    except (WorkpenError, OSError) as error:
        if record.home.exists():
            log.warning("%s stays in the trash as it is: %s", record.workspace.name, error)
