"""One repository as every operation sees it: its settings, its store and its backends."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from workpen.backend import names
from workpen.backend.base import Context, IsolationBackend
from workpen.config import plugins, trust
from workpen.config.settings import REPOSITORY_FILE
from workpen.errors import ConfigError
from workpen.model import Progress, Workspace
from workpen.store import backlinks, detection, slots
from workpen.store.folders import Store
from workpen.store.records import Record
from workpen.system.files import can_rename


class Project:
    def __init__(
        self,
        start: Path,
        arguments: Mapping[str, object],
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self.start = start
        self.source, self.backend_name, self.settings, state = detection.locate(start, arguments)
        self.store = Store(state)
        self.progress = progress or (lambda progress: None)

    def started_in(self, folder: Path) -> "Project":
        other = copy(self)
        other.start = folder
        return other

    def trusted(self, key: str) -> Any:
        return trust.require(self.source, self.settings, key)

    @property
    def root(self) -> Path:
        """Where new workspaces go."""
        kind, parent = plugins.load(self.backend_name), self.source.parent
        default = kind.default_root.format(repository=self.source.name)
        has_room = parent != self.source and os.access(parent, os.W_OK)
        if kind.fallback_root and not (has_room and can_rename(parent, self.source)):
            default = kind.fallback_root
        root = (self.source / os.path.expanduser(self.trusted("root") or default)).resolve()
        around = self.store.folder.parent  # such as `.git`, or the whole of a bare repository
        private = self.store.folder if self.source.is_relative_to(around) else around
        if root == self.source or root.is_relative_to(private):
            raise ConfigError(f"root cannot be {root}; give workspaces a folder of their own")
        if not self.settings["root"] and root != Path(os.path.abspath(self.source / default)):
            trust.require_near(self.source, root)
        return root

    @contextmanager
    def backend(
        self, record: Record | None = None, *, name: str = "", checked: bool = True
    ) -> Iterator[IsolationBackend]:
        """The backend that made `record`, or else the one named, or that for new ones.

        Unless `checked`, its program may be missing: listing must work all the same.
        """
        name = record.workspace.backend if record else name or self.backend_name
        kind = plugins.load(name)
        if checked:
            kind.require()
        state = self.store.folder / "backends" / name
        if self.store.folder.exists():  # `doctor` leaves a repository without one as it is
            state.mkdir(parents=True, exist_ok=True)
        inside = slots.record_around(self.store, self.start) if self.start != self.source else None
        context = Context(
            source=self.source,
            start=self.start,
            inside=inside.workspace if inside else None,
            state=state,
            options=_Options(self, name),
            fetch_every=self.settings["fetch_every"],
            timeout=self.settings["timeout"],
            progress=self.progress,
            live=lambda: self._workspaces(self.store.live, name),
            trashed=lambda: self._workspaces(self.store.trash, name),
            colocated=[plugins.load(it) for it in detection.marked(self.source) if it != name],
        )
        with closing(kind.implementation()(context)) as backend:
            yield backend

    def _workspaces(self, area: Path, backend: str) -> list[Workspace]:
        return [
            replace(record.workspace, path=record.tree)
            if record.state == "trashed" or record.tree.exists()
            else record.workspace
            for record in self.store.records(area, quiet=True)
            if record.workspace.backend == backend
        ]

    def unlisted(self) -> list[str]:
        """The keys of the workspaces that the VCS does not list at their recorded paths."""
        folders = slots.live_folders(self.store)
        linked = plugins.load(self.backend_name).linked_folders(self.source) if folders else None
        return [] if linked is None else [key for key, it in folders.items() if it not in linked]

    def new_workspace(self, name: str, path: Path, base: str, sparse: Sequence[str]) -> Workspace:
        return Workspace(
            name=name,
            path=path,
            backend=self.backend_name,
            branch=None,
            base=base,
            env={},
            id=os.urandom(6).hex(),
            source=self.source,
            home=self.store.live / names.key(name),
            created=time.time(),
            fork=base,
            sparse=list(sparse),
        )


def workspace_around(path: Path) -> Workspace | None:
    """Look in each repository around `path`, because the innermost may lie in the workspace."""
    marks = [REPOSITORY_FILE, *(f".{backend}" for backend in plugins.installed())]
    marked = (it for it in (path, *path.parents) if any(os.path.lexists(it / m) for m in marks))
    for folder in filter(None, (backlinks.follow(path), *marked)):
        project = Project(folder, {})
        if record := slots.record_around(project.store, path) or _moved_around(project, path):
            return record.workspace
    return None


def _moved_around(project: Project, path: Path) -> Record | None:
    """One that the VCS has moved since the last operation, as the next will record it."""
    for record in filter(None, map(project.store.at_rest, project.unlisted())):
        with project.backend(record, checked=False) as backend:
            folder = backend.find_unlinked(record.workspace)
        if folder and path.is_relative_to(folder):
            record.workspace.path = folder
            record.set_variables()
            return record
    return None


class _Options(Mapping[str, Any]):
    """A backend's options. Reading one that lacks the trust it needs is an error."""

    def __init__(self, project: Project, backend: str) -> None:
        self._project = project
        self._backend = backend

    def __getitem__(self, key: str) -> Any:
        return self._project.trusted(f"{self._backend}.{key}")

    def __iter__(self) -> Iterator[str]:
        return iter(plugins.load(self._backend).options)

    def __len__(self) -> int:
        return len(plugins.load(self._backend).options)
