"""Comparing commits' files, by git, which is quicker at that than jj and can name every path."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from workpen import LARGE_FILE, FileMode, batches, file_diff, merge_text
from workpen_backends.jj.runner import ROOT, Git

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
CONFLICT_PARTS = (".jjconflict-", "JJ-CONFLICT-README")
"""To git, a commit with conflicts is its first side, with these beside it."""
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


class Trees:
    def __init__(self, git: Git) -> None:
        self._git = git
        # Commits are given by their ids, so no answer ever changes.
        self.differing, self.is_ancestor = cache(self._differing), cache(self._is_ancestor)

    def files(self, commit: str) -> set[str]:
        return set(self._git("ls-tree", "-r", "-z", "--name-only", tree_of(commit)).fields)

    def files_in(self, commit: str, folders: Collection[str]) -> list[str]:
        """Those directly in the folders."""
        pathspecs = (f":(literal){folder}/" if folder else "." for folder in folders)
        entries = self._git("ls-tree", "-z", tree_of(commit), "--", *pathspecs).fields
        return [it.partition("\t")[2] for it in entries if it.split()[1] == "blob"]

    @contextmanager
    def index_of(self, commit: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            self._git("read-tree", tree_of(commit), index=(index := Path(scratch, "index")))
            yield index

    def added_by(self, tip: str, known: str) -> list[str]:
        """The files that any commit adds that neither `known` nor a remote has."""
        if tip == ROOT:
            return []
        commits = self._git("rev-list", tip, "--not", *{known} - {ROOT}, "--remotes", "--").stdout
        options = ("-r", "-z", "-c", "--root", "--name-only", "--no-commit-id", "--diff-filter=A")
        return self._git("diff-tree", *options, "--stdin", input=commits).fields

    def _is_ancestor(self, older: str, newer: str) -> bool:
        if older in (ROOT, newer) or newer == ROOT:
            return older in (ROOT, newer)
        return not self._git("merge-base", "--is-ancestor", older, newer, ok=(0, 1)).status

    def _differing(self, old: str, new: str) -> dict[str, Difference]:
        raw = (
            self._git("diff-tree", "-r", "-z", tree_of(old), tree_of(new)).fields
            if old != new
            else []
        )
        return {
            path: Difference(*facts[1:].split()[:4])
            for facts, path in zip(raw[::2], raw[1::2], strict=True)
            if not path.startswith(CONFLICT_PARTS)
        }

    def has_change(self, commit: str, old: str, new: str) -> bool:
        """Whether there is a change from `old` to `new`, and `commit` has all of it."""
        change, since = self.differing(old, new), self.differing(old, commit)
        if not change or change.keys() - since.keys():
            return False
        return all(
            it == since[path] or self._has_edit(since[path], it) for path, it in change.items()
        )

    def _has_edit(self, whole: Difference, part: Difference) -> bool:
        blobs = (part.old_blob, whole.new_blob, part.new_blob)
        if not (whole.is_edit and part.is_edit) or part.new_mode != whole.new_mode:
            return False
        if self._large(blobs):
            return False
        base, ours, theirs = (self._git("cat-file", "blob", it).stdout for it in blobs)
        return merge_text(base, ours, theirs) == ours

    def _large(self, blobs: Collection[str]) -> set[str]:
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        lines = self._git("cat-file", "--batch-check", input=request).text.splitlines()
        found = (line.split() for line in lines if " blob " in line)
        return {blob for blob, _, size in found if int(size) > LARGE_FILE}

    def patch(self, old: str, new: str, differences: dict[str, Difference]) -> bytes:
        """Of these files. jj's merges do not follow renames, so none is shown."""
        large = self._large([blob for it in differences.values() for blob in it[2:]])
        named = {path: it for path, it in differences.items() if large.intersection(it[2:])}
        command = ("diff-tree", "-r", "--patch", "--binary", tree_of(old), tree_of(new), "--")
        # A pathspec takes in what lies below it, as when a file has become a folder.
        pathspecs = (
            [f":(literal){path}" for path in batch]
            + [f":(exclude,literal){path}" for path in named]
            for batch in batches(it for it in differences if it not in named)
        )
        parts = [self._git(*command, *batch).stdout for batch in pathspecs]
        for path, it in named.items():
            sides = (None if mode == _ABSENT else b"" for mode in it[:2])
            was, now = (_MODES.get(mode, "file") for mode in it[:2])
            is_changed = it.old_blob != it.new_blob
            parts.append(file_diff(path, *sides, old_mode=was, new_mode=now, large=is_changed))
        return b"".join(parts)


def tree_of(commit: str) -> str:
    return _EMPTY_TREE if commit == ROOT else commit
