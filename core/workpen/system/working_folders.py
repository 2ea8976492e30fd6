"""Where each of the machine's processes works."""

import os
import sys
from contextlib import suppress


def working_folders() -> dict[int, str]:
    """By process id. Those that may not be looked at are left out."""
    folders = {}
    if sys.platform == "linux":  # psutil reads the same links, but takes ten times as long
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                folders[int(name)] = os.readlink(f"/proc/{name}/cwd").removesuffix(" (deleted)")
    else:
        import psutil

        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                folders[pid] = psutil.Process(pid).cwd()
    return folders
