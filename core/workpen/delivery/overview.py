"""What `list` and `status` tell beyond the work itself: how it stands, how much, how recent."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workpen.backend.base import IsolationBackend
from workpen.backend.delivery import Changes
from workpen.backend.diff import Diff
from workpen.backend.hints import LineCounting
from workpen.backend.names import request_number
from workpen.delivery import conflicts
from workpen.delivery.changes import Source
from workpen.errors import Cancelled, WorkpenError, log, warning_on_failure
from workpen.model import FILE_KINDS, Lines, Status, Workspace
from workpen.results import Published
from workpen.safety import work
from workpen.safety.in_use import ProcessTable
from workpen.store.project import Project
from workpen.store.records import RECORD_FILE, Record
from workpen.system.files import read_json, write_json
from workpen.system.process import redact

_REQUEST_FILE = "request.json"


def read(
    project: Project, record: Record, count_lines: bool, table: ProcessTable | None = None
) -> Status:
    workspace = record.workspace
    with project.backend(record, checked=False) as backend:
        status = work.status(record, backend, table)
        files = (it.subject for it in status.work if it.kind in FILE_KINDS)
        active = max(_written(record.home, [RECORD_FILE]), _written(workspace.path, files))
        status = replace(status, active=active, request=_request(workspace))
        return _add_changes(project, record, backend, status, count_lines)


def _add_changes(
    project: Project, record: Record, backend: IsolationBackend, status: Status, count_lines: bool
) -> Status:
    """A forecast that fails leaves the rest of the status as true as it was."""
    if status.missing or status.obstacles or not backend.overrides("changes"):
        return status
    try:
        if status.behind is None:
            status = replace(status, behind=backend.behind(record.workspace))
        if not (status.holds_work or status.unmerged or status.published):
            return replace(status, lines=Lines(0, 0) if count_lines else None)
        with Source(record, backend, "merge", status).reading() as changes:
            active = max(status.active, _written(record.workspace.path, changes.paths))
            clashes = conflicts.with_target(project, changes)
            status = replace(status, active=active, conflicts=clashes)
            if count_lines:
                status = replace(status, lines=_lines(backend, changes))
    except Cancelled:
        raise
    except (WorkpenError, OSError) as error:
        log.debug("no forecast for %s: %s", record.workspace.name, error)
    return status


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
