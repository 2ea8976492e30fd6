"""A diff for a person to read: in colour, and through their pager."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from math import ceil

import click

from workpen.backend.diff import Diff
from workpen.cli.output import plain
from workpen.model import counted

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_NOT_FOUND = 127


def readable(diff: Diff) -> str:
    """Colour is added after the users' text is made safe. `click.unstyle` takes it out again."""
    shown = []
    for part in diff.parts:
        text, is_binary, _ = str(part).replace("\r\n", "\n").partition("\nGIT binary patch\n")
        is_header = True
        for line in plain(text).removesuffix("\n").split("\n"):
            is_header = is_header and not line.startswith("@@")
            if is_header:
                line = click.style(line, bold=True)
            elif line[:1] in _COLOURS:
                line = click.style(line, fg=_COLOURS[line[0]])
            shown.append(line)
        shown += ["Binary files differ"] * bool(is_binary)
    return "\n".join([*shown, ""])


def stat(diff: Diff) -> str:
    files, total = diff.files, diff.lines
    paths = [plain(it.path).replace("\n", "\\n") for it in files]
    most, columns = max(it.added + it.removed for it in files), shutil.get_terminal_size().columns
    left, digits = min(max(map(len, paths)), columns * 2 // 3), max(len(str(most)), 3)
    scale = min(1, max(columns - left - digits - 6, 2) / max(most, 1))
    shown = []
    for path, it in zip(paths, files, strict=True):
        added, removed = "+" * ceil(it.added * scale), "-" * ceil(it.removed * scale)
        bar = click.style(added, fg="green") + click.style(removed, fg="red")
        count = "bin" if it.binary else it.added + it.removed
        shown.append(f"{path:<{left}}  {count:>{digits}} {bar}")
    shown.append(f"{counted(len(files), 'file')} changed, +{total.added} -{total.removed}\n")
    return "\n".join(shown)


def page(text: str, chosen: str | None) -> bool:
    """False if there is no pager. As in git, an empty setting turns it off."""
    command = os.environ.get("PAGER", shutil.which("less") and "less") if chosen is None else chosen
    if not command or os.environ.get("TERM") == "dumb":
        return False
    # less is to show colours, and to leave at once if the text fits on the screen.
    env = {"LESS": "FRX", "LV": "-c"} | os.environ
    env["LESS"] += " -R"
    pager = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, env=env)
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the pager's to deal with
    try:
        with suppress(BrokenPipeError):
            pager.communicate(text.encode(sys.stdout.encoding, "backslashreplace"))
        return pager.wait() != _NOT_FOUND
    finally:
        signal.signal(signal.SIGINT, before)
