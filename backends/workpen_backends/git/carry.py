"""Copying uncommitted work into a new workspace."""

import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from workpen import Workspace, require_carriable
from workpen_backends.git import snapshot, work
from workpen_backends.git.landing import Checkout
from workpen_backends.git.repository import GitRepository


class Carry(GitRepository):
    def carry(self, workspace: Workspace, skip: Collection[str]) -> None:
        """What is staged there is staged here."""
        here = Checkout.around(self)
        # Work outside the sparse folders is written too.
        there = self.inside(workspace).configured({"core.sparseCheckout": "false"})
        unfinished = [it.subject for it in work.operations(here.git_dir)]
        require_carriable(workspace, here.name, here.head, unfinished)
        with tempfile.TemporaryDirectory() as scratch:
            index = here.git.with_index(Path(shutil.copy2(here.git_dir / "index", scratch)))
            staged_files = index("diff-index", "--cached", "--name-only", "-z", "HEAD").fields
            snapshot.unstage(index, set(skip).intersection(staged_files), "HEAD")
            staged = index("write-tree").text
            files = snapshot.take(here.git, here.git_dir / "index", Path(scratch), skip)
            tree = files("write-tree").text
        there("update-index", "-q", "--refresh", ok=None)
        there("read-tree", "-m", "-u", workspace.base, tree)
        # An ignored file that was added by force must stay in the index, and `staged` has it.
        there("read-tree", "-m", "-i", tree, staged)
