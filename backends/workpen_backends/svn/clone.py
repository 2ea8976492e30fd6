"""Making a working copy from another one's pristine store, without the server.

This writes a private format, so it takes only the one format that it was tested with, and
gives up if anything is unusual. The caller then runs `svn checkout`.
"""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from workpen import Cone, WorkpenError, checkpoint, copy_file, copy_files
from workpen_backends.svn import database, guard, paths
from workpen_backends.svn.runner import Svn

FORMAT = 31

_OBSTACLES = {
    "an svn command is running in it, or was interrupted": """
        SELECT 1 FROM wc_lock UNION ALL SELECT 1 FROM work_queue
        UNION ALL SELECT 1 FROM nodes WHERE presence = 'incomplete'
    """,
    "its externals have uncommitted changes": """
        SELECT 1 FROM actual_node AS actual JOIN nodes USING (wc_id, local_relpath)
        WHERE actual.properties IS NOT NULL
            AND (instr(actual.properties, 'svn:externals')
                OR instr(nodes.properties, 'svn:externals'))
    """,
    "its externals are not those that it defines": """
        WITH defining AS (
            SELECT local_relpath FROM nodes
            WHERE op_depth = 0 AND instr(properties, 'svn:externals')
        )
        SELECT 1 FROM defining WHERE local_relpath NOT IN (SELECT def_local_relpath FROM externals)
        UNION ALL SELECT 1 FROM externals WHERE def_local_relpath NOT IN defining
    """,
}

_DROP_LOCAL_CHANGES = (
    "DELETE FROM actual_node",  # property edits, changelists and conflicts
    "DELETE FROM nodes WHERE op_depth > 0",  # scheduled adds, deletes and moves
    "UPDATE nodes SET moved_to = NULL WHERE moved_to IS NOT NULL",
    "DELETE FROM lock",  # with the user's tokens, a commit from here would release their locks
)


class NotCloneable(WorkpenError):
    """The source fails a check. What was made so far is the caller's to delete."""


class _File(NamedTuple):
    row: int
    path: str
    checksum: str
    skel: bytes | None


def clone(source: Path, svn: Svn, sparse: Sequence[str] = ()) -> None:
    """Make `svn.folder` an unmodified working copy at the same revisions as `source`."""
    root = svn.folder
    database.lay_out(root)
    try:
        with closing(sqlite3.connect(root / ".svn/wc.db")) as copy:
            # Until it is complete nobody uses it, and after a crash nobody will.
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            with database.connect(source) as original:  # holds a read lock, so no endless retries
                original.backup(copy)
            _check(copy)
            guard.remove(copy)
            for statement in _DROP_LOCAL_CHANGES:
                copy.execute(statement)
            _narrow(copy, sparse)
            _share_pristines(copy, source, root)
            complete = _fill(copy, root)
            externals = database.external_folders(copy)
            copy.commit()
    except (sqlite3.Error, database.Unreadable, FileNotFoundError) as error:
        raise NotCloneable(str(error)) from error
    if not complete:
        svn("revert", "--quiet", "--recursive", ".")
    for folder in externals:
        clone(source / folder, svn.at(root / folder))


def _check(copy: sqlite3.Connection) -> None:
    if (found := database.format_of(copy)) != FORMAT:
        raise NotCloneable(f"it has format {found}")
    for obstacle, query in _OBSTACLES.items():
        if copy.execute(query).fetchone():
            raise NotCloneable(obstacle)


