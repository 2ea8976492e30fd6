"""A scratch copy of a working copy, in which svn works out a merge or a sync.

svn never runs in the checkout itself, so whatever happens to it, it leaves no lock and no half-done
command there. `landing` carries the finished draft over.
"""

import os
import stat
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from workpen import Refused, ancestors, checkpoint, copy_file, is_folder, link_or_copy, walk
from workpen_backends.svn import database, guard, paths, rows
from workpen_backends.svn.runner import Svn

Signature = tuple[int, ...] | None
FOLDER: Signature = ()

_BUSY = "SELECT 1 FROM wc_lock UNION ALL SELECT 1 FROM work_queue"
_TEXTS = "SELECT local_relpath, checksum FROM nodes WHERE checksum IS NOT NULL"


class Draft:
    def __init__(
        self, original: Svn, folder: Path, files: Collection[str], *, is_whole: bool
    ) -> None:
        """Only `files` are copied. Unless it `is_whole`, it is no good for a merge or an update."""
        self.original = original.folder
        self.svn = original.at(folder)
        files = _with_folders(files)
        self.seen = {path: signature(self.original, path) for path in files}
        """What the original's files were like just before they were copied."""
        duplicate(self.original, folder, files, is_whole=is_whole)
        self.states = {top: rows.state(folder / top) for top in database.working_copies(folder)}
        self.schedule = rows.schedule(folder)
        self._copied = self._signatures()

    @cached_property
    def written(self) -> set[str]:
        """The paths that have changed on the disk. Ask once the draft is finished."""
        now = self._signatures()
        return {it for it in {*now, *self._copied} if now.get(it) != self._copied.get(it)}

    @cached_property
    def changed(self) -> set[str]:
        """Those, and the paths that have changed for svn alone."""
        before, now = self.schedule, rows.schedule(self.svn.folder)
        return self.written | {it for it in {*now, *before} if now.get(it) != before.get(it)}

    def _signatures(self) -> dict[str, Signature]:
        entries = walk(self.svn.folder, lambda folder: os.path.basename(folder) != ".svn")
        return {
            path: _signature(entry.stat(follow_symlinks=False))
            for path, entry in entries
            if entry.name != ".svn"
        }


def signature(root: Path, path: str) -> Signature:
    """None if nothing is there. Nothing lies below a link."""
    if any(os.path.islink(f"{root}/{folder}") for folder in ancestors(path)[:-1]):
        return None
    try:
        return _signature(os.lstat(f"{root}/{path}"))
    except (FileNotFoundError, NotADirectoryError):
        return None


def _signature(info: os.stat_result) -> Signature:
    """Without the change time, which moves when the core links the file."""
    if stat.S_ISDIR(info.st_mode):
        return FOLDER
    return info.st_mode, info.st_size, info.st_mtime_ns, info.st_ino


def duplicate(source: Path, root: Path, files: Iterable[str], *, is_whole: bool = True) -> None:
    """Make a working copy at `root` with the local changes of `source`, and with these files."""
    chosen = _with_folders(files)
    for top in database.working_copies(source):
        _copy_metadata(source, root, top, None if is_whole else chosen)
    folders = {""}
    for path in sorted(chosen - {""}):
        checkpoint()
        if paths.parent(path) not in folders:
            continue
        if is_folder(source / path):
            (root / path).mkdir(exist_ok=True)
            folders.add(path)
        else:
            with suppress(FileNotFoundError):
                copy_file(source / path, root / path)


def _copy_metadata(source: Path, root: Path, top: str, files: Collection[str] | None) -> None:
    """With `files`, only their pristine texts come along."""
    import sqlite3

    source, root = source / top, root / top
    database.lay_out(root)
    with database.connect(source) as original:
        if database.column(original, _BUSY):
            raise Refused(f"svn is running in {source}, or you need to run there: svn cleanup")
        with closing(sqlite3.connect(root / ".svn/wc.db")) as copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            original.backup(copy)
            guard.remove(copy)
            copy.commit()
        if files is None:
            texts = database.column(original, "SELECT checksum FROM pristine")
        else:
            texts = [it for path, it in original.execute(_TEXTS) if paths.join(top, path) in files]
    share_pristines(source, root, texts)


def share_pristines(source: Path, root: Path, checksums: Iterable[str]) -> None:
    """Link them: svn adds and deletes these files, but never writes into one."""
    for name in map(database.pristine, checksums):
        if (source / name).exists() and not (root / name).exists():
            (root / name).parent.mkdir(exist_ok=True)
            link_or_copy(source / name, root / name)


def _with_folders(files: Iterable[str]) -> set[str]:
    return {it for path in files for it in (path, *ancestors(path))}
