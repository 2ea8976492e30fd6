"""Talking to a server: one fetch for all who wait, and telling an outage from an error."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from workpen.errors import CommandFailed, TimedOut, Unreachable, log
from workpen.system.files import read_json, write_json
from workpen.system.locks import lock


class ServerErrors(NamedTuple):
    """What a VCS writes to stderr when a server fails it, as regular expressions."""

    unreachable: str
    """It could not connect, or lost the connection. Any other failure is an error."""
    denied: str
    """The server did not accept the credentials."""
    login_advice: str

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Around a command that talks to the server. An outage becomes `Unreachable`."""
        try:
            yield
        except CommandFailed as error:
            if re.search(self.denied, error.stderr):
                raise CommandFailed(f"{error}\n{self.login_advice}", error.stderr) from None
            if isinstance(error, TimedOut) or re.search(self.unreachable, error.stderr):
                raise Unreachable(f"the server cannot be reached: {error}") from error
            raise


def last_known_tip(state: Path) -> str | None:
    return read_json(state / "tip.json", "") or None


def shared_fetch(
    state: Path, fetch: Callable[[], str | None], remote: str, max_age: float
) -> str | None:
    """See `Context.refresh`."""
    asked, file = time.time(), state / "fetch.json"
    with lock(state / "fetch.lock"):
        last = read_json(file, {})
        oldest = asked if last.get("failure") else asked - max_age
        if last.get("remote") != remote or not oldest <= last["at"] <= time.time():
            last = {"remote": remote, "at": time.time()}
            try:
                tip = fetch()
                write_json(state / "tip.json", tip if isinstance(tip, str) else "")
            except Unreachable as error:
                # Dated at its end, so that those who waited for it do not each try again.
                last |= {"at": time.time(), "failure": str(error)}
            write_json(file, last)
        if "failure" not in last:
            return last_known_tip(state)
    log.warning("starting from the last known tip: %s", last["failure"])
    return None
