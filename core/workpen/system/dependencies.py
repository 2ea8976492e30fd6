"""Copying a checkout's dependencies, such as `.venv` and `node_modules`, into another checkout.

The copy is the new checkout's own: its scripts, editable installs and links lead there. It has no
hard links, which would pass on what a test or a build writes into a file.
"""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote_from_bytes

from workpen.model import Progress
from workpen.system.bulk_copy import BACKDATED, copy_files
from workpen.system.cancel import checkpoint
from workpen.system.files import copy_file, is_folder, through_link, walk

Contents = dict[str, str]
"""What a copy has: each folder, and each file with the inode and change time of its original."""

_FOLDER, _UNSURE = "folder", "unsure"
_SETTLED = 2 * 10**9
"""Nanoseconds after which a second write would give a file another change time."""

_SECONDS_APART = 2 * 10**9
_LARGEST_TEXT = 1 << 20
_NAMES_ITS_PLACE = re.compile(
    r"(^|/)(\.bin/[^/]+|_[^/]*editable[^/]*\.py|\.modules\.yaml|\.pnpm-workspace-state[^/]*)$"
    r"|\.(pth|egg-link)$|/direct_url\.json$|^(bin|Scripts)/[^/]+$|^pyvenv\.cfg$"
)
"""The files among installed packages that hold the path of their checkout."""


def copy_dependencies(source: Path, target: Path, paths: Iterable[str], checked_out: float) -> None:
    """Copy those files and folders that replace nothing in `target`."""
    for path in sorted(it.rstrip("/") for it in paths):
        place = target / path
        is_free = not os.path.lexists(place) or (is_folder(place) and is_folder(source / path))
        is_stale = place.name == "__pycache__"  # it would keep a deleted package importable
        if is_free and not is_stale and not through_link(target, path):
            # It may have gone meanwhile, or the target may have a file where its folder would be.
            with suppress(FileNotFoundError, FileExistsError, NotADirectoryError):
                place.parent.mkdir(parents=True, exist_ok=True)
                dependency = Dependency(source, path, checked_out)
                if is_folder(source / path):
                    dependency.copy(target, {})
                else:
                    dependency.copy_one(source / path, target, path, may_name_it=True)


