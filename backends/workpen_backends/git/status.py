"""How a checkout's files differ from its index, whatever flags and conversions make git say."""

import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from workpen import LARGE_FILE, WorkpenError, checkpoint
from workpen_backends.git import tracked
from workpen_backends.git.runner import Git, lines

# git only warns of these, and exits with 0.
_UNREAD = re.compile(r"(?m)^(warning: could not open directory .*|[^:]+: Permission denied)$")
_ALGORITHMS = {40: "sha1", 64: "sha256"}
"""By the length of an object's name."""


class Change(NamedTuple):
    code: str
    """The two letters of `git status --short`."""
    path: str
    blob: str | None = None
    """The index's, if the file differs from that in nothing but its content."""


def read(git: Git, pathspecs: Sequence[str] = ()) -> list[Change]:
    """`git status`. Ignored folders are not entered."""
    listing = git(
        *("status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all"),
        *("--ignored=matching", "--ignore-submodules=dirty", "--", *pathspecs),
    )
    if unread := _UNREAD.search(listing.stderr):
        raise WorkpenError(f"git cannot read all of {git.folder}: {unread[0]}")
    return [_change(field) for field in listing.fields if field[0] != "#"]


def _change(field: str) -> Change:
    if field[0] in "?!":
        return Change(field[0] * 2, field[2:])
    if field[0] == "u":
        return Change(field[2:4], field.split(" ", 10)[10])
    _, code, _, _, was, now, _, blob, path = field.split(" ", 8)
    return Change(code.replace(".", " "), path, blob if code == ".M" and was == now else None)


def changes(git: Git, pathspecs: Sequence[str] = ()) -> list[tuple[str, str]]:
    """The same as pairs of a code and a path."""
    return [(it.code, it.path) for it in read(git, pathspecs)]


def falsely_modified(git: Git, found: Iterable[Change]) -> set[str]:
    """Files that are as checked out, but that git would convert: CRLF under `eol=lf`, say."""
    return set(identical(git, {it.path: it.blob for it in found if it.blob}))


def identical(git: Git, blobs: Mapping[str, str]) -> list[str]:
    """The files whose bytes are exactly their blob's. A filter could hide an edit, so none runs."""
    return [path for path, blob in blobs.items() if _holds(git, f"{git.folder}/{path}", blob)]


def _holds(git: Git, path: str, blob: str) -> bool:
    if (size := regular_size(path)) is None:
        return False
    if size > LARGE_FILE and git.sizes([blob])[0] not in (size, None):
        return False
    digest = hashlib.new(_ALGORITHMS[len(blob)], b"blob %d\0" % size, usedforsecurity=False)
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 18):
            checkpoint()
            digest.update(block)
    return digest.hexdigest() == blob


def regular_size(path: str) -> int | None:
    """None for a link, a folder or a missing file."""
    info = os.lstat(path) if os.path.lexists(path) else None
    return info.st_size if info and stat.S_ISREG(info.st_mode) else None


def hidden_edits(git: Git, pathspecs: Sequence[str] = ()) -> list[str]:
    """What assume-unchanged or skip-worktree hide."""
    return edits_among(git, tracked.flagged(git, pathspecs))


def edits_among(git: Git, flagged: Iterable[tracked.Flagged]) -> list[str]:
    """Found through an index without their flags."""
    has_folder = cache(lambda folder: os.path.isdir(f"{git.folder}/{folder}"))
    entries = [
        it.entry
        for it in flagged
        if not it.may_be_absent
        or (has_folder(it.path.rpartition("/")[0]) and os.path.lexists(git.folder / it.path))
    ]
    if not entries:
        return []
    with tempfile.TemporaryDirectory() as scratch:
        plain = git.with_index(Path(scratch, "index"))
        plain("update-index", "-z", "--index-info", input=lines(entries, "\0"))
        plain("update-index", "-q", "--refresh")
        return plain("diff-files", "--name-only", "-z").fields
