"""The versions of a workspace's files that merges have sent. svn itself knows nothing of them.

Later work is counted from the newest one that the target has, so it does not conflict with
itself. If these records are lost, the worst result is such a conflict.
"""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from workpen import Workspace, read_json, write_json
from workpen_backends.svn.landed import has_landed
from workpen_backends.svn.node import Change, Kind, Node, Text
from workpen_backends.svn.scan import Scan

_Described = tuple[Kind, str, int, dict[str, str]]


class _Version(NamedTuple):
    base: str
    """A digest of what it was made from. It means nothing once the workspace has another base."""
    node: _Described | None


class Sent:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.home / "sent"
        self._index = self._folder / "index.json"
        self._versions: dict[str, list[_Version]] = {
            path: [_Version(*it) for it in versions]
            for path, versions in read_json(self._index, {}).items()
        }

    def __contains__(self, path: str) -> bool:
        return path in self._versions

    def versions(self, path: str, base: Node | None) -> Iterator[Node | None]:
        """Newest first."""
        for version in self._versions.get(path, ()):
            if version.base != _digest(base):
                continue
            if version.node is None:
                yield None
                continue
            kind, checksum, size, values = version.node
            text = Text(checksum, size, file := self._folder / checksum)
            if text.is_large or (file.exists() and Text.in_file(file) == text):
                yield Node(kind, text, {name: bytes.fromhex(it) for name, it in values.items()})

    def pending(
        self, changes: Mapping[str, Change], target: Scan, scratch: Path
    ) -> dict[str, Change]:
        """What is left of `changes`, after all that earlier merges have brought to `target`."""

        def start(path: str, base: Node | None) -> Node | None:
            for sent in self.versions(path, base):
                if has_landed(target.svn, target.tree, path, Change(base, sent), scratch):
                    return sent
            return base

        left = {path: Change(start(path, old), new) for path, (old, new) in changes.items()}
        return {path: change for path, change in left.items() if change.old != change.new}

    def add(self, changes: Mapping[str, Change]) -> None:
        """A large text is never merged by lines, so its checksum is enough."""
        self._folder.mkdir(exist_ok=True)
        for path, (old, new) in changes.items():
            if new and not new.text.is_large:
                new.text.write(self._folder / new.text.checksum)
            version = _Version(_digest(old), _describe(new))
            earlier = (it for it in self._versions.get(path, ()) if it.base == version.base)
            others = (it for it in earlier if (it.node and tuple(it.node)) != version.node)
            self._versions[path] = [version, *others]
        write_json(self._index, self._versions)


def _describe(node: Node | None) -> _Described | None:
    if node is None:
        return None
    values = {name: value.hex() for name, value in sorted(node.properties.items())}
    return node.kind, node.text.checksum, node.text.size, values


def _digest(node: Node | None) -> str:
    return hashlib.sha256(ascii(_describe(node)).encode()).hexdigest()
