"""The one background process: it deletes, sweeps and refills spares, and then ends."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from workpen.errors import WorkpenError, log
from workpen.lifecycle import recovery
from workpen.maintenance import sweep
from workpen.spares import demand, pool
from workpen.store.project import Project
from workpen.system import locks, platform
from workpen.system.files import children
from workpen.system.process import environment

SWEEP_EVERY = 3600
LOG_LIMIT = 1_000_000
GRACE = 5
"""Seconds in which a caller can move into a new workspace, however short `sweep_after` is."""

_JOB = "WORKPEN_JANITOR"
# It lowers its priority and sleeps for a second first, so as not to slow the caller down.
_PROGRAM = (
    "import os, time; hasattr(os, 'nice') and os.nice(19); time.sleep(1);"
    " from workpen.maintenance.janitor import main; main()"
)


def after_command(project: Project, *, trashed: bool = False) -> None:
    """Do the upkeep that is due, or have the janitor do it. This never fails the command."""
    try:
        due = _sweep_is_due(project)
        if not project.settings["background"]:
            if due:
                _do_upkeep(project)
        elif due or trashed or demand.wanted(project) or children(project.store.garbage):
            _start(project)
    except (WorkpenError, OSError) as error:
        log.debug("the upkeep was put off: %s", error)


def _sweep_is_due(project: Project) -> bool:
    stamp = project.store.folder / "swept"
    if not stamp.exists():
        stamp.touch()
    interval: float = min(SWEEP_EVERY, project.settings["sweep_after"])
    return abs(time.time() - stamp.stat().st_mtime) > interval


def _do_upkeep(project: Project) -> None:
    if _sweep_is_due(project):
        (project.store.folder / "swept").touch()
        sweep.sweep(project, max(GRACE, project.settings["sweep_after"]))
        sweep.tidy_server(project)
    sweep.free_disk(project)


def _start(project: Project) -> None:
    """Ask for a round of upkeep, and start a janitor unless one is running."""
    folder = project.store.folder
    (folder / "chores").touch()
    with suppress(locks.Busy), locks.handing_over(folder / "janitor.lock") as inherited:
        job = [str(project.source), project.settings.arguments.values, inherited]
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            cwd=project.source.anchor,
            env=environment({_JOB: json.dumps(job, default=_as_text)}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=inherited,
            start_new_session=True,
        )
        threading.Thread(target=child.wait, daemon=True).start()


def _as_text(value: object) -> str:
    return f"{value.total_seconds():f}s" if isinstance(value, timedelta) else str(value)


def main() -> None:
    from logging.handlers import RotatingFileHandler

    platform.lower_disk_priority()
    source, arguments, inherited = json.loads(os.environ.pop(_JOB))
    project = Project(Path(source), arguments)
    if project.source != Path(source):  # deleted meanwhile, and we found the one around it
        return
    note, file = project.store.folder / "chores", project.store.janitor_log
    handler = RotatingFileHandler(file, "a", LOG_LIMIT, 1, "utf-8", errors="backslashreplace")
    logging.basicConfig(handlers=[handler], level="INFO", format="%(asctime)s %(message)s")
    sys.excepthook = lambda *error: log.error("the janitor failed", exc_info=error)
    for descriptor in inherited:
        os.close(descriptor)
    with suppress(locks.Busy):  # then another janitor has taken over
        while note.exists():
            with locks.lock(project.store.folder / "janitor.lock", wait=False):
                note.unlink()
                recovery.recover(project)
                pool.expire(project)
                try:
                    pool.refill(project)
                finally:
                    _do_upkeep(project)
