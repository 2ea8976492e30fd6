"""One look at a working copy, and the work that it finds."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from workpen import Work, ancestors, children, is_folder, is_repository
from workpen_backends.svn import paths, status
from workpen_backends.svn.runner import Svn
from workpen_backends.svn.status import Entry
from workpen_backends.svn.tree import Tree

UNCOMMITTED = ("changed", "staged", "untracked")
"""The kinds of work that are about the content of a path."""


class Scan:
    """One look at a working copy. A clean one costs a single `svn status`."""

    def __init__(self, svn: Svn) -> None:
        self.svn = svn
        self.root = svn.folder
        self.entries = status.read(svn)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.svn)

    @property
    def ignored(self) -> list[str]:
        """Also those in unversioned folders, which svn does not look into."""
        above = {folder for path in self.untracked for folder in ancestors(path)}
        loose = above - self.tree.versioned.keys()
        loose.update(entry.path for entry in self.entries if entry.item == "unversioned")
        inside = (
            paths.join(folder, it.name) for folder in loose for it in children(self.root / folder)
        )
        listed = [entry.path for entry in self.entries if entry.item == "ignored"]
        return [*listed, *filter(self.tree.ignores, inside)]

    @cached_property
    def untracked(self) -> list[str]:
        """Unversioned files, empty folders, and nested repositories, each of those as one path."""
        found: list[str] = []
        for entry in self.entries:
            if entry.item == "unversioned":
                found += self._expand(entry.path)
            elif (
                # svn does not look into the folders on the way to an external, nor into these.
                entry.item in ("external", "deleted", "obstructed")
                and is_folder(self.root / entry.path)
                and not self._is_external(entry.path)
            ):
                found += self._inside(entry.path)
        return sorted(set(found))

    def _expand(self, path: str) -> Iterator[str]:
        place = self.root / path
        if not is_folder(place) or not children(place):
            yield path
        elif not is_repository(place):
            yield from self._inside(path)
        elif not self._is_external(path):
            yield path

    def _inside(self, folder: str) -> Iterator[str]:
        for child in children(self.root / folder):
            if not self.tree.ignores(path := paths.join(folder, child.name)):
                yield from self._expand(path)

    def _is_external(self, path: str) -> bool:
        return path in self.tree.base and self.tree.base[path].top == path

    @property
    def files(self) -> set[str]:
        """All that is versioned or untracked, without nested repositories."""
        loose = (path for path in self.untracked if not is_repository(self.root / path))
        return {*self.tree.versioned, *loose}

    @property
    def conflicted(self) -> list[str]:
        return [entry.path for entry in self.entries if entry.conflicted]

    @property
    def obstructed(self) -> set[str]:
        return {entry.path for entry in self.entries if entry.item == "obstructed"}

    @property
    def missing(self) -> set[str]:
        """Apart from what has gone because its folder has become a file."""
        found, above = (it.path for it in self.entries if it.item == "missing"), self.obstructed
        return {path for path in found if not paths.within(path, above)}

    def moved_apart(self, other: "Scan") -> set[str]:
        """What either side has moved to a place that the other one lacks."""
        return {
            entry.moved_from
            for ours, theirs in ((self, other), (other, self))
            for entry in ours.entries
            if entry.moved_from and entry.path not in theirs.tree.versioned
        }

    def work(self) -> list[Work]:
        found = [work for entry in self.entries for work in self._work_in(entry)]
        found += [Work("untracked", path) for path in self.untracked]
        if any(entry.interrupted for entry in self.entries):
            found.append(Work("operation", "an svn command is running, or was interrupted"))
        externals = (entry.path for entry in self.entries if entry.item == "external")
        tops = {row.top for row in self.tree.base.values()} if any(externals) else {""}
        found += [work for top in sorted(tops) for work in _shelves(self.root / top)]
        return list(dict.fromkeys(found))

    def _work_in(self, entry: Entry) -> Iterator[Work]:
        name = entry.path or "."
        if entry.conflicted:
            yield Work("operation", f"conflict in {name}")
        if entry.item in status.SCHEDULED:
            yield Work("staged", name, f"{entry.item} {entry.moved_from or ''}")
        elif entry.item not in status.UNCHANGED:
            yield Work("changed", name)
        if entry.props not in status.UNCHANGED:
            row = self.tree.versioned.get(entry.path)
            values = ascii(sorted(row.properties.items()) if row else None).encode()
            yield Work("staged", f"properties of {name}", hashlib.sha256(values).hexdigest())
        if entry.changelist:
            yield Work("staged", f"{name} in changelist {entry.changelist}")
        if entry.locked:
            yield Work("lock", name)


def path_of(work: Work) -> str:
    """The path that a piece of uncommitted work is about."""
    name = work.subject
    if work.kind == "staged" and work.detail.partition(" ")[0] not in status.SCHEDULED:
        is_property = bool(work.detail)
        name = (
            name.removeprefix("properties of ")
            if is_property
            else name.rpartition(" in changelist ")[0]
        )
    return "" if name == "." else name


def _shelves(top: Path) -> Iterator[Work]:
    """Read from the folder: the commands are experimental, and each release has other ones."""
    for store in (top / ".svn/shelves", *children(top / ".svn/experimental/shelves")):
        names = {file.name.partition(".")[0].partition("-")[0] for file in children(store)}
        for name in sorted(names):
            try:
                yield Work("shelf", bytes.fromhex(name).decode())
            except ValueError:
                yield Work("shelf", name)
