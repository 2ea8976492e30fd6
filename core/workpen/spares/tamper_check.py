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
from workpen.system.platform import sum_of_change_times

SUMS_FILE = "seal.json"

SETTLE = 1.05
"""Some filesystems and VCSs see time in whole seconds; a later change must fall in a later one."""


def record_times(record: Record, unchecked: Iterable[str]) -> int:
    """Record the times of the spare and of the backend's files. Return its size in bytes."""
    skip = set(unchecked)
    folders, size = ["."], 0
    files: list[str] = []
    for path, entry in walk(record.tree, lambda folder: folder not in skip):
        if path not in skip:
            (folders if entry.is_dir(follow_symlinks=False) else files).append(path)
            size += entry.stat(follow_symlinks=False).st_size
    private = [path for path, _ in walk(record.home, lambda folder: folder != "tree")]
    sums = {"private": sum_of_change_times(record.home, private), "private_paths": private}
    for name, paths in (("folders", folders), ("files", files)):
        (record.home / f"seal.{name}").write_bytes(os.fsencode("\0".join(paths)))
        sums[name] = sum_of_change_times(record.tree, paths)
    time.sleep(SETTLE)
    write_json(record.home / SUMS_FILE, sums)
    return size


def intact(record: Record, part: Literal["folders", "files"]) -> bool:
    try:
        sums = read_json(record.home / SUMS_FILE, {})
        private = sum_of_change_times(record.home, sums["private_paths"])
        paths = filter(None, (record.home / f"seal.{part}").read_bytes().split(b"\0"))
        tree = sum_of_change_times(record.tree, paths)
        return [private, tree] == [sums["private"], sums[part]]
    except (OSError, KeyError):
        return False
