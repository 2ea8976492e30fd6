"""Locks that hold across threads and processes, and that a crash releases."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from workpen.errors import WorkpenError, log
from workpen.system import platform
from workpen.system.cancel import checkpoint

TIMEOUT = 3600.0
ORPHAN_TIMEOUT = 10.0

held = ContextVar[tuple[int, ...]]("locks", default=())
"""The descriptors to pass to a child, so that a lock outlives us for as long as the child does."""

held_paths = ContextVar[tuple[str, ...]]("lock paths", default=())
HELD_ABOVE = "WORKPEN_HELD_LOCKS"
"""Tells a hook or script which locks the workpen that waits for it holds: `PID PATH` lines."""


class Busy(WorkpenError):
    """Somebody else holds the lock."""


@contextmanager
def lock(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold `path` exclusively. The holder may delete the file as its last act.

    Even without `wait`, this waits a little for the children of a holder that was killed.
    """
    is_orphaned = not wait and (holder := _holder(path)) and platform.has_ended(holder)
    descriptor = _acquire(path, TIMEOUT if wait else ORPHAN_TIMEOUT if is_orphaned else 0)
    with suppress(OSError):
        os.write(descriptor, b"%10d" % os.getpid())
    token = held.set((*held.get(), descriptor) if platform.CHILDREN_INHERIT_LOCKS else ())
    named = held_paths.set((*held_paths.get(), f"{os.getpid()} {path}"))
    try:
        yield
    finally:
        held_paths.reset(named)
        held.reset(token)
        with suppress(OSError):
            os.ftruncate(descriptor, 0)
        # Closing is not enough: a daemon that a child started may have a copy of the descriptor.
        platform.unlock_descriptor(descriptor)
        os.close(descriptor)


@contextmanager
def handing_over(path: Path) -> Iterator[tuple[int, ...]]:
    """Take a free lock on behalf of a child, which holds it until it closes these descriptors."""
    descriptor = _acquire(path, 0)
    try:
        yield (descriptor,) if platform.CHILDREN_INHERIT_LOCKS else ()
    finally:
        os.close(descriptor)


def _holder(path: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int(path.read_bytes())
    return None


def _acquire(path: Path, timeout: float) -> int:
    started, pause, has_told = time.monotonic(), 0.001, False
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        with suppress(FileNotFoundError):
            is_locked = platform.lock_descriptor(descriptor, blocking=False)
            if is_locked and os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return descriptor
        os.close(descriptor)
        waited = time.monotonic() - started
        if waited >= timeout:
            raise Busy(f"another workpen process holds {path}; try again when it has ended")
        if f"{_holder(path)} {path}" in os.environ.get(HELD_ABOVE, "").split("\n"):
            raise Busy(f"the workpen that runs this hook or script holds {path}, and waits for it")
        if waited > 1 and not has_told and (holder := _holder(path)):
            log.warning("waiting for process %d, which holds the lock %s", holder, path)
            has_told = True
        checkpoint()
        time.sleep(pause)
        pause = min(pause * 1.5, 0.03)
