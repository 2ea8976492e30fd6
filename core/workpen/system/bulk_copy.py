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

BACKDATED = 2
"""Seconds by which a checkout's copies are dated back. A VCS has to read a file that is as new as
its own record of it, each time, because an edit within the same second would not show."""

_FEW = 2000
"""For fewer files than this, a process of its own does not pay."""
_SAMPLE = 40
_MOST = 7000
"""Files for one process. Several small shares even out, where some files are much larger."""


def checkout_date() -> int:
    """The modification time for the files of a new checkout, in nanoseconds."""
    return time.time_ns() - BACKDATED * 10**9


def copying_pays(source: Path, target: Path, orders: Sequence["Order"]) -> bool:
    """Reading many small files from the disk is slow. It is worth it only if blocks are shared."""
    from workpen.system.copy_worker import clone_file

    if len(orders) < _FEW:
        return True
    paths = [source / order[0] for order in orders[:: len(orders) // _SAMPLE + 1]]
    sample = [path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]
    if sum(map(platform.is_in_memory, sample)) > len(paths) / 2:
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

    An order is `(origin, path, mode, time, digest, unless)`: the paths below `source` and `target`,
    the copy's mode and time, the digest that `header % size` and the content must have, and bytes
    that the content must not hold. The last two may be empty. A file that cannot be read or fails a
    condition is left out, and has None in the result. The others have the copy's
    `(ctime_ns, mtime_ns, device, inode, uid, gid, size)`.
    """
    from workpen.system import copy_worker

    arguments, done = (str(source), str(target), algorithm, header), []
    # Threads would mostly wait for each other, and a program that embeds us may not survive a fork.
    program = [sys.executable, "-I", "-S", copy_worker.__file__]
    has_helpers = len(orders) >= _FEW and sys.executable and os.path.isfile(copy_worker.__file__)

    def copy(share: Sequence["Order"]) -> list["Stamp | None"]:
        checkpoint()
        if has_helpers:
            job = marshal.dumps((arguments, cast(Any, share)))
            answer = run(program, input=job, label="copying").stdout
            if isinstance(stamps := marshal.loads(answer), tuple):
                raise OSError(*stamps)
        else:
            stamps = list(map(copy_worker.Copier(*arguments).copy, share))
        done.append(len(share))
        progress(Progress(stage, sum(done), len(orders)))
        return list(stamps)

    if not has_helpers:
        return [stamp for share in _shares(orders, _FEW) for stamp in copy(share)]
    cores = min(os.cpu_count() or 1, 8)
    shares = _shares(orders, min(_MOST, max(_FEW // 2, len(orders) // cores + 1)))
    return [stamp for stamps in in_parallel(copy, shares, cores) for stamp in stamps]


def _shares(orders: Sequence["Order"], size: int) -> list[Sequence["Order"]]:
    return [orders[start : start + size] for start in range(0, len(orders), size)]
