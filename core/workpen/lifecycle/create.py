"""Making a workspace: a complete one, or nothing at all."""

import errno
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from workpen.backend import names
from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Lockable
from workpen.errors import InUse, NameTaken, UsageError, WorkpenError
from workpen.lifecycle import provision as furnishing
from workpen.lifecycle import recovery
from workpen.lifecycle import remove as removal
from workpen.model import Progress, Workspace
from workpen.safety import in_use as usage
from workpen.safety import work as inspection
from workpen.safety.policy import argument
from workpen.spares import pool as spares
from workpen.store import folder_mark as ownership
from workpen.store.project import Repository
from workpen.store.records import Record
from workpen.system.cancel import cancelled_by, checkpoint
from workpen.system.files import is_folder

log = logging.getLogger("workpen")


@dataclass(frozen=True)
class Order:
    """What the caller asked for, with the settings filled in."""

    base: str
    sparse: Sequence[str]
    symlink: Sequence[str]
    ephemeral: bool
    owner: dict[str, Any] | None
    reuse: bool


def create(repository: Repository, name: str | None, order: Order) -> tuple[Workspace, bool]:
    """Return the workspace, and whether it is new."""
    if name is None:
        return _create_unnamed(repository, order), True
    names.validate(name)
    with repository.store.claim(names.key(name)):
        record = recovery.settle(repository, names.key(name))
        if record and _still_there(repository, record):
            return _reuse(repository, record, name, order), False
        return _make(repository, name, order), True


def _create_unnamed(repository: Repository, order: Order) -> Workspace:
    for _ in range(10):
        with suppress(NameTaken):
            return create(repository, names.generate(), replace(order, reuse=False))[0]
    return create(repository, names.generate(), replace(order, reuse=False))[0]


def _make(repository: Repository, name: str, order: Order) -> Workspace:
    setup, teardown = repository.trusted("setup"), repository.trusted("teardown")
    with repository.backend() as backend:
        record = _plan(repository, backend, name, order)
        workspace = record.workspace
        try:
            repository.admit(record)
            _check_out(repository, backend, record)
            linked = furnishing.link(workspace, backend, order.symlink)
            furnishing.include(workspace, backend, linked)
            record.teardown = teardown
            if setup:
                record.save()
                repository.progress(Progress("setting up"))
            furnishing.set_up(record, backend, setup)
            if order.owner and isinstance(backend, Lockable):
                backend.mark_held(workspace, True)
            checkpoint()
            record.save_ready()
        except BaseException as error:
            with cancelled_by(None):
                removal.undo_create(repository, backend, record, _was_taken(workspace, error))
            raise
    return workspace


def _was_taken(workspace: Workspace, error: BaseException) -> bool:
    """Whether somebody else put something at the path after we had found it free."""
    return (
        isinstance(error, OSError)
        and error.errno in (errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR)
        and str(workspace.path) in map(str, (error.filename, error.filename2))
    )


def _plan(repository: Repository, backend: IsolationBackend, name: str, order: Order) -> Record:
    path = repository.root / names.folder(name)
    workspace = repository.new_workspace(name, path, backend.resolve(order.base), order.sparse)
    workspace.branch = repository.settings["branch_prefix"] + names.folder(name)
    workspace.requested, workspace.ephemeral = order.base, order.ephemeral
    backend.plan(workspace, order.reuse)
    repository.require_free(path)
    return Record(workspace, "creating", str(repository.store.folder), owner=order.owner)


def _check_out(repository: Repository, backend: IsolationBackend, record: Record) -> None:
    workspace = record.workspace
    repository.progress(Progress("checking out"))
    if not spares.adopt(repository, backend, workspace):
        started = time.monotonic()
        backend.create(workspace)
        spares.note_demand(repository, backend, workspace, time.monotonic() - started)
    if not is_folder(workspace.path):
        raise WorkpenError(f"the {workspace.backend} backend made no folder at {workspace.path}")
    for folder in workspace.sparse:
        if not (workspace.path / folder).exists():
            log.warning("sparse: the base revision has no folder %s", folder)
    record.stamp = ownership.stamp(workspace)


def _still_there(repository: Repository, record: Record) -> bool:
    """False once a workspace that was deleted by hand, and left no work, has been cleared."""
    workspace = record.workspace
    with repository.backend(record) as backend:
        if ownership.is_ours(record, backend):
            return True
        status = inspection.inspect(record, backend)
        if status.holds_work:
            raise NameTaken(
                f"the folder of {workspace.name} is gone, but it left {'; '.join(status.reasons)}\n"
                f"To free the name, run: workpen remove --force {argument(workspace.name)}"
            )
        removal.carry_out(repository, backend, record, status)
    return False


def _reuse(repository: Repository, record: Record, name: str, order: Order) -> Workspace:
    workspace = record.workspace
    if not order.reuse:
        raise NameTaken(
            f"a workspace named {workspace.name} exists; pass --reuse, or choose another name"
        )
    if workspace.name != name:
        raise NameTaken(f"{name} differs from the workspace {workspace.name} only by letter case")
    if owner := usage.live_owner(record):
        callers = {order.owner["pid"]} if order.owner else usage.lineage()
        if owner.pid not in callers:
            raise InUse(f"{name} is held by {owner}")
    set_owner(repository, record, order.owner or (record.owner if owner else None))
    return workspace


def set_owner(repository: Repository, record: Record, owner: dict[str, Any] | None) -> None:
    record.owner, record.used = owner, time.time()
    record.save()
    with repository.backend(record) as backend:
        if isinstance(backend, Lockable):
            backend.mark_held(record.workspace, owner is not None)


def name_and_base(name: str | None, base: str | None, default: str) -> tuple[str | None, str]:
    """`#12`, or a request's URL, is a name and a base in one."""
    if name and (number := names.request_number(name)) is not None:
        if base is not None:
            raise UsageError(f"{name} is its own base; leave out --base")
        return f"pr-{number}", name
    base = default if base is None else base
    if not base.strip() or base.startswith("-") or not base.isprintable():
        raise UsageError(f"{base!r} is not a valid base: give fresh, head or a revision")
    return name, base
