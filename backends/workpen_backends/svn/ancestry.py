"""Where a branch comes from, and how much of its parent it has taken in since."""

import re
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


class Fork(NamedTuple):
    start: Position
    """The branch as it was made."""
    parent: Position
    """What its top is a copy of."""
    place: str
    """The parent's path in the repository, as mergeinfo spells it."""
    newest: int
    """The parent's newest revision in that copy, which may be of mixed revisions."""

    @classmethod
    def of(cls, svn: Svn, workspace: Workspace, here: Position, repository: str) -> "Fork":
        """`here` is on the branch, which a restore may have given another name since."""
        created = stored(workspace)["created"]
        log = svn.online("log", "--xml", "--verbose", f"--revision={created}", here.address)
        copies = parse(log).findall(".//path[@copyfrom-rev]")
        top = min(copies, key=lambda copy: len(copy.text or ""))
        place = top.attrib["copyfrom-path"]
        return cls(
            Position(paths.url(repository, (top.text or "")[1:]), created),
            Position(paths.url(repository, place[1:]), int(top.attrib["copyfrom-rev"])),
            place,
            max(int(copy.attrib["copyfrom-rev"]) for copy in copies),
        )

    def level(self, top: Properties) -> int:
        """The revision up to which a branch with these top properties has all of its parent."""
        level = self.parent.revision
        for first, last in sorted(_merged(top, self.place)):
            if first <= level + 1:
                level = max(level, last)
        return level

    def base(self, top: Properties) -> Position:
        """What such a branch would hold without any work of its own."""
        level = self.level(top)
        return self.parent._replace(revision=level) if level > self.newest else self.start


def _merged(top: Properties, place: str) -> Iterator[tuple[int, int]]:
    """Ranges with a `*` were merged into the top alone, and are left out."""
    for line in top.get(MERGEINFO, b"").decode().splitlines():
        source, _, ranges = line.rpartition(":")
        for span in ranges.split(",") if source == place else ():
            if ends := re.fullmatch(r"(\d+)(?:-(\d+))?", span):
                yield int(ends[1]), int(ends[2] or ends[1])


class Difference(NamedTuple):
    path: str
    item: str
    """Subversion's word: added, deleted, modified, or none if only properties differ."""


def differences(svn: Svn, old: Position, new: Position) -> list[Difference]:
    summary = parse(svn.online("diff", "--summarize", "--xml", old.address, new.address))
    return [
        Difference(unquote((it.text or "")[len(old.url) + 1 :]), it.attrib["item"])
        for it in summary.iter("path")
    ]


def revisions(svn: Svn, at: Position, after: int = 0, *options: str) -> list[int]:
    """Those that changed `at`, newest first."""
    if at.revision <= after:
        return []
    span = f"--revision={at.revision}:{after + 1}"
    log = parse(svn.online("log", "--xml", "--quiet", span, *options, at.address))
    return [int(entry.attrib["revision"]) for entry in log]
