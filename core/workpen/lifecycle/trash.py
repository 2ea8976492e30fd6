"""The trash: when its entries expire, and keeping it within its size."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from workpen.backend import names
from workpen.backend.protocols import Restorable
from workpen.config import trust
from workpen.errors import NotFound, WorkpenError, log
from workpen.lifecycle import shedding
from workpen.model import Trashed, Workspace, format_size
from workpen.store import folder_mark, ports
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system import platform
from workpen.system.files import disk_usage, read_json, write_json
from workpen.system.process import batches

CACHES_KEEP = 86400
"""Seconds for which an entry's caches stay, however full the trash is."""

_OVER_LIMIT = "over-limit.json"


def date(project: Project, record: Record) -> None:
    """Fix the time of a removal, its place in the order of removals, and how long it is kept."""
    record.removed, record.uptime = time.time(), platform.uptime()
    record.keep = trust.at_least_the_users(project.source, project.settings, "trash.keep")
    last = project.store.folder / "last-removal.json"
    record.order = max(record.removed, read_json(last, 0.0) + 0.001)
    write_json(last, record.order)


def _age(record: Record) -> float:
    """Until the next reboot, the uptime shows whether the clock has jumped ahead."""
    age, now, then = time.time() - record.removed, platform.uptime(), record.uptime
    if now and then and now["boot"] == then["boot"]:
        return min(age, float(now["seconds"] - then["seconds"]))
    return age


def _keep(project: Project, record: Record) -> float:
    if record.keep is None:  # format 1 stored none
        return trust.at_least_the_users(project.source, project.settings, "trash.keep")
    return record.keep


def entries(project: Project) -> list[Trashed]:
    """Newest first."""
    listed = []
    for record in reversed(_oldest_first(project)):
        jump = time.time() - record.removed - _age(record)
        removed, keep = record.removed + (jump if jump > 60 else 0), _keep(project, record)
        reasons = record.reasons if record.finished else ["an interrupted create"]
        listed.append(
            Trashed(
                record.workspace.name,
                record.workspace.id,
                removed,
                removed + keep,
                reasons,
                record.tree,
                caches_expire=removed + min(keep, CACHES_KEEP),
                size=record.size,
            )
        )
    return listed


def find(project: Project, which: Workspace | str) -> list[Record]:
    """The entries with that name or id, the latest first."""
    wanted = which.id if isinstance(which, Workspace) else names.key(which)
    matches = [
        record
        for record in _oldest_first(project)
        if wanted in (record.workspace.id, names.key(record.workspace.name))
    ]
    if not matches:
        name = which.name if isinstance(which, Workspace) else which
        raise NotFound(f"{name!r} is not in the trash; see: workpen trash")
    return sorted(matches, key=lambda record: (record.finished, record.order), reverse=True)


def expire(project: Project) -> None:
    due = (it for it in _oldest_first(project) if _age(it) >= _keep(project, it))
    _delete(project, [record for record in due if not folder_mark.is_unmounted(record)])


def empty(project: Project, chosen: Sequence[Workspace | str]) -> None:
    """An entry whose disk is not mounted goes only if it is named."""
    named = [record for which in chosen for record in find(project, which)]
    reachable = (it for it in _oldest_first(project) if not folder_mark.is_unmounted(it))
    _delete(project, named or list(reachable))
    (project.store.folder / _OVER_LIMIT).unlink(missing_ok=True)


def _delete(project: Project, records: Sequence[Record]) -> None:
    for listed in records:
        with _reporting(listed), _claimed(project, listed) as record:
            if record:
                with project.backend(record) as backend:
                    if isinstance(backend, Restorable):
                        backend.discard(record.workspace)
                ports.release(record)
                project.store.throw_away(record)
                log.info("deleted %s from the trash", record.workspace.name)


def cap(project: Project) -> None:
    """Shed tracked files and then old caches, oldest entry first, until the trash fits."""
    limit = trust.at_least_the_users(project.source, project.settings, "trash.max_size")
    records = [it for it in _oldest_first(project) if not folder_mark.is_unmounted(it)]
    note = project.store.folder / _OVER_LIMIT

    def total() -> int:
        return sum(record.size or 0 for record in records)

    def each(step: Callable[[Project, Record], None], wanted: Callable[[Record], object]) -> None:
        for record in filter(wanted, records):
            with _reporting(record):
                step(project, record)

    each(_measure, lambda it: it.size is None)
    each(_shed_files, lambda it: not it.shed and total() > limit)
    each(_shed_caches, lambda it: it.caches and _age(it) >= CACHES_KEEP and total() > limit)
    if total() <= limit:
        note.unlink(missing_ok=True)
        return
    largest = max(records, key=lambda record: record.size or 0)
    write_json(note, [total(), largest.workspace.name, largest.workspace.id, largest.size])


def warn_if_over_limit(project: Project) -> None:
    """The janitor measures the trash, but has no terminal to say this on."""
    if noted := read_json(project.store.folder / _OVER_LIMIT, None):
        total, name, entry, size = noted
        if (project.store.trash / entry).exists():
            log.warning(
                "the trash holds %s, more than trash.max_size, and keeps that until it expires."
                " To delete its largest entry, %s (%s), run: workpen trash --empty %s",
                *(format_size(total), name, format_size(size), entry),
            )


def _measure(project: Project, record: Record) -> None:
    record.size = disk_usage(record.home) + (disk_usage(record.tree) if record.outside_tree else 0)
    with _claimed(project, record) as current:
        if current:
            current.size, current.shed, current.caches = record.size, record.shed, record.caches
            current.save()


def _shed_files(project: Project, record: Record) -> None:
    with project.backend(record) as backend:
        modes, record.caches = shedding.choose(backend, record)
    _unlink(project, record, list(modes), modes, [])
    record.shed = True
    _measure(project, record)


def _shed_caches(project: Project, record: Record) -> None:
    _unlink(project, record, list(shedding.files_in_caches(record)), {}, record.caches)
    record.caches = []
    _measure(project, record)


def _unlink(
    project: Project, record: Record, paths: list[str], modes: dict[str, int], folders: list[str]
) -> None:
    """Holds the claim only for moments, so that a restore never has to wait."""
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


def _oldest_first(project: Project) -> list[Record]:
    return sorted(project.store.records(project.store.trash), key=lambda record: record.order)


@contextmanager
def _claimed(project: Project, record: Record) -> Iterator[Record | None]:
    """The record again, unless it was restored, and perhaps removed anew, since it was read."""
    with project.store.claim(names.key(record.workspace.name)):
        current = Record.load(record.home)
        yield current if current and current.order == record.order else None


@contextmanager
def _reporting(record: Record) -> Iterator[None]:
    """A failure leaves this entry as it is. One that was restored meanwhile is no failure."""
    try:
        yield
    except (WorkpenError, OSError) as error:
        if record.home.exists():
            log.warning("%s stays in the trash as it is: %s", record.workspace.name, error)
