"""Clearing away what nobody needs any more."""

import time
from contextlib import suppress

from workpen.errors import BackendUnavailable, log, warning_on_failure
from workpen.lifecycle import recovery, remove, trash
from workpen.model import Workspace
from workpen.safety import in_use, policy, work
from workpen.spares import pool
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.files import changed_since, children, is_folder
from workpen.system.locks import Busy


def sweep(
    project: Project, older_than: float, *, merged: bool = False, dry_run: bool = False
) -> list[Workspace]:
    """Remove the workspaces that may go, and return them. A failure keeps only that one."""
    swept = []
    if merged and project.store.ready():  # a request may have been merged on the server
        with warning_on_failure("the server was not asked"), project.backend() as backend:
            backend.fetch()
    for listed in project.store.ready():
        if not (merged or listed.owner or _is_due(listed, older_than)):
            continue
        claim = project.store.claim(listed.home.name, wait=False)
        with warning_on_failure(f"{listed.workspace.name} is kept"), suppress(Busy), claim:
            record = recovery.settle(project, listed.home.name)
            if record and _sweep_one(project, record, older_than, merged, dry_run):
                swept.append(record.workspace)
    return swept


def _sweep_one(
    project: Project, record: Record, older_than: float, merged: bool, dry_run: bool
) -> bool:
    due = _is_due(record, older_than)
    if in_use.live_owner(record):
        return False
    with project.backend(record) as backend:
        if record.owner and not dry_run:
            record.owner = None
            backend.mark_held(record.workspace, False)
            record.save()
        if due and is_folder(path := record.workspace.path):
            due = not changed_since(path, time.time() - older_than)
        if not (due or merged):
            return False
        status = work.status(record, backend)
        if not policy.sweepable(status, due=due, merged=merged):
            return False
        if not dry_run:
            remove.carry_out(project, backend, record, status)
            log.info("swept %s", record.workspace.name)
        return True


def _is_due(record: Record, older_than: float) -> bool:
    """Only an ephemeral workspace is ever swept for its age."""
    return record.workspace.ephemeral and time.time() - record.used >= older_than


def free_disk(project: Project) -> None:
    """Delete expired trash, logs and spares, and shrink a trash that is over its size."""
    keep = project.settings["trash.keep"]
    trash.expire(project)
    for logs in children(project.store.logs):
        with suppress(FileNotFoundError):
            if time.time() - logs.stat().st_mtime > max(keep, 86400):
                logs.rename(project.store.new_garbage())
    pool.expire(project)
    project.store.empty_garbage(wait=False)
    trash.cap(project)


def tidy_server(project: Project) -> None:
    store = project.store
    with suppress(BackendUnavailable), project.backend() as backend:
        if backend.overrides("tidy"):
            records = [*store.records(store.live), *store.records(store.trash)]
            # If a record is damaged or being moved, its client would look abandoned.
            if len(records) == len(children(store.live)) + len(children(store.trash)):
                with warning_on_failure("the server was not tidied"):
                    backend.tidy({record.workspace.id for record in records})
