"""Where the client's own files and our ledger for it are. `triage` needs this, so it is light."""

import os
import sys

PENDING = "pending"
"""The ledger's folder for what the session's next prompt or command has to deal with."""
SCRIPT = "env.sh"


def user_folder() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))


def ledger() -> str | None:
    """The folder for the client that runs this hook, if that has set CLAUDE_PID."""
    pid = os.environ.get("CLAUDE_PID", "")
    started = _start_time(int(pid)) if pid.isdecimal() and len(pid) < 10 else None
    return started and os.path.join(user_folder(), "workpen", f"{int(pid)}-{started}")


def _start_time(pid: int) -> str | None:
    """It tells a process from an earlier one with the same id."""
    if sys.platform == "linux":  # psutil is slow to import, and its figure moves with the clock
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                return file.read().rpartition(b")")[2].split()[19].decode()
        except OSError:
            return None
    import psutil

    try:
        return f"{psutil.Process(pid).create_time():.2f}"
    except psutil.Error:
        return None
