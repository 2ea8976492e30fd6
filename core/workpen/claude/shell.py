"""Getting a workspace's `env` into the agent's shell.

The client takes a script only when a session starts, but runs it before every command, in that
command's folder. So the script chooses by folder: it follows the agent into a workspace and out
again, and gives each subagent its own.
"""

import os
import re
from collections.abc import Mapping
from shlex import quote

from workpen.claude import places

_SET_BY_THE_SHELL = ("PWD", "OLDPWD", "_")


def exports(folder: str, env: Mapping[str, str]) -> str:
    pairs = " ".join(
        f"{name}={quote(value)}"
        for name, value in env.items()
        if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name not in _SET_BY_THE_SHELL
    )
    return f'case "$_workpen_folder/" in {quote(folder)}/*) export {pairs};; esac\n'


def start_session(ledger: str | None, first: str = "") -> None:
    """`first` are the `exports` that are known by now. Later ones go into the ledger's script."""
    if script := os.environ.get("CLAUDE_ENV_FILE"):
        lines = f"_workpen_folder=$(pwd -P 2>/dev/null) || :\n{first}"
        if ledger:
            later = quote(os.path.join(ledger, places.SCRIPT))
            lines += f"if [ -r {later} ]; then . {later}; fi\n"
        append(script, lines)


def append(script: str, lines: str) -> None:
    """In one write, so that hooks can do so at the same time."""
    with open(script, "ab", 0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(os.fsencode(lines))
