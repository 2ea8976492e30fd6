"""The files as a workspace last merged them, from which its next merge goes on.

Without this, more work on the same lines would conflict with its own first half. An entry that is
lost or damaged costs no more than that conflict.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from workpen import FileMode, Workspace, children, link_or_copy, read_json, write_json
from workpen_backends.p4 import combine, content
from workpen_backends.p4.client import Revision
from workpen_backends.p4.combine import Item
from workpen_backends.p4.content import Clash, Content
from workpen_backends.p4.repository import LEDGER
from workpen_backends.p4.trees import Tree


class _Entry(NamedTuple):
    path: str
    digest: str
    """Names the copy. Empty for a deletion."""
    mode: FileMode
    revision: list[Any] | None


class Ledger:
    def __init__(self, workspace: Workspace) -> None:
        self.file, self._copies = workspace.home / LEDGER, workspace.home / "p4-merged"
        stored = read_json(self.file, {}).get("files", {})
        self._entries = {origin: _Entry(*fields) for origin, fields in stored.items()}

    def withdrawn(self, work: Collection[str]) -> list[str]:
        """The files that were merged, and whose origin is no longer among `work`."""
        return [entry.path for origin, entry in self._entries.items() if origin not in work]

    def advance(self, tree: Tree, item: Item) -> Item:
        """Count `item` from its earlier merge, if the tree still has that."""
        with suppress(Clash):
            if (earlier := self._earlier(tree, item)) and combine.holds(tree, earlier):
                return item._replace(base_path=earlier.path, base=earlier.content)
        return item

    def record(self, items: Iterable[Item], token: str) -> None:
        """`items` are private copies. Once this has ended, `has_recorded(token)`."""
        self._copies.mkdir(exist_ok=True)
        in_use = {entry.digest for entry in self._entries.values()}
        for copy in children(self._copies):
            if copy.name not in in_use:
                copy.unlink()
        for item in items:
            digest = _name(item.content) if item.content else ""
            if item.content:
                (self._copies / digest).unlink(missing_ok=True)
                link_or_copy(item.content.file, self._copies / digest)
            mode = item.content.mode if item.content else "file"
            revision = item.revision and list(item.revision)
            self._entries[item.origin] = _Entry(item.path, digest, mode, revision)
        write_json(self.file, {"token": token, "files": self._entries}, flush=True)

    def _earlier(self, tree: Tree, item: Item) -> Item | None:
        if not (entry := self._entries.get(item.origin)):
            return None
        merged = Content.of(self._copies / entry.digest, entry.mode) if entry.digest else None
        if merged and not (os.path.lexists(merged.file) and _name(merged) == entry.digest):
            return None
        then = tree.depot.content(Revision(*entry.revision)) if entry.revision else None
        merged = content.merge(then, item.base, merged, tree.depot.scratch)  # after a sync
        return item._replace(path=entry.path, content=merged, type="")


def has_recorded(file: Path, token: str) -> bool:
    return bool(read_json(file, {}).get("token") == token)


def _name(content: Content) -> str:
    return content.digest + "-link" * (content.mode == "link")
