"""The files that work is merged with: some revisions in the depot, or a client as it is on disk."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from workpen import Snapshot, ancestors, is_folder, walk
from workpen_backends.p4 import changes, filetypes
from workpen_backends.p4.client import Client, Open, Revision
from workpen_backends.p4.content import Content, is_file
from workpen_backends.p4.depot import Depot


class Tree:
    """Revisions by path."""

    def __init__(self, depot: Depot, have: Mapping[str, Revision]) -> None:
        self.depot, self.have = depot, dict(have)
        self.opened: Mapping[str, Open] = {}

    def revision(self, path: str) -> Revision | None:
        return changes.started_from(self.have, self.opened, path)

    def content(self, path: str) -> Content | None:
        revision = self.revision(path)
        return revision and self.depot.content(revision)

    def type(self, path: str) -> str:
        stated = self.opened.get(path) or self.revision(path)
        return stated.type if stated else ""

    def locate(self, path: str, revision: Revision | None) -> str:
        """Where the file is now that was at `path` in that revision. `path` if it is nowhere."""
        if revision and not self.revision(path):
            names = self.depot.later_names(revision)
            path = next((self._paths[name] for name in names if name in self._paths), path)
        file = self.opened.get(path)
        return file.partner if file and file.action == "move/delete" and file.partner else path

    @cached_property
    def _paths(self) -> dict[str, str]:
        return {revision.depot_file: path for path, revision in self._everything().items()}

    def _everything(self) -> Mapping[str, Revision]:
        return self.have


class Disk(Tree):
    """A client, of which only the files that are asked for are looked at."""

    def __init__(
        self, depot: Depot, client: Client, paths: Iterable[str], seen: Snapshot | None = None
    ) -> None:
        """`seen` takes each file's fingerprint before anything is concluded from that file."""
        super().__init__(depot, {})
        self.client, self.opened, self._seen = client, client.opened(), seen
        self.loose: set[str] = set()
        """Changed, missing or new, without being opened."""
        self._known: set[str] = set()
        self._look_at(paths)

    def revision(self, path: str) -> Revision | None:
        self._look_at([path])
        return super().revision(path)

    def content(self, path: str) -> Content | None:
        revision, file, place = self.revision(path), self.opened.get(path), self.client.root / path
        if not is_file(self.client.root, path):
            return None
        filetype = changes.type_of(place, file, revision)
        mode = filetypes.mode(filetype) if filetype else filetypes.mode_on_disk(place)
        return Content.of(place, mode, None if file or path in self.loose else revision)

    def _look_at(self, paths: Iterable[str]) -> None:
        if not (new := sorted(set(paths) - self._known)):
            return
        self._known.update(new)
        root = self.client.root
        if self._seen is not None:
            self._seen.add(path for path in new if not is_folder(root / path))
        self.have |= self.client.have(new)
        unopened = {path for path in new if path not in self.opened}
        present = {path for path in unopened if is_file(root, path)}
        synced = unopened & self.have.keys()
        differing = self.client.differing({it: self.have[it] for it in sorted(synced & present)})
        self.loose |= (synced ^ present) | differing

    def _everything(self) -> Mapping[str, Revision]:
        return self.client.have()


class Recorded(Disk):
    """A client as a submit of everything would leave it: what is not opened does not count."""

    def content(self, path: str) -> Content | None:
        self._look_at([path])
        return Tree.content(self, path) if path in self.loose else super().content(path)


def in_the_way(root: Path, files: Mapping[str, Content | None]) -> dict[str, list[str]]:
    """For each file that cannot be written: the files above it, or what a folder there holds."""
    deleted = {path for path, content in files.items() if content is None}
    emptied = deleted | {folder for path in deleted for folder in ancestors(path)}
    found = {path: _obstacles(root, path, deleted, emptied) for path in files.keys() - deleted}
    return {path: obstacles for path, obstacles in found.items() if obstacles}


def _obstacles(
    root: Path, path: str, deleted: Collection[str], emptied: Collection[str]
) -> list[str]:
    for above in ancestors(path)[-2::-1]:
        if not is_folder(root / above):
            return [above] if os.path.lexists(root / above) and above not in deleted else []
    if not is_folder(root / path):
        return [path] if os.path.lexists(root / path) and not is_file(root, path) else []
    inside = [path, *(f"{path}/{inner}" for inner, _ in walk(root / path))]
    return [it for it in inside if it not in emptied]
