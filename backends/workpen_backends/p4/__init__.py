"""Perforce: a client of its own for each workspace.

Detection imports this in repositories of every kind, so each method imports what it needs.
"""

import logging
from collections.abc import Collection, Mapping
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from workpen import STALL, ConfigError, Delivery, IsolationBackend, Status, Workspace
from workpen_backends.p4 import settings

if TYPE_CHECKING:
    from workpen_backends.p4.client import Client
    from workpen_backends.p4.clients import Clients

log = logging.getLogger("workpen")


class PerforceBackend(IsolationBackend):
    options: ClassVar[Mapping[str, str | bool | int]] = {"threads": 4, "timeout": 60}

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        return settings.configured_root(start)

    @classmethod
    def ask_root(cls, start: Path) -> Path | None:
        if not (settings.variable("P4CLIENT") or settings.inherited(start).get("P4CLIENT")):
            return None
        if lacking := cls.missing():
            log.warning("%s", lacking)
            return None
        from workpen_backends.p4 import clients

        return clients.ask_root(start, int(STALL))

    @classmethod
    def missing(cls) -> str | None:
        return None if find_spec("P4") else "Perforce needs p4python: pip install 'workpen[p4]'"

    @cached_property
    def _clients(self) -> "Clients":
        from workpen_backends.p4.clients import Clients

        return Clients(self.context)

    @property
    def _here(self) -> "Client":
        inside = self.context.inside
        is_ours = inside and inside.backend == "p4"
        return self._clients.of(inside) if inside and is_ours else self._clients.main

    def resolve(self, base: str) -> str:
        from workpen_backends.p4 import create as checkout

        return checkout.resolve(self._clients.main, self._here, base)

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        from workpen_backends.p4 import create as checkout

        checkout.plan(self._clients.main, self._here, workspace)

    def create(self, workspace: Workspace) -> None:
        from workpen_backends.p4 import create as checkout

        checkout.create(self.context, self._clients.main, self._clients.of(workspace), workspace)

    def inspect(self, workspace: Workspace) -> Status:
        from workpen_backends.p4 import work as inspection

        return inspection.inspect(self._clients.of(workspace), workspace)

    def remove(self, workspace: Workspace) -> None:
        from workpen_backends.p4 import trash as keeping

        keeping.remove(self._clients.of(workspace), heir=workspace.data["main"])

    def recognises(self, workspace: Workspace) -> bool:
        config = settings.read(workspace.path / workspace.data["config"])
        return bool(config.get("P4CLIENT") == workspace.data["client"])

    def close(self) -> None:
        self._clients.close()

    def save(self, workspace: Workspace) -> None:
        from workpen_backends.p4 import trash as keeping

        keeping.save(self._clients.of(workspace), workspace)

    def restore(self, workspace: Workspace) -> None:
        from workpen_backends.p4 import trash as keeping

        keeping.restore(self._clients.of(workspace), workspace)

    def discard(self, workspace: Workspace) -> None:
        from workpen_backends.p4 import trash as keeping

        keeping.discard(workspace)

    def tidy(self, known_ids: Collection[str]) -> None:
        from workpen_backends.p4 import trash as keeping

        keeping.tidy(self._clients.main, known_ids)

    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        from workpen_backends.p4 import changes

        return changes.diff(self._clients.of(workspace), workspace, skip)

    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        from workpen_backends.p4 import merge as merging

        main, client = self._clients.main, self._clients.of(workspace)
        if main.connection.port != client.connection.port:
            raise ConfigError(
                f"{workspace.name} is on {client.connection.port}, but P4PORT is now"
                f" {main.connection.port}; set it back to merge"
            )
        return merging.merge(main, client, workspace, skip, message)

    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        from workpen_backends.p4 import delivery as publishing

        return publishing.publish(self._clients.of(workspace), workspace, skip, message)
