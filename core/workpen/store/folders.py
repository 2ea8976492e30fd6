"""The folders in which one repository's records lie. A record moves between them by renaming."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workpen.backend import names
from workpen.errors import DamagedRecord, NameTaken, NotFound, log, warning_on_failure
from workpen.model import Workspace
from workpen.store import backlinks, schema
from workpen.store.records import Record
from workpen.system.files import can_rename, children, delete_tree, nearest_existing
from workpen.system.locks import Busy, lock


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.live = folder / "live"
        self.trash = folder / "trash"
        self.spares = folder / "spares"
        self.garbage = folder / "garbage"
        self.busy = folder / "busy"
        self.deliveries = folder / "deliveries"
        self.lost = folder / "lost"
        self.logs = folder / "logs"
        self.index = folder / "index.json"
        self.addresses = folder / "addresses.json"
        self.janitor_log = folder / "janitor.log"

    def prepare(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in (self.live, self.trash, self.spares, self.garbage, self.busy):
            part.mkdir(exist_ok=True)
        schema.upgrade_store(self.folder)

    def load(self, key: str) -> Record | None:
        """A live record. One that was made at another mount of the repository is refused."""
        record = Record.load(self.live / key)
        if record and record.store != str(self.folder):
            raise NameTaken(
                f"{record.workspace.name} was made where this repository is mounted at"
                f" {record.workspace.source}; use it there. If that path is gone for ever,"
                f" delete {self.addresses}"
            )
        return record

    def at_rest(self, key: str) -> Record | None:
        """A live record, if it is sound, of this mount, and not in the middle of a step."""
        with suppress(DamagedRecord, NameTaken):
            if (record := self.load(key)) and record.state == "ready":
                return record
        return None

    def records(
        self, area: Path, *, quiet: bool = False, all_mounts: bool = False
    ) -> Iterator[Record]:
        for home in children(area):
            try:
                record = Record.load(home)
                if record and (all_mounts or record.store == str(self.folder)):
                    yield record
            except DamagedRecord as error:
                log.log(logging.DEBUG if quiet else logging.WARNING, "%s", error)

    def ready(self) -> list[Record]:
        """Oldest first."""
        ready = (record for record in self.records(self.live) if record.state == "ready")
        return sorted(ready, key=lambda record: record.workspace.created)

    def find(self, which: Workspace | str) -> Record:
        name = which if isinstance(which, str) else which.name
        record = self.load(names.key(name))
        is_another = record and isinstance(which, Workspace) and which != record.workspace
        if not record or is_another or record.state == "creating":
            raise NotFound(f"there is no workspace {name!r}; see: workpen list")
        return record

    @contextmanager
    def claim(self, key: str, *, wait: bool = True) -> Iterator[None]:
        """Be the only one to act on a name.

        The lock file stays for as long as the record is in the middle of a step, so after a
        crash the files in `busy` name the workspaces that need recovery.
        """
        with lock(self.busy / key, wait=wait):
            try:
                yield
            finally:
                with suppress(OSError, DamagedRecord):
                    record = Record.load(self.live / key)
                    if record.state == "ready" if record else not (self.live / key).exists():
                        (self.busy / key).unlink()

    def outside_tree(self, root: Path, workspace_id: str) -> str:
        """Where to rename a folder in `root` to, if a rename cannot reach the store."""
        if can_rename(nearest_existing(root), self.folder):
            return ""
        root.mkdir(parents=True, exist_ok=True)
        (root / backlinks.SIDE_FOLDER).mkdir(mode=0o700, exist_ok=True)
        return str(root / backlinks.SIDE_FOLDER / workspace_id)

    def throw_away(self, record: Record) -> None:
        """Queue a record and its `tree` for deletion. This is only a rename."""
        record.move_to(self.new_garbage())

    def new_garbage(self) -> Path:
        return self.garbage / os.urandom(8).hex()

    def empty_garbage(self, *, wait: bool = True) -> None:
        with suppress(Busy), lock(self.folder / "garbage.lock", wait=wait):
            for home in children(self.garbage):
                with warning_on_failure("some files are not deleted yet"):
                    record = Record.load(home)
                    if record and record.outside_tree and record.store == str(self.folder):
                        delete_tree(record.tree)
                    delete_tree(home)
