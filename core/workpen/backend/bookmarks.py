"""Which bookmark a merge moves along, in a VCS whose checkouts are on no branch."""

from collections.abc import Iterable

from workpen.backend.base import Context
from workpen.model import summary
from workpen.system.files import read_json, write_json

_KEPT = 20


class Bookmarks:
    """`names` are those on the main checkout's head, for which `head` is a lasting name.

    One is not the user's to move if it is a workspace's, or if it came with merged work. Of the
    rest, one is `moving` only if there is no other; with several, `advice` tells the user so.
    """

    def __init__(self, context: Context, head: str, names: Iterable[str]) -> None:
        self._file = context.state / "arrived-bookmarks.json"
        self._arrivals: dict[str, list[str]] = dict(read_json(self._file, {}))
        taken = {*context.forks, *(it.branch for it in context.live())}
        free = [it for it in names if it not in taken and it not in self._arrivals.get(head, ())]
        self.moving = free[0] if len(free) == 1 else None
        several = f"No bookmark moves along, because there are several: {summary(free)}"
        self.advice = several if free[1:] else ""

    def note_arrivals(self, result: str, names: Iterable[str]) -> None:
        """In `Trial.prepare`: the result has these already, apart from the default branch's."""
        kept = [*self._arrivals.items(), (result, sorted(names))][-_KEPT:]
        write_json(self._file, dict(kept), flush=True)
