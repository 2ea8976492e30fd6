"""Diffing and merging file contents, for backends whose VCS cannot do it between two checkouts."""

import io
import os
import re
from typing import NamedTuple


def file_diff(path: str, old: bytes | None, new: bytes | None) -> bytes:
    """One section of a git-style diff. None stands for a file that is not there."""
    from difflib import diff_bytes, unified_diff

    if old == new:
        return b""
    before, after = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    header = b"diff --git %s %s\n" % (before, after)
    if old is None:
        header, before = header + b"new file mode 100644\n", b"/dev/null"
    if new is None:
        header, after = header + b"deleted file mode 100644\n", b"/dev/null"
    if _is_binary(old or b"", new or b""):
        return header + b"Binary files %s and %s differ\n" % (before, after)
    before, after = (name + b"\t" * (b" " in name) for name in (before, after))
    body = diff_bytes(unified_diff, _lines(old or b""), _lines(new or b""), before, after)
    unended = b"\n\\ No newline at end of file\n"
    return header + b"".join(line if line.endswith(b"\n") else line + unended for line in body)


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Merge two descendants of `base`; None if they changed the same or adjacent lines."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if _is_binary(base, ours, theirs):
        return None
    lines = _lines(base)
    merged: list[bytes] = []
    done = -1
    for edit in sorted(_edits(lines, _lines(ours)) | _edits(lines, _lines(theirs))):
        if edit.start <= done:
            return None
        merged += [*lines[max(done, 0) : edit.start], *edit.lines]
        done = edit.end
    return b"".join([*merged, *lines[done:]])


class _Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[bytes, ...]


def _edits(old: list[bytes], new: list[bytes]) -> set[_Edit]:
    from difflib import SequenceMatcher

    return {
        _Edit(start, end, tuple(new[new_start:new_end]))
        for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    }


def _lines(text: bytes) -> list[bytes]:
    return io.BytesIO(text).readlines()  # `splitlines` would also split at a lone CR


def _is_binary(*contents: bytes) -> bool:
    return any(b"\0" in content for content in contents)


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % ord(match[0]), name)
    return name if escaped == name else b'"%s"' % escaped
