"""The client's process, which owns its workspaces because it outlives every hook."""

import os
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import psutil


class Teammate(NamedTuple):
    name: str
    team: str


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
    def teammate(self) -> Teammate | None:
        """If the client is a teammate in a process of its own."""
        name = self.option("--agent-name")
        return Teammate(name, self.option("--team-name") or "") if name else None

    @property
    def title(self) -> str:
        """How `list` names it. A background session's id is the start of its session's."""
        if teammate := self.teammate:
            return f"teammate {teammate.name}"
        return f"session {os.environ.get('CLAUDE_CODE_SESSION_ID', '')[:8]}".strip()

    @property
    def is_in_background(self) -> bool:
        return "CLAUDE_JOB_DIR" in os.environ

    def has_made_up(self, name: str) -> bool:
        """Whether it was started with a `--worktree` that did not give this name."""
        words = self._words
        asked = any(word in ("-w", "--worktree") for word in words)
        return asked and not any(word.endswith(name) for word in words)

    @property
    def _words(self) -> list[str]:
        with suppress(psutil.Error):
            return self.process.cmdline()
        return []

    @property
    def lineage(self) -> set[int]:
        with suppress(psutil.Error):
            return {it.pid for it in (self.process, *self.process.parents())}
        return set()

    @property
    def family(self) -> Container[int]:
        """The client and its helpers: shells, MCP servers, other hooks."""
        return _Family(self.process)

    def option(self, flag: str) -> str | None:
        """The value that the client was given for a flag. Hooks are not told these."""
        value, words = None, iter(self._words)
        for word in words:
            if word == flag:
                value = next(words, None)
            elif word.startswith(f"{flag}="):
                value = word.partition("=")[2]
        return value


def is_session_title(name: str) -> bool:
    return name.partition(" ")[0] == "session"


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
