"""Locks that hold across threads and processes, and that a crash releases."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from workpen.errors import WorkpenError
from workpen.system.cancel import checkpoint

PATIENCE = 3600.0
ORPHAN_PATIENCE = 10.0

held = ContextVar[tuple[int, ...]]("locks", default=())
"""The descriptors to pass to a child, so that a lock outlives us for as long as the child does."""

if sys.platform == "win32":
    from filelock import lock_descriptor, unlock_descriptor
else:
    # What filelock does here too. Importing it would add a tenth to every command's time.
    import fcntl

    def lock_descriptor(descriptor: int, *, blocking: bool) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
            return True
        return False

    def unlock_descriptor(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


class Busy(WorkpenError):
    """Somebody else holds the lock."""


@contextmanager
def lock(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold `path` exclusively. The holder may delete the file as its last act.

    Even without `wait`, this waits a little for the children of a holder that was killed.
    """
    patience = PATIENCE if wait else ORPHAN_PATIENCE if _holder_is_dead(path) else 0
    descriptor = _acquire(path, time.monotonic() + patience)
    with suppress(OSError):
        os.write(descriptor, b"%10d" % os.getpid())
    token = held.set((*held.get(), descriptor))
    try:
        yield
    finally:
        held.reset(token)
        with suppress(OSError):
            os.ftruncate(descriptor, 0)
        # Closing is not enough: a daemon that a child started may have a copy of the descriptor.
        unlock_descriptor(descriptor)
        os.close(descriptor)


@contextmanager
def handing_over(path: Path) -> Iterator[tuple[int, ...]]:
    """Take a free lock on behalf of a child, which holds it until it closes these descriptors."""
    descriptor = _acquire(path, time.monotonic())
    try:
        yield () if os.name == "nt" else (descriptor,)
    finally:
        os.close(descriptor)


def _holder_is_dead(path: Path) -> bool:
    try:
        if sys.platform != "win32":  # where children inherit no lock, and this call would kill
            os.kill(int(path.read_bytes()), 0)
    except (OSError, ValueError) as error:
        return isinstance(error, ProcessLookupError)
    return False


def _acquire(path: Path, deadline: float) -> int:
    pause = 0.001
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        with suppress(FileNotFoundError):
            if lock_descriptor(descriptor, blocking=False) and os.path.samestat(
                os.fstat(descriptor), os.stat(path)
            ):
                return descriptor
        os.close(descriptor)
        if time.monotonic() >= deadline:
            raise Busy(f"another workpen process holds {path}; try again when it has ended")
        checkpoint()
        time.sleep(pause)
        pause = min(pause * 1.5, 0.03)
