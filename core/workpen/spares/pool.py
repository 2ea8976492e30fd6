"""Complete, never-used checkouts, made ahead of time so that a create is a rename."""

import logging
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from workpen.backend import names
from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Spareable, SpareVerifier, StaleSpare
from workpen.errors import Unsupported, WorkpenError
from workpen.model import Progress, Workspace
from workpen.spares import tamper_check as seal
from workpen.store.project import Repository
from workpen.store.records import Record
from workpen.system.cancel import in_parallel
from workpen.system.files import children, read_json, write_json
from workpen.system.locks import Busy, lock

log = logging.getLogger("workpen")

SLOW = 0.5
"""Seconds of checkout from which a spare pays."""
LIFETIME = 3 * 86400
RESERVE = 2 * 10**9
"""Free bytes that background spares leave on the disk."""


def adopt(repository: Repository, backend: IsolationBackend, workspace: Workspace) -> bool:
    """Turn a spare into `workspace`, if there is a sound one that fits."""
    if not isinstance(backend, Spareable) or repository.settings["spares"] == 0:
        return False
    for spare in _fitting(repository, backend, workspace.sparse):
        try:
            # Renaming is the claim: of several creates, one succeeds.
            spare.move_to(workspace.home / "spare")
        except FileNotFoundError:
            continue
        spare.workspace.path = spare.tree
        try:
            if _is_sound(backend, spare):
                backend.adopt(workspace, spare.workspace)
                note_demand(repository, backend, workspace, 0)
                return True
        except StaleSpare as error:
            log.debug("a spare was not used: %s", error)
            backend.remove(workspace)
            if workspace.path.exists():
                workspace.path.rename(spare.tree)
        finally:
            repository.store.throw_away(spare)
    return False


def _is_sound(backend: IsolationBackend, spare: Record) -> bool:
    if isinstance(backend, SpareVerifier):
        return seal.intact(spare, files=False) and backend.files_intact(spare.workspace)
    return seal.intact(spare, files=True)


def note_demand(
    repository: Repository, backend: IsolationBackend, workspace: Workspace, seconds: float
) -> None:
    """Remember what was asked for, and how often the wait was long, for the next spare's sake."""
    settings = repository.settings["spares"]
    if isinstance(backend, Spareable) and names.request_number(workspace.requested) is None:
        demand = _demand(repository)
        slow = demand.get("slow", 0) + (seconds >= SLOW)
        if slow or settings:
            wish = {"base": workspace.base, "sparse": workspace.sparse, "at": time.time()}
            wish |= {"slow": slow, "backend": workspace.backend, "requested": workspace.requested}
            write_json(repository.store.folder / "demand.json", demand | wish)


def wanted(repository: Repository) -> int:
    """How many spares the background should keep."""
    demand, number = _demand(repository), repository.settings["spares"]
    if demand.get("backend") != repository.backend_name or time.time() - demand["at"] > LIFETIME:
        return 0
    return int(demand["slow"] >= 2 if number is None else number)


def refill(repository: Repository) -> None:
    for _ in range(wanted(repository)):
        demand = _demand(repository)
        with _spareable(repository) as backend:
            enough = len(_fitting(repository, backend, demand["sparse"])) >= wanted(repository)
            if enough or not _has_room(repository, demand.get("size", 0)):
                return
            wish = demand["base"], demand["requested"], demand["sparse"]
            size = _prepare(repository, backend, *wish)
        write_json(repository.store.folder / "demand.json", _demand(repository) | {"size": size})


def warm(repository: Repository, count: int) -> int:
    """Make spares until `count` fit the settings; return how many do."""
    requested, sparse = repository.settings["base"], repository.settings["sparse"]

    def report() -> int:
        with _spareable(repository) as backend:
            ready = len(_fitting(repository, backend, sparse))
        repository.progress(Progress("preparing spares", ready, max(ready, count)))
        return ready

    def make(base: str) -> None:
        with _spareable(repository) as backend:
            _prepare(repository, backend, base, requested, sparse)
        report()

    if (lacking := count - report()) > 0:
        with repository.backend() as backend:
            base = backend.resolve(requested)
        # Side by side, because each spends seconds waiting for the clock.
        in_parallel(make, [base] * lacking, workers=4)
    return report()


@contextmanager
def _spareable(repository: Repository) -> Iterator[Spareable]:
    with repository.backend() as backend:
        if not isinstance(backend, Spareable):
            raise Unsupported(f"the {repository.backend_name} backend cannot prepare spares")
        yield backend


def _prepare(
    repository: Repository, backend: Spareable, base: str, requested: str, sparse: Sequence[str]
) -> int:
    """Make one spare; return its size."""
    store = repository.store
    spare = repository.new_workspace("spare", repository.root, base, sparse)
    spare.home, spare.requested = store.spares / spare.id, requested
    record = Record(spare, "spare", str(store.folder), stamp=_key(repository, backend, sparse))
    with lock(store.spares / f"{spare.id}.lock"):
        try:
            spare.home.mkdir()
            record.far_tree = repository.far_tree(repository.root, spare.id)
            spare.path = record.tree
            record.save()
            unsealed = backend.prepare(spare)
            record.save()
            return seal.apply(record, unsealed)
        except BaseException:
            with suppress(OSError):
                store.throw_away(record)
                store.empty_garbage(wait=False)
            raise
        finally:
            with suppress(OSError):
                (store.spares / f"{spare.id}.lock").unlink()


def expire(repository: Repository) -> None:
    """Drop spares that are half made, old, unwanted, or made under other rules."""
    store = repository.store
    for home in {store.spares / entry.stem for entry in children(store.spares)}:
        with suppress(Busy), lock(home.with_suffix(".lock"), wait=False):
            with suppress(FileNotFoundError):
                if not _worth_keeping(repository, home):
                    home.rename(store.new_garbage())
            home.with_suffix(".lock").unlink()


def _worth_keeping(repository: Repository, home: Path) -> bool:
    with suppress(WorkpenError):
        spare = Record.load(home)
        if spare and (spare.home / seal.SEAL_FILE).exists() and repository.settings["spares"] != 0:
            with repository.backend(spare) as backend:
                return (
                    isinstance(backend, Spareable)
                    and spare.stamp == _key(repository, backend, spare.workspace.sparse)
                    and time.time() - spare.workspace.created < LIFETIME
                )
    return False


def _fitting(repository: Repository, backend: Spareable, sparse: Sequence[str]) -> list[Record]:
    """Finished spares made under today's rules, newest first."""
    found = [
        spare
        for spare in repository.store.records(repository.store.spares, quiet=True)
        if (spare.home / seal.SEAL_FILE).exists()
        and spare.workspace.backend == repository.backend_name
        and spare.far_tree == repository.far_tree(repository.root, spare.workspace.id)
    ]
    key = found and _key(repository, backend, sparse)
    return sorted((s for s in found if s.stamp == key), key=lambda s: -s.workspace.created)


def _key(repository: Repository, backend: Spareable, sparse: Sequence[str]) -> str:
    # The mode of a new folder shows the umask, which Python can read only by changing it.
    probe = repository.store.folder / f"{os.urandom(8).hex()}.tmp"
    probe.mkdir()
    mode = probe.stat().st_mode
    probe.rmdir()
    return repr((backend.spare_key(), sorted(sparse), mode))


def _demand(repository: Repository) -> dict[str, Any]:
    return dict(read_json(repository.store.folder / "demand.json", {}))


def _has_room(repository: Repository, size: int) -> bool:
    existing = next(f for f in (repository.root, *repository.root.parents) if f.exists())
    return shutil.disk_usage(existing).free > RESERVE + 2 * size
