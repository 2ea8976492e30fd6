"""Perforce: a client of its own for each workspace."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from workpen import IsolationBackend, log
from workpen_backends.p4 import settings


class PerforceBackend(IsolationBackend):
    title = "Perforce"
    commit_advice = (
        "Open files with `p4 edit`, `p4 add` and `p4 delete`, and leave them open. Never run"
        " `p4 submit`, which would reach the whole team."
    )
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
        from workpen_backends.p4 import repository

        return repository.ask_root(start)

    @classmethod
    def missing(cls) -> str | None:
        return None if find_spec("P4") else "Perforce needs p4python: pip install 'workpen[p4]'"

    @classmethod
    def implementation(cls) -> type[IsolationBackend]:
        from workpen_backends.p4.backend import Backend

        return Backend
