"""Perforce's wire protocol, from the server's side. Part of the STAND-IN: see p4_standin.py.

Each packet calls a function at the other end, and is a list of named values [client].
"""

import ctypes
import struct
from collections import defaultdict
from contextlib import suppress
from functools import cache

import P4API

_LENGTH = struct.Struct("<I")
_BUFFERED = 1 << 16


class Hangup(Exception):
    """Ends the connection without a word."""


class Packet(dict):
    """Its values by name. They are text, in which any byte survives, apart from `data`."""

    def __init__(self, body):
        self.arguments, self.data, start = [], b"", 0
        while start < len(body):
            end = body.index(b"\0", start)
            name, (length,) = body[start:end].decode(), _LENGTH.unpack_from(body, end + 1)
            start = end + 1 + _LENGTH.size + length + 1
            value = body[start - 1 - length : start - 1]
            if name == "data":
                self.data = value
            elif name:
                self[name] = text(value)
            else:
                self.arguments.append(text(value))


class Link:
    """One client's connection."""

    def __init__(self, connection):
        self._socket, self._incoming = connection, connection.makefile("rb")
        self._outgoing = bytearray()
        self.user = None
        """Who has proved themselves on it."""

    def close(self):
        self._incoming.close()
        self._socket.close()

    def call(self, function, /, **values):
        """A value of None is left out, and a list goes as `name0`, `name1` and so on."""
        body = b"".join(
            name.encode() + b"\0" + _LENGTH.pack(len(value)) + value + b"\0"
            for name, value in _flattened(values | {"func": function})
        )
        length = _LENGTH.pack(len(body))
        self._outgoing += bytes([length[0] ^ length[1] ^ length[2] ^ length[3]]) + length + body
        if len(self._outgoing) > _BUFFERED:
            self._flush()

    def say(self, name, **parameters):
        """Send the message that has this name in the catalogue, such as `MsgDm.ExFILE`."""
        message = _catalogue(name)
        self.call("client-Message", code0=message.code, fmt0=message.format, **parameters)

    def ask(self, function, /, **values):
        """Return the client's answers to a call, by the function that each one calls in turn.

        A client that fails may not answer at all, but it always echoes `flush1` as `flush2`.
        """
        self.call(function, confirm="confirm", **values)
        self.call("flush1")
        answers = defaultdict(list)
        while (packet := self.receive())["func"] != "flush2":
            answers[packet["func"]].append(packet)
        return answers

    def receive(self):
        self._flush()
        (length,) = _LENGTH.unpack(self._read(1 + _LENGTH.size)[1:])
        return Packet(self._read(length))

    def _read(self, length):
        with suppress(OSError):
            if len(data := self._incoming.read(length)) == length:
                return data
        raise Hangup

    def _flush(self):
        try:
            self._socket.sendall(self._outgoing)
        except OSError:
            raise Hangup from None
        self._outgoing.clear()


def text(data):
    return data.decode(errors="surrogateescape")


def raw(value):
    return value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")


def _flattened(values):
    for name, value in values.items():
        if isinstance(value, list):
            comma = "," * name[-1].isdigit()  # a list in a list
            yield from _flattened({f"{name}{comma}{n}": it for n, it in enumerate(value)})
        elif value is not None:
            yield name, raw(value)


class _Message(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("format", ctypes.c_char_p))


@cache
def _catalogue(name):
    """P4Python's library exports each of the server's messages, as a static member in C++."""
    symbol = "".join(f"{len(part)}{part}" for part in name.split("."))
    return _Message.in_dll(ctypes.CDLL(P4API.__file__), f"_ZN{symbol}E")
