"""All that differs between Linux, macOS and Windows."""

import os
import re
import select
import signal
import stat
import subprocess
import sys
import time
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from workpen.errors import UsageError

_WINDOWS = sys.platform == "win32"
_MACOS = sys.platform == "darwin"

SHELL = ("cmd", "/d", "/s", "/c") if _WINDOWS else ("/bin/sh", "-c")
UTF8_LOCALE = "en_US.UTF-8" if _MACOS else "C.UTF-8"
CLAUDE_MANAGED_SETTINGS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")

HAS_FILE_MODES = not _WINDOWS
"""Windows has no executable bit, but a read-only flag that keeps a file from being deleted."""
CHILDREN_INHERIT_LOCKS = not _WINDOWS
SHOWS_PARTIAL_OUTPUT = not _WINDOWS
"""Whether `Popen.communicate` returns the output so far when it times out."""

_JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT
_BOOTTIME = 7  # CLOCK_BOOTTIME, for which a Python built for an old glibc has no name
_ATTRIBUTE = "user.workpen"

if sys.platform == "win32":
    from filelock import lock_descriptor, unlock_descriptor
else:
    # filelock does the same, but importing it would add a tenth to every command's time.
    import fcntl

    def lock_descriptor(descriptor: int, *, blocking: bool) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
            return True
        return False

    def unlock_descriptor(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


class Child(subprocess.Popen[bytes]):
    """With a timeout, `Popen.wait` polls and sleeps, which adds a millisecond to most commands."""

    def wait(self, timeout: float | None = None) -> int:
        if sys.platform == "linux" and timeout and timeout > 0 and self.poll() is None:
            with suppress(OSError, AttributeError):  # an old kernel, or a Python built for one
                with open(os.pidfd_open(self.pid), "rb", buffering=0) as process:
                    (ended := select.poll()).register(process)
                    ended.poll(timeout * 1000)
                timeout = 0
        return super().wait(timeout)


def has_unread(child: subprocess.Popen[bytes]) -> bool:
    """On a busy machine, `communicate` can time out before it has read what is in the pipes."""
    if _WINDOWS:  # where none of the output can be had until the pipes are closed
        return True
    pipes = select.poll()
    for pipe in (child.stdout, child.stderr):
        if pipe and not pipe.closed:
            pipes.register(pipe, select.POLLIN)
    return bool(pipes.poll(0))


def command_line(argv: Sequence[str | Path]) -> Sequence[str | Path] | str:
    """For `Popen`. On Windows that quotes as C programs expect it, which `cmd` does not follow."""
    if not _WINDOWS:
        return argv
    if tuple(argv[:-1]) == SHELL:
        if "\n" in (script := str(argv[-1]).strip()):
            raise UsageError("cmd would run only the first line of a script; join them with &&")
        return f'{" ".join(SHELL)} "{script}"'  # /s takes off just the outer quotes
    is_batch_file = str(argv[0]).lower().endswith((".bat", ".cmd"))
    if is_batch_file and any(re.search(r'["%!^&|<>()\r\n]', str(it)) for it in argv[1:]):
        raise UsageError(f"cmd would run a part of the arguments of {argv[0]}; call its program")
    return argv


def is_junction(path: str | os.PathLike[str]) -> bool:
    """Windows has these links to folders too, which Python takes for the folders themselves."""
    if not _WINDOWS or not os.path.lexists(path):
        return False
    return getattr(os.lstat(path), "st_reparse_tag", 0) == _JUNCTION


def comparable(path: str) -> str:
    """On macOS and Windows, a folder can be spelled in several ways. This is the same for all."""
    if _MACOS:
        return unicodedata.normalize("NFD", path).casefold()
    return os.path.normcase(path)


def is_in_memory(path: Path) -> bool:
    """Whether a file can be read without waiting for the disk. True where that cannot be told."""
    if sys.platform == "linux":
        try:
            with path.open("rb", buffering=0) as file:
                os.preadv(file.fileno(), [bytearray(1)], 0, os.RWF_NOWAIT)
        except (OSError, AttributeError) as error:  # a Python built for an old glibc lacks the flag
            return not isinstance(error, BlockingIOError)
    return True


def set_attribute(path: Path, value: str) -> bool:
    """Set workpen's extended attribute. False if the filesystem has none."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):  # on musl, Python 3.11 may lack the call
            os.setxattr(path, _ATTRIBUTE, value.encode())
            return True
    return False


def has_attribute(path: Path, value: str) -> bool:
    with suppress(OSError, AttributeError):
        return sys.platform == "linux" and os.getxattr(path, _ATTRIBUTE) == value.encode()
    return False


def change_time(info: os.stat_result) -> int:
    """Nanoseconds. On Windows `st_ctime` is the time of creation, which a write does not move."""
    return info.st_mtime_ns if _WINDOWS else info.st_ctime_ns


def sum_of_change_times(root: Path, paths: Iterable[str | bytes]) -> int:
    if _WINDOWS:
        return sum(change_time(os.lstat(root / os.fsdecode(path))) for path in paths)
    folder = os.open(root, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        return sum(os.lstat(path, dir_fd=folder).st_ctime_ns for path in paths)
    finally:
        os.close(folder)


def allocated_bytes(info: os.stat_result) -> int:
    """What a file takes on disk. One with several hard links is shared out among them."""
    links = 1 if stat.S_ISDIR(info.st_mode) else max(info.st_nlink, 1)
    return info.st_size if _WINDOWS else info.st_blocks * 512 // links


def uptime() -> dict[str, Any] | None:
    """A time that setting the clock does not change, and the boot that it counts from."""
    with suppress(OSError):
        if sys.platform == "linux":
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            return {"boot": boot, "seconds": time.clock_gettime(_BOOTTIME)}
    return None


def flush(path: str) -> None:
    """Wait until a file is on the disk. Windows cannot do that for one that is read-only."""
    if not _WINDOWS:
        with open(path, "rb") as file:
            os.fsync(file.fileno())


def belongs_to_user(path: Path) -> bool:
    return _WINDOWS or path.stat().st_uid == os.getuid()


def is_reserved_name(name: str) -> bool:
    devices = r"(?i)(con|prn|aux|nul|(com|lpt)[1-9])(\..*)?|.*\."
    return _WINDOWS and bool(re.fullmatch(devices, name))


def has_ended(pid: int) -> bool:
    try:
        if not _WINDOWS:  # where this call would kill the process
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    import psutil

    try:  # a killed process stays as a zombie for long where nothing reaps it, as in a container
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def bytes_written(pid: int) -> int:
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).io_counters().write_chars if sys.platform == "linux" else 0
    return 0


def stop(child: subprocess.Popen[bytes]) -> None:
    """End the child and its own children. SIGTERM comes first, so that they delete lock files."""
    if _WINDOWS:
        import psutil

        with suppress(psutil.Error):
            for process in psutil.Process(child.pid).children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()
        child.kill()
        return
    with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
        os.killpg(child.pid, signal.SIGTERM)
        child.wait(2)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def lower_disk_priority() -> None:
    import psutil

    if sys.platform == "linux":
        with suppress(psutil.Error):
            psutil.Process().ionice(psutil.IOPRIO_CLASS_BE, 7)


def in_foreground() -> bool:
    """Whether the terminal sends Ctrl-C to this process and its children."""
    with suppress(OSError), open("/dev/tty", "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return _WINDOWS


def end_tree(pid: int, mark: tuple[str, str], grace: float = 5.0) -> None:
    """Ask a process and its descendants to end, and kill those that are left after `grace`.

    One that has lost its parent is known by `mark`, a variable with its value.
    """
    import psutil

    everyone = psutil.process_iter(["environ"])
    left = [it for it in everyone if (it.info["environ"] or {}).get(mark[0]) == mark[1]]
    with suppress(psutil.Error):
        top = psutil.Process(pid)
        left += [top, *top.children(recursive=True)]
    deadline = time.monotonic() + grace
    for process in left:
        with suppress(psutil.Error):
            process.terminate()
    while (left := [it for it in left if not has_ended(it.pid)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in left:
        with suppress(psutil.Error):
            process.kill()
