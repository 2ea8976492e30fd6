"""Clearing away what nobody needs any more."""

import logging
import time
from contextlib import suppress

from workpen.backend.protocols import Lockable, Tidy
from workpen.errors import BackendUnavailable, Cancelled, WorkpenError
from workpen.lifecycle import recovery, trash
from workpen.lifecycle import remove as removal
from workpen.model import Workspace
from workpen.safety import in_use as usage
from workpen.safety import policy
from workpen.spares import pool as spares
from workpen.store.project import Repository
from workpen.store.records import Record
from workpen.system.files import children
from workpen.system.locks import Busy

log = logging.getLogger("workpen")


def sweep(
    repository: Repository, older_than: float, *, merged: bool = False, dry_run: bool = False
) -> list[Workspace]:
    """Remove the workspaces that may go, and return them. Trouble with one keeps only that one."""
    swept = []
    for listed in repository.live():
        if not (merged or listed.owner or _is_due(listed, older_than)):
            continue
        try:
            with suppress(Busy), repository.store.claim(listed.home.name, wait=False):
                record = recovery.settle(repository, listed.home.name)
                if record and _sweep_one(repository, record, older_than, merged, dry_run):
                    swept.append(record.workspace)
        except Cancelled:
            raise
        except (WorkpenError, OSError) as error:
            log.warning("%s is kept: %s", listed.workspace.name, error)
    return swept


def _sweep_one(
    repository: Repository, record: Record, older_than: float, merged: bool, dry_run: bool
) -> bool:
    due = _is_due(record, older_than)
    if usage.live_owner(record):
        return False
    with repository.backend(record) as backend:
        if record.owner and not dry_run:
            record.owner = None
            if isinstance(backend, Lockable):
                backend.mark_held(record.workspace, False)
            record.save()
        if not (due or merged):
            return False
        status = removal.status_of(record, backend)
        if not policy.sweepable(status, due=due, merged=merged):
            return False
        if not dry_run:
            removal.carry_out(repository, backend, record, status)
        return True


def _is_due(record: Record, older_than: float) -> bool:
    idle = time.time() - record.used
    return policy.due(ephemeral=record.workspace.ephemeral, idle=idle, older_than=older_than)


def tend(repository: Repository) -> None:
    """The disk's share of a sweep: old trash and logs, excess trash and useless spares."""
    keep = repository.settings["trash.keep"]
    trash.expire(repository, keep)
    for logs in children(repository.store.logs):
        with suppress(FileNotFoundError):
            if time.time() - logs.stat().st_mtime > max(keep, 86400):
                logs.rename(repository.store.new_garbage())
    spares.expire(repository)
    repository.store.empty_garbage(wait=False)
    trash.cap(repository)


def tidy_server(repository: Repository) -> None:
    store = repository.store
    with suppress(BackendUnavailable), repository.backend() as backend:
        if isinstance(backend, Tidy):
            records = [*store.records(store.live), *store.records(store.trash)]
            # With a record unread or in motion, we do not know all that must be spared.
            if len(records) == len(children(store.live)) + len(children(store.trash)):
                try:
                    backend.tidy({record.workspace.id for record in records})
                except WorkpenError as error:
                    log.warning("the server was not tidied: %s", error)
