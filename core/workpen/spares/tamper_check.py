"""Proof that nothing in a spare has been touched since it was made.

Any write, chmod, new link, or added or removed entry moves an inode's change time, which no
program can set back. So we store the sum of those times, and compare it later.
"""

import os
import time
from collections.abc import Iterable
from typing import Literal

from workpen.store.records import Record
from workpen.system.files import read_json, walk, write_json
from workpen.system.platform import allocated_bytes, sum_of_change_times

SUMS_FILE = "seal.json"
_SIZE_FILE = "seal.size"

SETTLE = 1.05
"""Some filesystems and VCSs see time in whole seconds; a later change must fall in a later one."""


def record_times(record: Record, unchecked: Iterable[str]) -> int:
    """Record the times of the spare and of all beside it. Return its size on the disk."""
    skip = set(unchecked)
    folders, size = ["."], 0
    files: list[str] = []
    for path, entry in walk(record.tree, lambda folder: folder not in skip):
        if path not in skip:
            (folders if entry.is_dir(follow_symlinks=False) else files).append(path)
            size += allocated_bytes(entry.stat(follow_symlinks=False))
    own = dict(walk(record.home, lambda folder: folder != "tree"))
    size += sum(allocated_bytes(entry.stat(follow_symlinks=False)) for entry in own.values())
    private = list(own)
    (record.home / _SIZE_FILE).write_text(str(size))
    sums = {"private": sum_of_change_times(record.home, private), "private_paths": private}
    for name, paths in (("folders", folders), ("files", files)):
        (record.home / f"seal.{name}").write_bytes(os.fsencode("\0".join(paths)))
        sums[name] = sum_of_change_times(record.tree, paths)
    time.sleep(SETTLE)
    write_json(record.home / SUMS_FILE, sums)
    return size


def size_of(record: Record) -> int:
    return int(read_json(record.home / _SIZE_FILE, 0))


def intact(record: Record, part: Literal["folders", "files"]) -> bool:
    """With the folders, this checks what lies beside the checkout."""
    try:
        sums = read_json(record.home / SUMS_FILE, {})
        paths = filter(None, (record.home / f"seal.{part}").read_bytes().split(b"\0"))
        return sum_of_change_times(record.tree, paths) == sums[part] and (
            part == "files"
            or sum_of_change_times(record.home, sums["private_paths"]) == sums["private"]
        )
    except (OSError, KeyError):
        return False
