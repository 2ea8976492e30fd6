"""Copying uncommitted work into a new workspace."""

import os
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from workpen import Refused, UsageError, Workspace, summary
from workpen_backends.git import snapshot, work
from workpen_backends.git.commits import Commits
from workpen_backends.git.landing import Checkout
from workpen_backends.git.repository import GitRepository


class Carry(GitRepository):
    def carry(self, workspace: Workspace, skip: Collection[str]) -> None:
        """What is staged there is staged here."""
        here, there = Checkout.around(self), self.inside(workspace)
        if busy := work.operations(here.git_dir):
            raise Refused(f"{here.name} is in the middle of {busy[0].subject}; finish that first")
        if here.head != workspace.base:
            raise UsageError(f"the work in {here.name} is on another commit than the new workspace")
        with tempfile.TemporaryDirectory() as scratch:
            index = here.git.with_index(Path(shutil.copy2(here.git_dir / "index", scratch)))
            staged_files = index("diff-index", "--cached", "--name-only", "-z", "HEAD").fields
            snapshot.unstage(index, set(skip).intersection(staged_files), "HEAD")
            staged = index("write-tree").text
            files = snapshot.take(here.git, here.git_dir / "index", Path(scratch), skip)
            tree = files("write-tree").text
        there("update-index", "-q", "--refresh", ok=None)
        there("read-tree", "-m", "-u", workspace.base, tree)
        modes = Commits(there).differing(workspace.base, tree)
        wanted = (path for path, mode in modes.items() if mode != "000000")
        if absent := [path for path in wanted if not os.path.lexists(workspace.path / path)]:
            raise UsageError(
                f"the work to carry lies outside the sparse folders: {summary(absent)}"
            )
        # An ignored file that was added by force must stay in the index, and `staged` has it.
        there("read-tree", "-m", "-i", tree, staged)
