"""Mercurial's command server, so that an operation pays for hg's start-up once.

python-hglib speaks the protocol. The process is ours, because hglib would give it our terminal
and environment, and would wait for it for ever.
"""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from workpen import CommandFailed, Result, Watchdog, redact, spawn, stop


class CommandServer:
    """It starts with the first command, and again with the next one after a failure."""

    def __init__(self, argv: Sequence[str], env: dict[str, str | None]) -> None:
        self._argv, self._env = [*argv, "serve", "--cmdserver", "pipe"], env
        self._process: subprocess.Popen[bytes] | None = None

    def _start(self) -> subprocess.Popen[bytes]:
        import hglib

        # A file, because nobody reads it while a command runs, and a full pipe would block hg.
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        # Outside every repository, so that one's settings do not affect another's commands.
        process = spawn(self._argv, cwd=Path(os.sep), env=self._env, stderr=self._stderr)
        self._client = hglib.client.hgclient(None, None, None, connect=False)
        self._client.server, self._greeted = process, False
        return process

    def run(self, args: Sequence[str], label: str, stall: float | None) -> Result:
        process = self._process = self._process or self._start()
        stdout: list[bytes] = []
        stderr: list[bytes] = []
        status: list[int] = []
        talk = threading.Thread(target=self._talk, args=(args, stdout, stderr, status), daemon=True)
        talk.start()
        try:
            watchdog = Watchdog(label, stall)
            while talk.is_alive():
                talk.join(0.1)
                # The time that hg takes to start is not a stall.
                watchdog.check(len(stdout) + len(stderr) if self._greeted else time.monotonic())
            if not status:
                self._stderr.seek(0)
                said = _text([*stderr, self._stderr.read()])
                raise CommandFailed(f"hg ended in the middle of {label}: {said.strip()}", said)
        except BaseException:
            stop(process)
            self.close()
            raise
        return Result(status[0], b"".join(stdout), _text(stderr))

    def _talk(
        self, args: Sequence[str], stdout: list[bytes], stderr: list[bytes], status: list[int]
    ) -> None:
        with suppress(Exception):  # whatever broke the conversation, `run` finds no status
            if not self._greeted:
                self._client._readhello()  # noqa: SLF001
                self._greeted = True
            no_answer = dict.fromkeys((b"I", b"L"), lambda _size: b"")
            output = {b"o": stdout.append, b"e": stderr.append}
            status.append(self._client.runcommand(list(map(os.fsencode, args)), no_answer, output))

    def close(self) -> None:
        """An idle server holds no lock, and would take longer to exit than most commands take."""
        process, self._process = self._process, None
        if process:
            for stream in filter(None, (process.stdin, process.stdout, self._stderr)):
                with suppress(OSError):
                    stream.close()
            process.kill()
            process.wait()


def _text(chunks: list[bytes]) -> str:
    return redact(b"".join(chunks).decode(errors="replace"))
