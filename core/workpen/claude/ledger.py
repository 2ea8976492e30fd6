"""What one running client has been given. Each hook is a new process, so this is on disk."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil
from platformdirs import user_state_path

from workpen.claude import shell
from workpen.claude.client import Client
from workpen.model import Workspace
from workpen.system.files import children, delete_tree, write_atomically

_ABANDONED_AFTER = 7 * 86400


class Ledger:
    """Kept by process, not by session: `/clear` begins a new session in the same workspace."""

    def __init__(self, client: Client) -> None:
        clients = user_state_path("workpen", appauthor=False) / "claude"
        self._folder = clients / client.key
        self._holds = self._folder / "holds"
        self._plugin = self._folder / "plugin"
        self.script = self._folder / "env.sh"
        """Gives a shell the `env` of whichever of the client's workspaces it is in."""

    def add(self, workspace: Workspace) -> None:
        self._prepare()
        write_atomically(self._holds / workspace.id, os.fsencode(workspace.path))
        shell.append(self.script, shell.exports(workspace))

    def drop(self, workspace: Workspace) -> None:
        (self._holds / workspace.id).unlink(missing_ok=True)

    def holds(self) -> dict[str, Path]:
        """The path of each workspace that the client holds, by its id."""
        notes = (note for note in children(self._holds) if not note.suffix)
        return {note.name: Path(os.fsdecode(note.read_bytes())) for note in notes}

    def note_plugin(self) -> None:
        self._prepare()
        self._plugin.touch()

    @property
    def has_plugin(self) -> bool:
        return self._plugin.exists()

    def close(self) -> None:
        delete_tree(self._folder)

    def _prepare(self) -> None:
        if not self._holds.exists():
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._clear_abandoned()
            self._holds.mkdir(parents=True, exist_ok=True)

    def _clear_abandoned(self) -> None:
        """A killed client leaves its ledger. Age counts too: it may be alive in a container."""
        for folder in children(self._folder.parent):
            with suppress(OSError, ValueError):
                is_old = time.time() - folder.stat().st_mtime > _ABANDONED_AFTER
                if is_old and not psutil.pid_exists(int(folder.name.partition("-")[0])):
                    delete_tree(folder)
