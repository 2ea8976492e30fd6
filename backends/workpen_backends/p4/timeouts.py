"""How long a server may stay silent."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

_FOR_TRIGGERS = 3600

_lock = threading.Lock()
_under_way: list[float] = []


class Timeouts(NamedTuple):
    connection: float
    """Until a connection's first answer."""
    command: float
    """From then on. 0 is for ever."""

    def of(self, argv: Sequence[str], is_first: bool) -> float:
        seconds = self.command or math.inf
        if is_first:
            return min(seconds, self.connection)
        runs_triggers = argv[0] == "shelve" or tuple(argv) == ("change", "-i")
        return max(seconds, _FOR_TRIGGERS) if runs_triggers else seconds


@contextmanager
def waiting(p4: Any, seconds: float) -> Iterator[None]:
    """P4Python has one limit for the whole process, so the most patient thread sets it."""

    def apply() -> None:
        longest = max(_under_way, default=seconds)
        p4.set_tunable("net.maxwait", str(0 if longest == math.inf else math.ceil(longest)))

    with _lock:
        _under_way.append(seconds)
        apply()
    try:
        yield
    finally:
        with _lock:
            _under_way.remove(seconds)
            apply()
