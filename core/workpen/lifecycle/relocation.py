"""Telling a repository that was moved or copied from one that is only mounted at a second path.

Workspaces follow a move, and a copy gives up the original's. At a second path, as in a container,
each side keeps the workspaces that it made and leaves the other's alone.
"""

import os
from pathlib import Path
from typing import NamedTuple

from workpen.errors import warning_on_failure
from workpen.store import backlinks, folder_mark, slots
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.files import mount_id, read_json, write_json
from workpen.system.locks import lock


class _Address(NamedTuple):
    """How the repository looked at one path of its store."""

    source: str
    inode: int
    """The inode number of the store's folder, which differs in a copy."""
    mount: str
    """The mount around the store. A rename stays within it."""


def follow_move(project: Project, only_reads: bool) -> None:
    store, source = project.store, str(project.source)
    noted = _Address(*read_json(store.addresses, {}).get(str(store.folder), ("", 0, "")))
    if noted.source == source and noted.mount:
        return
    here = _Address(source, store.folder.stat().st_ino, mount_id(store.folder))
    if only_reads and not _left_behind(project, _other_mounts(project, here)):
        return
    with lock(store.folder / "relocation.lock"):
        others = _other_mounts(project, here)
        for record in _left_behind(project, others):
            _relocate(project, record)
        store.index.unlink(missing_ok=True)
        write_json(store.addresses, others | {str(store.folder): here})
        (store.folder / "address.json").unlink(missing_ok=True)


def _other_mounts(project: Project, here: _Address) -> dict[str, _Address]:
    store = project.store
    known = {path: _Address(*it) for path, it in read_json(store.addresses, {}).items()}
    # Format 1 noted no mount or inode. A copy of its file shows by a later change time.
    if old := read_json(file := store.folder / "address.json", None):
        is_copy = file.stat().st_ctime > file.stat().st_mtime + 1
        if not is_copy and mount_id(Path(old[1])) != here.mount:
            known.setdefault(old[1], _Address(old[0], here.inode, ""))
    known.pop(str(store.folder), None)
    same_files = {path: it for path, it in known.items() if it.inode == here.inode}
    return {path: it for path, it in same_files.items() if it.mount != here.mount}


def _left_behind(project: Project, others: dict[str, _Address]) -> list[Record]:
    """The records that name an old path of the repository, and not that of another mount."""
    store = project.store
    areas = (store.live, store.trash, store.spares)
    found = (it for area in areas for it in store.records(area, quiet=True, all_mounts=True))
    here = (project.source, str(store.folder))
    return [
        it for it in found if (it.workspace.source, it.store) != here and it.store not in others
    ]


def _relocate(project: Project, record: Record) -> None:
    workspace, store = record.workspace, project.store
    old_source, old_store = workspace.source, Path(record.store)
    is_copy = old_store.is_dir() and not old_store.samefile(store.folder)
    # Beside a bare repository, another checkout can become the main one.
    has_stayed = old_store == store.folder and old_source.is_dir()

    def followed(path: Path) -> Path:
        """Where `path` is now, if it came along with the repository."""
        if has_stayed or (os.path.lexists(path) and not is_copy):
            return path
        moved = Path(os.path.normpath(project.source / os.path.relpath(path, old_source)))
        return moved if path.is_relative_to(old_source) or os.path.lexists(moved) else path

    path, tree = followed(workspace.path), followed(record.tree) if record.outside_tree else None
    shares_files = tree == record.tree or (record.state != "trashed" and path == workspace.path)
    if record.state == "spare" or (shares_files and is_copy):
        store.throw_away(record)  # files outside the store stay: they are the original's
        return

    if record.state == "trashed" and path == workspace.path and not has_stayed:
        path = project.root / path.name
    workspace.source, workspace.path = project.source, path
    record.store, record.outside_tree = str(store.folder), str(tree or "")
    if tree or record.state == "trashed" or path.exists():
        record.mount = folder_mark.mount_of_root(record)
    record.set_variables()
    if record.state == "ready":
        slots.claim_ports(record)  # a copy needs its own
    if record.state == "ready" and path.is_dir():
        backlinks.write(workspace, replace=True)
        failure = f"{workspace.name} could not follow the repository's move"
        with warning_on_failure(failure), project.backend(record) as backend:
            backend.relink(workspace)
    record.save()
