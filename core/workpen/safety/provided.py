"""The user's own files, given to a live workspace that lacks them.

They are included files: never delivered, and work only once they are edited.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from workpen.backend.base import IsolationBackend
from workpen.backend.diff import overlapping
from workpen.backend.protocols import IncludeMatcher
from workpen.backend.sparse import Cone, ancestors
from workpen.model import Workspace
from workpen.safety import work
from workpen.store.records import Record
from workpen.system.files import copy_file, through_link
from workpen.system.fingerprints import digest


def provide(
    record: Record, backend: IsolationBackend, paths: Sequence[str], link: bool, only_ignored: bool
) -> None:
    """Each path is given once, so what an agent deletes stays deleted. Copies are kept current."""
    workspace, cone = record.workspace, Cone.of(record.workspace.sparse)
    paths = [path for path in paths if (workspace.source / path).is_file()]
    if stale := [path for path in _untouched(record, paths) if _is_stale(workspace, path)]:
        _take_back(record, stale)
    if not (new := [path for path in paths if path not in record.provided]):
        return
    record.provided |= dict.fromkeys(new, "")
    # Outside a sparse checkout's folders, or deleted here, the path may be a tracked file's.
    new = [it for it in new if _is_free(workspace, it) and (not cone.whole or cone.holds(it))]
    if new and only_ignored:
        new = backend.ignored_in(workspace, new) if isinstance(backend, IncludeMatcher) else []
    deleted = overlapping(new, work.files(record, backend)) if new else ()
    _give(record, backend, {it: "link" if link else "copy" for it in new if it not in deleted})


@contextmanager
def set_aside(record: Record, backend: IsolationBackend, paths: Collection[str]) -> Iterator[None]:
    """Take files out for a while. Those whose place is still free afterwards come back."""
    kinds = {path: record.provided[path] for path in paths}
    _take_back(record, paths)
    try:
        yield
    finally:
        source = record.workspace.source
        free = (it for it in kinds if _is_free(record.workspace, it) and (source / it).is_file())
        _give(record, backend, {path: kinds[path] for path in free})


def in_the_way(record: Record, paths: Collection[str]) -> set[str]:
    """The untouched provided files at, or below, these paths."""
    return overlapping(_untouched(record, record.provided), set(paths))


def _untouched(record: Record, paths: Collection[str]) -> list[str]:
    given = [path for path in paths if record.provided.get(path)]
    return work.untouched_includes(record.workspace, given) if given else []


def _is_stale(workspace: Workspace, path: str) -> bool:
    here, there = ((top / path).resolve() for top in (workspace.path, workspace.source))
    return digest(str(here)) != digest(str(there))


def _is_free(workspace: Workspace, path: str) -> bool:
    return not (os.path.lexists(workspace.path / path) or through_link(workspace.path, path))


def _give(record: Record, backend: IsolationBackend, kinds: dict[str, str]) -> None:
    workspace = record.workspace
    if kinds:
        record.provided |= kinds
        work.note_included(workspace, kinds)  # before they exist, so that a crash leaks none
        given = [path for path, kind in record.provided.items() if kind]
        backend.ignore_links(workspace, [*record.symlink, *given])
        for path, kind in kinds.items():
            original, place = workspace.source / path, workspace.path / path
            made = (it for it in ancestors(path) if not (workspace.path / it).exists())
            record.provided |= {f"{folder}/": "" for folder in made}
            place.parent.mkdir(parents=True, exist_ok=True)
            if kind == "link":
                place.symlink_to(original)
            else:
                copy_file(original.resolve(), place)
        work.note_included(workspace, kinds, content=True)
        work.note_provisioned(workspace, kinds)
    record.save()


def _take_back(record: Record, paths: Collection[str]) -> None:
    top = record.workspace.path
    for path in paths:
        (top / path).unlink()
        del record.provided[path]
        with suppress(OSError):
            for folder in (it for it in ancestors(path) if f"{it}/" in record.provided):
                (top / folder).rmdir()
                del record.provided[f"{folder}/"]
    work.forget(record.workspace, paths)
    record.save()
