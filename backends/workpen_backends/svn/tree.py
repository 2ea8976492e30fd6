"""A working copy's paths, externals included: as they were checked out, and as they are now."""

import os
import stat
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from workpen import ancestors
from workpen_backends.svn import database, paths
from workpen_backends.svn.database import Properties
from workpen_backends.svn.node import NO_TEXT, Kind, Node, Text
from workpen_backends.svn.runner import IGNORES, Svn

_NODES = """
    SELECT local_relpath, op_depth, presence, kind, checksum, properties, inherited_props,
        root, repos_path, revision, file_external
    FROM nodes LEFT JOIN repository ON repos_id = id ORDER BY op_depth
"""
_EDITED = "SELECT local_relpath, properties FROM actual_node WHERE properties IS NOT NULL"


class Row(NamedTuple):
    """One path, as the database knows it."""

    top: str
    """The working copy that it belongs to: the outer one or an external."""
    is_folder: bool
    checksum: str | None
    skel: bytes | None
    repository: str | None
    place: str | None
    revision: int | None
    external: bool

    @property
    def properties(self) -> Properties:
        return database.properties(self.skel)

    @property
    def url(self) -> str:
        return paths.url(self.repository or "", self.place or "")

    @property
    def kind(self) -> Kind:
        if self.is_folder:
            return "folder"
        return "link" if "svn:special" in self.properties else "file"


class Tree:
    def __init__(self, svn: Svn) -> None:
        self._svn = svn
        self.root = svn.folder
        self.base: dict[str, Row] = {}
        """What was checked out."""
        self.versioned: dict[str, Row] = {}
        """What a commit would leave under version control."""
        self._inherited: dict[str, list[Properties]] = {}
        for top in database.working_copies(self.root):
            self._load(top)

    def _load(self, top: str) -> None:
        with database.connect(self.root / top) as reader:
            nodes, edited = reader.execute(_NODES).fetchall(), reader.execute(_EDITED).fetchall()
        for name, layer, presence, kind, checksum, skel, above, *address, external in nodes:
            path = paths.join(top, name)
            if not name:
                self._inherited[top] = database.inherited(above)
            if presence not in ("normal", "incomplete"):
                self.versioned.pop(path, None)
                continue
            row = Row._make((top, kind == "dir", checksum, skel, *address, bool(top or external)))
            self.versioned[path] = row
            if layer == 0:
                self.base[path] = row
        for name, skel in edited:
            if (path := paths.join(top, name)) in self.versioned:
                self.versioned[path] = self.versioned[path]._replace(skel=skel)

    def pristine(self, row: Row) -> Path:
        return self.root / row.top / database.pristine(row.checksum or "")

    def original(self, path: str) -> Node | None:
        row = self.base.get(path)
        if row is None or row.is_folder:
            return row and Node("folder", NO_TEXT, row.properties)
        file = self.pristine(row)
        text = Text(file.stem, file.stat().st_size if file.exists() else 0, file)
        if text.checksum == NO_TEXT.checksum:
            text = NO_TEXT
        elif not text.size:  # a working copy may be set to keep none, or a power cut has emptied it
            address = f"{row.url}@{row.revision}"
            text = Text.of(self._svn.online("cat", "--ignore-keywords", address).stdout)
        return Node.stored(text, row.properties)

    def current(self, path: str) -> Node | None:
        """What a commit would leave at `path`, once missing files are deleted."""
        return self.on_disk(path) if path in self.versioned else None

    def on_disk(self, path: str) -> Node | None:
        """An unversioned file has the properties that its mode implies."""
        file, row = self.root / path, self.versioned.get(path)
        try:
            if any((self.root / folder).is_symlink() for folder in ancestors(path)):
                return None
            mode = file.lstat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            return None
        known = {row.kind: row.properties} if row else {}
        if stat.S_ISDIR(mode):
            return Node("folder", NO_TEXT, known.get("folder", {}))
        if stat.S_ISLNK(mode):
            properties = known.get("link", {"svn:special": b"*"})
            return Node("link", Text.of(os.fsencode(os.readlink(file))), properties)
        if not stat.S_ISREG(mode):
            return Node("special", NO_TEXT, {})
        implied = {"svn:executable": b"*"} if mode & stat.S_IXUSR else {}
        return Node.stored(Text.in_file(file), known.get("file", implied))

    def shows(self, path: str, node: Node | None) -> bool:
        """Whether the disk has this kind and content at `path`."""
        found = self.on_disk(path)
        if found and node and found.kind == node.kind == "file":
            found = Node.stored(found.text, node.properties)  # which may name other keywords
        return (found and found[:2]) == (node and node[:2])

    def ignores(self, path: str) -> bool:
        """Whether `svn add` would pass over this path, deep inside an unversioned folder."""
        patterns = IGNORES.split()
        for folder in ancestors(path):
            own = [row.properties] if (row := self.versioned.get(folder)) else []
            for properties in (*own, *self._inherited.get(folder, ())):
                patterns += os.fsdecode(properties.get("svn:global-ignores", b"")).split()
            if folder in self._inherited:
                break
        name = path.rpartition("/")[2]
        return any(fnmatchcase(name, pattern) for pattern in patterns)
