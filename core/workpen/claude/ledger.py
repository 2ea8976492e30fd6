"""What one running client has been given. Each hook is a new process, so this is on disk."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

from workpen.claude import places, shell
from workpen.model import Workspace
from workpen.system.files import children, delete_tree, write_atomically

_ABANDONED_AFTER = 7 * 86400


class Ledger:
    """Kept by process, not by session: `/clear` begins a new session in the same workspace.

    Without a folder, as when no client has named itself, it remembers nothing.
    """

    def __init__(self, folder: str | None) -> None:
        self.folder = Path(folder) if folder else None
        self.holds = Notes(self, "holds")
        """The path of each workspace that the client holds, by its id."""
        self.unannounced = Notes(self, "unannounced")
        """The ids of the workspaces that it has made, until the model has been told of them."""
        self.facts = Notes(self, "facts")
        self.pending = Notes(self, places.PENDING)

    def export(self, workspace: Workspace) -> None:
        """Give the workspace's `env` to the client's shells, while they are in it."""
        if folder := self.prepare():
            lines = shell.exports(str(workspace.path), workspace.env)
            shell.append(str(folder / places.SCRIPT), lines)

    def prepare(self) -> Path | None:
        if self.folder and not self.folder.exists():
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _clear_abandoned(self.folder.parent)
            self.folder.mkdir(exist_ok=True)
        return self.folder

    def close(self) -> None:
        if self.folder:
            delete_tree(self.folder)


class Notes:
    """Texts under keys of our own. Each is a file, so that hooks can write at the same time."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self._ledger, self._name = ledger, name

    def _file(self, key: str) -> Path | None:
        return self._ledger.folder and self._ledger.folder / self._name / f"{key}.note"

    def put(self, key: str, text: str = "") -> None:
        if self._ledger.prepare() and (file := self._file(key)):
            file.parent.mkdir(exist_ok=True)
            write_atomically(file, os.fsencode(text))

    def get(self, key: str) -> str | None:
        with suppress(FileNotFoundError):
            return os.fsdecode(file.read_bytes()) if (file := self._file(key)) else None
        return None

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def drop(self, key: str) -> bool:
        """Returns whether it was there, to only one of several callers."""
        with suppress(FileNotFoundError):
            if file := self._file(key):
                file.unlink()
                return True
        return False

    def all(self) -> dict[str, str]:
        files = children(self._ledger.folder / self._name) if self._ledger.folder else []
        texts = {file.stem: self.get(file.stem) for file in files if file.suffix == ".note"}
        return {key: text for key, text in texts.items() if text is not None}


def _clear_abandoned(clients: Path) -> None:
    """A killed client leaves its ledger. Age counts too: it may be alive in a container."""
    for folder in children(clients):
        with suppress(OSError, ValueError):
            is_old = time.time() - folder.stat().st_mtime > _ABANDONED_AFTER
            if is_old and not psutil.pid_exists(int(folder.name.partition("-")[0])):
                delete_tree(folder)
