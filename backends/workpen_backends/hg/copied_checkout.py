"""Beginning a checkout with copies of the main checkout's files. `hg update --clean` completes it.

A file's hash in the manifest covers its history too, so content cannot be checked against it. We
take only a file that the main checkout's dirstate calls clean, and whose change time, which no
program can set, shows that nothing has touched it since.
"""

import os
import stat
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from workpen import Context, checkout_date, copy_files
from workpen_backends.hg import layout
from workpen_backends.hg.runner import Hg

_HARMLESS = {
    *("absorb", "amend", "blackbox", "churn", "color", "convert", "evolve", "extdiff", "fix"),
    *("fsmonitor", "gpg", "graphlog", "hgk", "histedit", "journal", "mq", "pager", "patchbomb"),
    *("progress", "purge", "rebase", "record", "remotenames", "schemes", "share", "shelve"),
    *("show", "sparse", "split", "strip", "topic", "transplant", "uncommit"),
}
"""The extensions that are known to leave files as they are in the store."""
_UNUSUAL = {"dirstate-v2", "exp-dirstate-v2", "exp-sparse", "narrowhg-experimental"}
_CONVERSIONS_AND_SUBREPOSITORIES = {b".hgeol", b".hgsub"}

# The first format: two parents, then for each file its state, mode, size, time and name.
_PARENTS = 40
_ENTRY = struct.Struct(">cllll")
_LOW = 0x7FFFFFFF


class _Entry(NamedTuple):
    state: bytes
    mode: int
    size: int
    time: int
    name: bytes

    def packed(self) -> bytes:
        return _ENTRY.pack(*self[:-1], len(self.name)) + self.name


def fill(context: Context, main: Hg, clone: Hg) -> bool:
    """Put a new clone on the main checkout's commit, with some of its files. False if it is not."""
    dirstate = main.root / ".hg/dirstate"
    if not dirstate.exists() or not _is_plain(main, clone):
        return False
    with dirstate.open("rb") as file:
        written, data = os.fstat(file.fileno()).st_mtime_ns, file.read()
    tracked = [entry for entry in _entries(data) if entry.state != b"a"]
    is_merging = any(data[_PARENTS // 2 : _PARENTS])
    if is_merging or not _CONVERSIONS_AND_SUBREPOSITORIES.isdisjoint(it.name for it in tracked):
        return False
    if not tracked or not clone.has(data[: _PARENTS // 2].hex()):
        return False

    clean = [entry for entry in tracked if _is_untouched(main.root, entry, written)]
    date, paths = checkout_date(), (os.fsdecode(entry.name) for entry in clean)
    modes = (0o777 if entry.mode & stat.S_IXUSR else 0o666 for entry in clean)
    orders = [(it, it, mode, date, b"", b"") for it, mode in zip(paths, modes, strict=True)]
    stamps = copy_files(main.root, clone.root, orders, progress=context.progress)

    entries = {it.name: _Entry(b"n", 0, -1, -1, it.name) for it in tracked}  # "look at the file"
    for entry, stamp in zip(clean, stamps, strict=True):
        if stamp and _is_untouched(main.root, entry, written):
            entries[entry.name] = entry._replace(time=stamp[1] // 10**9 & _LOW)
        elif stamp:
            (clone.root / os.fsdecode(entry.name)).unlink()
    packed = b"".join(entry.packed() for entry in entries.values())
    (clone.root / ".hg/dirstate").write_bytes(data[:_PARENTS] + packed)
    return True


def _is_plain(main: Hg, clone: Hg) -> bool:
    if not _UNUSUAL.isdisjoint([*layout.requirements(main.root), *layout.requirements(clone.root)]):
        return False
    for key, value in main.config.items():
        section, _, name = key.partition(".")
        is_extension = section == "extensions" and not value.startswith("!")
        if section in ("encode", "decode", "keyword") or (
            is_extension and name.rpartition(".")[2] not in _HARMLESS
        ):
            return False
    return not (main.root / ".hg/store/lfs").exists() and not (main.root / ".hglf").exists()


def _entries(data: bytes) -> Iterator[_Entry]:
    """A name may be followed by a NUL and the name that it was copied from."""
    place = _PARENTS
    while place + _ENTRY.size <= len(data):
        state, mode, size, time, length = _ENTRY.unpack_from(data, place)
        place += _ENTRY.size
        yield _Entry(state, mode, size, time, data[place : place + length].partition(b"\0")[0])
        place += max(length, 0)


def _is_untouched(root: Path, entry: _Entry, dirstate_time: int) -> bool:
    """A file whose time was set, after an edit perhaps, has a later change time."""
    try:
        info = os.lstat(b"%s/%s" % (os.fsencode(root), entry.name))
    except OSError:
        return False
    seen = b"n", info.st_mode, info.st_size & _LOW, int(info.st_mtime) & _LOW
    is_as_written = info.st_ctime_ns - info.st_mtime_ns < 10**9 and info.st_ctime_ns < dirstate_time
    return seen == entry[:-1] and stat.S_ISREG(info.st_mode) and is_as_written
