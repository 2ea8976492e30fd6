"""What the Perforce STAND-IN remembers, and how it reads file arguments. See p4_standin.py."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import P4

INFO, WARNING, FAILED = 1, 2, 3


class Message(NamedTuple):
    msgid: int
    severity: int
    text: str
    generic: int = 0

    def __str__(self):
        return self.text


class Failure(Exception):
    def __init__(self, msgid, text="refused", *, severity=FAILED, generic=0):
        self.message = Message(msgid, severity, text, generic)


class Revision(NamedTuple):
    change: int
    type: str
    data: bytes | None
    """None once deleted."""
    action: str
    moved: str
    """The other end of a move."""


@dataclass
class Client:
    form: dict
    used: int
    have: dict = field(default_factory=dict)
    opened: dict = field(default_factory=dict)

    def in_client(self, depot_file):
        return P4.Map(self.form["View"]).translate(depot_file)

    def in_depot(self, client_file):
        return P4.Map(self.form["View"]).translate(client_file, False)

    def local(self, depot_file):
        return Path(self.form["Root"], unquote(self.in_client(depot_file).split("/", 3)[3]))


@dataclass
class Change:
    client: str
    description: str
    status: str = "pending"
    shelf: dict = field(default_factory=dict)
    jobs: list = field(default_factory=list)


class Depot:
    def __init__(self):
        self.files, self.clients, self.changes, self.labels = {}, {}, {}, {}
        self.streams = set()
        self.numbers = iter(range(1, 10**9))
        self.parallel_max = 0


class Request:
    """One command's context and answer."""

    def __init__(self, depot, p4):
        self.depot, self.p4 = depot, p4
        self.rows, self.said = [], []

    def note(self, msgid, text):
        self.said.append(Message(msgid, INFO, text))

    def warn(self, msgid, text):
        self.said.append(Message(msgid, WARNING, text))

    @property
    def client(self):
        if self.p4.client not in self.depot.clients:
            raise Failure(6179, f"no client {self.p4.client}")
        return self.depot.clients[self.p4.client]

    def change(self, number):
        if int(number) not in self.depot.changes:
            raise Failure(6170, f"no change {number}")
        return self.depot.changes[int(number)]

    def own_change(self, number):
        if number != "default":
            change = self.change(number)
            assert (change.client, change.status) == (self.p4.client, "pending"), "not its change"
        return number

    def matching(self, pattern, candidates):
        """Those depot files that a pattern in depot or client syntax names [help]."""
        assert pattern.startswith("//"), f"the stand-in takes no local path here: {pattern}"
        if "..." not in pattern and "*" not in pattern and pattern in candidates:
            return [pattern]
        regex = re.compile(re.escape(pattern).replace(r"\.\.\.", ".*").replace(r"\*", "[^/]*"))
        volume = pattern.split("/")[2]
        if volume not in self.depot.clients:
            return sorted(filter(regex.fullmatch, candidates))
        assert volume == self.p4.client, "client syntax is for the current client"
        view = P4.Map(self.client.form["View"])
        return sorted(file for file in candidates if regex.fullmatch(view.translate(file) or ""))

    def revisions(self, argument):
        """The revision numbers, by depot file, that `PATTERN[#REV|@WHEN]` names [help]."""
        pattern, mark, when = re.fullmatch(r"([^#@]*)([#@]?)(.*)", argument).groups()
        numbers = {}
        for file in self.matching(pattern, self.depot.files):
            history = self.depot.files[file]
            if not mark:
                numbers[file] = len(history)
            elif when == "none":
                numbers[file] = None
            elif when == "head":
                numbers[file] = len(history)
            elif mark == "#":
                numbers[file] = self.client.have.get(file) if when == "have" else int(when)
            elif when.isdigit():
                numbers[file] = sum(revision.change <= int(when) for revision in history)
            elif when in self.depot.clients:
                numbers[file] = self.depot.clients[when].have.get(file)
            elif when in self.depot.labels:
                numbers[file] = self.depot.labels[when].get(file)
            else:
                raise Failure(6245, f"no such revision: {when}")
        return {file: number for file, number in numbers.items() if number}

    def revision(self, file, number):
        return self.depot.files[file][number - 1]


def read(path):
    if path.is_symlink():
        return os.fsencode(os.readlink(path))
    return path.read_bytes() if path.exists() else None


def write(path, filetype, data, writable=True):
    path.unlink(missing_ok=True)
    if data is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if filetype == "symlink":
        path.symlink_to(os.fsdecode(data))
    else:
        path.write_bytes(data)
        path.chmod(0o444 | 0o200 * writable | 0o111 * ("x" in filetype.partition("+")[2]))
