"""Where a branch comes from, and how much of its parent it has taken in since."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from workpen import Workspace
from workpen_backends.svn import paths
from workpen_backends.svn.database import Properties
from workpen_backends.svn.node import MERGEINFO
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import stored
from workpen_backends.svn.runner import Svn, parse

FOLLOWS = "workpen:follows"
"""On a branch's top: the folder and revision that a sync has given it in place of its parent."""


class Fork(NamedTuple):
    start: Position
    """The branch as it was made."""
    parent: Position
    """What its top is a copy of."""
    newest: int
    """The parent's newest revision in that copy, which may be of mixed revisions."""
    repository: str
    is_sparse: bool

    @classmethod
    def of(cls, svn: Svn, workspace: Workspace, here: Position, repository: str) -> "Fork":
        """`here` is on the branch, which a restore may have given another name since."""
        created = stored(workspace)["created"]
        log = svn.online("log", "--xml", "--verbose", f"--revision={created}", here.address)
        copies = parse(log).findall(".//path[@copyfrom-rev]")
        top = min(copies, key=lambda copy: len(copy.text or ""))
        source = paths.url(repository, top.attrib["copyfrom-path"][1:])
        return cls(
            Position(paths.url(repository, (top.text or "")[1:]), created),
            Position(source, int(top.attrib["copyfrom-rev"])),
            max(int(copy.attrib["copyfrom-rev"]) for copy in copies),
            repository,
            bool(workspace.sparse),
        )

    def level(self, top: Properties) -> Position:
        """How far a branch with these top properties has all of what it follows."""
        url, level = self.parent[:2]
        if FOLLOWS in top:
            folder, _, revision = top[FOLLOWS].decode().rpartition("@")
            url, level = self.repository + folder[1:], int(revision)
        for first, last in sorted(self._merged(top, url)):
            if first <= level + 1:
                level = max(level, last)
        return Position(url, level)

    def base(self, top: Properties) -> Position:
        """What such a branch would hold without any work of its own."""
        level = self.level(top)
        return level if FOLLOWS in top or level.revision > self.newest else self.start

    def followed(self, top: Properties) -> Position:
        """From where a sync would bring something new."""
        base = self.base(top)
        return self.parent._replace(revision=self.newest) if base == self.start else base

    def _merged(self, top: Properties, url: str) -> Iterator[tuple[int, int]]:
        """A `*` marks what was merged only in part, which is all that a sparse checkout can do."""
        for line in top.get(MERGEINFO, b"").decode().splitlines():
            place, _, ranges = line.rpartition(":")
            for span in ranges.split(",") if paths.url(self.repository, place[1:]) == url else ():
                if self.is_sparse or not span.endswith("*"):
                    ends = span.rstrip("*").split("-")
                    yield int(ends[0]), int(ends[-1])


class Difference(NamedTuple):
    path: str
    item: str
    """Subversion's word: added, deleted, modified, or none if only properties differ."""
    is_folder: bool


def differences(svn: Svn, old: Position, new: Position) -> list[Difference]:
    summary = parse(svn.online("diff", "--summarize", "--xml", old.address, new.address))
    return [
        Difference(
            unquote((it.text or "")[len(old.url) + 1 :]), it.attrib["item"], it.get("kind") == "dir"
        )
        for it in summary.iter("path")
    ]


def revisions(svn: Svn, at: Position, after: int = 0, *options: str) -> list[int]:
    """Those that changed `at`, newest first."""
    if at.revision <= after:
        return []
    span = f"--revision={at.revision}:{after + 1}"
    log = parse(svn.online("log", "--xml", "--quiet", span, *options, at.address))
    return [int(entry.attrib["revision"]) for entry in log]
