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

from workpen.errors import WorkpenError
from workpen.lifecycle import recovery
from workpen.maintenance import sweep
from workpen.spares import pool as spares
from workpen.store.project import Repository
from workpen.system import locks
from workpen.system.files import children
from workpen.system.process import environment

log = logging.getLogger("workpen")

SWEEP_EVERY = 3600
GRACE = 5
"""Seconds in which a caller can move into a new workspace, however short `sweep_after` is."""

_ORDER = "WORKPEN_JANITOR"
# It lowers its priority and leaves the caller the first second before it imports anything.
_PROGRAM = (
    "import os, time; hasattr(os, 'nice') and os.nice(19); time.sleep(1);"
    " from workpen.maintenance.janitor import main; main()"
)


def after_command(repository: Repository, *, trashed: bool = False) -> None:
    """Get the chores done that a command has left. Never fails that command."""
    try:
        due = _sweep_is_due(repository)
        if not repository.settings["background"]:
            if due:
                _chores(repository)
        elif due or trashed or spares.wanted(repository) or children(repository.store.garbage):
            _summon(repository)
    except (WorkpenError, OSError) as error:
        log.debug("chores were put off: %s", error)


def _sweep_is_due(repository: Repository) -> bool:
    stamp = repository.store.folder / "swept"
    if not stamp.exists():
        stamp.touch()
    interval: float = min(SWEEP_EVERY, repository.settings["sweep_after"])
    return abs(time.time() - stamp.stat().st_mtime) > interval


def _chores(repository: Repository) -> None:
    if _sweep_is_due(repository):
        (repository.store.folder / "swept").touch()
        sweep.sweep(repository, max(GRACE, repository.settings["sweep_after"]))
        sweep.tidy_server(repository)
    sweep.tend(repository)


def _summon(repository: Repository) -> None:
    """Leave a note, and start a janitor unless one is there to read it."""
    folder = repository.store.folder
    (folder / "chores").touch()
    with suppress(locks.Busy), locks.handing_over(folder / "janitor.lock") as inherited:
        order = [str(repository.source), repository.settings.arguments.values, inherited]
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            cwd=repository.source.anchor,
            env=environment({_ORDER: json.dumps(order, default=_as_text)}),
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
    import psutil

    if sys.platform == "linux":
        with suppress(psutil.Error):
            psutil.Process().ionice(psutil.IOPRIO_CLASS_BE, 7)
    source, arguments, inherited = json.loads(os.environ.pop(_ORDER))
    repository = Repository(Path(source), arguments)
    if repository.source != Path(source):  # deleted meanwhile, and we found the one around it
        return
    note = repository.store.folder / "chores"
    for descriptor in inherited:
        os.close(descriptor)
    while note.exists():
        with locks.lock(repository.store.folder / "janitor.lock", wait=False):
            note.unlink()
            recovery.recover(repository)
            spares.expire(repository)
            try:
                spares.refill(repository)
            finally:
                _chores(repository)