class Dependency:
    """One folder of a checkout, to be copied into a checkout that was begun at `checked_out`."""

    def __init__(
        self,
        source: Path,
        path: str,
        checked_out: float,
        progress: Callable[[Progress], None] = lambda progress: None,
    ) -> None:
        self._source, self._path, self._progress = source, path, progress
        self._origin = (source / path).resolve()
        self._latest = int((checked_out - BACKDATED - 1) * 10**9)
        is_venv = os.path.isfile(self._origin / "pyvenv.cfg")
        self._has_packages = is_venv or os.path.basename(path) == "node_modules"

    def copy_ahead(self, place: Path) -> Contents:
        """Copy all that does not depend on where the checkout will be."""
        return self._update(place, {})[0]

    def copy(self, target: Path, contents: Contents) -> None:
        """Make the folder in `target` as its original is now. It may have `contents` already."""
        for name in self._update(target / self._path, contents)[1]:
            checkpoint()
            with suppress(FileNotFoundError, FileExistsError):
                path = f"{self._path}/{name}"
                self.copy_one(self._origin / name, target, path, self._may_name_it(name))

    def _update(self, place: Path, had: Contents) -> tuple[Contents, list[str]]:
        """Return what `place` has now, and what is left to be copied one by one."""
        settled, found = time.time_ns() - _SETTLED, _listing(self._origin)
        stamps = {name: _stamp(info) for name, info in found.items()}
        kept = {name: stamp for name, stamp in had.items() if stamps.get(name) == stamp}
        for name in sorted(had.keys() - kept.keys(), reverse=True):
            (os.rmdir if had[name] == _FOLDER else os.unlink)(f"{place}/{name}")

        place.mkdir(self._origin.stat().st_mode & 0o777 | 0o700, exist_ok=True)
        orders, left, source = [], [], os.fsencode(self._source)
        for name, info in (it for it in found.items() if it[0] not in kept):
            mode = info.st_mode & 0o777
            is_read = 0 < info.st_size <= _LARGEST_TEXT and self._may_name_it(name)
            if stat.S_ISDIR(info.st_mode):
                with suppress(FileExistsError, NotADirectoryError):
                    os.mkdir(f"{place}/{name}", mode | 0o700)
                    kept[name] = _FOLDER
            elif stat.S_ISLNK(info.st_mode) or (is_read and self._has_packages):
                left.append(name)
            elif stat.S_ISREG(info.st_mode):
                orders.append((name, name, mode, self._date(info), b"", source if is_read else b""))
        stage = f"copying {self._path}"
        copies = copy_files(self._origin, place, orders, progress=self._progress, stage=stage)
        for (name, *_), copy in zip(orders, copies, strict=True):
            if copy:
                kept[name] = stamps[name] if found[name].st_ctime_ns < settled else _UNSURE
            else:
                left.append(name)
        return kept, left

    def _may_name_it(self, name: str) -> bool:
        return not self._has_packages or bool(_NAMES_ITS_PLACE.search(name))

    def _date(self, info: os.stat_result) -> int:
        """A build's results must be older than the new checkout's files, or make and cargo would
        take them for built from those. Later ones are moved to just before, in the same order.

        Packages keep their times, which Python's compiled files have in them.
        """
        if self._has_packages or info.st_mtime_ns <= self._latest:
            return info.st_mtime_ns
        return self._latest + min((info.st_mtime_ns - self._latest) // 10**6, 10**9 // 2)

    def copy_one(self, original: Path, target: Path, path: str, may_name_it: bool) -> None:
        """Copy a file or a link to `path` in the checkout `target`, and re-point it."""
        info, place = original.lstat(), target / path
        moves = {self._origin: target / self._path, self._source: target}
        if stat.S_ISLNK(info.st_mode):
            place.symlink_to(_link_target(original, place, moves))
        if not stat.S_ISREG(info.st_mode):
            return
        text = original.read_bytes() if may_name_it and info.st_size <= _LARGEST_TEXT else b"\0"
        date = self._date(info)
        if b"\0" in text or (moved := _moved(text, moves)) == text:
            copy_file(original, place)
        else:
            mode = info.st_mode & 0o777
            with open(place, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(moved)
            if self._has_packages:
                date -= _SECONDS_APART  # or Python would run the compiled form of the old text
        os.utime(place, ns=(info.st_atime_ns, date))


def _listing(folder: Path) -> dict[str, os.stat_result]:
    """Folders come before what they hold. What goes meanwhile is left out."""
    found = {}
    for name, entry in walk(folder, missing_ok=True):
        try:
            found[name] = entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            continue
    return found


def _stamp(info: os.stat_result) -> str:
    return _FOLDER if stat.S_ISDIR(info.st_mode) else f"{info.st_ino} {info.st_ctime_ns}"


def _link_target(link: Path, place: Path, moves: Mapping[Path, Path]) -> str:
    """A link into the old checkout leads into the new one. Any other leads where it did."""
    written = os.readlink(link)
    end = Path(os.path.normpath(link.parent / written))
    for old, new in moves.items():
        if end.is_relative_to(old):
            moved = new / end.relative_to(old)
            return str(moved) if os.path.isabs(written) else os.path.relpath(moved, place.parent)
    return str(end)


def _moved(text: bytes, moves: Mapping[Path, Path]) -> bytes:
    """Paths as they are, and as they are written in a `file://` URL."""
    plain = {os.fsencode(old): os.fsencode(new) for old, new in moves.items()}
    places = plain | {_url(old): _url(new) for old, new in plain.items()}
    pattern = rb"(?<![\w.+-])(%s)(?![\w.+-])|(?<=-[A-Za-z])(%s)(?![\w.+-])"
    names = b"|".join(map(re.escape, places))
    return re.sub(pattern % (names, names), lambda found: places[found[0]], text)


def _url(path: bytes) -> bytes:
    return b"file://" + quote_from_bytes(path, "/+").encode()