def _narrow(copy: sqlite3.Connection, sparse: Sequence[str]) -> None:
    """Drop the folders that `sparse` leaves out, and make sure that the rest is all there."""
    if sparse and database.column(copy, "SELECT 1 FROM externals"):
        raise NotCloneable("only svn knows which externals a sparse checkout has")
    above = Cone.of(sparse).above
    query = "SELECT local_relpath, depth, presence FROM nodes WHERE kind = 'dir'"
    folders = {path: (depth, presence) for path, depth, presence in copy.execute(query)}
    for path in folders:
        if sparse and path not in above and not paths.within(path, sparse):
            copy.execute("DELETE FROM nodes WHERE wc_id = 1 AND local_relpath = ?", [path])
            copy.execute("DELETE FROM nodes WHERE wc_id = 1 AND parent_relpath = ?", [path])
        elif folders[path][1] == "normal":
            enough = ("files", "immediates", "infinity") if path in above else ("infinity",)
            if folders[path][0] not in enough:
                raise NotCloneable(f"it lacks a part of {path or 'the top folder'}")
    if any(folders.get(path, (None, None))[1] != "normal" for path in sparse):
        raise NotCloneable("it lacks one of the sparse folders")
    if database.column(copy, "SELECT 1 FROM nodes WHERE presence = 'excluded'"):
        raise NotCloneable("some of its paths are excluded")
    shallow = "UPDATE nodes SET depth = 'files' WHERE wc_id = 1 AND local_relpath = ?"
    copy.executemany(shallow, [[path] for path in above])


def _share_pristines(copy: sqlite3.Connection, source: Path, root: Path) -> None:
    """Link them: svn adds and deletes these files, but never writes into one."""
    copy.execute(
        "DELETE FROM pristine"
        " WHERE checksum NOT IN (SELECT checksum FROM nodes WHERE checksum IS NOT NULL)"
    )
    names = sorted(map(database.pristine, database.column(copy, "SELECT checksum FROM pristine")))
    for folder in set(map(paths.parent, names)):
        os.mkdir(f"{root}/{folder}")
    for name in names:
        try:
            os.link(f"{source}/{name}", f"{root}/{name}")
        except OSError:  # another filesystem, or one without links
            copy_file(source / name, root / name)


def _fill(copy: sqlite3.Connection, root: Path) -> bool:
    """Write the files that equal their pristines. Return False if some are left for svn."""
    present = "FROM nodes WHERE presence = 'normal' AND local_relpath != ''"
    for folder in sorted(database.column(copy, f"SELECT local_relpath {present} AND kind = 'dir'")):
        os.mkdir(f"{root}/{folder}")
    query = f"SELECT rowid, local_relpath, checksum, properties {present} AND kind != 'dir'"
    files = sorted(map(_File._make, copy.execute(query)), key=lambda file: file.path)
    orders = {file: order for file in files if (order := _order(file))}
    stamps = dict(zip(orders, copy_files(root, root, list(orders.values())), strict=True))
    left = [file for file in files if not stamps.get(file)]
    for file in left:
        _verify(root, file)
    # By its size and time, `svn status` knows a file to be unchanged.
    recorded = [(it[-1], it[1] // 1000, file.row) for file, it in stamps.items() if it]
    copy.executemany(
        "UPDATE nodes SET translated_size = ?, last_mod_time = ? WHERE rowid = ?",
        [*recorded, *((None, None, file.row) for file in left)],
    )
    return not left


def _order(file: _File) -> tuple[str, str, int, None, bytes, bytes, bytes] | None:
    """How to copy one pristine into place, unless svn has to translate it."""
    properties = database.properties(file.skel) if file.skel != b"()" else {}
    line_ending = properties.get("svn:eol-style")
    if properties.keys() & {"svn:keywords", "svn:special", "svn:needs-lock"} or not (
        line_ending in (None, b"LF") or (line_ending == b"native" and os.linesep == "\n")
    ):
        return None
    mode = 0o777 if "svn:executable" in properties else 0o666
    conditions = bytes.fromhex(file.checksum[6:]), b"\r" if line_ending else b""
    return database.pristine(file.checksum), file.path, mode, None, b"", *conditions


def _verify(root: Path, file: _File) -> None:
    checkpoint()
    with (root / database.pristine(file.checksum)).open("rb") as pristine:
        if hashlib.file_digest(pristine, "sha1").hexdigest() != file.checksum[6:]:
            raise NotCloneable(f"its pristine copy of {file.path} is damaged")
