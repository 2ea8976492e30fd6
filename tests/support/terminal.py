"""Terminals: a plain one that records what is written, and tmux, in which a test can type."""

import os
import pty
import subprocess
import tempfile
from contextlib import contextmanager, suppress

from support.needs import require_program
from support.shell import WORKPEN, eventually, sh


def on_terminal(folder, *args, **variables):
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "80", "PAGER": ""} | variables
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([WORKPEN, *args], cwd=folder, env=env, **streams):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return shown.decode()


class Screen:
    def __init__(self, socket):
        self._tmux = (require_program("tmux"), "-u", "-f", os.devnull, "-S", socket)

    def tmux(self, *args, **options):
        return sh(*self._tmux, *args, **options)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def text(self):
        return self.tmux("capture-pane", "-p", "-J")

    def wait_for(self, text):
        try:
            eventually(lambda: text in self.text())
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{self.text()}") from None


@contextmanager
def screen(folder, *argv):
    with tempfile.TemporaryDirectory() as short:  # a socket's path has at most 107 bytes
        made = Screen(f"{short}/socket")
        made.tmux("new-session", "-d", "-x", 200, "-y", 40, "-c", folder, *argv)
        try:
            yield made
        finally:
            made.tmux("kill-server", check=False)
