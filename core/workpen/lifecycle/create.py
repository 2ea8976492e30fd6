"""Making a workspace: a complete one, or nothing at all."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from workpen.backend import branches, names
from workpen.errors import InUse, NameTaken, UsageError
from workpen.lifecycle import recovery, remove, states
from workpen.model import Workspace
from workpen.safety import in_use, work
from workpen.store import folder_mark, slots
from workpen.store.project import Project
from workpen.store.records import Record


class Options(NamedTuple):
    """What the caller asked for, with the settings filled in."""

    base: str
    sparse: Sequence[str]
    symlink: Sequence[str]
    ephemeral: bool
    owner: dict[str, Any] | None
    reuse: bool


def create(project: Project, name: str | None, options: Options) -> Workspace:
    if name is None:
        for _ in range(10):
            with suppress(NameTaken):
                return create(project, names.generate(), options._replace(reuse=False))
        name, options = names.generate(), options._replace(reuse=False)
    names.validate(name)
    with project.store.claim(names.key(name)):
        record = recovery.settle(project, names.key(name))
        if record and _still_exists(project, record):
            return _reuse(project, record, name, options)
        return _make(project, name, options)


def _make(project: Project, name: str, options: Options) -> Workspace:
    for script in ("setup", "teardown"):
        project.trusted(script)  # fails before anything is made
    with project.backend() as backend:
        path = project.root / names.folder(name)
        workspace = project.new_workspace(name, path, backend.resolve(options.base), options.sparse)
        workspace.branch = project.settings["branch_prefix"] + path.name
        workspace.requested, workspace.ephemeral = options.base, options.ephemeral
        backend.plan(workspace, options.reuse)
        branches.plan(backend, workspace, options.reuse)
        slots.require_free(path)
        record = Record(workspace, "creating", str(project.store.folder))
        record.owner, record.symlink = options.owner, list(options.symlink)
        states.advance(project, backend, record)
    workspace.is_new = True
    return workspace


def _still_exists(project: Project, record: Record) -> bool:
    """A workspace whose folder was deleted by hand is removed here, unless it has left work."""
    name = record.workspace.name
    with project.backend(record) as backend:
        if folder_mark.is_ours(record, backend):
            folder_mark.require_link(record, backend)
            return True
        status = work.inspect(record, backend)
        if status.holds_work:
            raise NameTaken(
                f"the folder of {name} is gone, but it left {'; '.join(status.reasons)}\n"
                f"To free the name, run: workpen remove --force {names.argument(name)}"
            )
        remove.carry_out(project, backend, record, status)
    return False


def _reuse(project: Project, record: Record, name: str, options: Options) -> Workspace:
    existing = record.workspace.name
    if not options.reuse:
        raise NameTaken(f"the workspace {existing} exists; pass --reuse, or choose another name")
    if existing != name:
        raise NameTaken(f"{name} differs from the workspace {existing} only by letter case")
    if owner := in_use.live_owner(record):
        callers = {options.owner["pid"]} if options.owner else in_use.lineage()
        if owner.pid not in callers:
            raise InUse(f"{name} is held by {owner}")
    if not record.port:  # made by a release that gave none
        slots.claim_ports(record)
    set_owner(project, record, options.owner or (record.owner if owner else None))
    return record.workspace


def set_owner(project: Project, record: Record, owner: dict[str, Any] | None) -> None:
    record.owner, record.used = owner, time.time()
    record.save()
    with project.backend(record) as backend:
        backend.mark_held(record.workspace, owner is not None)


def name_and_base(name: str | None, base: str | None, default: str) -> tuple[str | None, str]:
    """`#12`, or a request's URL, is a name and a base in one."""
    if name and (number := names.request_number(name)) is not None:
        if base is not None:
            raise UsageError(f"{name} is its own base; leave out --base")
        return f"pr-{number}", name
    base = default if base is None else base
    require_revision(base)
    return name, base


def require_revision(base: str) -> None:
    if not base.strip() or base.startswith("-") or not base.isprintable():
        raise UsageError(f"{base!r} is not a valid base: give fresh, head or a revision")
