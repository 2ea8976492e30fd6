"""A workspace's branch is the commit below its working copy, under a name.

A bookmark would not follow new commits. So one is made or moved only when the branch outlives its
workspace, and until then the user's `jj git push --all` sends nothing of an agent's.
"""

from workpen import Branching, Unreachable, Workspace, log
from workpen_backends.jj.remote import UPSTREAM, Remote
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
        remote = Remote(self)
        is_known = self.reader.ids(f"remote_bookmarks({exact(name)})")
        if not (remote.name and (workspace.branch_state.is_chosen or is_known)):
            return None
        try:
            return remote.fetch_branch(name)
        except Unreachable as error:
            log.warning("the remote was not asked for %s: %s", name, error)
            return next(iter(is_known), None)

    def fork_of(self, workspace: Workspace, tip: str) -> str:
        return next(iter(self.reader.ids(f"heads(::{tip} & ::{UPSTREAM}) ~ root()")), tip)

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
