"""Taking over checkouts that other tools have made, where they stand and with their work."""

import re
import time
from itertools import count
from pathlib import Path

from workpen.backend import names
from workpen.backend.base import IsolationBackend
from workpen.errors import Unsupported, UsageError
from workpen.lifecycle import recovery
from workpen.model import Workspace
from workpen.store import folder_mark, slots
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.locks import lock


def adoptable(project: Project) -> list[Path]:
    with project.backend(checked=False) as backend:
        return list(backend.strays())


def adopt(project: Project, path: Path) -> Workspace:
    """A folder that is a workspace already is returned as it is."""
    with project.backend() as backend, lock(project.store.folder / "adoption.lock"):
        if not backend.overrides("take_over"):
            raise Unsupported(f"the {project.backend_name} backend has no worktrees to adopt")
        around = (it for it in backend.strays() if path.is_relative_to(it))
        if folder := max(around, default=None):
            return _take_over(project, backend, folder)
        if record := slots.record_around(project.store, path):
            return record.workspace
    raise UsageError(f"{path} is in no linked worktree of {project.source}")


def _take_over(project: Project, backend: IsolationBackend, folder: Path) -> Workspace:
    """The record is whole from its first write, so no recovery can mistake it for a half create."""
    stem = _name_for(project, folder)
    numbered = (f"{stem}-{number}" for number in count(2))
    name = stem
    while True:
        with project.store.claim(names.key(name)):
            if recovery.settle(project, names.key(name)):
                name = next(numbered)
                continue
            workspace = project.new_workspace(name, folder, "", ())
            workspace.branch = project.settings["branch_prefix"] + name
            workspace.is_adopted = True
            backend.take_over(workspace)
            record = Record(workspace, "ready", str(project.store.folder))
            record.finished, record.used = True, time.time()
            folder_mark.apply(record)
            slots.reserve(project.store, record)
            return workspace


def _name_for(project: Project, folder: Path) -> str:
    """Codex and others give each worktree the repository's name, in a folder of its own."""
    given = folder.parent.name if folder.name == project.source.name else folder.name
    name = re.sub(r"[^\w.-]+", "-", given, flags=re.ASCII).strip(".-")[: names.MAX_LENGTH - 4]
    return name if names.is_valid(name) else "adopted"
