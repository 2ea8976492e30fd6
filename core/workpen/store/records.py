"""What we store about a workspace, and where. docs/safety.md describes the format."""

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from workpen.errors import DamagedRecord, WorkpenError
from workpen.model import Workspace
from workpen.system.files import children, delete_tree, write_json
from workpen.system.locks import Busy, lock

log = logging.getLogger("workpen")

FORMAT = 1
RECORD_FILE = "record.json"

State = Literal["creating", "ready", "removing", "detaching", "trashed", "restoring", "spare"]


@dataclass
class Record:
    """A workspace and the core's own facts about it. Saved before the step that it describes."""

    workspace: Workspace
    state: State
    store: str
    """The store that wrote this, which tells a moved repository from a copied one."""
    slot: int = 0
    stamp: str = ""
    """What marks the folder as ours; see `workpen.ownership`."""
    owner: dict[str, Any] | None = None
    used: float = 0.0
    teardown: str = ""
    """The approved command, from the moment that there may be something to tear down."""
    finished: bool = False
    """Whether the create ever completed."""
    made_folders: int = 0
    """How many folders above the workspace exist only for the sake of workspaces."""
    removed: float = 0.0
    reasons: list[str] = field(default_factory=list)
    """The work that it held when it was removed."""
    copied: bool = False
    """The backend cannot have the folder renamed, and the files now exist in both places."""
    size: int | None = None
    """Bytes in the trash, once measured."""
    lean: bool = False
    """The trash has shed all of it that it may."""
    far_tree: str = ""
    """Where the files rest when a rename cannot reach the store."""

    @property
    def home(self) -> Path:
        return self.workspace.home

    @property
    def tree(self) -> Path:
        """Where the files lie while they are in the trash, or a spare."""
        return Path(self.far_tree) if self.far_tree else self.home / "tree"

    def save(self, state: State | None = None) -> None:
        self.state = state or self.state
        workspace = {**vars(self.workspace), "path": str(self.workspace.path)}
        workspace["source"] = str(self.workspace.source)
        del workspace["home"]
        write_json(
            self.home / RECORD_FILE, {"format": FORMAT, **vars(self), "workspace": workspace}
        )

    def save_ready(self) -> None:
        self.finished, self.used = True, time.time()
        self.workspace.forced = self.workspace.keep_branch = False
        self.save("ready")

    def move_to(self, home: Path) -> None:
        self.home.rename(home)
        self.workspace.home = home

    @classmethod
    def load(cls, home: Path) -> "Record | None":
        path = home / RECORD_FILE
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format")) != FORMAT:
                raise DamagedRecord(f"{path} has format {version}; upgrade workpen to use it")
            stored = fields.pop("workspace")
            paths = {"path": Path(stored["path"]), "source": Path(stored["source"]), "home": home}
            record = cls(Workspace(**stored | paths), **fields)
            if not (paths["path"].is_absolute() and record.workspace.id.isalnum()):
                raise ValueError
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise DamagedRecord(
                f"{path} is damaged, so that workspace is left as it is."
                f" To manage it by hand from now on, move {home} away"
            ) from error
        return record


class Store:
    """One repository's records. A record's folder moves between these by renaming."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.live = folder / "live"
        self.trash = folder / "trash"
        self.spares = folder / "spares"
        self.garbage = folder / "garbage"
        self.busy = folder / "busy"
        self.logs = folder / "logs"

    def prepare(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in (self.live, self.trash, self.spares, self.garbage, self.busy):
            part.mkdir(exist_ok=True)

    def records(self, area: Path, *, quiet: bool = False) -> Iterator[Record]:
        for home in children(area):
            try:
                if record := Record.load(home):
                    yield record
            except DamagedRecord as error:
                log.log(logging.DEBUG if quiet else logging.WARNING, "%s", error)

    @contextmanager
    def claim(self, key: str, *, wait: bool = True) -> Iterator[None]:
        """Be the only one to act on a name.

        The lock file stays for as long as the record is mid-step, so after a crash the files in
        `busy` are exactly what needs finishing.
        """
        with lock(self.busy / key, wait=wait):
            try:
                yield
            finally:
                with suppress(OSError, DamagedRecord):
                    record = Record.load(self.live / key)
                    if record.state == "ready" if record else not (self.live / key).exists():
                        (self.busy / key).unlink()

    def throw_away(self, record: Record) -> None:
        """Give a record and its resting files up for deletion, at once."""
        record.move_to(self.new_garbage())

    def new_garbage(self) -> Path:
        return self.garbage / os.urandom(8).hex()

    def empty_garbage(self, *, wait: bool = True) -> None:
        with suppress(Busy), lock(self.folder / "garbage.lock", wait=wait):
            for home in children(self.garbage):
                try:
                    record = Record.load(home)
                    if record and record.far_tree and record.store == str(self.folder):
                        delete_tree(record.tree)
                    delete_tree(home)
                except (WorkpenError, OSError) as error:
                    log.warning("%s", error)
