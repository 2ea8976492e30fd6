"""The URLs and revisions that a working copy is at, and moving it to others."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from workpen import Cone, batches
from workpen_backends.svn import database, paths
from workpen_backends.svn.runner import Svn, target

_TOP = """
    SELECT root, repos_path, revision FROM nodes JOIN repository ON repos_id = id
    WHERE local_relpath = '' AND op_depth = 0
"""
_NEWEST = "SELECT max(revision) FROM nodes WHERE op_depth = 0 AND file_external IS NULL"
_PINS = """
    SELECT * FROM (
        SELECT node.local_relpath, node.revision, node.repos_path,
            node.repos_path != ltrim(
                folder.repos_path || '/'
                || ltrim(substr(node.local_relpath, length(folder.local_relpath) + 1), '/'), '/'
            ) AS switched,
            node.revision != folder.revision AS mixed
        FROM nodes AS node JOIN nodes AS folder
            ON folder.wc_id = node.wc_id AND folder.local_relpath = node.parent_relpath
            AND folder.op_depth = 0
        WHERE node.op_depth = 0 AND node.file_external IS NULL
            AND node.presence IN ('normal', 'incomplete', 'not-present')
    ) WHERE switched OR mixed ORDER BY 1
"""
_EXTERNALS = """
    SELECT local_relpath || '@' || revision FROM nodes
    WHERE op_depth = 0 AND (file_external IS NOT NULL OR instr(properties, 'svn:externals'))
    ORDER BY 1
"""
_FILE_EXTERNALS = """
    SELECT local_relpath, root, repos_path, revision FROM nodes JOIN repository ON repos_id = id
    WHERE file_external IS NOT NULL AND presence = 'normal'
"""
_MARK_EXTERNAL = "UPDATE nodes SET file_external = 1 WHERE local_relpath = ? AND op_depth = 0"


class Pin(NamedTuple):
    """A path at another revision or URL than its folder, as after a commit of just that path."""

    path: str
    revision: int
    switched_to: str | None


class Position(NamedTuple):
    url: str
    revision: int
    pins: tuple[Pin, ...] = ()
    externals: tuple[str, ...] = ()
    """Only compared. A position that comes from the server has none, so externals get updated."""

    @classmethod
    def of(cls, root: Path) -> "Position":
        with database.connect(root) as reader:
            repository, path, revision = reader.execute(_TOP).fetchone()
            pins = tuple(
                Pin(name, number, paths.url(repository, place) if switched else None)
                for name, number, place, switched, _ in reader.execute(_PINS)
            )
            externals = database.column(reader, _EXTERNALS)
            folders = [root / folder for folder in database.external_folders(reader)]
        externals += [repr(cls.of(folder)) for folder in folders if (folder / ".svn").is_dir()]
        return cls(paths.url(repository, path), revision, pins, tuple(externals))

    @classmethod
    def newest_in(cls, root: Path) -> "Position":
        """The newest revision of any path, because a commit does not advance the top."""
        with database.connect(root) as reader:
            repository, path, _ = reader.execute(_TOP).fetchone()
            return cls(paths.url(repository, path), *database.column(reader, _NEWEST))

    @classmethod
    def from_json(cls, value: Sequence[Any]) -> "Position":
        url, revision, pins, externals = value
        return cls(url, revision, tuple(Pin(*pin) for pin in pins), tuple(externals))

    @property
    def revisions(self) -> list[int]:
        return sorted({self.revision, *(pin.revision for pin in self.pins)})

    def narrowed(self, sparse: Sequence[str], root: Path) -> "Position":
        """Without the pins that a sparse copy of the working copy at `root` leaves out."""
        if not sparse:
            return self
        above = Cone.of(sparse).above
        pins = (
            pin
            for pin in self.pins
            if pin.path in above
            or paths.within(pin.path, sparse)
            or (paths.parent(pin.path) in above and not (root / pin.path).is_dir())
        )
        return self._replace(pins=tuple(pins))

    @property
    def address(self) -> str:
        """The top's URL, with its peg revision."""
        return f"{self.url}@{self.revision}"


def level_file_externals(svn: Svn, source: Path) -> None:
    """Put the externals that are single files at the revisions that they have in `source`."""
    now = _file_externals(svn.folder)
    for (path, place), revision in _file_externals(source).items():
        if now.get((path, place), revision) != revision:
            switch(svn, path, f"{paths.url(*place)}@{revision}")
            # svn now takes it for a switched file, and would fail at the next update.
            with database.connect(svn.folder, "rw") as writer:
                writer.execute(_MARK_EXTERNAL, [path])


def _file_externals(root: Path) -> dict[tuple[str, tuple[str, str]], int]:
    """The revision of each, by its path here and its place on the server."""
    with database.connect(root) as reader:
        rows = reader.execute(_FILE_EXTERNALS)
        return {(path, (server, place)): revision for path, server, place, revision in rows}


def move(svn: Svn, now: Position, wanted: Position) -> None:
    """Bring an unmodified working copy from one position to another."""
    if now == wanted:
        return
    if now.url != wanted.url or any(pin.switched_to for pin in now.pins):
        switch(svn, "", wanted.address)
    else:
        svn.online("update", f"--revision={wanted.revision}", ".")
    set_pins(svn, wanted.pins)


def switch(svn: Svn, path: str, address: str, *options: str) -> None:
    svn.online("switch", "--ignore-ancestry", *options, address, f"./{path}")  # it takes no peg


def set_pins(svn: Svn, pins: Sequence[Pin]) -> None:
    def rank(pin: Pin) -> tuple[int, int, str]:
        """Outer paths go first, since an update takes along all that lies below."""
        return pin.path.count("/"), pin.revision, pin.switched_to or ""

    for (_, revision, url), group in groupby(sorted(pins, key=rank), rank):
        names = [pin.path for pin in group]
        if url:
            for name in names:
                switch(svn, name, f"{url}@{revision}")
        else:
            for batch in batches(map(target, names)):
                svn.online("update", f"--revision={revision}", *batch)
