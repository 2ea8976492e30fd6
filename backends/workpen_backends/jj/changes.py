"""A workspace's work, committed or not: its diff, its commit and its push."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from workpen import (
    Method,
    Scope,
    Trial,
    Workspace,
    is_folder,
    refusals,
)
from workpen_backends.git_common.publish import PublishedChanges
from workpen_backends.jj.checkout import MainCheckout
from workpen_backends.jj.draft import Draft
from workpen_backends.jj.lineage import Lineage
from workpen_backends.jj.merge import MergeTrial
from workpen_backends.jj.publish import Publisher
from workpen_backends.jj.runner import fileset
from workpen_backends.jj.strays import require_none_abandoned
from workpen_backends.jj.sync import SyncTrial
from workpen_backends.jj.trash import Trash


class JjChanges(PublishedChanges):
    def __init__(self, backend: Trash, workspace: Workspace, scope: Scope) -> None:
        super().__init__(workspace, scope)
        self.backend, self._trees = backend, backend.trees
        self.own, self.target = backend.checkout(workspace), backend.checkout(scope.into)
        self.head = self.own.head
        require_none_abandoned(backend, workspace, self.own)
        found = (it.subject for it in scope.work if it.kind == "untracked")
        self.untracked = {it for it in found if not is_folder(workspace.path / it)} - {*scope.skip}
        self._staying = self.own.changed.intersection(scope.skip)
        self.is_committed = self.own.top.is_empty and not self.untracked

    @cached_property
    def draft(self) -> Draft:
        _ = self.target.top  # a draft knows only the snapshots that were taken before it
        return Draft.begin(self.backend, self.scope.scratch, only_reads=self.scope.only_reads)

    def renew_draft(self) -> None:
        """Forget the draft, and what was made in it."""
        for name in ("draft", "lineage", "tip"):
            vars(self).pop(name, None)

    @cached_property
    def lineage(self) -> Lineage:
        return self.lineage_to(self.target.head)

    def lineage_to(self, target: str) -> Lineage:
        lineage = Lineage(self.backend, self.workspace, self.head, target)
        lineage.draft = lambda: self.draft
        return lineage

    @cached_property
    def tip(self) -> str:
        """The head, or a commit on top of it with the uncommitted work."""
        if not self._uncommitted and (self._staying or self.is_committed):
            return self.head
        top = self.head if self.own.top.is_empty else self.own.top.id
        if self.untracked:
            top = self.draft.with_files(top, self.workspace.path, self.untracked)
        if self.own.top.is_empty or (top == self.own.top.id and not self._staying):
            return top
        return self.draft.new([self.head], "", top, f"~{fileset(self._staying)}").id

    @property
    def _uncommitted(self) -> set[str]:
        return set() if self.is_committed else (self.own.changed | self.untracked) - self._staying

    @cached_property
    def paths(self) -> Collection[str]:
        return {*self._trees.differing(self.lineage.start, self.head), *self._uncommitted}

    @cached_property
    def incoming(self) -> Collection[str] | None:
        if not self._trees.is_ancestor(self.lineage.start, self.target.head):
            return None
        changed = self._trees.differing(self.lineage.start, self.target.head)
        own = self._trees.differing(self.lineage.start, self.own.top.id)
        added = {*self.untracked, *(path for path, it in own.items() if it.is_added)}
        edited = self.target.changed_among(self.paths)
        return {*changed, *edited, *self.target.in_the_way(added, own)}

    @property
    def needs_commit(self) -> bool:
        return self.tip != self.head

    @property
    def message(self) -> str | None:
        return self.own.top.description or None

    @property
    def added(self) -> Collection[str]:
        return self.added_by(self.tip)

    def added_by(self, tip: str) -> Collection[str]:
        own = self._trees.differing(self.lineage.start, self.tip)
        return [
            *self._trees.added_by(tip, self.target.head),
            *(it for it in own if own[it].is_added),
        ]

    def diff(self, paths: Sequence[str], against: Self | None) -> bytes:
        old = against.tip if against else self.lineage.start
        differences = self._trees.differing(old, self.tip)
        files = differences.keys() & {*self.paths, *against.paths} if against else differences
        chosen = {path: differences[path] for path in sorted(self.limited(files, paths))}
        return self._trees.patch(old, self.tip, chosen)

    def trial(self, method: Method, message: str | None) -> Trial:
        if not self.scope.only_reads:
            self._record_target()
        self.target.require_idle()
        trial = MergeTrial(self, method, message)
        trial.require_sound_history()
        return trial

    def _record_target(self) -> None:
        if into := self.scope.into:
            require_none_abandoned(self.backend, into, self.target)
        elif isinstance(self.target, MainCheckout):  # after `commit`, it is recorded already
            self.target = self.backend.checkout_to_land_in(None)
        self.target.require_idle()
        self.target.update()

    def forecast(self) -> Trial:
        return MergeTrial(self, self.lineage.forecast_method, None)

    def sync_trial(self, onto: str | None, leave_conflicts: bool) -> Trial:
        self.own.update()
        return SyncTrial(self, onto)

    def conflicts_with(self, other: Self) -> Collection[str]:
        tips = {self._as_it_would_land, other._as_it_would_land}
        self.draft.take_in(other.draft)
        return self.draft.new(sorted(tips), "").conflicts

    @cached_property
    def _as_it_would_land(self) -> str:
        """On top of the target if history would mislead a merge, as after a squash."""
        return MergeTrial(self, "squash", None).result.id if self.lineage.replays else self.tip

    def ignored(self) -> Collection[str]:
        return self.own.ignored()

    def check_out(self, folder: Path) -> None:
        self.check_out_commit(self.tip, folder)

    def check_out_commit(self, commit: str, folder: Path) -> None:
        self.draft.check_out(commit, folder, self.own.sparse_patterns | self.untracked)

    def commit(self, message: str) -> Self:
        if self.backend.checkout(self.workspace).top.change != self.own.top.change:
            raise refusals.moved(self.workspace.name)
        self.own.update()
        self.own.track(self.untracked)
        paths = [f"~{fileset(self._staying)}"] if self._staying else []
        self.own.jj("commit", f"--message={message}", *paths)
        committed = type(self)(self.backend, self.workspace, self.scope._replace(work=()))
        committed.target, committed.is_committed = self.target, True
        return committed

    @cached_property
    def _publisher(self) -> Publisher:
        return Publisher(self)

    def require_pushable(self, message: str | None) -> None:
        self._publisher.require_not_default()
        self._publisher.require_jj_would_push()
