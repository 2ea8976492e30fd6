"""Getting work out of a workspace: diff, merge and publish."""

from collections.abc import Callable, Sequence

from workpen.backend.base import IsolationBackend
from workpen.backend.diff import Diff
from workpen.backend.protocols import Delivery, Diffable, Mergeable, Publishable
from workpen.errors import Refused, Unsupported
from workpen.model import FILE_KINDS, Work, Workspace
from workpen.safety import in_use as usage
from workpen.safety import policy
from workpen.safety import work as inspection
from workpen.store.folder_mark import require_folder
from workpen.store.project import Repository
from workpen.store.records import Record
from workpen.system.fingerprints import Snapshot
from workpen.system.locks import lock
from workpen.system.process import run_script


def diff(repository: Repository, record: Record) -> Diff:
    workspace = record.workspace
    with repository.backend(record) as backend:
        if not isinstance(backend, Diffable):
            raise _unsupported(workspace, "diff")
        require_folder(record, backend)
        return Diff(backend.diff(workspace, inspection.staying_behind(workspace)))


def merge(repository: Repository, record: Record, message: str | None, squash: bool) -> str:
    workspace = record.workspace
    with repository.backend(record) as backend:
        if not isinstance(backend, Mergeable):
            raise _unsupported(workspace, "merge")

        def send(skip: set[str]) -> Delivery:
            with lock(repository.store.folder / "merge.lock"):
                return backend.merge(workspace, skip, message, squash)

        return _deliver(repository, record, backend, send)


def publish(repository: Repository, record: Record, message: str | None) -> str:
    workspace = record.workspace
    with repository.backend(record) as backend:
        if not isinstance(backend, Publishable):
            raise _unsupported(workspace, "publish")
        return _deliver(
            repository, record, backend, lambda skip: backend.publish(workspace, skip, message)
        )


def _deliver(
    repository: Repository,
    record: Record,
    backend: IsolationBackend,
    send: Callable[[set[str]], Delivery],
) -> str:
    """Make sure that the work is fit to leave, `send` all but what must stay, and note that."""
    workspace = record.workspace
    require_folder(record, backend)
    status = inspection.inspect(record, backend)
    if reasons := policy.unsettled(status):
        raise Refused(f"{workspace.name} is not ready: {'; '.join(reasons)}")
    reports = _check(repository, record, backend, status.work)

    before = Snapshot(workspace.path)
    before.add({work.subject for work in status.work if work.kind in FILE_KINDS})
    summary, sent = send(inspection.staying_behind(workspace) | reports)
    written_meanwhile = {path for path in before if not before.unchanged(path)}
    inspection.note_delivered(workspace, (w for w in sent if w.subject not in written_meanwhile))
    record.save()
    return summary


def _check(
    repository: Repository, record: Record, backend: IsolationBackend, before: Sequence[Work]
) -> set[str]:
    """Run `check`, and return the reports and caches that it left."""
    workspace, script = record.workspace, repository.trusted("check")
    if not script:
        return set()
    try:
        run_script("check", script, workspace, cwd=workspace.path)
    finally:
        new = set(inspection.inspect(record, backend).work) - set(before)
        reports = {work.subject for work in new if work.kind == "untracked"}
        # With somebody else at work in there, any of these may be theirs, and so stays work.
        if {user.pid for user in usage.Census().users(record)} <= usage.lineage():
            inspection.note_given(workspace, reports)
    return reports


def _unsupported(workspace: Workspace, ability: str) -> Unsupported:
    return Unsupported(f"the {workspace.backend} backend cannot {ability}")
