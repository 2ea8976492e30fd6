"""A scratch clone that has both sides of a merge or a sync, and the files that either changes."""

from collections.abc import Collection
from pathlib import Path

from workpen import Workspace, delete_tree
from workpen_backends.hg import commits, landing, scratch, uncommitted
from workpen_backends.hg.ancestry import Ancestry
from workpen_backends.hg.runner import Hg, nodes


class Draft:
    def __init__(
        self, workspace: Workspace, past: Ancestry, pending: Collection[str], folder: Path, user: Hg
    ) -> None:
        """`user` is the checkout whose settings hold."""
        self.workspace, self.past, self.pending, self.folder = workspace, past, pending, folder
        delete_tree(folder / landing.CLONE)
        clone = self.clone = scratch.make(past.clone, folder / landing.CLONE, user)
        commits.copy(past.target, clone, [past.head])
        self.paths = {*clone.status("--rev", past.start, "--rev", past.tip), *pending}
        files = {*self.paths, *uncommitted.copies(past.clone, pending).values()}
        files.update(clone.status("--rev", past.start, "--rev", past.head))  # a rename joins two
        files.update(clone.files_of(nodes(past.new)))  # a later commit may undo an earlier one
        scratch.narrow(clone, files, user)

    def take_pending(self) -> None:
        """Become what the workspace is, with its new and missing files added and removed."""
        scratch.go_to(self.clone, self.past.tip)
        uncommitted.replicate(self.past.clone, self.clone, self.pending)

    def commit_pending(self, message: str | None) -> str:
        """Return a commit that has all the work."""
        if not self.pending:
            return self.past.tip
        self.take_pending()
        return scratch.commit(self.clone, (message or "").strip() or "Uncommitted work")
