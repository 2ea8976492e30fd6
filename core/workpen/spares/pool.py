"""The pool of spares: making them, handing them out and expiring them."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Spareable, StaleSpare
from workpen.errors import Unsupported, WorkpenError, log
from workpen.model import Progress, Workspace
from workpen.spares import copies, demand, tamper_check
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.cancel import in_parallel
from workpen.system.files import children, nearest_existing
from workpen.system.locks import Busy, lock

RESERVE = 2 * 10**9
"""Free bytes that background spares leave on the disk."""
PAUSE = 1.0
"""Seconds without a create after which the background takes a burst to be over."""
_AT_ONCE = 4
"""Spares are made side by side, because each spends a second waiting for the clock."""


def adopt(project: Project, backend: IsolationBackend, workspace: Workspace) -> float | None:
    """Turn an intact spare that fits into `workspace`. Return when that was begun, if one did."""
    if not isinstance(backend, Spareable) or project.settings["spares"] == 0:
        return None
    for spare in _fitting(project, backend, workspace.sparse):
        try:
            # Of several creates that rename the same spare, only one succeeds.
            spare.move_to(workspace.home / "spare")
        except FileNotFoundError:
            continue
        spare.workspace.path = spare.tree
        try:
            if _is_intact(backend, spare):
                backend.adopt(workspace, spare.workspace)
                copies.take_over(spare, workspace)
                return spare.workspace.created
        except StaleSpare as error:
            log.debug("a spare was not used: %s", error)
            backend.remove(workspace)
            if workspace.path.exists():
                workspace.path.rename(spare.tree)
        finally:
            project.store.throw_away(spare)
    return None


def _is_intact(backend: IsolationBackend, spare: Record) -> bool:
    if not tamper_check.intact(spare, "folders"):
        return False
    verdict = backend.files_intact(spare.workspace)
    return tamper_check.intact(spare, "files") if verdict is None else verdict


def refill(project: Project) -> None:
    """Make the spares that demand calls for, as far as the disk has room."""
    for turn in range(demand.MOST):
        _keep_within_budget(project)
        while 0 <= time.time() - demand.read(project).get("at", 0) < PAUSE:
            time.sleep(PAUSE / 4)
        if not (wanted := demand.wanted(project)):
            return
        asked = demand.read(project)
        with _spareable(project) as backend:
            lacking = wanted - len(_fitting(project, backend, asked["sparse"]))
        free = shutil.disk_usage(nearest_existing(project.root)).free - RESERVE
        room = free // asked["size"] - 1 if asked.get("size") else int(free > 0)
        at_once = _AT_ONCE if turn else 1  # the first shows how large one is now
        if (count := min(lacking, room, at_once)) <= 0:
            return
        make = partial(_prepare, project, asked["requested"], asked["sparse"], is_unasked=True)
        in_parallel(make, [asked["base"]] * count, _AT_ONCE)


def _keep_within_budget(project: Project) -> None:
    """Drop the oldest of those that `auto` has made. The newest stays, however large it is."""
    if project.settings["spares"] is not None:
        return
    spares = project.store.records(project.store.spares, quiet=True)
    unasked = (it for it in spares if it.workspace.ephemeral and _is_finished(it))
    total = 0
    for place, spare in enumerate(sorted(unasked, key=lambda it: -it.workspace.created)):
        total += tamper_check.size_of(spare)
        if place and total > project.settings["spares_max_size"]:
            with suppress(FileNotFoundError):  # a create has just taken it
                project.store.throw_away(spare)


def warm(project: Project, count: int) -> int:
    """Make spares until `count` fit the settings; return how many do."""
    requested, sparse = project.settings["base"], project.settings["sparse"]

    def report() -> int:
        with _spareable(project) as backend:
            ready = len(_fitting(project, backend, sparse))
        project.progress(Progress("preparing spares", ready, max(ready, count)))
        return ready

    def make(base: str) -> None:
        _prepare(project, requested, sparse, base)
        report()

    if (lacking := count - report()) > 0:
        with project.backend() as backend:
            base = backend.resolve(requested)
        in_parallel(make, [base] * lacking, _AT_ONCE)
    return report()


@contextmanager
def _spareable(project: Project) -> Iterator[Spareable]:
    with project.backend() as backend:
        if not isinstance(backend, Spareable):
            raise Unsupported(f"the {project.backend_name} backend cannot prepare spares")
        yield backend


def _prepare(
    project: Project, requested: str, sparse: Sequence[str], base: str, *, is_unasked: bool = False
) -> None:
    store = project.store
    spare = project.new_workspace("spare", project.root, base, sparse)
    spare.home, spare.requested = store.spares / spare.id, requested
    spare.ephemeral = is_unasked
    record = Record(spare, "spare", str(store.folder))
    with _spareable(project) as backend, lock(store.spares / f"{spare.id}.lock"):
        try:
            record.spare_key = _key(project, backend, sparse)
            spare.home.mkdir()
            record.outside_tree = project.store.outside_tree(project.root, spare.id)
            spare.path = record.tree
            record.save()
            unchecked = backend.prepare(spare)
            copies.prepare(project, record)
            record.save()
            log.info("prepared a spare at %s", base)
            demand.note_size(project, tamper_check.record_times(record, unchecked))
        except BaseException:
            with suppress(OSError):
                store.throw_away(record)
                store.empty_garbage(wait=False)
            raise
        finally:
            with suppress(OSError):
                (store.spares / f"{spare.id}.lock").unlink()


def expire(project: Project) -> None:
    """Drop spares that are half made, old, unwanted, or made under other settings."""
    store = project.store
    for home in {store.spares / entry.stem for entry in children(store.spares)}:
        with suppress(Busy), lock(home.with_suffix(".lock"), wait=False):
            with suppress(FileNotFoundError):
                if not _worth_keeping(project, home):
                    home.rename(store.new_garbage())
            home.with_suffix(".lock").unlink()


def _worth_keeping(project: Project, home: Path) -> bool:
    with suppress(WorkpenError):
        spare = Record.load(home)
        if spare and spare.store != str(project.store.folder):
            return True  # it is for the other mount of the repository to decide
        if spare and _is_finished(spare) and project.settings["spares"] != 0:
            with project.backend(spare) as backend:
                return (
                    isinstance(backend, Spareable)
                    and spare.spare_key == _key(project, backend, spare.workspace.sparse)
                    and time.time() - spare.workspace.created < demand.LIFETIME
                )
    return False


def _fitting(project: Project, backend: Spareable, sparse: Sequence[str]) -> list[Record]:
    """Finished spares made under the current settings, newest first."""
    finished = filter(_is_finished, project.store.records(project.store.spares, quiet=True))
    found = [spare for spare in finished if spare.workspace.backend == project.backend_name]
    if found:
        key = _key(project, backend, sparse)
        place = os.path.dirname(project.store.outside_tree(project.root, "any"))
        found = [s for s in found if (s.spare_key, os.path.dirname(s.outside_tree)) == (key, place)]
    return sorted(found, key=lambda spare: -spare.workspace.created)


def _is_finished(spare: Record) -> bool:
    return (spare.home / tamper_check.SUMS_FILE).exists()


def _key(project: Project, backend: Spareable, sparse: Sequence[str]) -> str:
    # The mode of a new folder shows the umask, which Python can read only by changing it.
    probe = project.store.folder / f"{os.urandom(8).hex()}.tmp"
    probe.mkdir()
    mode = probe.stat().st_mode
    probe.rmdir()
    return repr((backend.spare_key(), sorted(sparse), mode))
