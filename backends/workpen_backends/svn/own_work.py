"""What a workspace has changed, path by path, without what an update or a sync has brought."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from workpen import Cone, Work, Workspace, ancestors, is_repository
from workpen_backends.svn import ancestry, paths, status
from workpen_backends.svn.ancestry import FOLLOWS, Difference, Fork
from workpen_backends.svn.database import Properties
from workpen_backends.svn.excerpt import excerpt
from workpen_backends.svn.node import MERGEINFO, NO_TEXT, Change, Node
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import SvnRepository, own_branch, stored
from workpen_backends.svn.scan import UNCOMMITTED, Scan, path_of
from workpen_backends.svn.tree import Tree

_WHOLE_SUBTREE = status.SCHEDULED | {"missing", "obstructed"}


class OwnWork:
    """On a branch of its own, work counts from the parent. Elsewhere it is what is uncommitted."""

    def __init__(
        self, backend: SvnRepository, workspace: Workspace, skip: Collection[str], scratch: Path
    ) -> None:
        self.workspace, self.skip, self.scratch = workspace, skip, scratch
        self.svn = backend.svn.at(workspace.path)
        self._backend = backend

    @cached_property
    def scan(self) -> Scan:
        return Scan(self.svn)

    @cached_property
    def here(self) -> Position:
        return Position.newest_in(self.workspace.path)

    @cached_property
    def is_on_branch(self) -> bool:
        branch = own_branch(self.workspace)
        return branch is not None and branch == self.here.url

    @cached_property
    def fork(self) -> Fork:
        return Fork.of(self.svn, self.workspace, self.here, self._backend.origin.repository)

    @property
    def top(self) -> Properties:
        """The top folder's properties, uncommitted ones included."""
        return self.scan.tree.versioned[""].properties

    @property
    def committed_base(self) -> Position:
        """The branch's base on the server, which knows nothing of an uncommitted sync."""
        return self.fork.base(self.scan.tree.base[""].properties)

    @cached_property
    def uncommitted(self) -> set[str]:
        """With what an uncommitted sync has changed."""
        scan, tree = self.scan, self.scan.tree
        found = {entry.path for entry in scan.entries if entry.edited}
        found |= {path for path in scan.untracked if not is_repository(tree.root / path)}
        if subtrees := {entry.path for entry in scan.entries if entry.item in _WHOLE_SUBTREE}:
            found |= {it for it in (*tree.base, *tree.versioned) if paths.within(it, subtrees)}
        return found

    @cached_property
    def committed(self) -> dict[str, Node | None]:
        """Each path at which the branch differs from its base, with what the base has there."""
        if not self.is_on_branch:
            return {}
        is_new = self.here.revision == stored(self.workspace)["created"]
        if is_new and "" not in self.uncommitted:
            return {}
        base = self.fork.base(self.top)
        found = ancestry.differences(self.svn, base, self.here)
        if self.workspace.sparse and base != self.fork.start:
            found = list(filter(self._is_checked_out, found))  # a sync has left out the rest
        changed = {it.path for it in found if it.item not in ("added", "deleted")}
        deleted = paths.outermost({it.path for it in found if it.item == "deleted"})
        nodes: dict[str, Node | None] = {it.path: None for it in found}
        if changed or deleted:
            old = Tree(excerpt(self.svn, self.scratch, base, changed, deleted))
            wanted = (it for it in old.base if it in changed or paths.within(it, deleted))
            nodes |= {path: old.original(path) for path in wanted}
        return nodes

    @cached_property
    def changes(self) -> dict[str, Change]:
        """Sorted by path."""
        touched = (
            it for it in {*self.committed, *self.uncommitted} if not paths.within(it, self.skip)
        )
        found = {path: Change(self.before(path), self._now(path)) for path in touched}
        holding = {folder for path in found if found[path].new for folder in ancestors(path)}
        for folder in holding - self.scan.tree.versioned.keys():
            before = self.before(folder)
            kept = before if before and before.kind == "folder" else Node("folder", NO_TEXT, {})
            found[folder] = Change(before, kept)
        return {path: found[path] for path in sorted(found) if found[path].old != found[path].new}

    @property
    def deliverable(self) -> list[Work]:
        """The uncommitted work that a merge takes: not nested repositories, nor what is skipped."""
        found = ((work, path_of(work)) for work in self.scan.work() if work.kind in UNCOMMITTED)
        return [
            work
            for work, path in found
            if (work.kind != "untracked" or path in self.uncommitted)
            and not paths.within(path, self.skip)
        ]

    def before(self, path: str) -> Node | None:
        return (
            self._plain(self.committed[path])
            if path in self.committed
            else self.last_committed(path)
        )

    def last_committed(self, path: str) -> Node | None:
        return self._plain(self.scan.tree.original(path))

    def after(self, path: str) -> Node | None:
        return self.changes[path].new if path in self.changes else self.before(path)

    def _now(self, path: str) -> Node | None:
        tree = self.scan.tree
        node = self._plain(tree.on_disk(path))
        if node is None or node.kind == "special":
            return None
        if path in tree.versioned or (path in self.uncommitted and path not in tree.base):
            return node
        # Deleted by svn, yet there is a file: a rewrite, unless it is merely the old one.
        original = self.last_committed(path)
        if original is None or node[:2] == original[:2]:
            return None
        return node._replace(properties=original.properties) if node.kind == original.kind else node

    def _is_checked_out(self, difference: Difference) -> bool:
        path, tree, cone = difference.path, self.scan.tree, Cone.of(self.workspace.sparse)
        is_loose_file = not difference.is_folder and paths.parent(path) in cone.above
        return (
            path in tree.base
            or path in tree.versioned
            or paths.within(path, cone.whole)
            or is_loose_file
        )

    def _plain(self, node: Node | None) -> Node | None:
        """What a branch notes about its parent means nothing on the parent."""
        if not (node and self.is_on_branch):
            return node
        kept = {
            name: it for name, it in node.properties.items() if name not in (MERGEINFO, FOLLOWS)
        }
        return node._replace(properties=kept)
