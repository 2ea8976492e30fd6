"""What the Perforce STAND-IN remembers, and how it reads file arguments. See p4_standin.py."""

import re
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import NamedTuple
from urllib.parse import unquote

import P4

from support.p4_standin_disk import Disk
from support.p4_standin_wire import raw, text


class Failure(Exception):
    """Ends a command with a message from the catalogue."""

    def __init__(self, name, /, **parameters):
        self.name, self.parameters = name, parameters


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
    stream_change: str | None = None
    """The change in which its stream's spec is open."""
    stream_edit: dict | None = None

    def in_client(self, depot_file):
        client_file = _translate(tuple(self.form["View"]), depot_file, True)
        if client_file and (limit := self.form.get("LimitView")):
            is_in_client_syntax = limit[0].lstrip("-").startswith(f"//{self.form['Client']}/")
            if not _translate(
                tuple(limit), client_file if is_in_client_syntax else depot_file, True
            ):
                return None
        return client_file

    def in_depot(self, client_file):
        depot_file = _translate(tuple(self.form["View"]), client_file, False)
        return depot_file if depot_file and self.in_client(depot_file) else None

    def local(self, depot_file):
        inner = self.in_client(depot_file).split("/", 3)[3]
        return f"{self.form['Root']}/{unquote(inner, errors='surrogateescape')}"

    def from_local(self, path):
        """The path is compared with the root as text: only the client could resolve a link."""
        root = self.form["Root"]
        if not path.startswith(f"{root}/"):
            raise Failure("MsgDb.NotUnderRoot", path=path, root=root)
        escaped = re.sub("[%@#*]", lambda match: f"%{ord(match[0]):X}", path[len(root) :])
        return self.in_depot(f"//{self.form['Client']}{escaped}")


@lru_cache(1 << 16)
def _translate(view, path, forwards):
    """By Perforce's own maps. They take only valid text, so each byte goes as one character."""
    lines = [raw(line).decode("latin-1") for line in view]
    found = P4.Map(lines).translate(raw(path).decode("latin-1"), forwards)
    return found and text(found.encode("latin-1"))


@dataclass
class Change:
    client: str
    description: str
    status: str = "pending"
    shelf: dict = field(default_factory=dict)
    shelved_stream: dict | None = None
    is_promoted: bool = False
    jobs: list = field(default_factory=list)

    @property
    def is_shelved(self):
        return bool(self.shelf or self.shelved_stream)


class Depot:
    def __init__(self):
        self.files, self.clients, self.changes, self.labels, self.streams = {}, {}, {}, {}, {}
        self.unloaded, self.transfers = {}, {}
        self.numbers = count(1)
        self.lock = threading.Lock()
        """Held for the whole of a command."""

        # What an administrator sets.
        self.is_unicode = False
        self.services = "standard"
        self.password = None
        self.parallel_max = 0
        self.max_scan_rows = None
        """Applies only to `p4 changes` without a path."""


class Request:
    """One command, and who sent it."""

    def __init__(self, depot, link, packet):
        self.depot, self.link, self.say = depot, link, link.say
        self.client_name, self.user = packet["client"], packet["user"]
        self.host, self.cwd = packet["host"], packet["cwd"]

    def row(self, fields):
        self.link.call("client-FstatInfo", **fields)

    @property
    def client(self):
        name = self.client_name
        if name in self.depot.unloaded:
            raise Failure("MsgDm.DomainIsUnloaded", domainType="Client", domain=name)
        if name not in self.depot.clients:
            raise Failure("MsgDm.NoSuchDomain2", type="Client", name=name, command="client")
        return self.depot.clients[name]

    @property
    def disk(self):
        return Disk(self.link, self.client.form)

    def change(self, number):
        if int(number) not in self.depot.changes:
            raise Failure("MsgDm.NoSuchChange", change=f"Change {number}")
        return self.depot.changes[int(number)]

    def own_change(self, number):
        if number != "default":
            change = self.change(number)
            assert (change.client, change.status) == (self.client_name, "pending"), "not its change"
        return number

    def files_in(self, client, number):
        opened = self.depot.clients[client].opened if client in self.depot.clients else {}
        return [file for file, how in opened.items() if how["change"] == number]

    def matching(self, pattern, candidates):
        """Those depot files that a pattern in depot or client syntax names [help]."""
        assert pattern.startswith("//"), f"the stand-in takes no local path here: {pattern}"
        volume = pattern.split("/")[2]
        is_in_client = volume in self.depot.clients or volume in self.depot.unloaded
        assert volume == self.client_name or not is_in_client, "that is another client's syntax"
        if "..." not in pattern and "*" not in pattern:
            file = self.client.in_depot(pattern) if is_in_client else pattern
            return [file] if file in candidates else []
        regex = re.compile(re.escape(pattern).replace(r"\.\.\.", ".*").replace(r"\*", "[^/]*"))
        name_of = self.client.in_client if is_in_client else str
        return sorted(file for file in candidates if regex.fullmatch(name_of(file) or ""))

    def revisions(self, argument):
        """The revision numbers, by depot file, that `PATTERN[#REV|@WHEN]` names [help]."""
        pattern, mark, when = re.fullmatch(r"([^#@]*)([#@]?)(.*)", argument).groups()
        numbers = {}
        for file in self.matching(pattern, self.depot.files):
            history = self.depot.files[file]
            if not mark or when == "head":
                numbers[file] = len(history)
            elif when == "none":
                numbers[file] = None
            elif mark == "#":
                numbers[file] = self.client.have.get(file) if when == "have" else int(when)
            elif when.isdigit():
                numbers[file] = sum(revision.change <= int(when) for revision in history)
            elif when in self.depot.clients:
                numbers[file] = self.depot.clients[when].have.get(file)
            elif when in self.depot.labels:
                numbers[file] = self.depot.labels[when].get(file)
            else:
                raise Failure("MsgDm.BadAtRev", arg=when)
        return {file: number for file, number in numbers.items() if number}

    def revision(self, file, number):
        return self.depot.files[file][number - 1]

    def synced(self, file):
        """The revision that the client has, if any."""
        return self.revision(file, self.client.have[file]) if file in self.client.have else None
