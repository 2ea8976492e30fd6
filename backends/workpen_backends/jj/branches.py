"""A workspace's branch is the commit below its working copy, under a name.

A bookmark would not follow new commits. So one is made or moved only when the branch outlives its
workspace, and until then the user's `jj git push --all` sends nothing of an agent's.
"""

from workpen import Branching, Workspace
from workpen_backends.jj.remote import Remote
from workpen_backends.jj.repository import stored
from workpen_backends.jj.runner import exact
from workpen_backends.jj.trash import Trash


class Branches(Trash, Branching):
    def branch_tip(self, workspace: Workspace, name: str) -> str | None:
        bookmark = next(iter(self.reader.ids(f"bookmarks({exact(name)})")), None)
        if not bookmark and workspace.branch_state.is_chosen and name in Remote(self).trunk_names:
            bookmark = next(iter(self.reader.ids(f"remote_bookmarks({exact(name)})")), None)
        users = (it for it in (*self._others(workspace), workspace) if it.branch == name)
        if top := next(filter(None, map(self.registered, users)), None):
            is_ahead = not bookmark or self.trees.is_ancestor(bookmark, top.parents[0])
            return top.parents[0] if is_ahead else bookmark
        return bookmark

    def _others(self, workspace: Workspace) -> list[Workspace]:
        return [it for it in self.context.live() if it != workspace]

    def fetch_branch(self, workspace: Workspace, name: str) -> str | None:
        if "request" in stored(workspace):
            return None
        remote = Remote(self)
        is_wanted = workspace.branch_state.is_chosen or self.reader.ids(
            f"remote_bookmarks({exact(name)})"
        )
        return remote.fetch_branch(remote.own, name) if is_wanted and remote.own else None

    def fork_of(self, workspace: Workspace, tip: str) -> str:
        return self.fork_point(tip)

    def branch_checkout(self, workspace: Workspace) -> str | None:
        users = (it for it in self._others(workspace) if it.branch == workspace.branch)
        if user := next(users, None):
            return str(user.path)
        is_mains = workspace.branch_state.is_chosen and self._is_mains(str(workspace.branch))
        return str(self.context.source) if is_mains else None

    def is_only_copy(self, workspace: Workspace, tip: str) -> bool:
        """No: `remove` hides only the commits that `save` has kept."""
        return False

    def make_branch(self, workspace: Workspace) -> bool:
        return not self.branch_checkout(workspace)

    def move_branch(
        self, workspace: Workspace, name: str, old: str | None, new: str | None
    ) -> bool:
        if not new and self.reader.ids(f"bookmarks({exact(name)}) & ::present({old})"):
            # After `delete`, the user's next push would delete it on the server too.
            self.outside("bookmark", "forget", exact(name))
        return True

    def switch_branch(self, workspace: Workspace, name: str) -> None:
        """Only the record has the name."""
