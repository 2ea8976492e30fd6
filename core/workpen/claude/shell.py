"""Getting a workspace's `env` into the agent's shell.

The client takes a script only when a session starts, but runs it before every command, in that
command's folder. So the script chooses by folder: it follows the agent into a workspace and out
again, and gives each subagent its own.
"""

import os
import re
from pathlib import Path
from shlex import quote

from workpen.model import Workspace

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SET_BY_THE_SHELL = ("PWD", "OLDPWD", "_")


def exports(workspace: Workspace) -> str:
    pairs = " ".join(
        f"{name}={quote(value)}"
        for name, value in workspace.env.items()
        if _VARIABLE.fullmatch(name) and name not in _SET_BY_THE_SHELL
    )
    return f'case "$_workpen_folder/" in {quote(str(workspace.path))}/*) export {pairs};; esac\n'


def session_script(workspace: Workspace | None, later: Path | None) -> str:
    """For a session that starts in `workspace`. The `exports` of others are added to `later`."""
    lines = ["_workpen_folder=$(pwd -P 2>/dev/null) || :\n"]
    if workspace:
        lines.append(exports(workspace))
    if later:
        lines.append(f"if [ -r {quote(str(later))} ]; then . {quote(str(later))}; fi\n")
    return "".join(lines)


def append(script: Path, lines: str) -> None:
    """In one write, so that hooks can do so at the same time."""
    with open(script, "ab", 0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(os.fsencode(lines))
