"""Proof that the folder at a recorded path is the one that we made."""

import os
import sys
from contextlib import suppress

from workpen.backend.base import IsolationBackend
from workpen.errors import NotFound
from workpen.model import Workspace
from workpen.store.records import Record
from workpen.system.files import is_folder

_ATTRIBUTE = "user.workpen"


def stamp(workspace: Workspace) -> str:
    """Mark the folder. An inode number is second best: a later folder may be given the same."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(workspace.path, _ATTRIBUTE, workspace.id.encode())
            return "attribute"
    return str(workspace.path.stat().st_ino)


def is_ours(record: Record, backend: IsolationBackend) -> bool:
    workspace = record.workspace
    if not is_folder(workspace.path):
        return False
    if not record.stamp:  # half made, at a path that was free when we claimed it
        return True
    with suppress(OSError):
        if sys.platform == "linux" and record.stamp == "attribute":
            if os.getxattr(workspace.path, _ATTRIBUTE) == workspace.id.encode():
                return True
        elif record.stamp == str(workspace.path.stat().st_ino):
            return True
    return backend.recognises(workspace)


def require_folder(record: Record, backend: IsolationBackend) -> None:
    if not is_ours(record, backend):
        raise NotFound(f"the folder of {record.workspace.name} is gone: {record.workspace.path}")
