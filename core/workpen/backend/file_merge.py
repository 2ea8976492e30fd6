"""Diffing and merging file contents, for backends whose VCS cannot do it between two checkouts."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Literal

from workpen.backend.diff import LARGE_FILE
from workpen.backend.line_diff import Edit, edits

FileMode = Literal["file", "executable", "link"]
"""The content of a link is its target."""

_GIT_MODES = {"file": b"100644", "executable": b"100755", "link": b"120000"}
_CONTEXT = 3


def file_diff(
    path: str,
    old: bytes | None,
    new: bytes | None,
    *,
    old_mode: FileMode = "file",
    new_mode: FileMode = "file",
    large: bool = False,
) -> bytes:
    """One file's part of a git-style diff. None stands for a file that is not there.

    `large` names a file whose content differs but was not read: pass b"" for a side that is there.
    """
    if old is not None and new is not None and (old_mode == "link") != (new_mode == "link"):
        deletion = file_diff(path, old, None, old_mode=old_mode, large=large)
        return deletion + file_diff(path, None, new, new_mode=new_mode, large=large)
    before, after = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    header = b"diff --git %s %s\n" % (before, after)
    if old == new and (old is None or (old_mode == new_mode and not large)):
        return b""
    if old is None:
        header, before = header + b"new file mode %s\n" % _GIT_MODES[new_mode], b"/dev/null"
    elif new is None:
        header, after = header + b"deleted file mode %s\n" % _GIT_MODES[old_mode], b"/dev/null"
    elif old_mode != new_mode:
        header += b"old mode %s\nnew mode %s\n" % (_GIT_MODES[old_mode], _GIT_MODES[new_mode])
    old, new = old or b"", new or b""
    if old == new and not large:
        return header
    if large or max(len(old), len(new)) > LARGE_FILE or _is_binary(old, new):
        return header + b"Binary files %s and %s differ\n" % (before, after)
    header += b"--- %s\n+++ %s\n" % tuple(name + b"\t" * (b" " in name) for name in (before, after))
    # In a patch, unlike in a merge, a lone CR does not end a line.
    body = _hunks(io.BytesIO(old).readlines(), io.BytesIO(new).readlines())
    unended = b"\n\\ No newline at end of file\n"
    return header + b"".join(line if line.endswith(b"\n") else line + unended for line in body)


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Merge two descendants of `base` as Subversion does. None if they conflict."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if _is_binary(base, ours, theirs):
        return None
    texts = [text.splitlines(keepends=True) for text in (base, ours, theirs)]
    head, tail = _shared_ends(texts)
    lines, *sides = (text[head : len(text) - tail] for text in texts)
    last = len(texts[0]) - head
    merged = []
    for start, end, group in _overlaps([edits(lines, side) for side in sides], last):
        versions = {b"".join(_apply(lines, side, start, end)) for side in group if side}
        if len(versions) > 1:
            return None
        merged.append(Edit(head + start, head + end, [*versions]))
    return b"".join(_apply(texts[0], merged, 0, len(texts[0])))


def _shared_ends(texts: list[list[bytes]]) -> tuple[int, int]:
    """How many lines Subversion sets aside at each end, which decides how repeated lines pair up.

    It compares the first 50 lines of a common end all the same, and one more if that end reaches
    back to the common start.
    """

    def shared(sides: Iterable[list[bytes]]) -> int:
        rows = zip(*sides, strict=False)
        return sum(1 for _ in takewhile(lambda row: len(set(row)) == 1, rows))

    head = shared(texts)
    tail = shared(text[head:][::-1] for text in texts)
    return head, max(tail - 50 - (head + tail == min(map(len, texts))), 0)


def _overlaps(sides: list[list[Edit]], last: int) -> Iterator[tuple[int, int, list[list[Edit]]]]:
    """Each changed range of the base, with each side's edits in it.

    Edits that only touch are apart, unless they start together or meet at the `last` position.
    """
    waiting = sorted((edit, side) for side, own in enumerate(sides) for edit in own)[::-1]
    while waiting:
        start = end = waiting[-1][0].start
        group: list[list[Edit]] = [[] for _ in sides]
        while waiting and (
            waiting[-1][0].start < end or waiting[-1][0].start == start or end == last
        ):
            edit, side = waiting.pop()
            group[side].append(edit)
            end = max(end, edit.end)
        yield start, end, group


def _apply(lines: list[bytes], changes: list[Edit], start: int, end: int) -> Iterator[bytes]:
    for edit in changes:
        yield from lines[start : edit.start]
        yield from edit.lines
        start = edit.end
    yield from lines[start:end]


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    groups: list[list[Edit]] = []
    for edit in edits(old, new):
        if not groups or edit.start - groups[-1][-1].end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(edit)
    shift = 0
    for group in groups:
        start, end = max(group[0].start - _CONTEXT, 0), min(group[-1].end + _CONTEXT, len(old))
        growth = sum(len(edit.lines) - (edit.end - edit.start) for edit in group)
        yield b"@@ -%s +%s @@\n" % (_span(start, end), _span(start + shift, end + shift + growth))
        for edit in group:
            yield from _marked(b" ", old[start : edit.start])
            yield from _marked(b"-", old[edit.start : edit.end])
            yield from _marked(b"+", edit.lines)
            start = edit.end
        yield from _marked(b" ", old[start:end])
        shift += growth


def _marked(mark: bytes, lines: Sequence[bytes]) -> Iterator[bytes]:
    return (mark + line for line in lines)


def _span(start: int, end: int) -> bytes:
    length = end - start
    return b"%d" % end if length == 1 else b"%d,%d" % (start + bool(length), length)


def _is_binary(*contents: bytes) -> bool:
    return any(b"\0" in content for content in contents)


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % ord(match[0]), name)
    return name if escaped == name else b'"%s"' % escaped
