"""The actions that take a workspace to the trash and back. Each can be repeated after a crash."""

import os
import stat

from workpen.backend import branches
from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Restorable
from workpen.errors import CommandFailed, WorkpenError, log, warning_on_failure
from workpen.lifecycle import provision, repair, shedding, trash
from workpen.model import Workspace
from workpen.safety import hooks
from workpen.store import folder_mark, ports, slots
from workpen.store.folder_mark import is_ours, without_folder
from workpen.store.project import Project
from workpen.store.records import RECORD_FILE, Record, State
from workpen.system.files import (
    can_enter,
    children,
    copy_over,
    delete_tree,
    flush_tree,
    is_folder,
    rename_folder,
)


def make_readable(backend: IsolationBackend, record: Record) -> None:
    """No VCS can save or restore a checkout whose folder its owner may not read."""
    path = record.workspace.path
    if is_folder(path) and not can_enter(path) and is_ours(record, backend):
        mode = stat.S_IMODE(path.stat().st_mode)
        path.chmod(mode | stat.S_IRWXU)
        if not is_ours(record, backend):  # only now can its mark be read
            path.chmod(mode)


def save(project: Project, backend: IsolationBackend, record: Record) -> None:
    """Save all that a restore needs from outside the folder, before anything is destroyed."""
    workspace, ours = record.workspace, is_ours(record, backend)
    root = workspace.path.parent
    record.outside_tree = project.store.outside_tree(root, workspace.id) if ours else ""
    repair.mend(backend, record)
    branches.note_tip(backend, workspace)
    if isinstance(backend, Restorable):
        backend.save(workspace if ours else without_folder(workspace))


def detach(project: Project, backend: IsolationBackend, record: Record) -> None:
    """Move the files to the trash, and have the VCS forget the workspace."""
    workspace, ours = record.workspace, is_ours(record, backend)
    if ours and isinstance(backend, Restorable):
        rename_folder(workspace.path, record.tree)
    elif ours:
        copy_over(workspace.path, record.tree)  # after a crash, this adds what was written since
        flush_tree(record.tree)
        record.copied = True
        record.save()
    in_place = ours and record.copied
    is_foreign = os.path.lexists(workspace.path) and not in_place
    _unregister(backend, record, without_folder(workspace) if is_foreign else workspace)
    if in_place:
        delete_tree(workspace.path)
    trash.date(project, record)
    record.owner, record.copied = None, False


def _unregister(backend: IsolationBackend, record: Record, workspace: Workspace) -> None:
    try:
        backend.remove(workspace)
    except CommandFailed as error:
        if isinstance(backend, Restorable):  # its `restore` relies on a complete removal
            raise
        if not record.forced:
            raise CommandFailed(f"{error}\n--force removes it all the same") from error
        log.warning("%s", error)
    branches.drop(backend, workspace, force=record.forced)
    for warning in hooks.warnings(backend, [record.workspace.path]):
        log.warning("%s", warning)


def file_away(project: Project, backend: IsolationBackend, record: Record) -> None:
    slots.release(project.store, record)
    record.move_to(project.store.trash / record.workspace.id)


def call_off(project: Project, backend: IsolationBackend, record: Record) -> State:
    """Cancel a removal that has destroyed nothing. If the create never finished, retry it."""
    delete_tree(record.tree)  # a partial copy
    if isinstance(backend, Restorable):
        backend.discard(record.workspace)
    record.outside_tree = ""
    return "ready" if record.finished else "removing"


def call_off_or_go_on(project: Project, backend: IsolationBackend, record: Record) -> State | None:
    """Cancel the removal, unless the files have already reached the trash."""
    has_left = record.copied or not is_ours(record, backend)
    return None if has_left else call_off(project, backend, record)


def turn_back(project: Project, backend: IsolationBackend, record: Record) -> State | None:
    """Put back a workspace whose removal failed, unless its path has been taken."""
    if not record.finished:
        return None
    is_taken = os.path.lexists(record.workspace.path) and not is_ours(record, backend)
    return call_off_or_go_on(project, backend, record) or (None if is_taken else "restoring")


def put_back(project: Project, backend: IsolationBackend, record: Record) -> None:
    workspace = record.workspace
    if isinstance(backend, Restorable):
        if is_folder(record.tree):
            if os.path.lexists(workspace.path):
                raise WorkpenError(f"{workspace.path} is in the way of a restore; move it away")
            rename_folder(record.tree, workspace.path)
        make_readable(backend, record)
        backend.restore(workspace)
        repair.mend(backend, record)
        backend.relink(workspace)  # the repository may have moved meanwhile
    elif is_folder(record.tree):
        _copy_back(backend, record)
    branches.bring_back(backend, workspace)
    shedding.refill(backend, workspace)
    if isinstance(backend, Restorable):
        backend.discard(workspace)
    if is_folder(workspace.path):
        folder_mark.apply(record)
    delete_tree(record.tree)
    record.outside_tree, record.copied = "", False


def _copy_back(backend: IsolationBackend, record: Record) -> None:
    """Have the backend make the workspace anew, then give it exactly the saved files."""
    workspace = record.workspace
    if not record.copied:
        try:
            if not os.path.lexists(workspace.path):
                backend.create(workspace)
                backend.finish(workspace)
        except WorkpenError as error:
            log.warning("only the files of %s are back: %s", workspace.name, error)
        for child in children(workspace.path):
            delete_tree(child)
        record.copied = True
        record.save()
    copy_over(record.tree, workspace.path)
    flush_tree(workspace.path)


def keep_later_edits(project: Project, backend: IsolationBackend, record: Record) -> None:
    """Save the folder's contents first, because the resumed restore overwrites them."""
    if not isinstance(backend, Restorable) and is_folder(record.workspace.path):
        copy_over(record.workspace.path, record.home / "interrupted")


def delete(project: Project, backend: IsolationBackend, record: Record) -> None:
    """Leave nothing of a create that just failed. What cannot be undone now, recovery retries."""
    workspace, record.forced = record.workspace, True
    workspace.branch_state.keep |= workspace.branch_state.reused
    if record.folder_mark == folder_mark.FOREIGN:
        workspace = without_folder(workspace)
    with warning_on_failure(f"the clean-up of {workspace.name} will be retried"):
        if (record.home / RECORD_FILE).exists():
            provision.tear_down(record, backend, record.teardown, force=True)
            try:
                if isinstance(backend, Restorable):
                    delete_tree(workspace.path)  # first, in case the disk is full
                branches.note_tip(backend, workspace)
                _unregister(backend, record, workspace)
            finally:
                delete_tree(workspace.path)
        ports.release(record)
        slots.release(project.store, record)
        if record.home.exists():
            project.store.throw_away(record)
            project.store.empty_garbage(wait=False)


def abandon(project: Project, backend: IsolationBackend, record: Record) -> State:
    """A create was killed. Somebody may have used the folder since, so it goes to the trash."""
    provision.tear_down(record, backend, record.teardown, force=True)
    record.teardown = ""
    record.workspace.branch_state.keep |= record.workspace.branch_state.reused
    if spare := Record.load(record.home / "spare"):
        project.store.throw_away(spare)
    return "removing"
