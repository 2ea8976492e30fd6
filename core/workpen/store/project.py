"""One repository as every operation sees it: settings, records and backends."""

import errno
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from workpen.backend import names
from workpen.backend.base import Context, IsolationBackend
from workpen.config import plugins, trust
from workpen.errors import ConfigError, DamagedRecord, NameTaken, NotFound
from workpen.model import Progress, Workspace
from workpen.store import backlinks as signposts
from workpen.store import detection
from workpen.store.records import Record, Store
from workpen.system.files import read_json, write_json
from workpen.system.locks import lock


class Repository:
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

    def trusted(self, key: str) -> Any:
        return trust.require(self.source, self.settings, key)

    @property
    def root(self) -> Path:
        """Where new workspaces go."""
        default = plugins.load(self.backend_name).default_root.format(repository=self.source.name)
        root = (self.source / os.path.expanduser(self.trusted("root") or default)).resolve()
        around = self.store.folder.parent  # `.git`, say; in a bare repository, all of it
        private = self.store.folder if self.source.is_relative_to(around) else around
        if root == self.source or root.is_relative_to(private):
            raise ConfigError(f"root cannot be {root}; give workspaces a folder of their own")
        if not self.settings["root"] and root != Path(os.path.abspath(self.source / default)):
            trust.require_near(self.source, root)
        return root

    @contextmanager
    def backend(
        self, record: Record | None = None, *, checked: bool = True
    ) -> Iterator[IsolationBackend]:
        """The backend that made `record`, or without one, the backend for new workspaces.

        Unless `checked`, its program may be missing: listing must work all the same.
        """
        name = record.workspace.backend if record else self.backend_name
        kind = plugins.load(name)
        if checked:
            kind.require()
        state = self.store.folder / "backends" / name
        state.parent.mkdir(exist_ok=True)
        state.mkdir(exist_ok=True)
        context = Context(
            source=self.source,
            start=self.start,
            inside=self._workspace_around(self.start),
            state=state,
            options=_Options(self, name),
            fetch_every=self.settings["fetch_every"],
            progress=self.progress,
        )
        with closing(kind(context)) as backend:
            yield backend

    def find(self, which: Workspace | str) -> Record:
        name = which if isinstance(which, str) else which.name
        record = Record.load(self.store.live / self.key(which))
        stale = record and isinstance(which, Workspace) and which != record.workspace
        if not record or stale or record.state == "creating":
            raise NotFound(f"there is no workspace {name!r}; see: workpen list")
        return record

    @staticmethod
    def key(which: Workspace | str) -> str:
        name = which if isinstance(which, str) else which.name
        if (number := names.request_number(name)) is not None:
            name = f"pr-{number}"
        names.validate(name.replace("+", "/"))
        return names.key(name)

    def live(self) -> list[Record]:
        ready = (
            record for record in self.store.records(self.store.live) if record.state == "ready"
        )
        return sorted(ready, key=lambda record: record.workspace.created)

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
            sparse=list(sparse),
        )

    def admit(self, record: Record) -> None:
        """Give a workspace its slot, its record and a place for its folder."""
        workspace = record.workspace
        home = self.store.live / names.key(workspace.name)
        with lock(self.store.folder / "admission.lock"):
            places = self._places()
            taken = {slot for slot, _, _ in places.values()}
            if not record.slot or record.slot in taken:
                record.slot = next(slot for slot in count(1) if slot not in taken)
            root = workspace.path.parent
            inherited = [made for _, other, made in places.values() if other == str(root)]
            absent = sum(not folder.exists() for folder in workspace.path.parents)
            record.made_folders = max([absent, *inherited])
            write_json(self.store.folder / "places.json", places | {home.name: _place(record)})
            publish_variables(record)
            root.mkdir(parents=True, exist_ok=True)
            signposts.plant(workspace)
            workspace.home.mkdir(exist_ok=True)
            record.save()
            record.move_to(home)

    def _places(self) -> dict[str, tuple[int, str, int]]:
        """Each live workspace's `_place`, through a cache that spares reading every record."""
        cached, places = read_json(self.store.folder / "places.json", {}), {}
        for key in os.listdir(self.store.live):
            if key in cached:
                places[key] = cached[key]
            else:
                with suppress(DamagedRecord):
                    if record := Record.load(self.store.live / key):
                        places[key] = _place(record)
        return places

    def dismiss(self, record: Record) -> None:
        """Clear the place that `admit` made."""
        root = record.workspace.path.parent
        with lock(self.store.folder / "admission.lock"):
            signposts.pull(record.workspace)
            if set(os.listdir(self.store.live)) <= {record.home.name}:
                signposts.clear(root)
                with suppress(OSError):
                    for folder in record.workspace.path.parents[: record.made_folders]:
                        folder.rmdir()

    def require_free(self, path: Path) -> None:
        if os.path.lexists(path):
            raise NameTaken(f"{path} is in the way and is not ours; move it, or use another name")

    def far_tree(self, root: Path, workspace_id: str) -> str:
        """Where files from `root` can rest by a rename, if that is not in the store."""
        existing = next(folder for folder in (root, *root.parents) if folder.exists())
        if _can_rename(existing, self.store.folder):
            return ""
        root.mkdir(parents=True, exist_ok=True)
        (root / signposts.SIDE_FOLDER).mkdir(mode=0o700, exist_ok=True)
        return str(root / signposts.SIDE_FOLDER / workspace_id)

    def _workspace_around(self, start: Path) -> Workspace | None:
        for folder in (start, *start.parents):
            with suppress(DamagedRecord):
                record = folder.name and Record.load(self.store.live / folder.name.lower())
                if record and record.workspace.path == folder:
                    return record.workspace
        return None


def _place(record: Record) -> tuple[int, str, int]:
    return record.slot, str(record.workspace.path.parent), record.made_folders


def publish_variables(record: Record) -> None:
    workspace = record.workspace
    workspace.env |= {
        "WORKPEN_NAME": workspace.name,
        "WORKPEN_PATH": str(workspace.path),
        "WORKPEN_SOURCE": str(workspace.source),
        "WORKPEN_BASE": workspace.base,
        "WORKPEN_SLOT": str(record.slot),
    }


def without_folder(workspace: Workspace) -> Workspace:
    """The workspace as a backend should see it when the folder at its path is not ours."""
    absent = workspace.home / "absent" / workspace.path.name
    return replace(workspace, path=absent, env=workspace.env | {"WORKPEN_PATH": str(absent)})


class _Options(Mapping[str, Any]):
    """A backend's options. Reading one that lacks the trust it needs is an error."""

    def __init__(self, repository: Repository, backend: str) -> None:
        self._repository = repository
        self._backend = backend

    def __getitem__(self, key: str) -> Any:
        return self._repository.trusted(f"{self._backend}.{key}")

    def __iter__(self) -> Iterator[str]:
        return iter(plugins.load(self._backend).options)

    def __len__(self) -> int:
        return len(plugins.load(self._backend).options)


def _can_rename(one: Path, other: Path) -> bool:
    if one.stat().st_dev != other.stat().st_dev:
        return False
    # Two bind mounts of one device do not allow it either. Linux says so before it looks for
    # the file, so a name that does not exist will do.
    name = os.urandom(8).hex()
    try:
        os.rename(one / name, other / name)
    except OSError as error:
        return error.errno != errno.EXDEV
    return True
