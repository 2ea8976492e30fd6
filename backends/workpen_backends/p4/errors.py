"""What the server's messages mean. An id is subsystem * 1024 + code in Perforce's catalogue."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from workpen import CommandFailed, Unreachable, WorkpenError

_WARNING = 2
_COMMUNICATION = 0x26

# Warnings which say no more than that a query has an empty answer. Any other is a failure: one
# about permissions, say, may mean that work is hidden from us.
_EMPTY_ANSWERS = frozenset(
    {
        6511,  # not in the view
        6519,  # no such file
        6520,  # not on the client
        6525,  # not opened in that change
        6526,  # not opened on this client
        6532,  # up to date
        6538,  # none at that change
        6539,  # none at that date, which an automatic label may name
        6540,  # none in that have list
        6541,  # none in that label
        6542,  # none at that revision, likewise
        6621,  # not in the view, too
        7045,  # no such unloaded client
        19618,  # none left by LimitView
    }
)

PARALLEL_REFUSED = frozenset({6940, 7044})
UNKNOWN_CHANGE = 6170
NO_UNLOAD_DEPOT = frozenset({6851, 7780})
NEEDS_CHARSET = 7190
PROTECTED = 8298
"""A recent client lets no server read or write a settings file."""

RELOAD = "To get it back, run: {p4} reload -c {client}"

_ADVICE = {
    (7189, 7480, 7486): "To log in, run: {p4} login",
    (8059,): "To give your second factor, run: {p4} login2",
    (3120,): "Check the fingerprint with your administrator, then run: {p4} trust",
    (3121,): "Only if your administrator confirms the new fingerprint, run: {p4} trust -f",
    # Not by `p4 set`, which would hold for the user's other servers too.
    (NEEDS_CHARSET,): "The server is in Unicode mode. In your P4CONFIG file, set P4CHARSET=utf8",
    (7191,): "The server is not in Unicode mode. In your P4CONFIG file, set P4CHARSET=none",
    (6846,): RELOAD,
    (4128, 4157, 6597, 6644): (
        "Narrow your client's view, or ask an administrator to raise your group's limit."
        " To see the limits, run: {p4} groups -v {user}"
    ),
    (6181,): (
        "Each workspace takes one client. To free some, run: workpen sweep --merged\n"
        "To see all of yours, run: {p4} clients -u {user}"
    ),
}


class Message(NamedTuple):
    id: int
    severity: int
    generic: int
    text: str

    @property
    def is_trouble(self) -> bool:
        return self.severity >= _WARNING and self.id not in _EMPTY_ANSWERS


class Rejected(CommandFailed):
    """The server understood a command, and turned down all or part of it."""

    def __init__(self, message: str, ids: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.ids = frozenset(ids)


def explain(
    command: str, trouble: Sequence[Message], port: str, user: str, client: str
) -> WorkpenError:
    said = "\n  ".join(list(dict.fromkeys(message.text for message in trouble))[:6])
    ids = [message.id for message in trouble]
    for known, advice in _ADVICE.items():
        if set(known).intersection(ids):
            fix = advice.format(p4=command_line(port, user), user=shlex.quote(user), client=client)
            return CommandFailed(f"p4 {command} failed: {said}\n{fix}")
    if any(message.generic == _COMMUNICATION for message in trouble):
        return unreachable(said, port, user)
    return Rejected(f"p4 {command} failed: {said}", ids)


def unloaded(port: str, user: str, client: str) -> CommandFailed:
    fix = RELOAD.format(p4=command_line(port, user), client=client)
    return CommandFailed(f"the client {client} has been unloaded. {fix}")


def unreachable(said: str, port: str, user: str) -> Unreachable:
    return Unreachable(
        f"the Perforce server at {port} cannot be reached: {said}\n"
        f"To test the connection, run: {command_line(port, user)} info"
    )


def command_line(port: str, user: str) -> str:
    return shlex.join(["p4", "-p", port, "-u", user])
