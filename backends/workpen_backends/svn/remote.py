"""Turning `fresh`, `head` or a revision into the place that a workspace starts from."""

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from workpen import UsageError
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import SvnRepository

_NAMED = re.compile(
    r"(?:r?(?P<number>\d+)|(?P<word>HEAD|\{[^{}]+\}))|\^(?P<path>/.*?)(?P<peg>@\d+)?"
)


class Start(NamedTuple):
    position: Position
    source: Path
    """The working copy to clone."""
    local: bool = False
    """The position is that working copy's own, so a clone needs no server."""
    offline: bool = False


class Bases(SvnRepository):
    @cached_property
    def _known(self) -> dict[str, Start]:
        return {}

    def start(self, base: str) -> Start:
        """The same answer each time, for as long as this operation lasts."""
        if base not in self._known:
            find = {"fresh": self._fresh, "head": self._head}.get(base)
            self._known[base] = find() if find else self._named(base)
        return self._known[base]

    def resolve(self, base: str) -> str:
        """`7`, or `5:7` for mixed revisions, or `^/branches/other@7` for another folder."""
        position = self.start(base).position
        numbers = position.revisions
        span = f"{numbers[0]}:{numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
        if position.url == self.origin.url:
            return span
        return f"^{position.url.removeprefix(self.origin.repository) or '/'}@{span}"

    def place_to_sync(self, onto: str | None) -> Position:
        """`onto` may also be the branch of a workspace, or a base as `resolve` spells it."""
        if onto is None or onto == "head":
            return Position.newest_in(self.context.source)
        for other in self.context.live():
            if onto == other.branch:
                return Position.newest_in(other.path)
        position = self.start(re.sub(r"(^|@)\d+:(?=\d+$)", r"\1", onto)).position
        return Position(position.url, position.revisions[-1])

    def _head(self) -> Start:
        inside = self.context.inside
        source = inside.path if inside else self.context.source
        return Start(Position.of(source), source, local=True)

    def _fresh(self) -> Start:
        source, url = self.context.source, self.origin.url

        def fetch() -> str:
            if (tip := self._locate(f"{url}@HEAD")) is None:
                raise UsageError(f"{url} is gone from the server; `svn switch`, or use --base head")
            return str(tip.revision)

        revision = self.context.refresh(fetch, url)
        if revision is None:
            # Without the server, only the main checkout's own revision can be checked out.
            return Start(Position.of(source), source, local=True, offline=True)
        return Start(Position(url, int(revision)), source)

    def _named(self, base: str) -> Start:
        position = None
        if named := _NAMED.fullmatch(base):
            if named["path"]:
                url = self.origin.repository + named["path"].rstrip("/")
                position = self._locate(url + (named["peg"] or "@HEAD"))
            else:
                revision = named["number"] or named["word"]
                position = self._locate(f"--revision={revision}", f"{self.origin.url}@HEAD")
        if position is None:
            raise UsageError(
                f"{base!r} is no revision of {self.origin.url}; give fresh, head, a number,"
                " {DATE}, or a folder such as ^/branches/stable"
            )
        return Start(position, self.context.source)

    def _locate(self, *address: str) -> Position | None:
        answer = self.svn.ask("info", *address)
        entry = None if answer is None else answer.find("entry[@kind='dir']")
        if entry is None:
            return None
        return Position(entry.findtext("url", ""), int(entry.attrib["revision"]))
