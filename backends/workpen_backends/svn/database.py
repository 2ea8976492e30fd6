"""Reading `.svn/wc.db`, which answers at once what would take an svn process per file."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from workpen import WorkpenError
from workpen_backends.svn import paths

if TYPE_CHECKING:
    from sqlite3 import Connection

Properties = dict[str, bytes]

_BUSY_SECONDS = 10  # as svn has it
_READABLE_FORMATS = (31, 32)
_TOP_PROPERTIES = """
    SELECT coalesce(actual.properties, nodes.properties)
    FROM nodes LEFT JOIN actual_node AS actual USING (wc_id, local_relpath)
    WHERE wc_id = 1 AND local_relpath = '' AND op_depth = 0
"""
_TOKEN = re.compile(rb"\s*(?:([()])|(\d+)\s|([^\s()]+))")


class Unreadable(WorkpenError):
    """The database is missing, damaged, busy, or of a format that we do not know."""


@contextmanager
def connect(root: Path, mode: str = "ro", *, flush: bool = False) -> Iterator["Connection"]:
    """Open the database of the working copy at `root`, for one transaction."""
    import sqlite3  # slow to load, and not every command needs it

    address = f"{(root / '.svn/wc.db').as_uri()}?mode={mode}"
    try:
        with (
            closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as database,
            database,
        ):
            database.execute(f"PRAGMA synchronous = {'FULL' if flush else 'OFF'}")  # svn never does
            database.execute("BEGIN" if mode == "ro" else "BEGIN IMMEDIATE")
            if (found := format_of(database)) not in _READABLE_FORMATS:
                raise Unreadable(f"{root} has working-copy format {found}, which is not supported")
            yield database
    except sqlite3.Error as error:
        advice = "" if "disk is full" in str(error) else "; try `svn cleanup` there"
        raise Unreadable(f"the working copy {root} cannot be used: {error}{advice}") from error


def lay_out(root: Path) -> None:
    """Make all that a new working copy has in `.svn`, apart from the database."""
    (root / ".svn/tmp").mkdir(parents=True)
    (root / ".svn/pristine").mkdir()
    for name in ("entries", "format"):  # what makes old clients refuse the working copy
        (root / ".svn" / name).write_text("12\n")


def format_of(database: "Connection") -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def column(database: "Connection", query: str) -> list[Any]:
    return [row[0] for row in database.execute(query)]


def place_of(database: "Connection", url: str) -> str | None:
    """A URL's path in its repository, as the database spells it."""
    roots = column(database, "SELECT root || '/' FROM repository")
    return next((unquote(url[len(root) :]) for root in roots if url.startswith(root)), None)


def external_folders(database: "Connection") -> list[str]:
    return column(database, "SELECT local_relpath FROM externals WHERE kind = 'dir' ORDER BY 1")


def top_properties(root: Path) -> Properties:
    """With their uncommitted changes."""
    with connect(root) as reader:
        return properties(*column(reader, _TOP_PROPERTIES))


def working_copies(root: Path, prefix: str = "") -> Iterator[str]:
    """The top, and each external below it that is a working copy of its own."""
    yield prefix
    with connect(root / prefix) as database:
        folders = [paths.join(prefix, folder) for folder in external_folders(database)]
    for folder in folders:
        if (root / folder / ".svn/wc.db").is_file():
            yield from working_copies(root, folder)


def pristine(checksum: str) -> str:
    """Where the unchanged text lies, from the top. A checksum reads `$sha1$DIGITS`."""
    return f".svn/pristine/{checksum[6:8]}/{checksum[6:]}.svn-base"


def properties(skel: bytes | None) -> Properties:
    return _pairs(_parse(skel))


def inherited(skel: bytes | None) -> list[Properties]:
    """The properties of the repository's folders above the top."""
    return [_pairs(item) for item in _parse(skel)[1::2]]


def _pairs(items: list[Any]) -> Properties:
    return {name.decode(): value for name, value in zip(items[::2], items[1::2], strict=True)}


def _parse(skel: bytes | None) -> list[Any]:
    """A skel is a list in parentheses of lists, bare words, and bytes that follow their count."""
    stack: list[list[Any]] = [[]]
    at = 0
    while skel and (token := _TOKEN.match(skel, at)):
        bracket, count, word = token.groups()
        at = token.end() + int(count or 0)
        if bracket == b"(":
            stack.append([])
        else:
            item = stack.pop() if bracket else word or skel[token.end() : at]
            stack[-1].append(item)
    return list(stack[0][0]) if stack[0] else []
