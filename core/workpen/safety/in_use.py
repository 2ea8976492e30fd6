"""Who uses a workspace: its owner, and the processes that work inside it."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from workpen.errors import InUse, UsageError
from workpen.model import Process
from workpen.store.records import Record
from workpen.system.platform import comparable
from workpen.system.process import INTERNAL
from workpen.system.working_folders import working_folders

SERVICE = "WORKPEN_SERVICE_OF"
"""Marks what `setup` starts. With a `teardown` to stop it, it does not count as a user."""


def identify(pid: int, name: str = "") -> dict[str, Any]:
    """Describe a process so that a later one with the same id is not taken for it."""
    import psutil

    try:
        started = psutil.Process(pid).create_time()
    except (psutil.Error, ValueError, OverflowError) as error:
        raise UsageError(f"there is no process {pid} to own the workspace") from error
    # Setting the clock shifts the first figure on Linux and the second on macOS.
    return {
        "pid": pid,
        "name": name,
        "started": started,
        "after_boot": started - psutil.boot_time(),
    }


def live_owner(record: Record) -> Process | None:
    if record.owner is None:
        return None
    import psutil

    with suppress(psutil.Error, UsageError):
        now = identify(record.owner["pid"])
        process = psutil.Process(now["pid"])
        same = any(abs(now[key] - record.owner[key]) < 0.005 for key in ("started", "after_boot"))
        if same and process.status() != psutil.STATUS_ZOMBIE:
            return Process(process.pid, record.owner.get("name") or process.name())
    return None


def lineage() -> set[int]:
    """This process and its ancestors."""
    import psutil

    with suppress(psutil.Error):
        return {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    return {os.getpid()}


def require_no_other_agent(record: Record, start: Path) -> None:
    """Before changing a workspace's files. Its own agent may ask for that, from inside."""
    import psutil

    if not (users := ProcessTable().users(record)):
        return
    ours, owner = lineage(), live_owner(record)
    if start.is_relative_to(record.workspace.path) and (not owner or owner.pid in ours):
        for user in users:  # what the agent has started beside us, such as a server or a pipe
            with suppress(psutil.Error):
                if user.pid in lineage():
                    ours |= {it.pid for it in psutil.Process(user.pid).children(recursive=True)}
    if others := [str(user) for user in users if user.pid not in ours]:
        raise InUse(
            f"nothing was changed, because {record.workspace.name} is in use by"
            f" {', '.join(others)}\nWait for that to end, or have its agent run the command"
        )


class ProcessTable:
    """The working directories of the machine's processes, read once for many workspaces."""

    @cached_property
    def _folders(self) -> dict[int, str]:
        return working_folders()

    def users(self, record: Record) -> list[Process]:
        top, owner = comparable(f"{record.workspace.path}{os.sep}"), live_owner(record)
        folders = self._folders.items()
        inside = (pid for pid, it in folders if comparable(it + os.sep).startswith(top))
        found = [user for pid in inside if (user := _as_user(pid, record))]
        return [owner, *(it for it in found if it.pid != owner.pid)] if owner else found


def _as_user(pid: int, record: Record) -> Process | None:
    import psutil

    try:
        process = psutil.Process(pid)
        marks = process.environ()
        is_service = record.teardown and marks.get(SERVICE) == record.workspace.id
        # A process that is exiting has neither an environment nor a command line.
        is_user = INTERNAL not in marks and not is_service and process.cmdline()
        return Process(pid, process.name()) if is_user else None
    except (psutil.NoSuchProcess, ProcessLookupError, FileNotFoundError):
        return None
    except (psutil.Error, OSError):  # as often on macOS. It is there, and is not known to be ours
        return Process(pid, "a process")
