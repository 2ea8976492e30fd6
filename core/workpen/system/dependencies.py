"""Copying a checkout's dependencies, such as `.venv` and `node_modules`, into another checkout.

The copy is the new checkout's own: its scripts, editable installs and links lead there. It has no
hard links, which would pass on what a test or a build writes into a file.
"""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from workpen.errors import log
from workpen.model import Progress, summary
from workpen.system.bulk_copy import BACKDATED, copy_files
from workpen.system.cancel import checkpoint
from workpen.system.files import can_enter, copy_file, is_folder, through_link, walk
from workpen.system.platform import change_time, sum_of_change_times
from workpen.system.repointing import Moves


class Contents(NamedTuple):
    """How far a copy has come. It is stored as JSON."""

    copied: dict[str, str]
    """Each folder, and each file with the inode and change time of its original."""
    left: list[str]
    """What has to be copied one by one, once the checkout's place is known."""
    times: int | None
    """While the originals' change times have this sum, nothing has changed."""


NOTHING = Contents({}, [], None)

_FOLDER, _UNSURE = "folder", "unsure"
_SETTLED = 2 * 10**9
"""Nanoseconds after which a second write would give a file another change time."""
_SECONDS_APART = 2 * 10**9

_LARGEST_TEXT = 1 << 20
_NAMES_ITS_PLACE = re.compile(
    r"(^|/)(\.bin/[^/]+|_[^/]*editable[^/]*\.py|\.modules\.yaml|\.pnpm-workspace-state[^/]*)$"
    r"|\.(pth|egg-link)$|/(direct_url\.json|RECORD)$|^(bin|Scripts)/[^/]+$|^pyvenv\.cfg$"
)
"""The files among installed packages that are known to hold paths, in whatever spelling."""


def copy_dependencies(source: Path, target: Path, paths: Iterable[str], checked_out: float) -> None:
    """Copy those files and folders that replace nothing in `target`."""
    moves = Moves({source: target})
    for path in sorted(it.rstrip("/") for it in paths):
        place = target / path
        is_free = not os.path.lexists(place) or (is_folder(place) and is_folder(source / path))
        is_stale = place.name == "__pycache__"  # it would keep a deleted package importable
        if is_free and not is_stale and not through_link(target, path):
            # It may have gone meanwhile, or the target may have a file where its folder would be.
            with suppress(FileNotFoundError, FileExistsError, NotADirectoryError):
                place.parent.mkdir(parents=True, exist_ok=True)
                if is_folder(source / path):
                    Dependency(source, path, checked_out).copy(target, NOTHING)
                else:
                    _copy_one(source / path, place, moves, checked_out)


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
        self._origin, self._checked_out = (source / path).resolve(), checked_out
        is_venv = os.path.isfile(self._origin / "pyvenv.cfg")
        self._has_packages = is_venv or os.path.basename(path) == "node_modules"
        self._sign = os.fsencode(source if self._has_packages else f"/{source.name}")
        """Only a file with these bytes in it can hold a path into the checkout."""
        self._unreadable: list[str] = []

    def copy_ahead(self, place: Path) -> Contents:
        """Copy all that does not depend on where the checkout will be."""
        return self._update(place, {})

    def copy(self, target: Path, contents: Contents) -> None:
        """Make the folder in `target` as its original is now. It may have `contents` already."""
        place = target / self._path
        moves = Moves({self._origin: place, self._source: target})
        if not self._is_current(contents):
            contents = self._update(place, contents.copied)
        for name in contents.left:
            checkpoint()
            original = self._origin / name
            if not original.is_symlink() and not os.access(original, os.R_OK):
                self._unreadable.append(name)
            elif original.name == ".git" and not self._has_own_repository(original):
                log.warning("%s is not copied, as it leads to the original's repository", original)
            else:
                with suppress(FileNotFoundError, FileExistsError):
                    in_package = name if self._has_packages else None
                    _copy_one(original, place / name, moves, self._checked_out, in_package)
        if names := [it for it in self._unreadable if os.path.lexists(self._origin / it)]:
            log.warning(
                "not copied from %s, as they cannot be read: %s", self._path, summary(names)
            )

    def _has_own_repository(self, mark: Path) -> bool:
        """Whether a `.git` link or file leads to a place inside the folder that is copied."""
        named = os.fsdecode(mark.read_bytes()).strip() if mark.is_file() else mark.name
        return (mark.parent / named.removeprefix("gitdir: ")).resolve().is_relative_to(self._origin)

    def _is_current(self, contents: Contents) -> bool:
        with suppress(OSError):
            paths = (".", *contents.copied, *contents.left)
            return bool(contents.times) and contents.times == sum_of_change_times(
                self._origin, paths
            )
        return False

    def _update(self, place: Path, had: dict[str, str]) -> Contents:
        settled, top, found = time.time_ns() - _SETTLED, self._origin.stat(), self._listing()
        stamps = {name: _stamp(info) for name, info in found.items()}
        kept = {name: stamp for name, stamp in had.items() if stamps.get(name) == stamp}
        for name in sorted(had.keys() - kept.keys(), reverse=True):
            (os.rmdir if had[name] == _FOLDER else os.unlink)(f"{place}/{name}")

        _make_folder(str(place), top)
        orders, left = [], []
        for name, info in found.items():
            if stat.S_ISDIR(info.st_mode):
                kept[name] = _FOLDER
                _make_folder(f"{place}/{name}", info)
            elif name in kept:
                continue
            elif not stat.S_ISREG(info.st_mode) or self._may_hold_paths(name):
                left.append(name)
            else:
                date = _date(info, self._checked_out, self._has_packages)
                may_be_text = info.st_size <= _LARGEST_TEXT and not name.endswith(".pyc")
                unless = self._sign if may_be_text else b""
                orders.append((name, name, info.st_mode & 0o777, date, b"", b"", unless))
        stage = f"copying {self._path}"
        copies = copy_files(self._origin, place, orders, progress=self._progress, stage=stage)
        for (name, *_), copy in zip(orders, copies, strict=True):
            if copy:
                kept[name] = stamps[name] if change_time(found[name]) < settled else _UNSURE
            else:
                left.append(name)
        times = [change_time(info) for info in (top, *found.values())]
        return Contents(
            kept, left, None if self._unreadable or max(times) >= settled else sum(times)
        )

    def _may_hold_paths(self, name: str) -> bool:
        return name.endswith("/.git") or bool(self._has_packages and _NAMES_ITS_PLACE.search(name))

    def _listing(self) -> dict[str, os.stat_result]:
        """Folders come before what they hold. What goes meanwhile is left out."""

        def enter(name: str) -> bool:
            if not (is_open := can_enter(f"{self._origin}/{name}")):
                self._unreadable.append(name)
            return is_open

        found = {}
        for name, entry in walk(self._origin, enter, missing_ok=True) if enter(".") else ():
            try:
                found[name] = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
        return found


