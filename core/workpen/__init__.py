"""An isolated working directory per coding agent, taken away again without losing work."""

import logging
from typing import TYPE_CHECKING

from workpen.backend.base import Context, IsolationBackend
from workpen.backend.diff import Diff, FileChange, overlapping
from workpen.backend.file_merge import file_diff, merge_text
from workpen.backend.include import copy_includes, select_includes
from workpen.backend.names import request_number
from workpen.backend.protocols import (
    Bulk,
    Delivery,
    Diffable,
    IncludeMatcher,
    LinkIgnorer,
    Locatable,
    Lockable,
    Mergeable,
    Publishable,
    Relinkable,
    Restorable,
    Sheddable,
    Spareable,
    SpareVerifier,
    StaleSpare,
    Tidy,
)
from workpen.errors import (
    BackendUnavailable,
    Cancelled,
    CommandFailed,
    ConfigError,
    Conflict,
    DamagedRecord,
    InUse,
    NameTaken,
    NotFound,
    Refused,
    TimedOut,
    Unreachable,
    Unsupported,
    Untrusted,
    UsageError,
    WorkpenError,
    WouldLoseWork,
)
from workpen.model import Process, Progress, Status, Trashed, Work, Workspace
from workpen.system.cancel import checkpoint, in_parallel
from workpen.system.files import (
    children,
    copy_file,
    delete_tree,
    is_folder,
    read_json,
    walk,
    write_atomically,
    write_json,
)
from workpen.system.fingerprints import Snapshot
from workpen.system.process import (
    DEADLINE,
    STALL,
    Result,
    environment,
    failure,
    redact,
    run,
    run_script,
    spawn,
    stop,
)

if TYPE_CHECKING:
    from workpen.manager import Workspaces

__all__ = [
    "DEADLINE",
    "STALL",
    "BackendUnavailable",
    "Bulk",
    "Cancelled",
    "CommandFailed",
    "ConfigError",
    "Conflict",
    "Context",
    "DamagedRecord",
    "Delivery",
    "Diff",
    "Diffable",
    "FileChange",
    "InUse",
    "IncludeMatcher",
    "IsolationBackend",
    "LinkIgnorer",
    "Locatable",
    "Lockable",
    "Mergeable",
    "NameTaken",
    "NotFound",
    "Process",
    "Progress",
    "Publishable",
    "Refused",
    "Relinkable",
    "Restorable",
    "Result",
    "Sheddable",
    "Snapshot",
    "SpareVerifier",
    "Spareable",
    "StaleSpare",
    "Status",
    "Tidy",
    "TimedOut",
    "Trashed",
    "Unreachable",
    "Unsupported",
    "Untrusted",
    "UsageError",
    "Work",
    "WorkpenError",
    "Workspace",
    "Workspaces",
    "WouldLoseWork",
    "checkpoint",
    "children",
    "copy_file",
    "copy_includes",
    "delete_tree",
    "environment",
    "failure",
    "file_diff",
    "in_parallel",
    "is_folder",
    "merge_text",
    "overlapping",
    "read_json",
    "redact",
    "request_number",
    "run",
    "run_script",
    "select_includes",
    "spawn",
    "stop",
    "walk",
    "write_atomically",
    "write_json",
]

logging.getLogger("workpen").addHandler(logging.NullHandler())


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The manager brings in most of the package, which the command loads more cheaply."""
        if name != "Workspaces":
            raise AttributeError(f"module 'workpen' has no attribute {name!r}")
        from workpen.manager import Workspaces

        return Workspaces
