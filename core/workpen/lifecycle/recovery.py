"""Finishing or undoing whatever a crash interrupted."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from workpen.backend import names
from workpen.errors import DamagedRecord, warning_on_failure
from workpen.lifecycle import relinking, relocation, states
from workpen.model import Workspace
from workpen.store.project import Project
from workpen.store.records import Record, holds_files
from workpen.system.files import children
from workpen.system.locks import Busy


def recover(project: Project, *, only_reads: bool = False) -> None:
    """Run before every operation. With nothing to do, it costs a few small reads."""
    relocation.follow_move(project, only_reads)
    store = project.store
    for marker in children(store.busy):
        failure = f"an interrupted step on {marker.name} will be retried"
        with warning_on_failure(failure), suppress(Busy), store.claim(marker.name, wait=False):
            settle(project, marker.name)
    relinking.follow_the_vcs(project)


@contextmanager
def claimed(project: Project, which: Workspace | str) -> Iterator[Record]:
    """Lock the workspace's name, finish any interrupted step, and yield its record."""
    with claimed_pair(project, which, None) as (record, _):
        yield record


@contextmanager
def claimed_pair(
    project: Project, one: Workspace | str, other: Workspace | str | None
) -> Iterator[tuple[Record, Record | None]]:
    """Names are locked in their order, so that two commands cannot wait for each other."""
    with ExitStack() as stack:
        for key in sorted({_key(it) for it in (one, other) if it is not None}):
            stack.enter_context(project.store.claim(key))
            settle(project, key)
        yield project.store.find(one), None if other is None else project.store.find(other)


def _key(which: Workspace | str) -> str:
    return names.key(which if isinstance(which, str) else which.name)


def settle(project: Project, key: str) -> Record | None:
    """Recover the workspace with this claimed name. Return its record, or None if it is gone."""
    home = project.store.live / key
    record = project.store.load(key)
    if record is None:
        if holds_files(home):
            raise DamagedRecord(f"{home} has lost its record; run: workpen doctor --repair")
        if home.exists():
            home.rename(project.store.new_garbage())
        return None
    if record.state != "ready":
        with project.backend(record) as backend:
            states.resume(project, backend, record)
    return record if record.state == "ready" else None
