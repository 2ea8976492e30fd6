"""How a workspace's work stands to the main checkout, remembered until either of them changes.

Working that out takes most of the time of `list`. It is only shown: nothing is decided by it.
"""

import hashlib
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from workpen.backend.hints import Stamping
from workpen.backend.sparse import ancestors
from workpen.model import Lines, Status
from workpen.safety import work
from workpen.store.records import Record
from workpen.system.files import read_json, write_json
from workpen.system.platform import change_time

SETTLING = 2.0
"""Seconds. A file that is newer may be written again without its times showing that."""

_MOST_PATHS = 2000


class Outlook(NamedTuple):
    behind: int | None
    conflicts: list[str]
    lines: Lines | None
    paths: list[str]
    """What the work touches."""


class Memory:
    """One file in the user's cache for each slot of a repository, so that they do not pile up."""

    def __init__(self, record: Record, backend: Stamping, status: Status) -> None:
        self._workspace, self._began = record.workspace, time.time()
        name = f"{_digest(record.store)[:16]}-{record.slot}.json"
        self._file = user_cache_path("workpen", appauthor=False) / "outlooks" / name
        it, skip = self._workspace, sorted(work.excluded_files(self._workspace))
        facts = (it.id, it.fork, it.data, status.work, status.unmerged, status.published, skip)
        self._key = _digest([backend.stamp(it), *facts])

    def recall(self) -> Outlook | None:
        with suppress(OSError, KeyError, TypeError, ValueError):
            noted = read_json(self._file, {})
            if noted["key"] == self._key and noted["files"] == self._look(noted["watched"])[0]:
                behind, conflicts, lines, paths = noted["outlook"]
                return Outlook(behind, conflicts, lines and Lines(*lines), paths)
        return None

    def keep(self, outlook: Outlook, others: Collection[str]) -> None:
        """`others` are further paths whose uncommitted edits would change the outlook."""
        paths = {*outlook.paths, *others}
        if len(paths) > _MOST_PATHS:
            return
        watched = sorted({it for path in paths for it in (path, *ancestors(path))})
        with suppress(OSError):
            files, newest = self._look(watched)
            if newest < self._began - SETTLING:
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                noted = {"key": self._key, "watched": watched, "files": files, "outlook": outlook}
                write_json(self._file, noted)

    def _look(self, paths: list[str]) -> tuple[str, float]:
        """A digest of how these paths are in both checkouts, and the time of the last change."""
        roots = (self._workspace.path, self._workspace.source)
        found = [_stat(root, path) for root in roots for path in paths]
        facts = [it and (it.st_ino, it.st_mode, it.st_size, change_time(it)) for it in found]
        return _digest(facts), max((change_time(it) for it in found if it), default=0) / 1e9


def _stat(root: Path, path: str) -> os.stat_result | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.lstat(f"{root}/{path}")
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
