"""A STAND-IN for a Perforce server. Passing against it does not prove that a real one agrees.

It speaks the wire protocol on loopback, so the client is Perforce's own, whole. Its messages come
from the catalogue in that client. A command or flag that it does not know fails the test.

Its answers follow these sources, which the other p4_standin modules name in brackets:

[client]  the source of Perforce's client, 2023.2: rpc/ and client/clientservice.cc
[help]    `p4 help COMMAND`, in msgs/msghelp.cc there
[tags]    the fields that github.com/perforce/p4api.net and p4java read from tagged output
[python]  github.com/perforce/p4python: P4.py and SpecMgr.cpp
[assumed] marks what none of them settles
"""

import getopt
import socket
import socketserver
import threading
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version

from support.needs import require
from support.p4_standin_forms import FormCommands
from support.p4_standin_login import LoginCommands
from support.p4_standin_opens import OpenCommands
from support.p4_standin_state import Depot, Failure
from support.p4_standin_wire import Hangup, Link
from support.server_relay import LOOPBACK, reserve_port

# Each command's flags, in getopt's notation [help].
_FLAGS = {
    "add": "c:fIt:",
    "change": "dio",
    "changes": "c:e:lm:s:",
    "clean": "",
    "client": "dioS:t:",
    "clients": "e:u:U",
    "delete": "c:k",
    "depot": "iot:",
    "describe": "sS",
    "diff": "s:",
    "edit": "c:kS:t:",
    "filelog": "",
    "fix": "c:d",
    "fstat": "O:R:T:",
    "info": "",
    "labels": "e:",
    "lock": "",
    "login": "",
    "move": "c:kt:",
    "opened": "",
    "print": "o:q",
    "reconcile": "n",
    "reload": "c:",
    "reopen": "c:S:t:",
    "resolve": "a:",
    "revert": "c:kS:",
    "shelve": "a:A:c:dp",
    "stream": "iot:",
    "submit": "c:d:",
    "sync": "kn",
    "tag": "l:",
    "transmit": "t:",
    "unload": "c:",
    "unlock": "",
    "unshelve": "A:fs:",
}
_PARALLEL = ("shelve", "sync")

# The protocol's level, and that of the file types, which at 7 include utf8 [client].
_LEVELS = {"server2": 57, "xfiles": 7}


class _Request(OpenCommands, FormCommands, LoginCommands):
    pass


class StandIn(Depot):
    def __init__(self):
        # An older one holds Python's global lock while it connects, which would stop the server.
        require(version("p4python") >= "2025.2", "the stand-in needs p4python 2025.2")
        super().__init__()
        self.before = lambda argv: None
        """Called with each command line, in the server. It may raise `Failure` or `Hangup`."""
        self.log = []
        self.errors = []
        """The stand-in's own exceptions. It hangs up on each, and `close` raises the first."""
        self.tls = None
        """With an `ssl.SSLContext`, it serves only `ssl:` connections."""
        self._listener = _Listener(0, self._serve)
        self._number = self._listener.server_address[1]
        self.port = f"{LOOPBACK}:{self._number}"

    def close(self):
        self._listener.close()
        if self.errors:
            raise self.errors[0]

    @contextmanager
    def down(self):
        """New connections are refused."""
        self._listener.close()
        try:
            with reserve_port(self._number):
                yield
        finally:
            self._listener = _Listener(self._number, self._serve)

    def _serve(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.tls:
            connection = self.tls.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        with closing(Link(connection)) as link, suppress(Hangup):
            link.receive()  # the client's own levels
            link.call("protocol", **_LEVELS, unicode=1 if self.is_unicode else None)
            self._converse(link)

    def _converse(self, link):
        while (packet := link.receive())["func"] != "release2":
            try:
                if packet["func"] not in ("protocol", "user-discover"):
                    self._answer(link, packet)
            except Failure as failure:
                link.say(failure.name, **failure.parameters)
            except Hangup:
                raise
            except Exception as error:
                self.errors.append(error)
                return
            if packet["func"] != "protocol":
                link.call("release")

    def _answer(self, link, packet):
        command, request = packet["func"].removeprefix("user-"), _Request(self, link, packet)
        flags, files = _parse(command, packet.arguments)
        if command != "info" and self.is_unicode != ("unicode" in packet):
            raise Failure("MsgServer.Unicode" if self.is_unicode else "MsgServer.Unicode2")
        if command not in ("info", "login"):
            request.require_ticket()
        with self.lock:
            self.log.append([command, *packet.arguments])
            self.before(self.log[-1])
            getattr(request, f"p4_{command}")(flags, files)


def _parse(command, arguments):
    assert command in _FLAGS, f"the stand-in does not know p4 {command}"
    try:
        long_flags = ["parallel="] * (command in _PARALLEL)
        flags, files = getopt.getopt(arguments, _FLAGS[command], long_flags)
    except getopt.GetoptError as error:
        raise AssertionError(f"the stand-in does not know p4 {command}: {error}") from None
    return {name.lstrip("-"): value for name, value in flags}, files


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, port, serve):
        super().__init__((LOOPBACK, port), lambda connection, *_: serve(connection))
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
