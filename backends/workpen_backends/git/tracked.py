"""What `git status` passes over in an index: its flagged files, and its folders."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from workpen_backends.git.runner import Git

_LISTING = ("ls-files", "-v", "--stage", "-z", "--")
_FLAGGED = re.compile(rb"\0([a-zS]) ([^\0]+)")
_SUBMODULE = re.compile(rb"\0. 160000 [^\t]+\t([^\0]+)")
# One match for all the files in a row that share a folder, since there may be a million files.
# The group itself is not possessive, because early releases of Python 3.11 match that wrongly.
_FOLDER = re.compile(rb"\t([^\0]*/)[^\0]*\0(?:[^\t]*+\t\1[^\0/]*+\0)*")
_AS_STORED = {"sparse.expectFilesOutsideOfPatterns": "true"}
"""Otherwise git drops the skip-worktree flag of each file that is there, as it reads the index."""
_CHECKSUM = 20
_REMEMBERED = 64


class Flagged(NamedTuple):
    entry: str
    """As `ls-files --stage` shows it."""
    may_be_absent: bool
    """It has skip-worktree, and not only assume-unchanged."""

    @property
    def path(self) -> str:
        return self.entry.partition("\t")[2]


class Tracked(NamedTuple):
    flagged: Sequence[Flagged]
    folders: Sequence[str]
    submodules: Sequence[str]


_by_checksum: dict[bytes, Tracked] = {}


def read(git: Git) -> Tracked:
    """The answer depends only on the index, so it holds for as long as that has its checksum."""
    checksum = _checksum(git)
    if known := _by_checksum.get(checksum):
        return known
    listing = b"\0" + git(*_LISTING, config=_AS_STORED).stdout
    submodules = dict.fromkeys(map(os.fsdecode, _SUBMODULE.findall(listing)))
    found = Tracked(_flagged(listing), _folders(listing), list(submodules))
    if any(checksum) and checksum == _checksum(git):  # under `index.skipHash` it is all zeros
        if len(_by_checksum) >= _REMEMBERED:
            _by_checksum.clear()
        _by_checksum[checksum] = found
    return found


def flagged(git: Git, pathspecs: Sequence[str]) -> list[Flagged]:
    return _flagged(b"\0" + git(*_LISTING, *pathspecs).stdout)


def _flagged(listing: bytes) -> list[Flagged]:
    return [Flagged(os.fsdecode(entry), tag in b"sS") for tag, entry in _FLAGGED.findall(listing)]


def _folders(listing: bytes) -> list[str]:
    folders = {b""}
    for name in _FOLDER.findall(listing):
        while (name := name.rpartition(b"/")[0]) not in folders:
            folders.add(name)
    return os.fsdecode(b"\0".join(sorted(folders))).split("\0")[1:]


def _checksum(git: Git) -> bytes:
    """The end of the index file, or nothing if that cannot be read."""
    if path := git.index or (git.git_dir and git.git_dir / "index"):
        with suppress(OSError), path.open("rb", buffering=0) as file:
            file.seek(-_CHECKSUM, os.SEEK_END)
            return file.read()
    return b""
