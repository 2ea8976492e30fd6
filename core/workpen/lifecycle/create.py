"""Making a workspace: a complete one, or nothing at all."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from workpen.backend import branches, names
from workpen.backend.base import IsolationBackend
from workpen.errors import InUse, NameTaken, Unsupported, UsageError
from workpen.lifecycle import recovery, remove, states
from workpen.model import Workspace
from workpen.safety import in_use, work
from workpen.store import folder_mark, slots
from workpen.store.project import Project
from workpen.store.records import Record


class Options(NamedTuple):
    """What the caller asked for, with the settings filled in."""

    base: str | None
    """None leaves it to the settings."""
    branch: str | None
    carry: bool
    task: str
    sparse: Sequence[str]
    symlink: Sequence[str]
    ephemeral: bool
    owner: dict[str, Any] | None
    reuse: bool


def create(project: Project, name: str | None, options: Options) -> Workspace:
    if name is None:
        for _ in range(0 if options.branch else 10):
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
    base = options.base or ("head" if options.carry else project.settings["base"])
    require_revision(base)
    with project.backend() as backend:
        try:
            revision = backend.resolve(base)
        except UsageError:
            other = project.store.load(names.key(base)) if names.is_valid(base) else None
            if not other or base == "head":
                raise
            inside = project.started_in(other.workspace.path)
            return _make(inside, name, options._replace(base="head"))
        if options.carry and base != "head":
            raise UsageError(
                "--carry starts from head, or from a workspace that is given as --base"
            )
        path = project.root / names.folder(name)
        workspace = project.new_workspace(name, path, revision, options.sparse)
        workspace.requested, workspace.ephemeral = base, options.ephemeral
        workspace.task = options.task
        _plan(project, backend, workspace, options)
        slots.require_free(path)
        record = Record(workspace, "creating", str(project.store.folder), carries=options.carry)
        record.owner, record.symlink = options.owner, list(options.symlink)
        states.advance(project, backend, record)
    workspace.is_new = True
    return workspace


def _plan(
    project: Project, backend: IsolationBackend, workspace: Workspace, options: Options
) -> None:
    chosen, revision = options.branch, workspace.base
    workspace.branch = chosen or project.settings["branch_prefix"] + workspace.path.name
    workspace.branch_state.is_chosen = bool(chosen)
    backend.plan(workspace, options.reuse)
    if chosen and not workspace.branch:
        raise Unsupported(f"the {workspace.backend} backend has no branches to choose from")
    if chosen and workspace.branch != chosen:
        raise UsageError(f"{workspace.backend} does not allow a branch named {chosen!r}")
    branches.plan(backend, workspace, options.reuse)
    if chosen and options.base and workspace.base != revision:
        raise UsageError(f"the branch {chosen} exists, and is its own base; leave out --base")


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
    if options.branch and options.branch != record.workspace.branch:
        raise NameTaken(f"the workspace {name} exists, and is not for the branch {options.branch}")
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


def name_and_base(
    name: str | None, base: str | None, branch: str | None
) -> tuple[str | None, str | None]:
    """`#12`, or a request's URL, is a name and a base in one. A branch may give the name."""
    if branch is not None and (not re.fullmatch(r"[^-\s]\S*", branch) or not branch.isprintable()):
        raise UsageError(f"{branch!r} is not a valid branch name")
    if name and (number := names.request_number(name)) is not None:
        if base is not None:
            raise UsageError(f"{name} is its own base; leave out --base")
        return f"pr-{number}", name
    if base is not None:
        require_revision(base)
    return branch if name is None and branch and names.is_valid(branch) else name, base


def require_revision(base: str) -> None:
    if not base.strip() or base.startswith("-") or not base.isprintable():
        raise UsageError(f"{base!r} is not a valid base: give fresh, head or a revision")
