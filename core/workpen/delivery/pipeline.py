"""Getting work out of a workspace: diff, merge and publish."""

from collections.abc import Callable, Sequence
from typing import cast

from workpen.backend import branches
from workpen.backend.base import IsolationBackend
from workpen.backend.diff import Diff
from workpen.backend.protocols import Deliverable, Delivery
from workpen.errors import Refused, Unsupported
from workpen.model import FILE_KINDS, Work
from workpen.safety import in_use, work
from workpen.store.folder_mark import require_folder
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.fingerprints import Snapshot
from workpen.system.locks import lock
from workpen.system.process import run_script

_Send = Callable[[set[str]], Delivery]


def diff(project: Project, record: Record) -> Diff:
    with project.backend(record) as backend:
        able = _require(record, backend, "diff")
        return Diff(able.diff(record.workspace, work.excluded_files(record.workspace)))


def merge(project: Project, record: Record, message: str | None, squash: bool) -> str:
    with project.backend(record) as backend:
        able = _require(record, backend, "merge")

        def send(skip: set[str]) -> Delivery:
            with lock(project.store.folder / "merge.lock"):
                return able.merge(record.workspace, skip, message, squash)

        return _deliver(project, record, backend, send)


def publish(project: Project, record: Record, message: str | None) -> str:
    workspace = record.workspace
    branch = project.settings["branch_prefix"] + workspace.path.name
    with project.backend(record) as backend:
        able = _require(record, backend, "publish")

        def send(skip: set[str]) -> Delivery:
            branches.make_for_publish(backend, workspace, branch, skip, message, record.save)
            delivery = able.publish(workspace, skip, message)
            branches.note_published(backend, workspace)
            return delivery

        return _deliver(project, record, backend, send)


def _require(record: Record, backend: IsolationBackend, method: str) -> Deliverable:
    if not backend.overrides(method):
        raise Unsupported(f"the {record.workspace.backend} backend cannot {method}")
    require_folder(record, backend)
    return cast(Deliverable, backend)


def _deliver(project: Project, record: Record, backend: IsolationBackend, send: _Send) -> str:
    """Run `check`, `send` the work without the excluded files, and note what was delivered."""
    workspace = record.workspace
    status = work.inspect(record, backend)
    if status.obstacles:
        raise Refused(f"{workspace.name} is not ready: {'; '.join(status.obstacles)}")
    reports = _check(project, record, backend, status.work)

    before = Snapshot(workspace.path)
    before.add({it.subject for it in status.work if it.kind in FILE_KINDS})
    summary, sent = send(work.excluded_files(workspace) | reports)
    written_meanwhile = {path for path in before if not before.unchanged(path)}
    work.note_delivered(workspace, [it for it in sent if it.subject not in written_meanwhile])
    record.save()
    return summary


def _check(
    project: Project, record: Record, backend: IsolationBackend, before: Sequence[Work]
) -> set[str]:
    """Run `check`, and return the reports and caches that it left."""
    workspace, script = record.workspace, project.trusted("check")
    if not script:
        return set()
    try:
        run_script("check", script, workspace, cwd=workspace.path)
    finally:
        new = set(work.inspect(record, backend).work) - set(before)
        reports = {it.subject for it in new if it.kind == "untracked"}
        # If another process works in the folder, it may have written these, so they stay work.
        if {user.pid for user in in_use.ProcessTable().users(record)} <= in_use.lineage():
            work.note_provisioned(workspace, reports)
    return reports
