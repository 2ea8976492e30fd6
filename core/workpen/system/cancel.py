"""Cancelling an operation that runs in another thread, and running things side by side."""

import contextvars
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from workpen.errors import Cancelled

T = TypeVar("T")
R = TypeVar("R")

_signal = contextvars.ContextVar[threading.Event | None]("cancel", default=None)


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


def in_parallel(function: Callable[[T], R], items: Iterable[T], workers: int = 8) -> list[R]:
    """`map` on threads that keep the caller's locks and cancellation."""
    from concurrent.futures import ThreadPoolExecutor

    # An interrupt reaches only the main thread, which has to tell the others.
    signal = _signal.get()
    own = threading.Event()
    pool = ThreadPoolExecutor(workers)
    try:
        with cancelled_by(signal or own):
            futures = [pool.submit(contextvars.copy_context().run, function, i) for i in items]
        return [future.result() for future in futures]
    finally:
        own.set()
        pool.shutdown(cancel_futures=True)
