"""Copying thousands of files on all cores: a checkout's, or those of its dependencies."""

import marshal
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from workpen.model import Progress
from workpen.system import platform
from workpen.system.cancel import checkpoint, in_parallel
from workpen.system.process import run

if TYPE_CHECKING:
    from workpen.system.copy_worker import Order, Stamp

BACKDATED = 600
"""The most seconds by which a checkout's copies are dated back. It is two at least: a VCS has to
read a file that is as new as its record of it, because an edit in that second would not show."""

_FEW = 2000
"""For fewer files than this, a process of its own does not pay."""
_SAMPLE = 40
_MOST = 7000
"""The most files for one process, so that a few large files do not leave other cores idle."""


def copying_pays(source: Path, target: Path, paths: Sequence[str]) -> bool:
    """Reading many small files from the disk is slow. It is worth it only if blocks are shared."""
    from workpen.system.copy_worker import clone_file

    if len(paths) < _FEW:
        return True
    chosen = [source / path for path in paths[:: len(paths) // _SAMPLE + 1]]
    sample = [path for path in chosen if os.path.isfile(path) and os.access(path, os.R_OK)]
    if sum(map(platform.is_in_memory, sample)) > len(chosen) / 2:
        return True
    if not sample:
        return False
    with sample[0].open("rb") as file, tempfile.TemporaryFile(dir=target) as copy:
        return clone_file(file.fileno(), copy.fileno())


def copy_files(
    source: Path,
    target: Path,
    orders: Sequence["Order"],
    *,
    algorithm: str = "sha1",
    header: bytes = b"",
    progress: Callable[[Progress], None] = lambda progress: None,
    stage: str = "checking out",
) -> list["Stamp | None"]:
    """Copy regular files, sharing blocks where the filesystem can, and make their folders.

    An order is `(origin, path, mode, time, prefix, digest, unless)`: the paths below `source` and
    `target`; the copy's mode, and its time or None for a checkout's file; the digest that
    `header % size`, `prefix` and the content must have together; and bytes that the content must
    not hold. The last three may be empty. A file that cannot be read or fails a condition has None
    in the result. The others have the copy's `(ctime_ns, mtime_ns, device, inode, uid, gid, size)`.
    """
    from workpen.system import copy_worker

    # Threads would mostly wait for each other, and a program that embeds us may not survive a fork.
    program = [sys.executable, "-I", "-S", copy_worker.__file__]
    has_helpers = len(orders) >= _FEW and sys.executable and os.path.isfile(copy_worker.__file__)
    cores = min(os.cpu_count() or 1, 8)
    size = min(_MOST, max(_FEW // 2, len(orders) // cores + 1)) if has_helpers else _FEW
    starts, now, done = range(0, len(orders), size), int(time.time()), []

    def copy(start: int) -> list["Stamp | None"]:
        checkpoint()
        # Later files get later times, as when the VCS writes them.
        newest = now - 2 - (starts[-1] - start) // size % (BACKDATED - 2)
        seconds = list(range(newest, now - BACKDATED, -len(starts)))
        arguments = str(source), str(target), algorithm, header, seconds
        share = orders[start : start + size]
        if has_helpers:
            job = marshal.dumps((arguments, cast(Any, share)))
            stamps = marshal.loads(run(program, input=job, label="copying").stdout)
            if isinstance(stamps, tuple):
                raise OSError(*stamps)
        else:
            stamps = list(map(copy_worker.Copier(*arguments).copy, share))
        done.append(len(share))
        progress(Progress(stage, sum(done), len(orders)))
        return list(stamps)

    shares = in_parallel(copy, starts, cores) if has_helpers else map(copy, starts)
    return [stamp for stamps in shares for stamp in stamps]
