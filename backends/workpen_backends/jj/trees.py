"""Comparing commits' files, by git, which is quicker at that than jj and can name every path."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from workpen import batches, merge_text
from workpen_backends.git_common import trees
from workpen_backends.git_common.trees import Difference
from workpen_backends.jj.runner import ROOT, Git

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
CONFLICT_PARTS = (".jjconflict-", "JJ-CONFLICT-README")
"""To git, a commit with conflicts is its first side, with these beside it."""


class Trees:
    def __init__(self, git: Git) -> None:
        self._git = git
        # Commits are given by their ids, so no answer ever changes.
        self.differing = cache(self._differing)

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
            self._git.with_index(index := Path(scratch, "index"))("read-tree", tree_of(commit))
            yield index

    def added_by(self, tip: str, known: str) -> list[str]:
        """The files that any commit adds that neither `known` nor a remote has."""
        if tip == ROOT:
            return []
        commits = self._git("rev-list", tip, "--not", *{known} - {ROOT}, "--remotes", "--").text
        return trees.added_in(self._git, commits.split())

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == ROOT or (newer != ROOT and self._git.is_ancestor(older, newer))

    def _differing(self, old: str, new: str) -> dict[str, Difference]:
        found = trees.differences(self._git, tree_of(old), tree_of(new)) if old != new else {}
        return {path: it for path, it in found.items() if not path.startswith(CONFLICT_PARTS)}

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
        if trees.large_blobs(self._git, blobs):
            return False
        base, ours, theirs = (self._git("cat-file", "blob", it).stdout for it in blobs)
        return merge_text(base, ours, theirs) == ours

    def patch(self, old: str, new: str, differences: dict[str, Difference]) -> bytes:
        """Of these files. jj's merges do not follow renames, so none is shown."""
        large = trees.large_files(self._git, differences)
        command = ("diff-tree", "-r", "--patch", "--binary", tree_of(old), tree_of(new), "--")
        # A pathspec takes in what lies below it, as when a file has become a folder.
        pathspecs = (
            [*(f":(literal){path}" for path in batch), *trees.excluding(large)]
            for batch in batches(it for it in differences if it not in large)
        )
        parts = (self._git(*command, *batch).stdout for batch in pathspecs)
        return b"".join([*parts, *large.values()])


def tree_of(commit: str) -> str:
    return _EMPTY_TREE if commit == ROOT else commit
