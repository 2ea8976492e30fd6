"""Fingerprints of files, to tell later whether anybody has changed them."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from workpen.model import Work
from workpen.system.files import read_json, walk, write_json


class Snapshot:
    """Fingerprints of paths below `root`, kept in `file`. A path may be absent, or a folder."""

    def __init__(self, root: Path, file: Path | None = None) -> None:
        self.root = root
        self._file = file
        found = read_json(file, None) if file else None
        self._entries: dict[str, tuple[str, str, str]] = found if isinstance(found, dict) else {}
        self.is_damaged = bool(file and not isinstance(found, dict) and file.exists())
        """If so it is empty, and no file counts as unchanged."""

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def add(self, paths: Iterable[str], *, content: bool = True, note: str = "") -> None:
        """Without `content` this is quicker, but a file that is only touched counts as changed."""
        for path in paths:
            full = f"{self.root}/{path}"
            self._entries[path] = (_signature(full), digest(full) if content else "", note)

    def name(self, paths: Iterable[str]) -> None:
        """List these without a fingerprint, so that they count as changed."""
        self._entries |= dict.fromkeys(paths, ("", "", ""))

    def forget(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._entries.pop(path, None)

    def save(self) -> None:
        assert self._file
        write_json(self._file, self._entries)

    def take(self) -> None:
        """Remember every file. A second call does nothing: a restore calls `create` again."""
        if self._file and not self._file.exists():
            self.add(self._files())
            self.save()

    def differences(self) -> list[Work]:
        """All that is not as `take` found it. A folder that is gone holds nothing."""
        if not self.root.is_dir():
            return []
        changed = [Work("changed", path) for path in self if not self.unchanged(path)]
        return changed + [Work("untracked", p) for p in self._files() if p not in self._entries]

    def _files(self) -> list[str]:
        return [path for path, entry in walk(self.root) if not entry.is_dir(follow_symlinks=False)]

    def unchanged(self, path: str, note: str = "") -> bool:
        if path not in self._entries:
            return False
        signature, content, noted = self._entries[path]
        full = f"{self.root}/{path}"
        return note == noted and (
            bool(signature and signature == _signature(full))
            or bool(content and content == digest(full))
        )


def _signature(path: str) -> str:
    """Empty for a folder, whose own times say nothing about what lies deeper."""
    try:
        info = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return "absent"
    if stat.S_ISDIR(info.st_mode):
        return ""
    return f"{info.st_mode} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"


def digest(path: str) -> str:
    """Identify what is at `path` by its kind, its executable bit and its content."""
    if not os.path.lexists(path):
        return "absent"
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        return f"link {os.readlink(path)}"
    if stat.S_ISDIR(mode):
        inside = sorted(
            (name, "" if entry.is_dir(follow_symlinks=False) else digest(entry.path))
            for name, entry in walk(Path(path))
        )
        return f"folder {hashlib.sha256(ascii(inside).encode()).hexdigest()}"
    if not stat.S_ISREG(mode):
        return "special"
    with open(path, "rb") as file:
        return f"file {mode & stat.S_IXUSR} {hashlib.file_digest(file, 'sha256').hexdigest()}"
