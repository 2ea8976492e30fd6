"""A change to files: its unified diff, its figures, and what it would overlap."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from workpen.backend.sparse import ancestors
from workpen.model import Lines

LARGE_FILE = 16 << 20
"""Bytes. A diff names a larger file, and leaves out its content."""


class FileChange(NamedTuple):
    path: str
    added: int
    removed: int
    binary: bool


@dataclass(frozen=True)
class Diff:
    """A workspace's own work. `str()` gives the unified diff."""

    patch: bytes

    def __str__(self) -> str:
        return self.patch.decode(errors="replace")

    def __bool__(self) -> bool:
        return bool(self.patch)

    @property
    def files(self) -> list[FileChange]:
        return [_file_change(part.patch.removeprefix(b"diff --git ")) for part in self.parts]

    @property
    def lines(self) -> Lines:
        files = self.files
        return Lines(sum(it.added for it in files), sum(it.removed for it in files))

    @property
    def parts(self) -> list["Diff"]:
        """One for each file."""
        return [Diff(part) for part in re.split(rb"(?m)^(?=diff --git )", self.patch)[1:]]

    @property
    def renames(self) -> dict[str, str]:
        """Each renamed file, with its old name."""
        pairs = re.findall(rb"(?m)^rename from (.*)\nrename to (.*)", self.patch)
        return {os.fsdecode(_unquote(new)): os.fsdecode(_unquote(old)) for old, new in pairs}

    def as_json(self) -> dict[str, Any]:
        return {"files": [change._asdict() for change in self.files], "patch": str(self)}


def overlapping(edited: Iterable[str], touched: Collection[str]) -> set[str]:
    """The `edited` paths that are among `touched`, or lie above or below one of them."""
    folders = {folder for path in touched for folder in ancestors(path)}
    return {
        path
        for path in edited
        if path in folders or any(it in touched for it in (path, *ancestors(path)))
    }


def _file_change(section: bytes) -> FileChange:
    header, _, body = section.partition(b"\n@@")
    names = header.partition(b"\n")[0].rstrip(b"\r")
    if renamed := re.search(rb"(?m)^(?:rename|copy) to (.*)", header):
        path = _unquote(renamed[1])
    else:  # "a/PATH b/PATH"
        path = _unquote(names[len(names) // 2 + 1 :])[2:]
    binary = re.search(rb"(?m)^(GIT binary patch|Binary file)", header) is not None
    return FileChange(os.fsdecode(path), body.count(b"\n+"), body.count(b"\n-"), binary)


def _unquote(name: bytes) -> bytes:
    return name[1:-1].decode("unicode_escape").encode("latin-1") if name[:1] == b'"' else name
