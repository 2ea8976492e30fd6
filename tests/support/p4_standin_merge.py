"""A STAND-IN for `p4 sync` and `p4 resolve -am` on opened files. See p4_standin.py.

By `p4 help resolve`, names, types and text are each merged on their own, while a deletion or a
binary file takes one side whole. Perforce's line merge is not published, so Subversion's is used.
"""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from support.shell import sh


class Side(NamedTuple):
    files: dict
    moves: dict


class _Conflict(Exception):
    pass


def merge(base, yours, theirs, near):
    """The files as `Checkout.files` gives them, or None if any stays unresolved."""
    merged = {}
    try:
        for path in {*base, *yours.files, *theirs.files}:
            if path not in {*yours.moves.values(), *theirs.moves.values()}:
                merged |= _merge_file(path, base.get(path), (yours, theirs), near)
    except _Conflict:
        return None
    return merged


def _merge_file(path, base, sides, near):
    names = [side.moves.get(path, path) for side in sides]
    files = [side.files.get(name) for side, name in zip(sides, names, strict=True)]
    if None in (base, *files):
        name, file = _pick((path, base), *zip(names, files, strict=True))
        return {name: file} if file else {}
    texts, modes = zip(base, *files, strict=True)
    is_text = len(set(texts)) == 3 and not any(b"\0" in text for text in texts)
    text = _merge_lines(*texts, near) if is_text else _pick(*texts)
    return {_pick(path, *names): (text, _pick(*modes))}


def _pick(base, yours, theirs):
    if yours != theirs and base not in (yours, theirs):
        raise _Conflict
    return theirs if yours == base else yours


def _merge_lines(base, yours, theirs, near):
    if not shutil.which("svnadmin"):
        pytest.skip("needs Subversion")
    folder = Path(tempfile.mkdtemp(dir=near.parent))
    sh("svnadmin", "create", "server", cwd=folder)
    sh("svn", "checkout", (folder / "server").as_uri(), "copy", cwd=folder)
    copy, file = folder / "copy", folder / "copy/file"
    for text in (base, theirs):
        file.write_bytes(text)
        sh("svn", "add", "--force", "file", cwd=copy)
        sh("svn", "commit", "-m", "Change", cwd=copy)
    sh("svn", "update", "-r1", cwd=copy)
    file.write_bytes(yours)
    sh("svn", "update", "--accept=postpone", cwd=copy)
    if (copy / "file.mine").exists():
        raise _Conflict
    return file.read_bytes()
