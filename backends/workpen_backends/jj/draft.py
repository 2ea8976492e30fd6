"""Working out commits with jj's own commands, where nobody sees them.

jj has no dry run for a merge. A draft shares the repository's storage, but its operations never
become the repository's newest, so it needs no clean-up however it ends.
"""

import os
import tempfile
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from workpen import batches, mirror
from workpen_backends.jj import layout
from workpen_backends.jj.create import add_workspace, check_out
from workpen_backends.jj.repository import JjRepository
from workpen_backends.jj.runner import ROOT, SCRATCH_NAME, Commit, Jj, fileset


class Draft:
    def __init__(
        self, repository: JjRepository, scratch: Path, operation: str, options: Sequence[str]
    ) -> None:
        self._repository, self._start, self._options = repository, operation, options
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        self._fork = layout.fork(repository.folder, operation, self._folder / "repo")

    @classmethod
    def begin(cls, repository: JjRepository, scratch: Path, *, only_reads: bool) -> "Draft":
        options = [*repository.settings]
        options += ["--config=signing.behavior=drop"] if only_reads else []
        return cls(repository, scratch, repository.reader.newest_operation(), options)

    @property
    def operation(self) -> str:
        return layout.operation_of(self._fork)

    @property
    def is_behind(self) -> bool:
        return self._repository.reader.newest_operation() != self._start

    @cached_property
    def _outside(self) -> Jj:
        return Jj(layout.make_stub(self._folder, self._fork, SCRATCH_NAME), self._options)

    def _workspace(self, folder: Path, commit: str, paths: Collection[str]) -> Jj:
        add_workspace(self._outside, f"{SCRATCH_NAME} {os.urandom(4).hex()}", folder, commit)
        check_out(jj := Jj(folder, self._options), paths)
        return jj

    @cached_property
    def jj(self) -> Jj:
        """In a workspace without files."""
        return self._workspace(self._folder / "bench", ROOT, ()).without_snapshot

    def check_out(self, commit: str, folder: Path, paths: Collection[str]) -> None:
        """In another draft, so that what is done there stays out of this one."""
        aside = Draft(self._repository, self._folder, self.operation, self._options)
        aside._workspace(folder, commit, paths)

    def with_files(self, commit: str, source: Path, paths: Collection[str]) -> str:
        """A commit with these files as they are in `source`."""
        jj = self._workspace(folder := self._folder / "files", commit, paths)
        mirror(source, folder, paths)
        for batch in batches(paths):
            jj("file", "track", "--include-ignored", *(fileset([path]) for path in batch))
        return jj.ids("@")[0]

    def new(self, parents: Sequence[str], message: str, files_of: str = "", *only: str) -> Commit:
        """The merge of the parents, or with `files_of`, a commit on them that has those files."""
        self.jj("new", f"--message={message}", *parents)
        if files_of:
            self.jj("restore", "--from", files_of, *only)
        return self.jj.log("@")[0]

    def replay(self, base: str, tip: str, onto: str, message: str = "") -> Commit:
        """One commit on `onto`, with the change from `base` to `tip`."""
        commit = self.new([base], message, tip)
        if onto == base:
            return commit
        self.jj("rebase", "-r", "@", "--onto", onto)
        return self.jj.log("@")[0]

    def copy(self, revisions: str, onto: str) -> list[Commit]:
        """Newest first."""
        self.jj("duplicate", revisions, "--onto", onto)
        return self.jj.log(f"(at_operation(@-, visible_heads()) | {onto})..")

    def rebase(self, base: str, tip: str, onto: str) -> list[Commit]:
        """The commits from `base` to `tip`, which may be hidden, with their change ids."""
        self.jj("new", tip)
        self.jj("rebase", "--source", f"{base}+ & ::{tip}", "--onto", onto)
        return self.jj.log(f"{onto}..@-")

    def take_in(self, other: "Draft") -> None:
        self.jj("operation", "integrate", other.operation)

    def share(self) -> None:
        """Make the draft's commits known to the repository, as hidden ones. This ends the draft."""
        self._outside("operation", "restore", self._start)
        self._repository.outside("operation", "integrate", self.operation)
