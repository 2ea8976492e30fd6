"""Links from a workspace to what it shares with the main checkout. They are never committed."""

import os
from collections.abc import Sequence

from workpen.backend.base import IsolationBackend
from workpen.backend.diff import overlapping
from workpen.backend.protocols import IncludeMatcher
from workpen.backend.sparse import Cone
from workpen.errors import ConfigError, log
from workpen.model import Workspace
from workpen.safety import work
from workpen.store.records import Record
from workpen.system.files import copy_file, through_link


def link(record: Record, backend: IsolationBackend) -> list[str]:
    """Share folders with the main checkout. Those that it lacks are skipped."""
    workspace, linked = record.workspace, []
    for folder in record.symlink:
        shared = workspace.source / folder
        if not shared.exists():
            continue
        if not shared.resolve().is_relative_to(workspace.source):
            raise ConfigError(f"symlink: {folder} leads outside the repository")
        if _is_taken(workspace, folder):
            log.warning("%s is not linked, because the checkout has something there", folder)
        else:
            _add(workspace, folder)
            linked.append(folder)
    record.symlink = linked
    _note(record, backend, linked)
    return linked


def provide(
    record: Record, backend: IsolationBackend, paths: Sequence[str], copy: bool, only_ignored: bool
) -> None:
    """Add what the workspace lacks, unless that may be a tracked file that it has left out."""
    workspace, cone = record.workspace, Cone.of(record.workspace.sparse)
    paths = [
        path
        for path in paths
        if (workspace.source / path).exists()
        and not _is_taken(workspace, path)
        and (not workspace.sparse or cone.holds(path))
    ]
    if paths and only_ignored:
        paths = backend.ignored_in(workspace, paths) if isinstance(backend, IncludeMatcher) else []
    if paths:
        deleted = overlapping(paths, work.files(record, backend))
        added = [path for path in paths if path not in deleted]
        for path in added:
            _add(workspace, path, copy)
        record.symlink = list(dict.fromkeys([*record.symlink, *added]))
        _note(record, backend, added)
        record.save()


def _is_taken(workspace: Workspace, path: str) -> bool:
    return os.path.lexists(workspace.path / path) or bool(through_link(workspace.path, path))


def _add(workspace: Workspace, path: str, copy: bool = False) -> None:
    shared, place = workspace.source / path, workspace.path / path
    place.parent.mkdir(parents=True, exist_ok=True)
    if copy:
        copy_file(shared.resolve(), place)
    else:
        place.symlink_to(shared, target_is_directory=shared.is_dir())


def _note(record: Record, backend: IsolationBackend, new: Sequence[str]) -> None:
    if new:
        work.note_provisioned(record.workspace, new)
        backend.ignore_links(record.workspace, record.symlink)
