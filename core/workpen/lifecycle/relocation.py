"""Following a repository that was moved, and keeping a copy away from the original's workspaces."""

import os
from pathlib import Path

from workpen.errors import warning_on_failure
from workpen.store import backlinks
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.files import read_json, write_json
from workpen.system.locks import lock


def follow_move(project: Project) -> None:
    store = project.store
    address = store.folder / "address.json"
    here = [str(project.source), str(store.folder)]
    if read_json(address, None) == here:
        return
    with lock(store.folder / "relocation.lock"):
        for area in (store.live, store.trash, store.spares):
            for record in store.records(area, quiet=True):
                if [str(record.workspace.source), record.store] != here:
                    _relocate(project, record)
        store.index.unlink(missing_ok=True)
        write_json(address, here)


def _relocate(project: Project, record: Record) -> None:
    workspace, store = record.workspace, project.store
    old_source, old_store = workspace.source, Path(record.store)
    is_copy = old_store.is_dir() and not old_store.samefile(store.folder)

    def followed(path: Path) -> Path:
        """Where `path` is now, if it came along with the repository."""
        if os.path.lexists(path) and not is_copy:
            return path
        moved = Path(os.path.normpath(project.source / os.path.relpath(path, old_source)))
        return moved if path.is_relative_to(old_source) or os.path.lexists(moved) else path

    path, tree = followed(workspace.path), followed(record.tree) if record.outside_tree else None
    shares_files = tree == record.tree or (record.state != "trashed" and path == workspace.path)
    if record.state == "spare" or (shares_files and is_copy):
        store.throw_away(record)  # files outside the store stay: they are the original's
        return

    if record.state == "trashed" and path == workspace.path:
        path = project.root / path.name
    workspace.source, workspace.path = project.source, path
    record.store, record.outside_tree = str(store.folder), str(tree or "")
    record.set_variables()
    if record.state == "ready" and path.is_dir():
        backlinks.write(workspace, replace=True)
        failure = f"{workspace.name} could not follow the repository's move"
        with warning_on_failure(failure), project.backend(record) as backend:
            backend.relink(workspace)
    record.save()
