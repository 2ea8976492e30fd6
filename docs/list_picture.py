"""Prints the README's picture of `workpen list`, from a repository that it makes and deletes."""

import os
import pty
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from workpen import Workspace, Workspaces

HOOK = '#!/bin/sh\ngrep -q rate && echo "Visit https://git.example.com/shop/api/pulls/214"\n'


def git(folder: Path, *args: str) -> None:
    subprocess.run(["git", "-C", folder, *args], check=True, capture_output=True)


def write(file: Path, kept: int, new: int, word: str = "new") -> None:
    lines = [*(f"old {n}\n" for n in range(kept)), *(f"{word} {n}\n" for n in range(new))]
    file.write_text("".join(lines))


def backdate(workspace: Workspace, minutes: int) -> None:
    for file in (*workspace.path.iterdir(), *workspace.home.iterdir()):
        os.utime(file, (time.time() - minutes * 60,) * 2)


def make(top: Path) -> Path:
    main, server = top / "api", top / "server.git"
    git(top, "init", "--bare", "--initial-branch=main", server.name)
    (server / "hooks/post-receive").write_text(HOOK)
    (server / "hooks/post-receive").chmod(0o755)
    git(top, "clone", server.name, main.name)
    for name in ("auth", "search", "limits", "docs"):
        write(main / f"{name}.py", 80, 0)
    git(main, "add", ".")
    git(main, "commit", "-m", "Begin")
    git(main, "push", "origin", "HEAD:main")

    workspaces = Workspaces(main, background=False)
    auth = workspaces.create("fix-auth")
    search = workspaces.create("search", owner_pid=os.getpid(), owner_name="claude")
    limits = workspaces.create("rate-limit", branch="feature/rate-limit")
    typos = workspaces.create("typos")
    write(auth.path / "auth.py", 71, 24)
    write(search.path / "search.py", 42, 212)
    write(limits.path / "limits.py", 77, 96)
    workspaces.publish(limits, message="Limit the rate")
    write(typos.path / "docs.py", 78, 2)
    workspaces.merge(typos, message="Mend two typos")
    write(main / "auth.py", 75, 5, "other")
    git(main, "commit", "-am", "Change the login")
    for workspace, minutes in ((auth, 12), (search, 2), (limits, 180), (typos, 2880)):
        backdate(workspace, minutes)
    return main


def picture(main: Path) -> str:
    screen, terminal = pty.openpty()
    env = os.environ | {"COLUMNS": "80", "NO_COLOR": "1"}
    subprocess.run([sys.executable, "-m", "workpen", "list"], cwd=main, env=env, stdout=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    return "$ workpen list\n" + shown.decode().replace("\r\n", "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), folder)
        Path(folder, ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
        print(picture(make(Path(folder))), end="")
