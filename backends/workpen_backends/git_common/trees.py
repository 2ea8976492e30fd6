"""Which files differ between trees, and which of those are too large for a diff to show."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from workpen import LARGE_FILE, FileMode, file_diff
from workpen_backends.git_common.runner import Git, lines

_ABSENT = "000000"
_MODES: dict[str, FileMode] = {"100755": "executable", "120000": "link"}


class Difference(NamedTuple):
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    @property
    def is_added(self) -> bool:
        return self.old_mode == _ABSENT

    @property
    def is_edit(self) -> bool:
        return self.old_mode.startswith("100") and self.new_mode.startswith("100")


def differences(git: Git, old: str, new: str, *pathspecs: str) -> dict[str, Difference]:
    raw = git("diff-tree", "-r", "-z", "--no-renames", old, new, "--", *pathspecs).fields
    entries = zip(raw[::2], raw[1::2], strict=True)
    return {path: Difference(*facts[1:].split()[:4]) for facts, path in entries}


def added_in(git: Git, commits: Iterable[str]) -> list[str]:
    """The files that any of these commits adds, even if a later one deletes them."""
    options = ("-r", "-z", "-c", "--root", "--name-only", "--no-commit-id", "--no-renames")
    return git("diff-tree", *options, "--diff-filter=A", "--stdin", input=lines(commits)).fields


def large_blobs(git: Git, blobs: Sequence[str]) -> set[str]:
    sizes = zip(blobs, git.sizes(blobs), strict=True)
    return {blob for blob, size in sizes if (size or 0) > LARGE_FILE}


def large_files(
    git: Git, files: Mapping[str, Difference], unread: Container[str] = ()
) -> dict[str, bytes]:
    """Each with its part of the diff. Even to call a new file binary, git would load it.

    The `unread` files are known to be large.
    """
    large = large_blobs(git, [blob for it in files.values() for blob in (it.old_blob, it.new_blob)])
    return {
        path: _without_content(path, it)
        for path, it in files.items()
        if path in unread or large & {it.old_blob, it.new_blob}
    }


def _without_content(path: str, it: Difference) -> bytes:
    modes = (it.old_mode, it.new_mode)
    sides = (None if mode == _ABSENT else b"" for mode in modes)
    was, now = (_MODES.get(mode, "file") for mode in modes)
    return file_diff(path, *sides, old_mode=was, new_mode=now, large=it.old_blob != it.new_blob)


def excluding(paths: Iterable[str]) -> list[str]:
    """Pathspecs. As a literal, a name would also leave out a folder that the file has replaced."""
    return [":(exclude,glob)" + "".join(f"\\{it}" for it in path) for path in paths]
