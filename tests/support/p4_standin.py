"""A STAND-IN for a Perforce server. Passing against it does not prove that a real one agrees.

Settings, forms, maps and ignore rules are P4Python's own; only connecting and `run` are replaced,
and only for one address. A command or flag that the stand-in does not know fails the test.

Its answers follow these sources, which the other p4_standin modules name in brackets:

[help]    `p4 help COMMAND`, as embedded in github.com/perforce/p4api.net, p4api.net/*.cs
[errors]  the message catalogue there, p4api.net/errors/; ids are subsystem * 1024 + code, and
          the wording here is ours
[tags]    the fields that File.cs, FileMetaData.cs, Changelist.cs, Client.cs and
          ClientMetadata.cs read from tagged output there
[python]  github.com/perforce/p4python: PythonClientAPI.cpp, P4Result.cpp and p4test.py
[assumed] marks what none of them settles
"""

import getopt
import mmap
import os
import pickle
import threading
from contextlib import contextmanager

import P4

from support.p4_standin_files import FileCommands
from support.p4_standin_forms import FormCommands
from support.p4_standin_state import FAILED, INFO, Depot, Failure

PORT = "127.0.0.1:2"

# Each command's flags, in getopt's notation [help].
_FLAGS = {
    "add": "c:fIt:",
    "change": "dio",
    "changes": "c:lm:s:",
    "clean": "",
    "client": "dioS:t:",
    "clients": "e:u:",
    "delete": "c:k",
    "depot": "iot:",
    "describe": "sS",
    "diff": "s:",
    "edit": "c:kt:",
    "filelog": "",
    "fix": "c:d",
    "fstat": "O:R:T:",
    "info": "",
    "labels": "e:",
    "lock": "",
    "move": "c:kt:",
    "opened": "",
    "print": "o:q",
    "reconcile": "n",
    "reopen": "c:t:",
    "resolve": "a:",
    "revert": "c:k",
    "shelve": "a:c:d",
    "stream": "iot:",
    "submit": "c:d:",
    "sync": "kn",
    "tag": "l:",
    "unlock": "",
    "unshelve": "fs:",
}


class _Request(FileCommands, FormCommands):
    pass


class StandIn(Depot):
    """The server. `before` is called with each command line, and may raise a `Failure`."""

    def __init__(self, monkeypatch):
        super().__init__()
        self._pid, self._from_child = os.getpid(), mmap.mmap(-1, 10**8)
        self.before = lambda argv: None
        self.log = []
        self._lock = threading.RLock()
        monkeypatch.setattr(P4, "P4", type("P4", (_Connection,), {"server": self}))

    def answer(self, request, argv):
        command, *arguments = argv
        assert command in _FLAGS, f"the stand-in does not know p4 {command}"
        try:
            flags, files = getopt.getopt(
                arguments, _FLAGS[command], ["parallel="] * (command == "sync")
            )
        except getopt.GetoptError as error:
            raise AssertionError(f"the stand-in does not know p4 {command}: {error}") from None
        with self._lock:
            self.log.append(argv)
            self.before(argv)
            with self._outliving_a_child():
                getattr(request, f"p4_{command}")({k.lstrip("-"): v for k, v in flags}, files)

    @contextmanager
    def _outliving_a_child(self):
        """A real server keeps what a forked child did, so the child passes the state back."""
        is_child, shared = os.getpid() != self._pid, self._from_child
        if shared[0]:
            vars(self).update(pickle.loads(shared))
            shared[0] = 0
        try:
            yield
        finally:
            if is_child:
                state = pickle.dumps({key: vars(self)[key] for key in vars(Depot())})
                shared[: len(state)] = state


class _Connection(P4.P4):
    def __getattribute__(self, name):
        state = object.__getattribute__(self, "__dict__")
        if name == "messages" and "said" in state:
            return state["said"]
        if name in ("__dict__", "server"):
            return object.__getattribute__(self, name)
        return super().__getattribute__(name)

    def connect(self):
        if self.port != PORT:
            return super().connect()
        self.__dict__["linked"] = True
        return self

    def connected(self):
        return self.__dict__.get("linked") or super().connected()

    def disconnect(self):
        if not self.__dict__.pop("linked", False):
            super().disconnect()

    def run(self, *argv, handler=None):
        """Notes join the output, and `exception_level` decides what is raised [python]."""
        if not self.__dict__.get("linked"):
            return super().run(*argv, **({"handler": handler} if handler else {}))
        argv = [a for arg in argv for a in (arg if isinstance(arg, tuple) else [arg])]
        request = _Request(self.server, self)
        try:
            self.server.answer(request, argv)
        except Failure as failure:
            request.said.append(failure.message)
        self.__dict__["said"] = request.said
        if any(m.severity > FAILED - self.exception_level for m in request.said):
            raise P4.P4Exception("; ".join(map(str, request.said)))
        rows = [row for row in request.rows if not (handler and handler.outputStat(row))]
        return rows + [str(message) for message in request.said if message.severity == INFO]
