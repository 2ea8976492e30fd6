"""The pool of spares: how many to keep, making them, handing them out and expiring them."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from workpen.backend import names
from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Spareable, StaleSpare
from workpen.errors import Unsupported, WorkpenError, log
from workpen.model import Progress, Workspace
from workpen.spares import tamper_check
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.cancel import in_parallel
from workpen.system.files import children, nearest_existing, read_json, write_json
from workpen.system.locks import Busy, lock

SLOW = 0.5
"""A checkout that takes this many seconds is worth keeping a spare for."""
LIFETIME = 3 * 86400
RESERVE = 2 * 10**9
"""Free bytes that background spares leave on the disk."""


def adopt(project: Project, backend: IsolationBackend, workspace: Workspace) -> bool:
    """Turn a spare into `workspace`, if there is an intact one that fits."""
    if not isinstance(backend, Spareable) or project.settings["spares"] == 0:
        return False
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
                note_demand(project, backend, workspace, 0)
                return True
        except StaleSpare as error:
            log.debug("a spare was not used: %s", error)
            backend.remove(workspace)
            if workspace.path.exists():
                workspace.path.rename(spare.tree)
        finally:
            project.store.throw_away(spare)
    return False


def _is_intact(backend: IsolationBackend, spare: Record) -> bool:
    if not tamper_check.intact(spare, "folders"):
        return False
    verdict = backend.files_intact(spare.workspace)
    return tamper_check.intact(spare, "files") if verdict is None else verdict


def note_demand(
    project: Project, backend: IsolationBackend, workspace: Workspace, seconds: float
) -> None:
    """Note what the next spare should be, and how often a create has been slow."""
    settings = project.settings["spares"]
    if isinstance(backend, Spareable) and names.request_number(workspace.requested) is None:
        demand = _demand(project)
        slow = demand.get("slow", 0) + (seconds >= SLOW)
        if slow or settings:
            demand |= {"base": workspace.base, "sparse": workspace.sparse, "at": time.time()}
            demand |= {"slow": slow, "backend": workspace.backend, "requested": workspace.requested}
            write_json(project.store.folder / "demand.json", demand)


def wanted(project: Project) -> int:
    """How many spares the background should keep."""
    demand, number = _demand(project), project.settings["spares"]
    if demand.get("backend") != project.backend_name or time.time() - demand["at"] > LIFETIME:
        return 0
    return int(demand["slow"] >= 2 if number is None else number)


def refill(project: Project) -> None:
    for _ in range(wanted(project)):
        demand = _demand(project)
        with _spareable(project) as backend:
            enough = len(_fitting(project, backend, demand["sparse"])) >= wanted(project)
            free = shutil.disk_usage(nearest_existing(project.root)).free
            if enough or free <= RESERVE + 2 * demand.get("size", 0):
                return
            size = _prepare(project, backend, demand["base"], demand["requested"], demand["sparse"])
        write_json(project.store.folder / "demand.json", _demand(project) | {"size": size})


def warm(project: Project, count: int) -> int:
    """Make spares until `count` fit the settings; return how many do."""
    requested, sparse = project.settings["base"], project.settings["sparse"]

    def report() -> int:
        with _spareable(project) as backend:
            ready = len(_fitting(project, backend, sparse))
        project.progress(Progress("preparing spares", ready, max(ready, count)))
        return ready

    def make(base: str) -> None:
        with _spareable(project) as backend:
            _prepare(project, backend, base, requested, sparse)
        report()

    if (lacking := count - report()) > 0:
        with project.backend() as backend:
            base = backend.resolve(requested)
        # Side by side, because each spends seconds waiting for the clock.
        in_parallel(make, [base] * lacking, workers=4)
    return report()


@contextmanager
def _spareable(project: Project) -> Iterator[Spareable]:
    with project.backend() as backend:
        if not isinstance(backend, Spareable):
            raise Unsupported(f"the {project.backend_name} backend cannot prepare spares")
        yield backend


def _prepare(
    project: Project, backend: Spareable, base: str, requested: str, sparse: Sequence[str]
) -> int:
    """Make one spare; return its size."""
    store = project.store
    spare = project.new_workspace("spare", project.root, base, sparse)
    spare.home, spare.requested = store.spares / spare.id, requested
    record = Record(spare, "spare", str(store.folder), spare_key=_key(project, backend, sparse))
    with lock(store.spares / f"{spare.id}.lock"):
        try:
            spare.home.mkdir()
            record.outside_tree = project.store.outside_tree(project.root, spare.id)
            spare.path = record.tree
            record.save()
            unchecked = backend.prepare(spare)
            record.save()
            log.info("prepared a spare at %s", base)
            return tamper_check.record_times(record, unchecked)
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
                    and time.time() - spare.workspace.created < LIFETIME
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


def _demand(project: Project) -> dict[str, Any]:
    return dict(read_json(project.store.folder / "demand.json", {}))
