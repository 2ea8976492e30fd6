"""What `list` and `status` tell beyond the work itself: how it stands, how much, how recent."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workpen.backend.base import IsolationBackend
from workpen.backend.delivery import Changes
from workpen.backend.diff import Diff, overlapping
from workpen.backend.hints import LineCounting, Stamping
from workpen.backend.names import request_number
from workpen.delivery import conflicts
from workpen.delivery.changes import Source
from workpen.delivery.outlook import Memory, Outlook
from workpen.errors import Cancelled, WorkpenError, log, warning_on_failure
from workpen.model import FILE_KINDS, Lines, Status, Workspace
from workpen.results import Published
from workpen.safety import work
from workpen.safety.in_use import ProcessTable
from workpen.store.project import Project
from workpen.store.records import RECORD_FILE, Record
from workpen.system.cancel import in_parallel
from workpen.system.files import read_json, write_json
from workpen.system.process import redact

_REQUEST_FILE = "request.json"


def one(project: Project, record: Record, count_lines: bool) -> Status:
    return _read(project, record, count_lines, None, remembers=False)


def of_all(project: Project, records: Sequence[Record], count_lines: bool) -> list[Status]:
    table = ProcessTable()
    return in_parallel(lambda it: _read(project, it, count_lines, table, remembers=True), records)


def _read(
    project: Project, record: Record, count_lines: bool, table: ProcessTable | None, remembers: bool
) -> Status:
    workspace = record.workspace
    with project.backend(record, checked=False) as backend:
        status = work.status(record, backend, table)
        paths = {it.subject for it in status.work if it.kind in FILE_KINDS}
        if found := _try_outlook(project, record, backend, status, count_lines, remembers):
            lines = found.lines if count_lines else None
            status = replace(status, behind=found.behind, conflicts=found.conflicts, lines=lines)
            paths.update(found.paths)
        else:
            status = replace(status, behind=None)
    active = max(_written(record.home, [RECORD_FILE]), _written(workspace.path, paths))
    return replace(status, active=active, request=_request(workspace))


def _try_outlook(
    project: Project,
    record: Record,
    backend: IsolationBackend,
    status: Status,
    count_lines: bool,
    remembers: bool,
) -> Outlook | None:
    """If a step fails, return what the earlier steps have found."""
    if status.missing or status.obstacles or not backend.overrides("changes"):
        return None
    found, holds_some = None, status.holds_work or status.unmerged or status.published
    try:
        memory = None
        if remembers and holds_some and isinstance(backend, Stamping):
            memory = Memory(record, backend, status)
        if memory and (known := memory.recall()) and (known.lines or not count_lines):
            return known
        behind = backend.behind(record.workspace) if status.behind is None else status.behind
        found = Outlook(behind, [], None if holds_some else Lines(0, 0), [])
        if holds_some:
            with Source(record, backend, "merge", status).reading() as changes:
                clashes = conflicts.with_target(project, changes)
                found = found._replace(conflicts=clashes, paths=sorted(changes.paths))
                found = found._replace(lines=_lines(backend, changes) if count_lines else None)
                if memory and found.paths and (incoming := changes.incoming) is not None:
                    # Where they overlap, the main checkout may have renamed a file of the work.
                    may_move = overlapping(incoming, set(found.paths))
                    memory.keep(found, incoming if may_move else ())
    except Cancelled:
        raise
    except (WorkpenError, OSError) as error:
        log.debug("no forecast for %s: %s", record.workspace.name, error)
    return found


def _lines(backend: IsolationBackend, changes: Changes) -> Lines:
    if not changes.paths:
        return Lines(0, 0)
    if isinstance(backend, LineCounting) and (counts := backend.count_lines(changes)):
        return Lines(*counts)
    return Diff(changes.diff((), None)).lines


def _written(root: Path, paths: Iterable[str]) -> float:
    """When the newest of these was written. For a deleted file, the folder above it tells."""
    newest = 0.0
    for path in paths:
        for place in (root / path, *(root / it for it in Path(path).parents)):
            with suppress(OSError, ValueError):
                info = place.lstat()
                # An unpacked file may be dated in the future, but its change time is not.
                newest = max(newest, min(info.st_mtime, info.st_ctime))
                break
    return min(newest, time.time())


def note_request(workspace: Workspace, published: Published) -> None:
    """A server also offers a page for opening a request, which is not one yet."""
    file = workspace.home / _REQUEST_FILE
    with warning_on_failure(f"the link to the request of {workspace.name} was not saved"):
        if published.url and request_number(published.url) is not None:
            write_json(file, {"branch": published.branch, "url": redact(published.url)})
        elif published.branch not in (None, read_json(file, {}).get("branch")):
            file.unlink(missing_ok=True)


def _request(workspace: Workspace) -> str | None:
    if url := read_json(workspace.home / _REQUEST_FILE, {}).get("url"):
        return str(url)
    return None if request_number(workspace.requested) is None else redact(workspace.requested)
