"""Proof that nothing in a spare has been touched since it was made.

Any write, chmod, new link, or added or removed entry moves an inode's change time, which no
program can set back. The seal is the sum of those times.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from workpen.store.records import Record
from workpen.system.files import read_json, walk, write_json

SEAL_FILE = "seal.json"

SETTLE = 1.05
"""Some filesystems and VCSs see time in whole seconds; a later change must fall in a later one."""


def apply(record: Record, unsealed: Iterable[str]) -> int:
    """Seal the spare and the backend's files beside it. Return its size in bytes."""
    skip = set(unsealed)
    folders, size = ["."], 0
    files: list[str] = []
    for path, entry in walk(record.tree, lambda folder: folder not in skip):
        if path not in skip:
            (folders if entry.is_dir(follow_symlinks=False) else files).append(path)
            size += entry.stat(follow_symlinks=False).st_size
    private = [path for path, _ in walk(record.home, lambda folder: folder != "tree")]
    sums = {"private": _sum(record.home, private), "private_paths": private}
    for name, paths in (("folders", folders), ("files", files)):
        (record.home / f"seal.{name}").write_bytes(os.fsencode("\0".join(paths)))
        sums[name] = _sum(record.tree, paths)
    time.sleep(SETTLE)
    write_json(record.home / SEAL_FILE, sums)
    return size


def intact(record: Record, *, files: bool) -> bool:
    try:
        sums = read_json(record.home / SEAL_FILE, {})
        return _sum(record.home, sums["private_paths"]) == sums["private"] and all(
            _sum(record.tree, _listed(record, name)) == sums[name]
            for name in ("folders", "files")[: 1 + files]
        )
    except (OSError, KeyError):
        return False


def _listed(record: Record, name: str) -> list[bytes]:
    return list(filter(None, (record.home / f"seal.{name}").read_bytes().split(b"\0")))


def _sum(root: Path, paths: Iterable[str | bytes]) -> int:
    if os.stat not in os.supports_dir_fd:  # Windows, where st_ctime is the time of creation
        return sum(os.lstat(root / os.fsdecode(path)).st_mtime_ns for path in paths)
    folder = os.open(root, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        return sum(os.lstat(path, dir_fd=folder).st_ctime_ns for path in paths)
    finally:
        os.close(folder)
