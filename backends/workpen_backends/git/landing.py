"""Moving a checkout to a result that is worked out already: its files, then HEAD, then the index.

The point of no return is the move of HEAD, or for a merge that is left in conflict, MERGE_HEAD.
"""

import os
import shutil
import time
from abc import abstractmethod
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict

from workpen import (
    Refused,
    Trial,
    UsageError,
    Workspace,
    ancestors,
    is_folder,
    overlapping,
    refusals,
)
from workpen_backends.git import index, layout, status, submodules, work
from workpen_backends.git.commits import Commits
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import Git, lines

if TYPE_CHECKING:
    from workpen_backends.git.changes import GitChanges

_MOST_PATHSPECS = 200
_REF_LOCK_WAIT = 1.0
"""Seconds. A running git holds a ref's lock for far less."""


@dataclass
class Checkout:
    git: Git
    git_dir: Path
    name: str

    @classmethod
    def of(cls, repository: GitRepository, workspace: Workspace | None) -> Self:
        if workspace is None:
            return cls(repository.git, repository.main_git_dir, "the main checkout")
        git, entry = repository.inside(workspace), repository.entry(workspace)
        if workspace.sparse and not (entry / "config.worktree").exists():  # as 0.1.0 made them
            # Only with this does git look at files that have appeared outside the sparse rules.
            git = git.configured({"core.sparseCheckout": "true"})
        return cls(git, entry, workspace.name)

    @classmethod
    def around(cls, repository: GitRepository) -> Self:
        """The checkout that the command was started in, which may be another tool's worktree."""
        context = repository.context
        if context.inside and context.inside.backend == "git":
            return cls.of(repository, context.inside)
        folder = next(it for it in (context.start, *context.start.parents) if layout.git_dir(it))
        return cls(Git(folder), layout.git_dir(folder) or folder, str(folder))

    @cached_property
    def position(self) -> list[str]:
        """The commit, and the full name of the branch or else `HEAD`."""
        found = self.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--", ok=None)
        if found.status:
            raise Refused(f"{self.name} is on a branch without commits; check out another")
        return found.text.split("\n")[:2]

    @property
    def head(self) -> str:
        return self.position[0]

    @property
    def branch(self) -> str | None:
        return None if self.position[1] == "HEAD" else self.position[1].removeprefix("refs/heads/")

    @property
    def is_bare(self) -> bool:
        return layout.is_bare(self.git_dir)

    def require_idle(self) -> None:
        if self.is_bare:
            raise UsageError(
                "a bare repository has no checkout to merge into; use: workpen publish"
            )
        if busy := work.operations(self.git_dir):
            raise refusals.busy(self.name, busy[0].subject)

    def edits(self, paths: Collection[str], snapshot: Git | None = None) -> set[str]:
        """What is uncommitted at, above or below `paths`; or with a `snapshot`, not in that."""
        if not paths or not (self.git_dir / "index").exists():
            return set()
        root, git = self.git.folder, snapshot or self.git
        folders = {folder for path in paths for folder in ancestors(path)} - {""}
        blocking = (it for it in folders if os.path.lexists(root / it) and not is_folder(root / it))
        pathspecs = [f":(literal){path}" for path in (*paths, *blocking)]
        pathspecs = pathspecs if len(pathspecs) <= _MOST_PATHSPECS else []
        edited = set(status.hidden_edits(git, pathspecs))
        for code, path in status.changes(git, pathspecs):
            if path.endswith("/") and path[:-1] in folders:  # ignored whole, or a repository
                inside = (it for it in paths if it.startswith(path))
                edited.update(it for it in inside if os.path.lexists(root / it))
            elif not snapshot or code[1] != " ":
                edited.add(path.rstrip("/"))
        return edited


class Note(TypedDict):
    position: list[str]
    """Where the checkout stood before."""
    result: str
    merging: str | None
    paths: list[str]
    submodules: list[str]
    began: float


