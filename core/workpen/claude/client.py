"""The client's process, which owns its workspaces because it outlives every hook."""

import os
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass

import psutil

from workpen.system.platform import CLOCK_SHIFTS_START_TIMES


@dataclass(frozen=True)
class Client:
    process: psutil.Process

    @classmethod
    def calling(cls) -> "Client | None":
        """The client that runs this hook, if it has set CLAUDE_PID."""
        with suppress(KeyError, ValueError, OverflowError, psutil.Error):
            return cls(psutil.Process(int(os.environ["CLAUDE_PID"])))
        return None

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def key(self) -> str:
        """Tells this process from an earlier one with the same id."""
        started = self.process.create_time()
        if CLOCK_SHIFTS_START_TIMES:
            started -= psutil.boot_time()
        return f"{self.pid}-{started:.2f}"

    @property
    def family(self) -> Container[int]:
        """The client and its helpers: shells, MCP servers, other hooks."""
        return _Family(self.process)

    def option(self, flag: str) -> str | None:
        """The value that the client was given for a flag. Hooks are not told these."""
        value = None
        with suppress(psutil.Error):
            words = iter(self.process.cmdline())
            for word in words:
                if word == flag:
                    value = next(words, None)
                elif word.startswith(f"{flag}="):
                    value = word.partition("=")[2]
        return value


class _Family(Container[int]):
    """Looked up at each question, since helpers come and go while a status is being read."""

    def __init__(self, head: psutil.Process) -> None:
        self._head = head

    def __contains__(self, pid: object) -> bool:
        try:
            process = psutil.Process(pid) if isinstance(pid, int) else None
            return process is not None and self._head in (process, *process.parents())
        except psutil.NoSuchProcess:
            return True  # whoever it was, it is not in the way any more
        except psutil.Error:
            return False
