"""What a workspace holds: the backend's findings, less the files that we put there ourselves."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from workpen.backend.base import IsolationBackend
from workpen.backend.include import INCLUDE_FILE, select_includes
from workpen.backend.protocols import IncludeMatcher
from workpen.errors import Cancelled, DamagedRecord, warning_on_failure
from workpen.model import FILE_KINDS, Damage, Status, Work, Workspace
from workpen.safety.in_use import ProcessTable, live_owner
from workpen.store.folder_mark import is_ours, require_mounted, without_folder
from workpen.store.records import Record
from workpen.system.fingerprints import Snapshot, digest

_LEFT_OUT = ("included", "given")
"""The lists of the files that must not be delivered."""


def status(record: Record, backend: IsolationBackend, table: ProcessTable | None = None) -> Status:
    """Unlike `inspect`, this may ask a server."""
    workspace, found = record.workspace, inspect(record, backend)
    if any(it.kind == "commit" for it in found.work):
        with warning_on_failure(f"the server was not asked what {workspace.name} has pushed"):
            if backend.learn_of_pushes(workspace):
                found = inspect(record, backend)
    found = replace(found, can_merge=backend.can_merge())
    return replace(found, users=(table or ProcessTable()).users(record), holder=live_owner(record))


def inspect(record: Record, backend: IsolationBackend) -> Status:
    """Whatever goes wrong counts as work, a bug in the backend too."""
    workspace = record.workspace
    try:
        backend.require()
        require_mounted(record)
        if not is_ours(record, backend):
            return replace(backend.inspect(without_folder(workspace)), missing=True)
        seen = backend.inspect(workspace)
        found = [*seen.work, *edited_includes(workspace)]
        given = _snapshot(workspace, "given")
        found = [it for it in found if not _untouched(given, it)]
        delivered = _delivered(workspace, found)
        gone = [it for it in found if delivered[it.kind].unchanged(it.subject, it.detail)]
        safe = set(gone).difference(backend.undelivered(workspace, gone) if gone else ())
        work = [it for it in found if it not in safe]
        is_merged = seen.landed or (bool(safe) and not seen.published)
        return replace(seen, work=work, landed=is_merged and len(safe) == len(set(gone)))
    except Cancelled:
        raise
    except Exception as error:
        return Status.unknown(str(error) or type(error).__name__)


def files(record: Record, backend: IsolationBackend) -> set[str]:
    return {it.subject for it in inspect(record, backend).work if it.kind in FILE_KINDS}


def note_included(workspace: Workspace, paths: Iterable[str], *, content: bool = False) -> None:
    included = _snapshot(workspace, "included")
    included.add(paths, content=content)
    included.save()


def note_provisioned(workspace: Workspace, paths: Iterable[str]) -> None:
    """These came from `symlink` or `setup`: they are not work until somebody changes them."""
    given = _snapshot(workspace, "given")
    given.add(paths)
    given.save()


def forget(workspace: Workspace, paths: Collection[str]) -> None:
    """Whatever comes to lie at these paths is the agent's again."""
    for snapshot in (_snapshot(workspace, name) for name in _LEFT_OUT):
        snapshot.forget(paths)
        snapshot.save()


def untouched_includes(workspace: Workspace, paths: Iterable[str]) -> list[str]:
    included = _snapshot(workspace, "included")
    return [it for it in paths if included.unchanged(it) and os.path.lexists(workspace.path / it)]


def note_delivered(workspace: Workspace, works: Sequence[Work]) -> None:
    """A merge or a publish has put these somewhere safe: they are not work until they change."""
    delivered = _delivered(workspace, works)
    for work in works:
        delivered[work.kind].add([work.subject], note=work.detail)
    for snapshot in delivered.values():
        snapshot.save()


def excluded_files(workspace: Workspace) -> set[str]:
    """What diff, merge and publish leave out: included files, and unchanged provisioned ones."""
    given = _snapshot(workspace, "given")
    return included_files(workspace) | {path for path in given if given.unchanged(path)}


def included_files(workspace: Workspace) -> set[str]:
    return set(_snapshot(workspace, "included"))


def includable(workspace: Workspace, backend: IsolationBackend) -> set[str]:
    """The files that a new workspace would be given now."""
    if isinstance(backend, IncludeMatcher) and (workspace.source / INCLUDE_FILE).is_file():
        return set(select_includes(workspace, backend))
    return set()


def edited_includes(workspace: Workspace) -> list[Work]:
    included = _snapshot(workspace, "included")
    return [
        Work("included", path)
        for path in included
        if not included.unchanged(path)
        and os.path.lexists(workspace.path / path)
        and digest(f"{workspace.path}/{path}") != digest(f"{workspace.source}/{path}")
    ]


def _untouched(given: Snapshot, work: Work) -> bool:
    return work.kind in FILE_KINDS - {"staged"} and given.unchanged(work.subject)


def _delivered(workspace: Workspace, works: Iterable[Work]) -> dict[str, Snapshot]:
    return {kind: _snapshot(workspace, f"delivered-{kind}") for kind in {it.kind for it in works}}


def damage(workspace: Workspace, backend: IsolationBackend) -> Iterator[Damage]:
    """Without its fingerprints a file is work again. Included ones must also stay behind."""

    def list_included() -> None:
        included = Snapshot(workspace.path, workspace.home / "included.json")
        included.name(includable(workspace, backend))
        included.save()

    for file in (workspace.home / f"{name}.json" for name in _LEFT_OUT):
        if Snapshot(workspace.path, file).is_damaged:
            yield Damage(file, list_included if file.stem == "included" else file.unlink)


def _snapshot(workspace: Workspace, name: str) -> Snapshot:
    snapshot = Snapshot(workspace.path, file := workspace.home / f"{name}.json")
    if snapshot.is_damaged and name in _LEFT_OUT:
        raise DamagedRecord(f"{file} is damaged; run: workpen doctor --repair")
    return snapshot
