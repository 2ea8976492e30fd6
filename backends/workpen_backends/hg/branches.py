"""Reading and moving a workspace's bookmark."""

from workpen import Branching, Workspace
from workpen_backends.hg import layout
from workpen_backends.hg.history import History
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import nodes


class Bookmarks(HgRepository, Branching):
    def branch_tip(self, workspace: Workspace, name: str) -> str | None:
        return self.owner.bookmarks().get(name)

    def branch_checkout(self, workspace: Workspace) -> str | None:
        users = {layout.active_bookmark(it): str(it) for it in (self.owner.root, self.hg.root)}
        return users.get(str(workspace.branch))

    def is_only_copy(self, workspace: Workspace, tip: str) -> bool:
        return bool(History(self, workspace, self.owner.bookmarks()).at_risk([tip]))

    def make_branch(self, workspace: Workspace) -> bool:
        name, is_reused = str(workspace.branch), workspace.branch_state.reused
        return is_reused or self.move_branch(workspace, name, None, workspace.base)

    def move_branch(
        self, workspace: Workspace, name: str, old: str | None, new: str | None
    ) -> bool:
        if self.branch_tip(workspace, name) != old:  # hg would move it forward without a word
            return False
        if new and not self.owner("log", "--hidden", f"--rev={nodes([new])}", "-T1").stdout:
            return False  # it was stripped
        change = ("--hidden", "--force", "--rev", new) if new else ("--delete",)
        self.change_bookmarks(*change, "--", name)
        return True

    def switch_branch(self, workspace: Workspace, name: str) -> None:
        if layout.active_bookmark(workspace.path) == workspace.branch:
            layout.activate(workspace.path, name)
