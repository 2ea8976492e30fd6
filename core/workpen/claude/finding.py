"""Finding the workspace at a path. Most sessions have none, and must not notice that we looked."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from workpen.config import plugins
from workpen.config.settings import REPOSITORY_FILE
from workpen.errors import UsageError
from workpen.model import Workspace
from workpen.store import backlinks as signposts
from workpen.store.project import Repository
from workpen.store.records import Store


def workspace_around(path: Path) -> Workspace | None:
    """The workspace that holds `path`, whether or not its folder is still there."""
    for store in _stores(path):
        for record in store.records(store.live, quiet=True):
            if record.finished and path.is_relative_to(record.workspace.path):
                return record.workspace
    return None


def was_made(folder: Path, name: str) -> bool:
    """Whether the repository around `folder` has a workspace of that name, if only in the trash."""
    try:
        store = Repository(folder, {}).store
    except UsageError:
        return False
    records = chain(store.records(store.live, quiet=True), store.records(store.trash, quiet=True))
    return any(record.workspace.name == name for record in records)


def _stores(path: Path) -> Iterator[Store]:
    """The records of each repository around `path`, for the innermost may be a nested one.

    Unlike `Workspaces`, this writes nothing, and asks no server whether a folder is a checkout.
    """
    if source := signposts.follow(path):
        yield Repository(source, {}).store
    marks = [REPOSITORY_FILE, *(f".{backend}" for backend in plugins.installed())]
    for folder in (path, *path.parents):
        if any(os.path.lexists(folder / mark) for mark in marks):
            yield Repository(folder, {}).store
