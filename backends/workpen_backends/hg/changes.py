"""A workspace's work, set beside the checkout that it is to be merged into."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from workpen import (
    Changes,
    Method,
    Pushed,
    Scope,
    Trial,
    UsageError,
    Workspace,
    delete_tree,
    log,
    refusals,
)
from workpen_backends.hg import diff, hidden_files, layout, scratch, sync, uncommitted, work
from workpen_backends.hg.ancestry import Ancestry
from workpen_backends.hg.bases import Bases
from workpen_backends.hg.draft import Draft
from workpen_backends.hg.history import History
from workpen_backends.hg.merge import MergeTrial
from workpen_backends.hg.pairs import Side
from workpen_backends.hg.publish import Publisher
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import stored
from workpen_backends.hg.runner import literal, nodes


class HgChanges(Changes):
    def __init__(self, repository: Bases, workspace: Workspace, scope: Scope) -> None:
        super().__init__(workspace, scope)
        self._repository, self.clone = repository, repository.clone(workspace)
        self._target = repository.clone(scope.into) if scope.into else repository.hg
        self._tip, self._head = self.clone.checked_out(), self._target.checked_out()
        self._pending = uncommitted.paths(self.clone.root, scope.work, scope.skip)

    @cached_property
    def _past(self) -> Ancestry:
        return Ancestry(self._repository, self.workspace, self._tip, self._target, self._head)

    @cached_property
    def _paths(self) -> set[str]:
        past, paths = self._past, set(self._pending)
        if uncommitted.in_subrepositories(self.clone.root, paths):
            paths.add(".hgsubstate")
        if past.start != past.tip:
            paths.update(self.clone.status("--rev", past.start, "--rev", past.tip))
        return paths

    @property
    def paths(self) -> Collection[str]:
        return self._paths

    @cached_property
    def incoming(self) -> Collection[str] | None:
        past = self._past
        if past.replays:
            return None
        found = uncommitted.in_the_way(self._target, self._paths, sources=False)
        if past.common != past.head:
            # A change to a file is merged into the other side's copies of it too.
            span = "--rev", past.common, "--rev", past.head
            found.update(self._target.status(*span), self._target.copies(*span).values())
            ours = self.clone.copies("--rev", past.common, *literal(self._paths))
            if not found.isdisjoint(ours.values()):
                return None
        return found

    @property
    def needs_commit(self) -> bool:
        return bool(self._pending)

    def way_back(self, commit: str) -> str | None:
        is_left = re.fullmatch("[0-9a-f]+", commit) and not self.clone.is_ancestor(
            commit, self._tip
        )
        return f"hg update {commit}" if is_left else None

    def ignored(self) -> Collection[str]:
        return hidden_files.all_ignored(self.clone)

    def diff(self, paths: Sequence[str], against: Self | None) -> bytes:
        base, files = self.own_work
        files = self.limited(files | against.own_work[1] if against else files, paths)
        folder = self.scope.scratch / "diff"
        delete_tree(folder)
        if against:
            return diff.between(against.clone, self.clone, files, folder)
        return diff.since(self.clone, (base, self._tip), files, self._pending, folder)

    @cached_property
    def own_work(self) -> tuple[str, set[str]]:
        """The commit that the workspace's own work builds on, and the files that it changes."""
        past, clone = self._past, self.clone
        own = nodes(past.own)
        bases = clone.log(f"sort(heads(::id({past.tip}) - {own}))") or [layout.NULL]
        files = set(clone.status("--rev", bases[-1], "--rev", past.tip)) if past.own else set()
        if len(bases) > 1:  # it has merged several lines, and the last one lacks the others
            files.intersection_update(clone.files_of(own))
        return bases[-1], files | self._pending

    def trial(self, method: Method, message: str | None) -> Trial:
        place = self.scope.into.name if self.scope.into else "the main checkout"
        if busy := work.operations(self._target, self._target.parents()):
            raise refusals.busy(place, busy[0].subject)
        trial = MergeTrial(self._draft(), self.scope.into, method, message)
        if trial.is_empty and not (self._pending or self.scope.only_reads):
            trial.remember()
        if not (self.scope.into or self.scope.only_reads or self._past.reverted):
            self._mention_backout()
        return trial

    def _mention_backout(self) -> None:
        """Since a sync, the work that was merged is the workspace's base, and no longer its own."""
        if History(self._repository, self.workspace, self.clone).is_backed_out():
            log.warning(
                "work of %s that was merged as %s has been backed out, and does not come again."
                " To bring it back, run `hg backout` on that backout",
                *(self.workspace.name, stored(self.workspace)["last_merge"][1][:12]),
            )

    def forecast(self) -> MergeTrial:
        return self._forecast

    @cached_property
    def _forecast(self) -> MergeTrial:
        return MergeTrial(self._draft(), self.scope.into, self._past.forecast_method, None)

    def _draft(self) -> Draft:
        if self._head == layout.NULL:
            raise UsageError(f"{self._target.root} has no revision checked out; run: hg update")
        folder = self._repository.near_store(self.scope)
        return Draft(self.workspace, self._past, self._pending, folder, self._target)

    @cached_property
    def side(self) -> Side:
        return Side(self._past, self._paths, self.forecast)

    def conflicts_with(self, other: Self) -> Collection[str]:
        return self.side.conflicts_with(other.side)

    def sync_trial(self, onto: str | None, leave_conflicts: bool) -> Trial:
        repository, main = self._repository, self._repository.hg
        is_own = onto == self.workspace.branch or onto in stored(self.workspace).get("pushed", ())
        published = Remote(repository).tip(str(onto)) if is_own else None
        node = (
            published[1] if published else repository.resolve(onto) if onto else main.checked_out()
        )
        if node == layout.NULL:
            raise UsageError(f"{main.root} has no revision checked out; run: hg update")
        past = Ancestry(repository, self.workspace, self._tip, repository.holder(node), node)
        into = node[:12] if onto else layout.line_name(main.root)
        if not past.behind and not (past.replays and sync.can_rebase(self.workspace, past)):
            return sync.UpToDate(into)
        pending = self._pending - uncommitted.in_subrepositories(self.clone.root, self._pending)
        draft = Draft(self.workspace, past, pending, self.scope.scratch, self.clone)
        return sync.SyncTrial(repository, draft, into)

    def commit(self, message: str) -> Self:
        uncommitted.commit(self.clone, self._pending, message)
        committed = type(self)(self._repository, self.workspace, self.scope._replace(work=()))
        committed._head = self._head  # noqa: SLF001
        return committed

    def check_out(self, folder: Path) -> None:
        whole = scratch.make(self.clone, folder, self.clone)
        scratch.go_to(whole, self._tip)
        uncommitted.replicate(self.clone, whole, self._pending)

    @cached_property
    def _publisher(self) -> Publisher:
        return Publisher(self._repository, self.workspace, self._tip)

    def require_pushable(self, message: str | None) -> None:
        self._publisher.require_pushable()

    def push(self, message: str | None) -> Pushed:
        return self._publisher.push(self._past.own, self.scope.scratch / "publish")

    def find_pushed(self) -> Pushed | None:
        return self._publisher.find_pushed()
