"""Comparing the databases of a working copy and its draft, and making one like the other."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workpen_backends.svn import database, paths
from workpen_backends.svn.runner import CHECKED_TIMEOUT

if TYPE_CHECKING:
    from sqlite3 import Connection

Schedule = dict[str, list[tuple[Any, ...]]]

_TABLES = ("repository", "nodes", "actual_node", "externals", "lock")
_STATE = (
    """SELECT local_relpath, op_depth, presence, kind, checksum, properties, repos_path, revision,
        depth, moved_to FROM nodes ORDER BY 1, 2""",
    "SELECT * FROM actual_node ORDER BY local_relpath",
    "SELECT * FROM lock ORDER BY repos_relpath",
    "SELECT * FROM wc_lock",
    "SELECT * FROM work_queue",
)
_SCHEDULE = (
    """SELECT local_relpath, op_depth, presence, kind, checksum,
        coalesce(properties, CAST('()' AS BLOB)) FROM nodes
        WHERE presence != 'not-present' OR op_depth > 0 ORDER BY 1, 2""",
    "SELECT local_relpath, properties, conflict_data FROM actual_node",
)


def state(root: Path) -> str:
    with database.connect(root) as reader:
        return state_of(reader)


def state_of(reader: "Connection") -> str:
    """It changes with any svn command that does more than refresh the recorded file times."""
    return digest(row for query in _STATE for row in reader.execute(query))


def schedule(root: Path) -> Schedule:
    """What svn knows of each path, in externals too, apart from revision numbers."""
    found: Schedule = defaultdict(list)
    for top in database.working_copies(root):
        with database.connect(root / top) as reader:
            for name, *facts in (row for query in _SCHEDULE for row in reader.execute(query)):
                found[paths.join(top, name)].append(tuple(facts))
    return dict(found)


def digest(rows: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(rows)).encode()).hexdigest()


def take_over(writer: "Connection", draft: Path) -> set[str]:
    """Give `writer` the draft's rows. Return the checksums of the texts that are new to it."""
    writer.execute(f"PRAGMA busy_timeout = {CHECKED_TIMEOUT}")  # or the guard suspects a commit
    with database.connect(draft) as reader:
        used = database.column(reader, "SELECT checksum FROM nodes WHERE checksum IS NOT NULL")
        new = set(used).difference(database.column(writer, "SELECT checksum FROM pristine"))
        for checksum in new:
            texts = reader.execute("SELECT * FROM pristine WHERE checksum = ?", [checksum])
            _insert(writer, "pristine", texts)
            # svn's triggers count the references as the nodes arrive.
            writer.execute("UPDATE pristine SET refcount = 0 WHERE checksum = ?", [checksum])
        for table in _TABLES:
            wanted = set(reader.execute(f"SELECT * FROM {table}"))
            present = {row[1:]: row[0] for row in writer.execute(f"SELECT rowid, * FROM {table}")}
            stale = ([present[row]] for row in present.keys() - wanted)
            writer.executemany(f"DELETE FROM {table} WHERE rowid = ?", stale)
            _insert(writer, table, wanted - present.keys())
    return new


def _insert(writer: "Connection", table: str, rows: Iterable[tuple[Any, ...]]) -> None:
    for row in rows:
        writer.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
