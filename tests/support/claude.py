"""The real Claude Code client, shut in: only loopback, a scratch home, a dummy key, a mock API."""

import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
import pytest

from support.claude_model import LAST_WORDS, Model, prompt
from support.needs import require_module
from support.shell import eventually

PATIENCE = 120

_UNSHARE = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
_AS_ITS_ROOT = ["--user", "--preserve-credentials"] if os.geteuid() else []
_TOOLS = "Bash,Write,Agent,SendMessage,EnterWorktree,ExitWorktree,Skill"
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\].*?(?:\x07|\x1b\\)|\s")


@cache
def _obstacle():
    if not shutil.which("unshare"):
        return "unshare is not installed"
    attempt = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True)
    return attempt.returncode and attempt.stderr.strip()


class Claude:
    """Runs sessions. Each takes the scripts of `claude_model` by role; `main` is the session's."""

    def __init__(self, home, scratch):
        self.program = Path(require_module("claude_agent_sdk").__file__).parent / "_bundled/claude"
        if _obstacle():
            pytest.skip(f"this machine cannot make a network namespace: {_obstacle()}")
        self.home = home
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(scratch),
            "CLAUDE_CODE_TMPDIR": str(scratch),
            "SHELL": "/bin/bash",
            "TERM": "xterm",
            "LANG": "C.UTF-8",
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        } | {
            name: os.environ[name]  # as the `home` fixture has set them
            for name in ("XDG_CACHE_HOME", "GIT_CONFIG_NOSYSTEM", "P4PORT", "WORKPEN_BACKGROUND")
        }

    def run(self, folder, *args, expect=0, **scripts):
        """Run `claude -p` to its end, and return its output."""
        return self.run_program(folder, [*self.command(*args), "-p"], expect=expect, **scripts)

    def run_program(self, folder, command, *, expect=0, **scripts):
        with self.machine(folder, **scripts) as machine:
            output = machine.run(*command, expect=expect)
        assert expect or machine.is_done(*scripts), output
        return output

    def configure(self, **settings):
        file = self.home / ".claude/settings.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | settings))

    @contextmanager
    def terminal(self, folder, *args, **scripts):
        """An interactive session, from the end of its first turn. The block must make it exit."""
        with (
            self.machine(folder, **scripts) as machine,
            machine.terminal(*self.command(*args)) as terminal,
        ):
            terminal.expect(LAST_WORDS)
            yield terminal
            terminal.wait()

    def command(self, *args, role="main"):
        options = ["--permission-mode=default", f"--allowedTools={_TOOLS}"]
        return [self.program, prompt(role), *options, f"--debug-file={self.home}/debug", *args]

    @contextmanager
    def machine(self, folder, **scripts):
        """A namespace for several runs of the client. Nothing that they start outlives it."""
        self._skip_first_run_questions(folder)
        ours, theirs = socket.socketpair()
        with theirs:
            entry = [sys.executable, "-I", Path(__file__).with_name("claude_namespace.py")]
            keeper = subprocess.Popen(
                [*_UNSHARE, *entry, str(theirs.fileno())], pass_fds=[theirs.fileno()]
            )
        with keeper, ours:
            [listener] = socket.recv_fds(ours, 1, 1)[1]
            with Model(socket.socket(fileno=listener), scripts) as model:
                machine = Machine(self, folder, keeper.pid, model)
                try:
                    yield machine
                finally:
                    machine.shut_down()

    def _skip_first_run_questions(self, folder):
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(folder): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(answers))


class Machine:
    def __init__(self, claude, folder, keeper, model):
        self.model, self._keeper, self._terminals = model, keeper, []
        self._enter = ["nsenter", f"--target={keeper}", "--net", *_AS_ITS_ROOT]
        url = f"http://127.0.0.1:{model.server_address[1]}"
        self._options = {
            "cwd": folder,
            "env": claude.environment | {"ANTHROPIC_BASE_URL": url},
            "start_new_session": True,
            "stderr": subprocess.STDOUT,
        }

    def run(self, *command, expect=0):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        done = subprocess.run(
            [*self._enter, *command], timeout=PATIENCE, text=True, **streams, **self._options
        )
        assert expect in (done.returncode, None), done.stdout
        return done.stdout

    @contextmanager
    def terminal(self, *command):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (50, 250))
        streams = {"stdin": theirs, "stdout": theirs}
        with subprocess.Popen([*self._enter, *command], **streams, **self._options) as child:
            self._terminals.append(terminal := Terminal(ours, child))
            try:
                yield terminal
            finally:
                self._terminals.remove(terminal)
                child.kill()
                os.close(ours)
                os.close(theirs)

    def heard_by(self, role):
        return self.model.actors[role].heard

    def is_done(self, *roles):
        return all(self.model.actors[role].finished for role in roles)

    def wait_for(self, *roles):
        self.wait_until(lambda: self.is_done(*roles))

    def wait_until(self, condition):
        """A terminal that nobody reads would stop its client."""

        def is_over():
            for terminal in self._terminals:
                terminal.read()
            return self.model.failures or condition()

        eventually(is_over, PATIENCE)

    def shut_down(self):
        """The client's supervisor and tmux detach themselves, but they stay in the namespace."""

        def network(pid):
            with suppress(OSError):
                return os.readlink(f"/proc/{pid}/ns/net")

        def kill_all():
            inside = [pid for pid in psutil.pids() if network(pid) == ours]
            for pid in inside:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not inside

        ours = network(self._keeper)
        assert ours not in (None, network("self"))
        eventually(kill_all)


class Terminal:
    def __init__(self, descriptor, process):
        self._descriptor, self.process = descriptor, process
        self._output = b""

    def read(self):
        while select.select([self._descriptor], [], [], 0)[0]:
            self._output += os.read(self._descriptor, 65536)

    def shows(self, text):
        """Whether `text` has appeared since the last key. Spaces may be moves of the cursor."""
        self.read()
        return _CONTROL.sub("", text) in self._screen

    @property
    def _screen(self):
        return _CONTROL.sub("", self._output.decode(errors="replace"))

    def expect(self, text):
        with suppress(AssertionError):
            eventually(lambda: self.shows(text), PATIENCE / 2)
        assert self.shows(text), self._screen[-2000:]

    def press(self, keys):
        self.read()
        self._output = b""
        os.write(self._descriptor, keys.encode())

    def enter(self, line, echo=None):
        self.press(line)
        self.expect(echo or line)
        self.press("\r")

    def exit(self):
        self.enter("/exit", "Exit the CLI")

    def wait(self):
        eventually(lambda: self.read() or self.process.poll() is not None, PATIENCE)
        assert self.process.returncode == 0
