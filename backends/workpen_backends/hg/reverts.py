"""Telling work that was backed out from work that was only built upon."""

from typing import NamedTuple

from workpen import merge_text
from workpen_backends.hg.runner import Hg, literal, pairs

_COMMITS_TRIED = 30


class _Version(NamedTuple):
    flags: str
    content: bytes


class Landed(NamedTuple):
    """The commits of `own` up to `tip`, which have reached `target` as `result`."""

    clone: Hg
    own: str
    tip: str
    target: Hg
    result: str

    def reverted_from(self, head: str) -> str | None:
        """The parent of the first commit of which nothing is left in `head`, if there is one."""
        own = f"({self.own} and ::id({self.tip}))"
        if head == self.result or not self.clone.log(f"id({self.tip}) and {own}"):
            return None
        since = set(self.target.status("--rev", self.result, "--rev", head))
        if since.isdisjoint(self.clone.files_of(own)):
            return None
        commits = self.clone.log(
            f"last(sort({own} - merge()), {_COMMITS_TRIED})", "{p1.node} {node}"
        )
        spans = [line.split() for line in commits]
        if base := self.clone.node(f"::id({self.tip}) - {own}"):
            spans.insert(0, [base, self.tip])
        return next((old for old, new in spans if self._is_gone(old, new, head, since)), None)

    def _is_gone(self, old: str, new: str, head: str, since: set[str]) -> bool:
        files = self.clone.status("--rev", old, "--rev", new)
        if not (files and since.issuperset(files)):
            return False
        was_in_tip = False
        for path in files:
            before, after = (_version(self.clone, node, path) for node in (old, new))
            if not _lacks(_version(self.target, head, path), before, after):
                return False
            was_in_tip |= not _lacks(_version(self.clone, self.tip, path), before, after)
        renamed = self.target.copies("--rev", self.result, "--rev", head).values()
        return was_in_tip and not any(files.get(path) == "A" for path in renamed)


def _version(hg: Hg, node: str, path: str) -> _Version | None:
    template = r"{path}\0{flags}\0"
    listed = hg("files", "--rev", node, "--template", template, *literal([path]), ok=None)
    flags = pairs(listed).get(path, "")
    content = hg.content(node, path)
    return None if content is None else _Version(flags, content)


def _lacks(now: _Version | None, before: _Version | None, after: _Version | None) -> bool:
    """Whether undoing the change from `before` to `after` would leave `now` as it is."""
    if now is None or before is None or after is None:
        return now == before
    undone = merge_text(after.content, now.content, before.content)
    return undone == now.content and before.flags in (now.flags, after.flags)
