"""Linking a folder and its entry again, after either was moved or the entry was pruned."""

import shutil
from pathlib import Path

from workpen import Workspace, delete_tree
from workpen_backends.git import entry, ignore, layout
from workpen_backends.git.branches import Branches
from workpen_backends.git.create import set_ceiling
from workpen_backends.git.hooks import borrow_hooks
from workpen_backends.git.repair import Repair
from workpen_backends.git.repository import stored


class Relinking(Branches, Repair):
    def relink(self, workspace: Workspace) -> None:
        if self.entry(workspace).is_dir() and self.recognises(workspace):
            self.register(workspace)
            if stored(workspace).get("borrows_hooks"):
                borrow_hooks(self, workspace)
        set_ceiling(workspace)

    def find_unlinked(self, workspace: Workspace) -> Path | None:
        facts, link = stored(workspace), layout.read_link(workspace.path)
        if (own := self.entry(workspace)).is_dir():
            return None if link == own else self.listed_at(workspace)
        is_ours = link and link.name in (facts["entry"], facts.get("adopted"))
        # git may have given an adopted worktree's name, or even its path, to a later one.
        is_pruned = link and is_ours and layout.checkout_of(link) != workspace.path
        return workspace.path if is_pruned else None

    def link_again(self, before: Workspace, workspace: Workspace) -> None:
        if not self.entry(workspace).is_dir():
            self._make_entry_again(workspace)
        if before.path != workspace.path:
            ignore.hide_workspace(self, before, False)
            ignore.hide_workspace(self, workspace)
        self.relink(workspace)

    def _make_entry_again(self, workspace: Workspace) -> None:
        """HEAD and the index went with the entry. How the files differ from the branch is work."""
        stored(workspace).pop("adopted", None)  # so that it gets a name that nobody else takes
        delete_tree(self.saved_entry(workspace))  # from an attempt that was interrupted
        tip = self.branch_tip(workspace, workspace.branch) if workspace.branch else None
        is_free = tip and not self.branch_checkout(workspace)
        git = entry.make(self, workspace)
        assert git.git_dir
        if not is_free:
            git("update-ref", "--no-deref", "-m", "workpen: link", "HEAD", tip or workspace.base)
        elif (log := self.common / "logs/refs/heads" / str(workspace.branch)).is_file():
            (git.git_dir / "logs").mkdir(exist_ok=True)  # it tells which commits were made here
            shutil.copyfile(log, git.git_dir / "logs/HEAD")
        self.rewrite_index(workspace)
        self.register(workspace)
        self.set_lock(workspace, None)
