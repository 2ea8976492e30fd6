"""An isolated working directory per coding agent, taken away again without losing work."""

from typing import TYPE_CHECKING

from workpen.backend.base import Context as Context
from workpen.backend.base import IsolationBackend as IsolationBackend
from workpen.backend.branches import Branching as Branching
from workpen.backend.delivery import Changes as Changes
from workpen.backend.delivery import Deliverable as Deliverable
from workpen.backend.delivery import Method as Method
from workpen.backend.delivery import Pushed as Pushed
from workpen.backend.delivery import Scope as Scope
from workpen.backend.delivery import Trial as Trial
from workpen.backend.diff import LARGE_FILE as LARGE_FILE
from workpen.backend.diff import Diff as Diff
from workpen.backend.diff import FileChange as FileChange
from workpen.backend.diff import overlapping as overlapping
from workpen.backend.file_merge import FileMode as FileMode
from workpen.backend.file_merge import file_diff as file_diff
from workpen.backend.file_merge import merge_text as merge_text
from workpen.backend.include import copy_includes as copy_includes
from workpen.backend.include import select_includes as select_includes
from workpen.backend.names import argument as argument
from workpen.backend.names import request_number as request_number
from workpen.backend.protocols import Bulk as Bulk
from workpen.backend.protocols import IncludeMatcher as IncludeMatcher
from workpen.backend.protocols import Restorable as Restorable
from workpen.backend.protocols import Sheddable as Sheddable
from workpen.backend.protocols import Spareable as Spareable
from workpen.backend.protocols import StaleSpare as StaleSpare
from workpen.backend.remote import ServerErrors as ServerErrors
from workpen.backend.sparse import Cone as Cone
from workpen.backend.sparse import ancestors as ancestors
from workpen.errors import BackendUnavailable as BackendUnavailable
from workpen.errors import Cancelled as Cancelled
from workpen.errors import CheckFailed as CheckFailed
from workpen.errors import CommandFailed as CommandFailed
from workpen.errors import ConfigError as ConfigError
from workpen.errors import Conflict as Conflict
from workpen.errors import DamagedRecord as DamagedRecord
from workpen.errors import InUse as InUse
from workpen.errors import NameTaken as NameTaken
from workpen.errors import NotFound as NotFound
from workpen.errors import Refused as Refused
from workpen.errors import TimedOut as TimedOut
from workpen.errors import Unreachable as Unreachable
from workpen.errors import Unsupported as Unsupported
from workpen.errors import Untrusted as Untrusted
from workpen.errors import UsageError as UsageError
from workpen.errors import WorkpenError as WorkpenError
from workpen.errors import WouldLoseWork as WouldLoseWork
from workpen.errors import log as log
from workpen.model import BranchState as BranchState
from workpen.model import Damage as Damage
from workpen.model import Process as Process
from workpen.model import Progress as Progress
from workpen.model import Status as Status
from workpen.model import Trashed as Trashed
from workpen.model import Work as Work
from workpen.model import Workspace as Workspace
from workpen.model import summary as summary
from workpen.results import Checked as Checked
from workpen.results import Clash as Clash
from workpen.results import Merged as Merged
from workpen.results import Published as Published
from workpen.results import Synced as Synced
from workpen.system import platform as platform
from workpen.system.cancel import checkpoint as checkpoint
from workpen.system.cancel import in_parallel as in_parallel
from workpen.system.files import children as children
from workpen.system.files import copy_file as copy_file
from workpen.system.files import delete_tree as delete_tree
from workpen.system.files import is_folder as is_folder
from workpen.system.files import is_repository as is_repository
from workpen.system.files import link_or_copy as link_or_copy
from workpen.system.files import mirror as mirror
from workpen.system.files import read_json as read_json
from workpen.system.files import replace_with_copy as replace_with_copy
from workpen.system.files import walk as walk
from workpen.system.files import write_atomically as write_atomically
from workpen.system.files import write_json as write_json
from workpen.system.fingerprints import Snapshot as Snapshot
from workpen.system.platform import stop as stop
from workpen.system.process import Result as Result
from workpen.system.process import Watchdog as Watchdog
from workpen.system.process import batches as batches
from workpen.system.process import environment as environment
from workpen.system.process import failure as failure
from workpen.system.process import redact as redact
from workpen.system.process import run as run
from workpen.system.process import run_script as run_script
from workpen.system.process import spawn as spawn
from workpen.system.process import traced as traced
from workpen.system.variables import trial_variables as trial_variables
from workpen.system.variables import workspace_variables as workspace_variables

if TYPE_CHECKING:
    from workpen.manager import Workspaces as Workspaces
else:
    __all__ = [
        *(name for name in dir() if name[0] != "_" and name != "TYPE_CHECKING"),
        "Workspaces",
    ]

    def __getattr__(name: str) -> object:
        """Import the manager late, so that the command can turn the garbage collector off first."""
        if name != "Workspaces":
            raise AttributeError(f"module 'workpen' has no attribute {name!r}")
        from workpen.manager import Workspaces

        return Workspaces
