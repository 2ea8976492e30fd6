"""How a checkout's files differ from its index, whatever flags and conversions make git say."""

import os
import re
import stat
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from workpen import WorkpenError
from workpen_backends.git.runner import Git, lines

# git only warns of these, and exits with 0.
_UNREAD = re.compile(r"(?m)^(warning: could not open directory .*|[^:]+: Permission denied)$")


def changes(git: Git, pathspecs: Sequence[str] = ()) -> list[tuple[str, str]]:
    """`git status` as pairs of its two-letter code and a path. Ignored folders are not entered."""
    listing = git(
        *("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"),
        *("--ignored=matching", "--ignore-submodules=dirty", "--", *pathspecs),
    )
    if unread := _UNREAD.search(listing.stderr):
        raise WorkpenError(f"git cannot read all of {git.folder}: {unread[0]}")
    return [(field[:2], field[3:]) for field in listing.fields]


def falsely_modified(git: Git, found: list[tuple[str, str]]) -> set[str]:
    """Files that are as checked out, but that git would convert: CRLF under `eol=lf`, say."""
    modified = {path for code, path in found if code == " M"}
    raw = git("diff-files", "--raw", "-z").fields if modified else []
    facts = {path: line[1:].split() for line, path in zip(raw[::2], raw[1::2], strict=True)}
    blobs = {p: blob for p, (was, now, blob, *_) in facts.items() if p in modified and was == now}
    return set(identical(git, blobs))


def identical(git: Git, blobs: Mapping[str, str]) -> list[str]:
    """The files whose bytes are exactly their blob's. A filter could hide an edit, so none runs."""
    paths = [
        path
        for path in blobs
        if not re.search(r'^"|[\r\n]', path) and _is_regular(f"{git.folder}/{path}")
    ]
    if not paths:
        return []
    hashes = git("hash-object", "--no-filters", "--stdin-paths", input=lines(paths)).text.split()
    return [path for path, found in zip(paths, hashes, strict=True) if blobs[path] == found]


def _is_regular(path: str) -> bool:
    return os.path.lexists(path) and stat.S_ISREG(os.lstat(path).st_mode)


def hidden_edits(git: Git, pathspecs: Sequence[str] = ()) -> list[str]:
    """What assume-unchanged or skip-worktree hide, found through an index without those flags."""
    has_folder = cache(lambda folder: os.path.isdir(f"{git.folder}/{folder}"))
    suspects = set()
    listing = git("ls-files", "-vz", "--", *pathspecs).stdout
    for tag, name in re.findall(rb"\0([a-zS]) ([^\0]+)", b"\0" + listing):
        path, may_be_absent = os.fsdecode(name), tag in b"sS"
        if not may_be_absent or (
            has_folder(path.rpartition("/")[0]) and os.path.lexists(git.folder / path)
        ):
            suspects.add(path)
    if not suspects:
        return []
    staged = git("ls-files", "--stage", "-z").fields
    entries = [entry for entry in staged if entry.partition("\t")[2] in suspects]
    with tempfile.TemporaryDirectory() as scratch:
        plain = git.with_index(Path(scratch, "index"))
        plain("update-index", "-z", "--index-info", input=lines(entries, "\0"))
        plain("update-index", "-q", "--refresh")
        return plain("diff-files", "--name-only", "-z").fields
