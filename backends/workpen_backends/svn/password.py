"""Giving the password to its own server, and to no other.

svn offers `--password` to every server that asks, and an external can name any server. So where
a command may reach another one, svn is left to ask, and names the server in each question.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from workpen import CommandFailed

ASK = (
    "--force-interactive",
    "--config-option=config:miscellany:interactive-conflicts=no",
    "--config-option=config:auth:password-stores=",  # a keyring would open a window to ask
)
"""Options that make svn ask for a password. It has no terminal, so it uses stderr and stdin."""

_FOLLOW_EXTERNALS = ("checkout", "switch", "update")
_PORTS = {"http": 80, "https": 443, "svn": 3690}
_QUESTION = re.compile(rb"Authentication realm: <([^>\n]*)>[^\n]*\nPassword for '[^\n]*': ")


def may_leave(repository: str, command: str, args: Sequence[object]) -> bool:
    """Whether this command may connect to a server other than the repository's."""
    urls = (arg for arg in map(str, args) if re.match(r"[a-z][\w+.-]*://", arg))
    follows = command in _FOLLOW_EXTERNALS and "--ignore-externals" not in args
    return follows or any(_server(url) != _server(repository) for url in urls)


@contextmanager
def answering(repository: str, password: str) -> Iterator[tuple[int, Callable[[bytes], None]]]:
    """A stdin for svn, and a function that reads its stderr and writes the answers."""
    reader, writer = os.pipe()
    answered: list[bytes] = []
    strangers: list[str] = []

    def answer(stderr: bytes) -> None:
        said = stderr[sum(map(len, answered)) :]
        question = _QUESTION.fullmatch(said)
        if question and (server := os.fsdecode(question[1]).lower()) != _server(repository):
            strangers.append(server)
        if question and not (strangers or said in answered or pipe.closed):
            answered.append(said)
            pipe.write(f"{password}\n".encode())
        elif said and not re.fullmatch(rb"Authentication realm: [^\n]*\n", said):
            pipe.close()  # so that this question, and any later one, fails at once

    with open(reader, "rb"), open(writer, "wb", buffering=0) as pipe:
        try:
            yield reader, answer
        except CommandFailed as error:
            if not strangers:
                raise
            raise CommandFailed(
                f"{strangers[0]} asks for a password, but yours is only for {_server(repository)}."
                "\nLog in to both servers with `svn info URL`, so that svn stores the passwords,"
                " and take the username and password out of workpen's settings"
            ) from error


def _server(url: str) -> str:
    """As svn names it in a question."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.hostname}:{parts.port or _PORTS.get(parts.scheme, 0)}"
