"""What the recent creates say about the next ones: which spares to keep, and how many."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workpen.backend import names
from workpen.model import Workspace
from workpen.store.project import Project
from workpen.system.files import read_json, write_json
from workpen.system.locks import lock

SLOW = 0.03
"""A checkout that takes this many seconds is worth keeping a spare for."""
BURST = 15
"""Creates that begin within so many seconds come faster than spares can be made for them."""
BURST_KEPT = 86400
"""Seconds for which the largest burst sets the number of spares."""
LIFETIME = 3 * 86400
"""Seconds for which demand is remembered, and an unused spare is kept."""
MOST = 99


def read(project: Project) -> dict[str, Any]:
    return dict(read_json(project.store.folder / "demand.json", {}))


@contextmanager
def _changing(project: Project) -> Iterator[dict[str, Any]]:
    with lock(project.store.folder / "demand.lock"):
        yield (demand := read(project))
        write_json(project.store.folder / "demand.json", demand)


def note_create(project: Project, workspace: Workspace, seconds: float) -> None:
    """`seconds` is what a spare would have saved."""
    if names.request_number(workspace.requested) is not None:
        return
    with _changing(project) as demand:
        now, began = time.time(), workspace.created
        recent = [it for it in demand.get("recent", []) if abs(began - it) < BURST]
        demand["recent"] = [*recent, began][-MOST:]
        largest, when = demand.get("burst", (0, now))
        if len(demand["recent"]) >= largest or now - when > BURST_KEPT:
            demand["burst"] = len(demand["recent"]), now
        demand["slow"] = demand.get("slow", 0) + (seconds >= SLOW)
        demand |= {"base": workspace.base, "sparse": workspace.sparse, "at": now}
        demand |= {"backend": workspace.backend, "requested": workspace.requested}


def note_size(project: Project, size: int) -> None:
    with _changing(project) as demand:
        demand["size"] = size


def wanted(project: Project) -> int:
    """How many spares the background should keep. Until one's size is known, that is one."""
    demand, number = read(project), project.settings["spares"]
    if demand.get("backend") != project.backend_name or time.time() - demand["at"] > LIFETIME:
        return 0
    if number is not None or demand["slow"] < 2:
        return int(number or 0)
    affordable = project.settings["spares_max_size"] // size if (size := demand.get("size")) else 1
    return int(min(demand.get("burst", [1])[0], max(affordable, 1)))
