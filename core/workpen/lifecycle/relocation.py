"""Following a repository that was moved, and disowning the original's workspaces in a copy."""

import logging
import os
from pathlib import Path

from workpen.backend.protocols import Relinkable
from workpen.errors import WorkpenError
from workpen.store import backlinks as signposts
from workpen.store.project import Repository, publish_variables
from workpen.store.records import Record
from workpen.system.files import read_json, write_json
from workpen.system.locks import lock

log = logging.getLogger("workpen")


def follow_move(repository: Repository) -> None:
    store = repository.store
    address = store.folder / "address.json"
    here = [str(repository.source), str(store.folder)]
    if read_json(address, None) == here:
        return
    with lock(store.folder / "relocation.lock"):
        for area in (store.live, store.trash, store.spares):
            for record in store.records(area, quiet=True):
                if [str(record.workspace.source), record.store] != here:
                    _relocate(repository, record)
        write_json(address, here)


def _relocate(repository: Repository, record: Record) -> None:
    workspace, store = record.workspace, repository.store
    old_source, old_store = workspace.source, Path(record.store)
    is_copy = old_store.is_dir() and not old_store.samefile(store.folder)

    def followed(path: Path) -> Path:
        """Where `path` is now, if it came along with the repository."""
        if os.path.lexists(path) and not is_copy:
            return path
        moved = Path(os.path.normpath(repository.source / os.path.relpath(path, old_source)))
        return moved if path.is_relative_to(old_source) or os.path.lexists(moved) else path

    path, tree = followed(workspace.path), followed(record.tree) if record.far_tree else None
    shares_files = tree == record.tree or (record.state != "trashed" and path == workspace.path)
    if record.state == "spare" or (shares_files and is_copy):
        store.throw_away(record)  # its `store` is not ours, so files outside are left alone
        return

    if record.state == "trashed" and path == workspace.path:
        path = repository.root / path.name
    workspace.source, workspace.path = repository.source, path
    record.store, record.far_tree = str(store.folder), str(tree or "")
    publish_variables(record)
    if record.state == "ready" and path.is_dir():
        signposts.plant(workspace, replace=True)
        try:
            with repository.backend(record) as backend:
                if isinstance(backend, Relinkable):
                    backend.relink(workspace)
        except WorkpenError as error:
            log.warning("%s could not follow the repository's move: %s", workspace.name, error)
    record.save()