def _stamp(info: os.stat_result) -> str:
    return _FOLDER if stat.S_ISDIR(info.st_mode) else f"{info.st_ino} {change_time(info)}"


def _make_folder(path: str, original: os.stat_result) -> None:
    with suppress(FileExistsError, NotADirectoryError):
        os.mkdir(path, 0o700)
    if is_folder(Path(path)):
        os.chmod(path, stat.S_IMODE(original.st_mode) | 0o700)


def _date(info: os.stat_result, checked_out: float, is_package: bool) -> int:
    """A build's results must be older than the new checkout's files, or make and cargo would take
    them for built from those. Later ones are moved to just before, in the same order.

    Packages keep their times, which Python's compiled files have in them.
    """
    latest = int((checked_out - BACKDATED - 1) * 10**9)
    if is_package or info.st_mtime_ns <= latest:
        return info.st_mtime_ns
    return latest + min((info.st_mtime_ns - latest) // 10**6, 10**9 // 2)


def _copy_one(
    original: Path, place: Path, moves: Moves, checked_out: float, in_package: str | None = None
) -> None:
    """Copy a file or a link, and re-point it. `in_package` is its path in a venv, say."""
    is_package, holds_paths = bool(in_package), bool(_NAMES_ITS_PLACE.search(in_package or ""))
    info = original.lstat()
    if stat.S_ISLNK(info.st_mode):
        place.symlink_to(moves.link_target(original, place))
    if not stat.S_ISREG(info.st_mode):
        return
    text = original.read_bytes() if info.st_size <= _LARGEST_TEXT else b"\0"
    date = _date(info, checked_out, is_package)
    if b"\0" in text or (moved := moves.text(text, holds_paths=holds_paths)) == text:
        copy_file(original, place)
    else:
        mode = info.st_mode & 0o777
        with open(place, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(moved)
        if is_package:
            date -= _SECONDS_APART  # or Python would run the compiled form of the old text
    os.utime(place, ns=(info.st_atime_ns, date))
