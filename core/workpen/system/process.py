"""The one way to run a program: no shell, no prompt, a deadline, and no secret in an error."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from workpen.errors import BackendUnavailable, CommandFailed, TimedOut
from workpen.model import Workspace
from workpen.system import locks
from workpen.system.cancel import checkpoint

DEADLINE = 3600.0
STALL = 10.0
"""How long a server may stay silent."""

INTERNAL = "WORKPEN_INTERNAL"
"""Marks our own children, which do not make a workspace count as in use."""

# Set when we are called from a git hook. They would aim any git below us at the user's checkout.
_REDIRECTING = frozenset(
    f"GIT_{name}"
    for name in (
        "ALTERNATE_OBJECT_DIRECTORIES",
        "COMMON_DIR",
        "CONFIG",
        "DIR",
        "GRAFT_FILE",
        "IMPLICIT_WORK_TREE",
        "INDEX_FILE",
        "INTERNAL_SUPER_PREFIX",
        "NAMESPACE",
        "NO_REPLACE_OBJECTS",
        "OBJECT_DIRECTORY",
        "PREFIX",
        "QUARANTINE_PATH",
        "REPLACE_REF_BASE",
        "SHALLOW_FILE",
        "WORK_TREE",
    )
)

Arg = str | Path


class Result(NamedTuple):
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).rstrip("\n")

    @property
    def fields(self) -> list[str]:
        """NUL-terminated output, as a list."""
        return os.fsdecode(self.stdout).split("\0")[:-1]


def environment(changes: Mapping[str, str | None] | None = None) -> dict[str, str]:
    """Our environment, scrubbed, with `changes` on top; None unsets."""
    merged = {**os.environ, **dict.fromkeys((*_REDIRECTING, INTERNAL)), **(changes or {})}
    return {name: value for name, value in merged.items() if value is not None}


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide `secrets`, and the credentials in any URL."""
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return re.sub(r"(?<=://)[^/\s]+@", "***@", text)


def spawn(
    argv: Sequence[Arg],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str | None] | None = None,
    stdin: int | IO[bytes] = subprocess.PIPE,
    stdout: int | IO[bytes] = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.PIPE,
    theirs: bool = False,
) -> subprocess.Popen[bytes]:
    """Start a program as `run` does, to talk to it. End it with `stop`."""
    try:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=environment({**(env or {}), INTERNAL: None if theirs else "1"}),
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=() if theirs or sys.platform == "win32" else locks.held.get(),
            start_new_session=True,  # without a terminal, not even ssh can prompt
        )
    except FileNotFoundError as error:
        if cwd is not None and not cwd.is_dir():
            raise
        raise BackendUnavailable(f"{argv[0]} is not installed, or is not on PATH") from error


def run(
    argv: Sequence[Arg],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str | None] | None = None,
    input: bytes | None = None,
    ok: Iterable[int] | None = (0,),
    timeout: float = DEADLINE,
    stall: float | None = None,
    watch: Callable[[bytes], None] | None = None,
    secrets: Iterable[str] = (),
    label: str | None = None,
    theirs: bool = False,
    show: bool = False,
    finish: bool = False,
) -> Result:
    """Run a program to its end, and raise `CommandFailed` unless its status is in `ok`.

    `stall` stops it after that long without progress, and `watch` sees its stderr so far.
    `theirs` marks a user's script, which may leave a daemon: it inherits none of our locks.
    `show` sends its output to our stderr. `finish` lets it end even if we are interrupted.
    """
    label = label or Path(argv[0]).name
    feed = subprocess.DEVNULL if input is None else _pipe_of(input)
    output = 2 if show else subprocess.PIPE
    try:
        child = spawn(
            argv, cwd=cwd, env=env, stdin=feed, stdout=output, stderr=output, theirs=theirs
        )
    finally:
        if input is not None:
            os.close(feed)

    with child:
        try:
            stdout, stderr = _wait(child, label, timeout, stall, watch)
        except BaseException as error:
            if finish and not isinstance(error, TimedOut):
                child.communicate(timeout=timeout)
            stop(child)
            raise
    result = Result(child.returncode, stdout, redact(stderr.decode(errors="replace"), secrets))
    if ok is not None and result.status not in ok:
        raise failure(label, result)
    return result


def failure(label: str, result: Result) -> CommandFailed:
    lines = (line.rpartition("\r")[2].strip() for line in re.split("\r?\n", result.stderr))
    said = list(dict.fromkeys(filter(None, lines)))[-6:]
    why = "\n  ".join(said) or f"exit status {result.status}"
    return CommandFailed(f"{label} failed: {why}", result.stderr)


def run_script(
    label: str,
    script: str,
    workspace: Workspace,
    *,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    show: bool = True,
) -> Result:
    """Run a user's shell command. The workspace reaches it through variables, never as text."""
    shell = ["cmd", "/d", "/c"] if sys.platform == "win32" else ["/bin/sh", "-c"]
    env = {**workspace.env, "PWD": str(cwd), **(env or {})}
    return run([*shell, script], cwd=cwd, env=env, label=label, theirs=True, show=show)


def _pipe_of(data: bytes) -> int:
    """The reading end of a pipe that delivers `data`."""
    reader, writer = os.pipe()

    def feed() -> None:
        with suppress(OSError), open(writer, "wb") as pipe:
            pipe.write(data)

    if len(data) <= 512:  # fits any pipe
        feed()
    else:
        threading.Thread(target=feed, daemon=True).start()
    return reader


def _wait(
    child: subprocess.Popen[bytes],
    label: str,
    timeout: float,
    stall: float | None,
    watch: Callable[[bytes], None] | None,
) -> tuple[bytes, bytes]:
    started = heard = time.monotonic()
    seen = traffic = 0
    if sys.platform == "win32":
        stall = None  # where no output can be seen before the end
    while True:
        ended = child.poll() is not None
        try:
            stdout, stderr = child.communicate(timeout=0.1)
            return stdout or b"", stderr or b""
        except subprocess.TimeoutExpired as partial:
            stdout, stderr = partial.stdout or b"", partial.stderr or b""
        now = time.monotonic()
        if len(stdout) + len(stderr) > seen:
            seen, heard = len(stdout) + len(stderr), now
            if watch:
                watch(stderr)
        elif ended:  # and something that it left running holds the pipes
            return stdout, stderr
        checkpoint()
        if now - started > timeout:
            raise TimedOut(f"{label} did not finish within {timeout:g} s")
        if stall is not None and now - heard > 0.5 and (moved := _traffic(child)) != traffic:
            traffic, heard = moved, now
        if stall is not None and now - heard > stall:
            raise TimedOut(f"{label} made no progress for {stall:g} s")


def _traffic(child: subprocess.Popen[bytes]) -> int:
    """Bytes that the child has written: one large file is progress, even if it says nothing."""
    import psutil

    if sys.platform == "linux":
        with suppress(psutil.Error):
            return psutil.Process(child.pid).io_counters().write_chars
    return 0


def stop(child: subprocess.Popen[bytes]) -> None:
    """End the child and its own children, first politely, so that they drop their lock files."""
    if sys.platform == "win32":
        child.kill()
        return
    with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
        os.killpg(child.pid, signal.SIGTERM)
        child.wait(2)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