class GitTrial(Trial):
    """What merge and sync have in common. `tree` holds the checkout's files after `land`."""

    edited: set[str]
    tree: str
    result: str
    """HEAD after `land`."""
    merging: str | None = None
    """The commit to leave as MERGE_HEAD."""
    _reason: str
    """For the reflog."""

    def __init__(self, changes: "GitChanges", checkout: Checkout) -> None:
        self._changes, self._checkout, self._commits = changes, checkout, changes.commits

    def _arrive_at(self, old: str, tree: str, snapshot: Git | None = None) -> None:
        self.tree, self._modes = tree, self._commits.differing(old, tree)
        self.paths = list(self._modes)
        self.edited = self._checkout.edits({*self.paths, *self.conflicts}, snapshot)
        for path, mode in self._modes.items():
            folder = self._checkout.git.folder / path
            if mode == submodules.MODE and (git_dir := layout.git_dir(folder)):
                found = status.changes(Git(folder, git_dir))
                self.edited.update(f"{path}/{it}" for code, it in found if code[0] not in "?!")

    @property
    def note(self) -> Note:
        moved = [path for path, mode in self._modes.items() if mode == submodules.MODE]
        position, now = self._checkout.position, time.time()
        return Note(
            position=position,
            result=self.result,
            merging=self.merging,
            paths=list(self.paths),
            submodules=moved,
            began=now,
        )

    def stage(self, folder: Path) -> None:
        git = self._checkout.git
        # git would convert by the attributes that the checkout has now.
        if self._checkout.is_bare or any(
            os.path.basename(path) == ".gitattributes" for path in self.paths
        ):
            git = Git(folder, self._checkout.git_dir).configured({"core.bare": "false"})
        git = git.with_index(self._changes.scope.scratch / "staged-index")
        git("read-tree", "--no-sparse-checkout", self.tree, config={"index.sparse": "false"})
        present = lines((path for path, mode in self._modes.items() if mode != "000000"), "\0")
        git("checkout-index", f"--prefix={folder}/", "-z", "--stdin", input=present)

    def land(self, staged: Path) -> None:
        checkout, git_dir = self._checkout, self._checkout.git_dir
        draft = index.lock(git_dir)
        if Checkout(checkout.git, git_dir, checkout.name).position != checkout.position:
            raise refusals.moved(checkout.name)
        shutil.copy2(git_dir / "index", draft)
        self._write(checkout.git.with_index(draft))
        layout.write_line(git_dir / "ORIG_HEAD", checkout.head)
        if self.merging:
            layout.write_line(git_dir / "MERGE_MSG", f"Merge {self.into}")
            layout.write_line(git_dir / "MERGE_HEAD", self.merging)
        if self.result != checkout.head:
            checkout.git("update-ref", "-m", self._reason, "HEAD", self.result, checkout.head)
        _finish(self._changes.backend, checkout, self.note)

    @abstractmethod
    def _write(self, draft: Git) -> None:
        """Write the files, and bring the draft of the index up to date."""

    @staticmethod
    def _switch_files(git: Git, old: str, new: str) -> None:
        """git refuses to overwrite a file that differs from the index, or is not in it."""
        git("update-index", "-q", "--refresh", ok=None)
        git("read-tree", "-m", "-u", old, new)


def recover(repository: GitRepository, checkout: Checkout, note: Note) -> bool | None:
    git_dir = checkout.git_dir
    if index.holder_of(git_dir):
        refs = (git_dir / "HEAD", repository.common / note["position"][1])
        _clear_stale([ref.with_name(f"{ref.name}.lock") for ref in refs], note["began"])
    (before, branch), merging = note["position"], note["merging"]
    is_merging = merging and checkout.git.commit("MERGE_HEAD") == merging
    if checkout.position == [note["result"], branch] and (is_merging or note["result"] != before):
        _finish(repository, checkout, note)
        return True
    for name in ("MERGE_HEAD", "MERGE_MSG") if merging and index.holder_of(git_dir) else ():
        (git_dir / name).unlink(missing_ok=True)
    index.release(git_dir)
    since = Commits(checkout.git).differing(before, checkout.head)
    return None if overlapping(since, set(note["paths"])) else False


def _finish(repository: GitRepository, checkout: Checkout, note: Note) -> None:
    git_dir = checkout.git_dir
    if index.draft(git_dir).exists():
        if index.holder_of(git_dir):
            index.draft(git_dir).replace(git_dir / "index")
        else:  # the user has deleted our lock, and may have staged things since
            checkout.git("read-tree", "-m", "-i", note["position"][0], note["result"])
            index.draft(git_dir).unlink()
    index.release(git_dir)
    context = repository.context
    submodules.update(checkout.git, context.source, note["submodules"], context.timeout)


def _clear_stale(locks: Sequence[Path], began: float) -> None:
    """While the index is locked, only the git that we started can have left these."""
    deadline = time.monotonic() + _REF_LOCK_WAIT
    while any(lock.exists() for lock in locks) and time.monotonic() < deadline:
        time.sleep(0.05)
    for lock in locks:
        with suppress(FileNotFoundError):
            if lock.stat().st_mtime >= began - 1:
                lock.unlink()
