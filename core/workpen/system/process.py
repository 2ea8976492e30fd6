"""The one way to run a program: no shell, no prompt, a deadline, and no secret in an error."""

import logging
import os
import re
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from workpen.errors import BackendUnavailable, CommandFailed, TimedOut, log
from workpen.model import Workspace
from workpen.system import locks, platform
from workpen.system.cancel import checkpoint
from workpen.system.variables import workspace_variables

DEADLINE = 3600.0

INTERNAL = "WORKPEN_INTERNAL"
"""Marks our own children, which do not make a workspace count as in use."""

# git sets these for its hooks. If we passed them on, any git that we start from a hook would act
# on the user's checkout.
_REDIRECTING = re.compile(
    r"GIT_(ALTERNATE_OBJECT_DIRECTORIES|COMMON_DIR|CONFIG|DIR|GRAFT_FILE|IMPLICIT_WORK_TREE"
    r"|INDEX_FILE|INTERNAL_SUPER_PREFIX|NAMESPACE|NO_REPLACE_OBJECTS|OBJECT_DIRECTORY|PREFIX"
    r"|QUARANTINE_PATH|REPLACE_REF_BASE|SHALLOW_FILE|WORK_TREE)"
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


class Watchdog:
    """Ends a wait when the caller cancels, the deadline passes, or progress stops."""

    def __init__(self, label: str, stall: float | None, timeout: float = DEADLINE) -> None:
        self._label, self._stall, self._timeout = label, stall, timeout
        self._started = self._moved = time.monotonic()
        self._progress: object = None

    def check(self, progress: object) -> None:
        """Call this while waiting, with any value that changes whenever the work advances."""
        checkpoint()
        now = time.monotonic()
        if progress != self._progress:
            self._progress, self._moved = progress, now
        if now - self._started > self._timeout:
            raise TimedOut(f"{self._label} did not finish within {self._timeout:g} s")
        if self._stall is not None and now - self._moved > self._stall:
            raise TimedOut(f"{self._label} made no progress for {self._stall:g} s")


@contextmanager
def traced(argv: Sequence[Arg], secrets: Iterable[str] = ()) -> Iterator[None]:
    """Log a command with its time, for `--verbose`. The contract also injects faults here."""
    sys.audit("workpen.command")
    started = time.perf_counter()
    try:
        yield
    finally:
        if log.isEnabledFor(logging.DEBUG):
            command = shlex.join(redact(str(word), secrets) for word in argv)
            log.debug("%5.0f ms  %s", (time.perf_counter() - started) * 1000, command)


def environment(changes: Mapping[str, str | None] | None = None) -> dict[str, str]:
    """Our environment, scrubbed, with `changes` on top; None unsets."""
    scrubbed = dict.fromkeys([INTERNAL, *filter(_REDIRECTING.fullmatch, os.environ)])
    merged = {**os.environ, **scrubbed, **(changes or {})}
    return {name: value for name, value in merged.items() if value is not None}


def batches(items: Iterable[str], size: int = 500) -> list[list[str]]:
    """Split arguments into lists that are short enough for one command."""
    listed = list(items)
    return [listed[start : start + size] for start in range(0, len(listed), size)]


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
    above = filter(None, (os.environ.get(locks.HELD_ABOVE), *locks.held_paths.get()))
    marks = {INTERNAL: None if theirs else "1", locks.HELD_ABOVE: "\n".join(above) or None}
    try:
        return platform.Child(
            platform.command_line(argv),
            cwd=cwd,
            env=environment({**(env or {}), **marks}),
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=() if theirs else locks.held.get(),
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
    input: bytes | int | None = None,
    into: int | None = None,
    errors_into: int | None = None,
    ok: Iterable[int] | None = (0,),
    timeout: float = DEADLINE,
    stall: float | None = None,
    watch: Callable[[bytes], None] | None = None,
    secrets: Iterable[str] = (),
    label: str | None = None,
    shown: Sequence[Arg] = (),
    theirs: bool = False,
    show: bool = False,
    finish: bool = False,
) -> Result:
    """Run a program to its end, and raise `CommandFailed` unless its status is in `ok`.

    `input` is the bytes for its stdin, or a descriptor to read them from.
    `into` and `errors_into` are descriptors for its stdout and stderr, in place of the result.
    `stall` stops it after that long without progress, and `watch` sees its stderr so far.
    `label` names it in errors, and `shown` stands for a long `argv` in the log.
    `theirs` marks a user's script, which may leave a daemon: it inherits none of our locks.
    `show` sends its output to our stderr. `finish` lets it end even if we are interrupted.
    """
    label = label or Path(argv[0]).name
    errors = 2 if show else subprocess.PIPE if errors_into is None else errors_into
    output = errors if into is None else into
    with traced(shown or argv, secrets):
        with _pipe_of(input) as feed:
            child = spawn(
                argv, cwd=cwd, env=env, stdin=feed, stdout=output, stderr=errors, theirs=theirs
            )
        with child:
            try:
                stdout, stderr = _wait(child, label, timeout, stall, watch)
            except BaseException as error:
                if finish and not isinstance(error, TimedOut):
                    child.communicate(timeout=timeout)
                platform.stop(child)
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
    own = workspace.env if cwd == workspace.source else workspace_variables(workspace)
    env = {**own, "PWD": str(cwd), **(env or {})}
    return run([*platform.SHELL, script], cwd=cwd, env=env, label=label, theirs=True, show=show)


@contextmanager
def _pipe_of(data: bytes | int | None) -> Iterator[int]:
    """The reading end of a pipe that delivers `data`."""
    if not isinstance(data, bytes):
        yield subprocess.DEVNULL if data is None else data
        return
    reader, writer = os.pipe()

    def feed() -> None:
        with suppress(OSError), open(writer, "wb") as pipe:
            pipe.write(data)

    if len(data) <= 512:  # fits any pipe
        feed()
    else:
        threading.Thread(target=feed, daemon=True).start()
    try:
        yield reader
    finally:
        os.close(reader)


def _wait(
    child: subprocess.Popen[bytes],
    label: str,
    timeout: float,
    stall: float | None,
    watch: Callable[[bytes], None] | None,
) -> tuple[bytes, bytes]:
    stall = stall if platform.SHOWS_PARTIAL_OUTPUT else None
    watchdog, seen, quiet_polls, written = Watchdog(label, stall, timeout), 0, 0, 0
    while True:
        ended = child.poll() is not None
        try:
            stdout, stderr = child.communicate(timeout=0.1)
            return stdout or b"", stderr or b""
        except subprocess.TimeoutExpired as partial:
            stdout, stderr = partial.stdout or b"", partial.stderr or b""
        quiet_polls += 1
        if len(stdout) + len(stderr) > seen:
            seen, quiet_polls = len(stdout) + len(stderr), 0
            if watch:
                watch(stderr)
        elif ended and not platform.has_unread(child):  # what it left running holds the pipes
            return stdout, stderr
        if stall and quiet_polls > 5:  # it may be writing one large file, and printing nothing
            written = platform.bytes_written(child.pid)
        watchdog.check((seen, written))
