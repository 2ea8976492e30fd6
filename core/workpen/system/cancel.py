"""Cancelling an operation that runs in another thread, and running things side by side."""

import contextvars
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from workpen.errors import Cancelled

T = TypeVar("T")
R = TypeVar("R")

_signal = contextvars.ContextVar[threading.Event | None]("cancel", default=None)
_cores_are_busy = contextvars.ContextVar("cores are busy", default=False)


@contextmanager
def cancelled_by(signal: threading.Event | None) -> Iterator[None]:
    """In this block, waits raise `Cancelled` once `signal` is set. With None, they never do."""
    token = _signal.set(signal)
    try:
        yield
    finally:
        _signal.reset(token)


def checkpoint() -> None:
    """Raise `Cancelled` if the caller has given up. Call it in long waits and loops."""
    signal = _signal.get()
    if signal is not None and signal.is_set():
        raise Cancelled("cancelled")


def in_parallel(
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None
) -> list[R]:
    """`map` on threads that keep the caller's locks and cancellation.

    Without `workers` there are eight, or none inside a call that has a thread for every core.
    """
    if workers is None and _cores_are_busy.get():
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    listed, workers = list(items), workers or 8
    # An interrupt reaches only the main thread, which has to tell the others.
    signal = _signal.get()
    own = threading.Event()
    context = contextvars.copy_context()
    context.run(_signal.set, signal or own)
    context.run(_cores_are_busy.set, min(len(listed), workers) >= (os.cpu_count() or 1))
    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(context.copy().run, function, item) for item in listed]
        return [future.result() for future in futures]
    finally:
        own.set()
        pool.shutdown(cancel_futures=True)
