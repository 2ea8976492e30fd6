"""Bringing a workspace up to a commit: by a rebase, or by a merge commit below its working copy."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import overlapping, request_number
from workpen_backends.git_common.requests import dropped_by_author, note_if_own
from workpen_backends.jj.checkout import Checkout
from workpen_backends.jj.landing import JjTrial
from workpen_backends.jj.remote import Remote
from workpen_backends.jj.repository import note_base
from workpen_backends.jj.runner import Commit, exact

if TYPE_CHECKING:
    from workpen_backends.jj.changes import JjChanges


class SyncTrial(JjTrial):
    def __init__(self, changes: "JjChanges", onto: str | None) -> None:
        super().__init__(changes, changes.own, changes.workspace)
        self._named, head, request = onto or "head", changes.head, None
        if request_number(self._named) is not None:
            request = Remote(self._backend).fetch_request(self._named)
        commit = (
            request["head"] if request else self._backend.find_commit(changes.target, self._named)
        )
        self.into, self._request = onto or "the main checkout", request
        self._lineage = lineage = changes.lineage_to(commit)
        lineage.replaced = dropped_by_author(changes.workspace, request, head, lineage.is_ancestor)
        self.is_empty = lineage.is_up_to_date
        if self.is_empty:
            return
        (self._onto,) = self._backend.reader.log(commit)
        if rebased := self._rebased():
            self._roots, self._is_drafted = f"roots({lineage.own_revisions} | @)", False
        below = rebased or self._merged()
        files = changes.draft.replay(head, changes.tip, below.id) if changes.needs_commit else below
        self._arrive_at(changes.tip, files, commit if rebased else below.id)
        self.note["leaves_commits"] = bool(rebased and lineage.replays)
        self._incoming = self._trees.differing(head, below.id)
        self.conflicts = {*self.conflicts, *below.conflicts}
        self.edited = {*self.edited, *changes.scope.skip}
        self.advice = "Resolve them there, in the files"
        if below.conflicts:
            self.advice += ", and move each into the merge commit with: jj squash FILE"

    def _rebased(self) -> Commit | None:
        """The new head, unless the sync has to merge."""
        lineage = self._lineage
        if not lineage.sync_may_rebase(self._is_shared):
            return None
        if not lineage.own:
            return self._onto
        copies = self._changes.draft.copy(lineage.own_revisions, self._onto.id)
        return None if any(it.conflicts for it in copies) else copies[0]

    def _is_shared(self) -> bool:
        others = f"(working_copies() ~ @) | bookmarks({exact(str(self._changes.workspace.branch))})"
        shared = f"immutable() | ::(remote_bookmarks() | tags() | {others})"
        jj, lineage = self._checkout.jj.without_snapshot, self._lineage
        return bool(lineage.own and jj.ids(f"{lineage.own_revisions} & ({shared})"))

    def _merged(self) -> Commit:
        changes, files = self._changes, ""
        if self._lineage.replays:
            files = changes.draft.replay(self._lineage.start, changes.head, self._onto.id).id
        return changes.draft.new([changes.head, self._onto.id], f"Merge {self.into}", files)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        """Its own request or published branch is no base: what is on it stays its work."""
        workspace = self._changes.workspace
        branch = f"remote_bookmarks({exact(str(workspace.branch))})"
        if note_if_own(workspace, self._request):
            return
        if not self._backend.reader.ids(f"{self._onto.id} & {branch}"):
            note_base(workspace, self._onto, self._named)

    def _before_rebase(self, checkout: Checkout) -> None:
        """jj merges only the files that it tracks."""
        checkout.track(overlapping(self._changes.untracked, self._incoming))

    def land(self, staged: Path) -> None:
        super().land(staged)
        (self.revision,) = self._checkout.jj.without_snapshot.ids("@-")
