"""Proof that the folder at a recorded path is the one that we made."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workpen.backend.base import IsolationBackend
from workpen.backend.names import argument
from workpen.errors import NotFound
from workpen.model import Workspace
from workpen.store import backlinks
from workpen.store.records import Record
from workpen.system import platform
from workpen.system.files import can_enter, is_folder, mount_around, nearest_existing

FOREIGN = "foreign"
"""Somebody else put something at the path while the workspace was being made."""


def apply(record: Record) -> None:
    """An inode number is second best, because a later folder may be given the same one."""
    path = record.workspace.path
    has_attribute = platform.set_attribute(path, record.workspace.id)
    record.folder_mark = "attribute" if has_attribute else str(path.stat().st_ino)


def is_ours(record: Record, backend: IsolationBackend) -> bool:
    workspace = record.workspace
    if not is_folder(workspace.path):
        return False
    if not record.folder_mark:  # half made, at a path that was free when we claimed it
        return True
    with suppress(OSError):
        if record.folder_mark == str(workspace.path.stat().st_ino):
            return True
    if platform.has_attribute(workspace.path, workspace.id):
        return True
    if not can_enter(workspace.path):
        # No mark can be read. If it counted as gone, a removal would overlook the work in it.
        return workspace.path.stat().st_uid == Path(record.store).stat().st_uid
    return backend.recognises(workspace)


def mount_of_root(record: Record) -> str:
    """The mount point above the workspace's folder, or "store" if the store is on it too."""
    mount = mount_around(nearest_existing(record.workspace.path.parent))
    return "store" if mount == mount_around(Path(record.store)) else str(mount)


def is_unmounted(record: Record) -> bool:
    """Whether the folder is missing only because its disk is, as it may be in a container."""
    workspace = record.workspace
    if os.path.lexists(workspace.path) or backlinks.exists(workspace.path):
        return False
    if record.outside_tree and record.tree.exists():
        return False
    if record.mount:
        return mount_of_root(record) != record.mount
    return bool(record.outside_tree)  # format 1 noted no mount


def require_mounted(record: Record) -> None:
    if is_unmounted(record):
        root = record.workspace.path.parent
        raise NotFound(f"the disk that holds {root} is not there; mount it, and try again")


def require_folder(record: Record, backend: IsolationBackend) -> None:
    require_mounted(record)
    if not is_ours(record, backend):
        raise NotFound(f"the folder of {record.workspace.name} is gone: {record.workspace.path}")


def require_link(record: Record, backend: IsolationBackend) -> None:
    """Without its own metadata, the VCS in a folder would act on a checkout further up."""
    name = record.workspace.name
    if backend.overrides("recognises") and not backend.recognises(record.workspace):
        raise NotFound(
            f"{record.workspace.path} is no longer a checkout of its own. To move what is left to"
            f" the trash, run: workpen remove --force {argument(name)}"
        )


def without_folder(workspace: Workspace) -> Workspace:
    """The workspace as a backend should see it when the folder at its path is not ours."""
    absent = workspace.home / "absent" / workspace.path.name
    return replace(workspace, path=absent, env=workspace.env | {"WORKPEN_PATH": str(absent)})
