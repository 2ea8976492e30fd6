"""Bringing a workspace up to a commit: by a rebase, or by a merge commit below its working copy."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import overlapping
from workpen_backends.jj.checkout import Checkout
from workpen_backends.jj.landing import JjTrial
from workpen_backends.jj.lineage import Lineage
from workpen_backends.jj.repository import stored
from workpen_backends.jj.runner import Commit, exact

if TYPE_CHECKING:
    from workpen_backends.jj.changes import JjChanges


class SyncTrial(JjTrial):
    def __init__(self, changes: "JjChanges", onto: str | None) -> None:
        super().__init__(changes, changes.own, changes.workspace)
        commit, head = self._backend.find_commit(changes.target, onto or "head"), changes.head
        self.into = onto or "the main checkout"
        self.is_empty = self._trees.is_ancestor(commit, head)
        if self.is_empty:
            return
        (self._onto,) = self._backend.reader.log(commit)
        self._lineage = lineage = Lineage(self._backend, changes.workspace, head, commit)
        if rebased := self._rebased():
            self._roots, self._is_drafted = f"roots({lineage.own_revisions} | @)", False
        below = rebased or self._merged()
        files = changes.draft.replay(head, changes.tip, below.id) if changes.needs_commit else below
        self._arrive_at(changes.tip, files, commit if rebased else below.id)
        self.note["leaves_commits"] = bool(rebased and lineage.is_copied)
        self._incoming = self._trees.differing(head, below.id)
        self.conflicts = {*self.conflicts, *below.conflicts}
        self.edited = {*self.edited, *changes.scope.skip}
        self.advice = "Resolve them there, in the files"
        if below.conflicts:
            self.advice += ", and move each into the merge commit with: jj squash FILE"

    def _rebased(self) -> Commit | None:
        """The new head, if a rebase rewrites nothing that others have, and meets no conflict."""
        lineage, workspace = self._lineage, self._changes.workspace
        if lineage.reverted or lineage.theirs or lineage.has_merges:
            return None
        if not lineage.own:
            return self._onto
        others = f"(working_copies() ~ @) | bookmarks({exact(str(workspace.branch))})"
        shared = f"immutable() | ::(remote_bookmarks() | tags() | {others})"
        if self._checkout.jj.without_snapshot.ids(f"{lineage.own_revisions} & ({shared})"):
            return None
        copies = self._changes.draft.copy(lineage.own_revisions, self._onto.id)
        return None if any(it.conflicts for it in copies) else copies[0]

    def _merged(self) -> Commit:
        changes, files = self._changes, ""
        if not self._lineage.is_plain:
            start = changes.start_of(self._lineage)
            files = changes.draft.replay(start, changes.head, self._onto.id).id
        return changes.draft.new([changes.head, self._onto.id], f"Merge {self.into}", files)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        """The workspace's own published branch is no base: what is on it stays its work."""
        workspace = self._changes.workspace
        branch = f"remote_bookmarks({exact(str(workspace.branch))})"
        if not self._backend.reader.ids(f"{self._onto.id} & {branch}"):
            stored(workspace)["bases"].append(self._onto.change)

    def _before_rebase(self, checkout: Checkout) -> None:
        """jj merges only the files that it tracks."""
        checkout.track(overlapping(self._changes.untracked, self._incoming))

    def land(self, staged: Path) -> None:
        super().land(staged)
        (self.revision,) = self._checkout.jj.without_snapshot.ids("@-")
