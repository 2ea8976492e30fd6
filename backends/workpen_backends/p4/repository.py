"""Which client is the user's, which is a workspace's, and the connections to their servers."""

import os
import tempfile
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NotRequired, TypedDict, cast

from workpen import Cancelled, ConfigError, WorkpenError, Workspace, is_folder, log
from workpen_backends.p4 import PerforceBackend, settings
from workpen_backends.p4.client import Client
from workpen_backends.p4.runner import Connection
from workpen_backends.p4.timeouts import Timeouts

_BEFORE_SETTINGS = Timeouts(connection=10, command=10)

LEDGER = "p4-merged.json"
"""In a workspace's `home`, from its first merge on."""


class Stored(TypedDict):
    client: str
    port: str
    user: str
    config: str
    """The name of its P4CONFIG file."""
    main: str
    """The user's client."""
    revision: str
    """What was synced: a change, a label, or the client whose have list was copied."""
    since: NotRequired[int]
    """The server's newest change when it was made. What it submits has a higher number."""
    links: NotRequired[list[str]]
    """Its `symlink` folders."""
    marked: NotRequired[list[str]]
    """The files into which the last sync wrote conflict markers."""
    landed: NotRequired[bool]
    """Whether a sync has found its work in the depot."""
    targets: NotRequired[list[str]]
    """The ids of the workspaces that it was merged into."""


def stored(workspace: Workspace) -> Stored:
    return cast(Stored, workspace.data)


def own_files(workspace: Workspace) -> set[str]:
    """The settings that workpen writes into a workspace. They are never work."""
    return {stored(workspace)["config"], settings.LINKS_FILE}


class P4Repository(PerforceBackend):
    """What all the backend's jobs have in common. Settings come only from the main checkout."""

    @cached_property
    def _connections(self) -> dict[tuple[str, str, Path], Connection]:
        return {}

    @cached_property
    def main(self) -> Client:
        source, connection = self.context.source, self._connection("", "")
        name = connection.main_client
        if not name:
            raise ConfigError(f"P4CLIENT is not set in {source}; run: p4 set P4CLIENT=NAME")
        root = _root(connection, name)
        if root is None:
            Client(connection, name, source).exists()  # which says so if it is only unloaded
            raise ConfigError(
                f"{connection.port} has no client {name} for this host; to see yours, run:"
                f" p4 clients -u {connection.user}"
            )
        if root.resolve() != source:
            raise ConfigError(
                f"the root of the client {name} is {root}, but its P4CONFIG file is in {source}\n"
                f"Move {source / (settings.config_name() or '')} to the root, and run workpen there"
            )
        return Client(connection, name, source, stated_root=root)

    def client(self, workspace: Workspace) -> Client:
        """On the server and as the user that made it, whatever the settings say by now."""
        data = stored(workspace)
        connection = self._connection(data["port"], data["user"])
        if connection.setting("P4CLIENTPATH") and (folder := self._with_own_path(workspace)):
            connection = self._connection(data["port"], data["user"], folder)
        return Client(connection, data["client"], workspace.path)

    def shares_server(self, workspace: Workspace) -> bool:
        """Whether the user's settings still name the server that has the workspace."""
        return self._connection("", "").port == stored(workspace)["port"]

    def target(self, workspace: Workspace | None) -> Client:
        return self.client(workspace) if workspace else self.main

    def recognises(self, workspace: Workspace) -> bool:
        data = stored(workspace)
        return settings.read(workspace.path / data["config"]).get("P4CLIENT") == data["client"]

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def _with_own_path(self, workspace: Workspace) -> Path | None:
        """A folder that has the user's settings, but a P4CLIENTPATH for this workspace.

        Perforce's client touches no file outside that path, and only a P4CONFIG file can change
        it for one connection. The workspace's own file will not do: an agent can edit it.
        """
        if not ((name := settings.config_name()) and is_folder(workspace.home)):
            return None
        # Revisions are printed to a scratch folder, among our own files or the temporary ones.
        ours = os.path.commonpath([workspace.home, self.context.state])
        allowed = ";".join((str(workspace.path), ours, tempfile.gettempdir()))
        values = settings.inherited(self.context.source) | {"P4CLIENTPATH": allowed}
        if settings.read(workspace.home / name) != values:
            settings.write(workspace.home / name, values)
        return workspace.home

    def _connection(self, port: str, user: str, folder: Path | None = None) -> Connection:
        folder = folder or self.context.source
        for known in self._connections.values():
            if (known.port, known.user, known.folder) == (port, user, folder):
                return known
        timeouts = Timeouts(self.context.timeout, self.context.options["timeout"])
        connection = Connection(folder, timeouts, port=port, user=user)
        return self._connections.setdefault((port, user, folder), connection)


def ask_root(start: Path) -> Path | None:
    """The root of the user's client, if their settings name one and `start` lies in it."""
    try:
        with closing(Connection(start, _BEFORE_SETTINGS)) as connection:
            name = connection.main_client
            root = _root(connection, name) if name and connection.port else None
    except Cancelled:
        raise
    except WorkpenError as error:  # the folder may have nothing to do with Perforce
        log.warning("whether %s is in a Perforce client is unknown: %s", start, error)
        return None
    return root.resolve() if root and start.is_relative_to(root.resolve()) else None


def _root(connection: Connection, name: str) -> Path | None:
    """`info` picks among the client's alternative roots, and needs no login."""
    root = Path(Client(connection, name, Path()).form("info").get("clientRoot", ""))
    return root if root.is_absolute() else None
