"""Moving a workspace to the trash and back. Each step is recorded first and can be repeated.

    ready -> removing -> detaching -> trashed -> restoring -> ready

The caller holds the claim on the workspace's name.
"""

import logging
import os
import time
from collections.abc import Container
from dataclasses import replace

from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Relinkable, Restorable
from workpen.errors import CommandFailed, WorkpenError
from workpen.lifecycle import shedding
from workpen.model import Status
from workpen.safety import in_use as usage
from workpen.safety import policy
from workpen.safety import work as inspection
from workpen.store import folder_mark as ownership
from workpen.store.project import Repository, without_folder
from workpen.store.records import RECORD_FILE, Record
from workpen.system.cancel import cancelled_by
from workpen.system.files import children, copy_over, delete_tree, is_folder
from workpen.system.process import run_script

log = logging.getLogger("workpen")


def status_of(
    record: Record, backend: IsolationBackend, census: usage.Census | None = None
) -> Status:
    status = inspection.inspect(record, backend)
    return replace(status, users=(census or usage.Census()).users(record))


def remove(
    repository: Repository,
    record: Record,
    force: bool,
    keep_branch: bool,
    disregard: Container[int],
) -> None:
    """The gate for a removal by name."""
    record.workspace.keep_branch = keep_branch  # so commits on that branch are not at stake
    with repository.backend(record) as backend:
        status = status_of(record, backend)
        callers = usage.lineage() if status.users else set()
        others = [u for u in status.users if u.pid not in callers and u.pid not in disregard]
        refusal = policy.refusal(record.workspace.name, replace(status, users=others))
        if refusal and not force:
            raise refusal
        carry_out(repository, backend, record, status, force=force)


def carry_out(
    repository: Repository,
    backend: IsolationBackend,
    record: Record,
    status: Status,
    *,
    force: bool = False,
) -> None:
    """Remove a workspace for which that has been decided."""
    _tear_down(record, backend, repository.trusted("teardown") or record.teardown, force=force)
    record.workspace.forced, record.reasons = force, status.reasons
    with cancelled_by(None):
        record.save("removing")
        try:
            _secure(repository, backend, record)
        except BaseException:
            call_off(backend, record)
            raise
        detach(repository, backend, record)


def _tear_down(record: Record, backend: IsolationBackend, script: str, *, force: bool) -> None:
    if not script:
        return
    workspace = record.workspace
    try:
        if ownership.is_ours(record, backend):
            run_script("teardown", script, workspace, cwd=workspace.path)
        else:
            # An empty folder, for a script that deletes by relative path must not hit the user's.
            workspace = without_folder(workspace)
            workspace.path.mkdir(parents=True, exist_ok=True)
            try:
                run_script("teardown", script, workspace, cwd=workspace.path)
            finally:
                delete_tree(workspace.path.parent)
    except CommandFailed as error:
        if not force:
            raise CommandFailed(f"{error}\n{workspace.name} is kept; --force removes it") from error
        log.warning("%s", error)


def _secure(repository: Repository, backend: IsolationBackend, record: Record) -> None:
    """Put all that `restore` needs in safety, before anything is destroyed."""
    workspace = record.workspace
    ours = ownership.is_ours(record, backend)
    record.far_tree = repository.far_tree(workspace.path.parent, workspace.id) if ours else ""
    if isinstance(backend, Restorable):
        backend.save(workspace if ours else without_folder(workspace))
    record.save("detaching")
    if ours and isinstance(backend, Restorable):
        workspace.path.rename(record.tree)
    elif ours:
        delete_tree(record.tree)  # an earlier copy that a crash left
        copy_over(workspace.path, record.tree)
        record.copied = True
        record.save()


def is_secured(backend: IsolationBackend, record: Record) -> bool:
    """Whether an interrupted removal had passed the point from which it goes forward."""
    return record.state == "detaching" and (record.copied or not ownership.is_ours(record, backend))


def call_off(backend: IsolationBackend, record: Record) -> None:
    """End a removal that has destroyed nothing yet."""
    if is_secured(backend, record):
        return
    delete_tree(record.tree)
    if isinstance(backend, Restorable):
        backend.discard(record.workspace)
    record.far_tree = ""
    if record.finished:
        record.save_ready()


def detach(repository: Repository, backend: IsolationBackend, record: Record) -> None:
    """Finish a secured removal, or if the backend cannot, put the workspace back."""
    workspace = record.workspace
    in_place = record.copied and ownership.is_ours(record, backend)
    foreign = os.path.lexists(workspace.path) and not in_place
    try:
        backend.remove(without_folder(workspace) if foreign else workspace)
        if in_place:
            delete_tree(workspace.path)
    except (WorkpenError, OSError):
        if record.finished and not foreign:
            record.save("restoring")
            put_back(backend, record, remake=False)
        raise
    repository.dismiss(record)
    record.removed, record.owner, record.copied = time.time(), None, False
    record.save("trashed")
    record.move_to(repository.store.trash / workspace.id)


def put_back(backend: IsolationBackend, record: Record, *, remake: bool = True) -> None:
    """Turn a `restoring` record into a ready workspace."""
    workspace = record.workspace
    if isinstance(backend, Restorable):
        if is_folder(record.tree):
            if os.path.lexists(workspace.path):
                raise WorkpenError(f"{workspace.path} is in the way of a restore; move it away")
            record.tree.rename(workspace.path)
        backend.restore(workspace)
        if isinstance(backend, Relinkable):  # the repository may have moved meanwhile
            backend.relink(workspace)
        shedding.refill(backend, workspace)
        backend.discard(workspace)
    elif is_folder(record.tree):
        _copy_back(backend, record, remake)
    if is_folder(workspace.path):
        record.stamp = ownership.stamp(workspace)
    tree = record.tree
    record.far_tree, record.copied = "", False
    record.save_ready()
    delete_tree(tree)


def _copy_back(backend: IsolationBackend, record: Record, remake: bool) -> None:
    """Have the backend make the workspace anew, then give it exactly the saved files."""
    workspace = record.workspace
    if remake and not record.copied:
        try:
            if not os.path.lexists(workspace.path):
                backend.create(workspace)
        except WorkpenError as error:
            log.warning("only the files of %s are back: %s", workspace.name, error)
        for child in children(workspace.path):
            delete_tree(child)
        record.copied = True
        record.save()
    copy_over(record.tree, workspace.path)


def undo_create(
    repository: Repository, backend: IsolationBackend, record: Record, foreign_folder: bool = False
) -> None:
    """Leave nothing of a create that just failed. What cannot be undone now, recovery retries."""
    workspace = without_folder(record.workspace) if foreign_folder else record.workspace
    try:
        if (record.home / RECORD_FILE).exists():
            _tear_down(record, backend, record.teardown, force=True)
            workspace.forced = True
            try:
                if isinstance(backend, Restorable):
                    delete_tree(workspace.path)  # first, in case the disk is full
                backend.remove(workspace)
            finally:
                delete_tree(workspace.path)
        repository.dismiss(record)
        if record.home.exists():
            repository.store.throw_away(record)
            repository.store.empty_garbage(wait=False)
    except (WorkpenError, OSError) as error:
        log.warning("the clean-up of %s will be retried: %s", workspace.name, error)


def abandon(repository: Repository, backend: IsolationBackend, record: Record) -> None:
    """Clear a create that was killed. Somebody may have used it since, so it goes to the trash."""
    _tear_down(record, backend, record.teardown, force=True)
    record.teardown = ""
    if spare := Record.load(record.home / "spare"):
        repository.store.throw_away(spare)
    _secure(repository, backend, record)
    detach(repository, backend, record)
