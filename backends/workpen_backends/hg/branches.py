"""A workspace's branch: a bookmark in its clone, and after a removal perhaps a kept branch."""

from workpen import Branching, Workspace
from workpen_backends.hg import kept, layout
from workpen_backends.hg.bases import Bases
from workpen_backends.hg.repository import stored
from workpen_backends.hg.runner import Hg, nodes, on_branch

_DROPPED = "branch"
"""Where a kept branch lies in the trash, once the workspace that reused it is removed."""


class Bookmarks(Bases, Branching):
    def branch_tip(self, workspace: Workspace, name: str) -> str | None:
        """The workspace's own bookmark, unless the name is in use for other work."""
        self.migrate()  # the core asks this before it makes or removes a workspace
        outside = self.lasting_tip(name)
        if outside in (None, workspace.base, stored(workspace).get("kept")):
            return _own_bookmarks(workspace).get(name, outside)
        return outside

    def fetch_branch(self, workspace: Workspace, name: str) -> str | None:
        """A topic, a named branch or a bookmark. A named branch may also be only here."""
        remote, facts = self._remote, stored(workspace)
        if not (workspace.branch_state.is_chosen or remote.was_published(name)):
            return None
        found, local = remote.tip(name), self.hg.node(on_branch(name))
        is_ahead = local and (not found or self.hg.is_ancestor(found[1], local))
        holder, tip = (self.hg, local) if is_ahead or not found else found
        if tip is None:
            if remote.outage:
                raise remote.outage
            return None
        facts["fetched_as"] = self._kind(holder, tip, name)
        facts["pushed"] = {name: holder.log(f"only(id({tip}), id({self.fork_of(workspace, tip)}))")}
        return tip

    def _kind(self, holder: Hg, tip: str, name: str) -> str:
        """Read from the commit, so that the last known tip will do in an outage."""
        if holder.log(f"id({tip}) and {on_branch(name)}"):
            return "branch"
        if holder.log(f"id({tip})", "{get(extras, 'topic')}") != [name]:
            return "bookmark"
        marks = None if self._remote.outage else self._remote.look_up(name)
        return "bookmark" if name in (marks or ()) else "topic"  # as hg takes a name that is both

    def fork_of(self, workspace: Workspace, tip: str) -> str:
        main_line = nodes([workspace.base, *self.hg.parents()])
        return self.holder(tip).node(f"::id({tip}) and ::{main_line}") or tip

    def branch_checkout(self, workspace: Workspace) -> str | None:
        users = (it for it in self.context.live() if it.branch == workspace.branch)
        return next((str(it.path) for it in users if it != workspace), None)

    def is_only_copy(self, workspace: Workspace, tip: str) -> bool:
        return False  # `inspect` never relies on another workspace, so its answer still holds

    def make_branch(self, workspace: Workspace) -> bool:
        name = str(workspace.branch)
        layout.set_bookmarks(
            workspace.path, layout.bookmarks(self.hg.root) | {name: workspace.base}
        )
        layout.activate(workspace.path, name)
        return True

    def move_branch(
        self, workspace: Workspace, name: str, old: str | None, new: str | None
    ) -> bool:
        """The clone's bookmark goes wherever the clone goes. The user's are never moved."""
        place, dropped = self.kept_folder(name), workspace.home / _DROPPED
        if new is None:
            if place.exists():
                kept.move(place, dropped)
        elif layout.is_marked(workspace):
            layout.set_bookmarks(workspace.path, _own_bookmarks(workspace) | {name: new})
        elif kept.tip(dropped) == new:
            kept.move(dropped, place)
        else:
            return False
        return True

    def switch_branch(self, workspace: Workspace, name: str) -> None:
        if marks := _own_bookmarks(workspace):
            if layout.active_bookmark(workspace.path) == workspace.branch:
                layout.activate(workspace.path, name)
            marks.pop(str(workspace.branch), None)
            layout.set_bookmarks(workspace.path, marks)


def _own_bookmarks(workspace: Workspace) -> dict[str, str]:
    return layout.bookmarks(workspace.path) if layout.is_marked(workspace) else {}
