"""One client as the server knows it. Paths are `/`-separated and relative to its root."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from workpen import CommandFailed, batches
from workpen_backends.p4 import encoding, errors, filetypes
from workpen_backends.p4.runner import Connection, Row

DELETIONS = ("delete", "move/delete")

_ESCAPES = {"%": "%25", "@": "%40", "#": "%23", "*": "%2A"}
_PLAIN_ACTIONS = {"branch": "add", "import": "add", "integrate": "edit"}


class Revision(NamedTuple):
    depot_file: str
    number: str
    type: str
    change: int = 0

    def __str__(self) -> str:
        return f"{self.depot_file}#{self.number}"

    def precedes(self, other: "Revision") -> bool:
        return self.depot_file == other.depot_file and int(self.number) < int(other.number)


class Open(NamedTuple):
    """How a file is opened, or should be. The fields after `change` come only from the server."""

    action: str
    type: str = ""
    """Empty leaves the choice to the server."""
    partner: str = ""
    """The other end of a move."""
    change: str = "default"
    depot_file: str = ""
    revision: str = ""
    locked: bool = False
    unresolved: bool = False

    @property
    def plain_action(self) -> str:
        """What the action does to the file, integration history aside."""
        return _PLAIN_ACTIONS.get(self.action, self.action)

    def acts_like(self, other: "Open") -> bool:
        return (self.plain_action, self.partner) == (other.plain_action, other.partner)

    @property
    def is_new(self) -> bool:
        return self.plain_action in ("add", "move/add")


class OpenState(NamedTuple):
    files: dict[str, Open]
    stream: str
    """The stream whose spec is open for edit, if any."""


class Pending(NamedTuple):
    number: str
    description: str
    shelved: bool


@dataclass(frozen=True)
class Client:
    connection: Connection
    name: str
    root: Path
    stated_root: Path | None = None
    """The root as the server has it, which may lead through a link."""

    def run(self, *argv: str, form: Mapping[str, Any] | None = None) -> list[Row]:
        return self.connection.run(self.name, *argv, form=form)

    def run_on(self, files: Iterable[str], *argv: str) -> list[Row]:
        """Without files this runs nothing, where `p4` would take all of them."""
        return [row for batch in batches(files) for row in self.run(*argv, *batch)]

    def form(self, *argv: str) -> Row:
        rows = self.run(*argv)
        if len(rows) != 1:
            raise CommandFailed(f"p4 {' '.join(argv)} gave {len(rows)} answers instead of one")
        return rows[0]

    def file(self, path: str) -> str:
        """`path` in client syntax, in which no character of it is a wildcard."""
        escaped = re.sub("[%@#*]", lambda match: _ESCAPES[match[0]], _nameable(path))
        return f"//{self.name}/{escaped}"

    def local(self, path: str) -> str:
        """`path` as `p4 add -f` takes it. The server compares it with the root as text."""
        return str((self.stated_root or self.root) / _nameable(path))

    @property
    def everything(self) -> str:
        return f"//{self.name}/..."

    def exists(self) -> bool:
        """Raises for a client that an administrator has unloaded: it still holds its work."""
        if self.run("clients", "-e", self.name):
            return True
        try:
            unloaded = self.run("clients", "-U", "-e", self.name)
        except errors.Rejected as error:
            if error.ids <= errors.NO_UNLOAD_DEPOT:
                return False
            raise
        if any(row["client"] == self.name for row in unloaded):
            raise errors.unloaded(self.connection.port, self.connection.user, self.name)
        return False

    def have(self, paths: Iterable[str] | None = None) -> dict[str, Revision]:
        files = [self.everything] if paths is None else map(self.file, filter(_can_name, paths))
        rows = self.run_on((f"{file}#have" for file in files), "fstat", "-Op")
        return {
            _path(row): _revision(row, "haveRev")
            for row in rows
            if "haveRev" in row and "headType" in row  # the target of a move has no revision yet
        }

    def files_at(self, revision: str) -> dict[str, Revision]:
        """What the view holds at a change or a label."""
        rows = self.run("fstat", "-Op", f"{self.everything}@{revision}")
        return {
            _path(row): _revision(row, "headRev")
            for row in rows
            if "headRev" in row and row["headAction"] not in DELETIONS
        }

    def latest_change(self, *argv: str) -> int:
        """The newest submitted change that the arguments select, or 0."""
        rows = self.run("changes", "-m1", "-s", "submitted", *argv)
        return int(rows[0]["change"]) if rows else 0

    def latest_submit(self, since: int) -> int:
        """Its own newest change, or 0. Unbounded, the server may scan all that it has."""
        return self.latest_change("-e", str(max(since, 1)), "-c", self.name)

    def opened(self) -> dict[str, Open]:
        return self.open_state().files

    def open_state(self) -> OpenState:
        # `opened` also lists files that have left the view; only `fstat` knows the rest.
        listed = self.run("opened")
        rows = [row for row in listed if "depotFile" in row]
        paths = {row["depotFile"]: _path(row) for row in rows}
        details = self.run("fstat", "-Ro", self.everything) if rows else []
        more = {row["depotFile"]: row for row in details}
        return OpenState(
            {_path(row): _open(more.get(row["depotFile"], {}) | row, paths) for row in rows},
            next((row["stream"] for row in listed if "depotFile" not in row), ""),
        )

    def differing(self, unopened: Mapping[str, Revision]) -> set[str]:
        """Those of these files, all on disk, that are not proven to be as they were synced."""
        rows = self.run_on(map(self.file, unopened), "diff", "-sl")
        same = {row["depotFile"] for row in rows if row.get("status") == "same"}
        return {
            path
            for path, revision in unopened.items()
            if revision.depot_file not in same
            or filetypes.matching_disk(revision.type, self.root / path) != revision.type
        }

    def pending(self) -> list[Pending]:
        rows = self.run("changes", "-l", "-s", "pending", "-c", self.name)
        shelves = self.run("changes", "-s", "shelved", "-c", self.name) if rows else []
        shelved = {row["change"] for row in shelves}
        return [Pending(row["change"], row["desc"], row["change"] in shelved) for row in rows]

    def shelved_files(self, change: str) -> Collection[str]:
        described = self.form("describe", "-s", "-S", change)
        return set(described.get("depotFile", ())) if described["status"] == "pending" else ()

    def shelve(self, change: str, *flags: str) -> None:
        # On an edge server, nobody elsewhere can unshelve it until it is promoted.
        if self.form("info").get("serverServices") == "edge-server":
            flags += ("-p",)
        if not self.connection.allows_threads:  # which the server may choose by itself
            flags += ("--parallel=0",)
        self.run("shelve", *flags, "-c", change)

    def new_change(self, description: str) -> str:
        form = self.form("change", "-o")
        form["Description"] = encoding.as_utf8(description)
        for taken_along in ("Files", "Jobs", "Stream"):  # from the default changelist
            form.pop(taken_along, None)
        self.run("change", "-i", form=form)
        # The number comes only in a sentence, beside whatever the server's triggers print.
        said = self.connection.notes
        for note in said:
            if created := re.match(r"Change (\d+) created", note):
                return created[1]
        raise CommandFailed(f"p4 change did not name the new change: {' '.join(said)}")


def _can_name(path: str) -> bool:
    return "..." not in path  # the one wildcard that has no escape


def _nameable(path: str) -> str:
    if not _can_name(path):
        raise CommandFailed(f"Perforce cannot hold {path}; give it a name without '...'")
    return path


def _path(row: Row) -> str:
    escaped: str = row["clientFile"].split("/", 3)[3]
    return re.sub("%(25|40|23|2[Aa])", lambda match: chr(int(match[1], 16)), escaped)


def _revision(row: Row, number: str) -> Revision:
    return Revision(row["depotFile"], row[number], row["headType"], int(row.get("headChange", 0)))


def _open(row: Row, paths: Mapping[str, str]) -> Open:
    return Open(
        row["action"],
        row["type"],
        partner=paths.get(row.get("movedFile", ""), ""),
        change=row["change"],
        depot_file=row["depotFile"],
        revision=row["rev"],
        locked="ourLock" in row,
        unresolved="unresolved" in row,
    )
