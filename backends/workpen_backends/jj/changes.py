"""A workspace's work, committed or not: its diff, its commit and its push."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from workpen import (
    Changes,
    CommandFailed,
    Method,
    Pushed,
    Refused,
    Scope,
    Trial,
    UsageError,
    Workspace,
    ancestors,
    argument,
    is_folder,
)
from workpen_backends.jj.checkout import MainCheckout
from workpen_backends.jj.draft import Draft
from workpen_backends.jj.lineage import Lineage
from workpen_backends.jj.merge import MergeTrial
from workpen_backends.jj.remote import Remote
from workpen_backends.jj.repository import stored
from workpen_backends.jj.runner import fileset
from workpen_backends.jj.strays import require_none_abandoned
from workpen_backends.jj.sync import SyncTrial
from workpen_backends.jj.trash import Trash


class JjChanges(Changes):
    def __init__(self, backend: Trash, workspace: Workspace, scope: Scope) -> None:
        super().__init__(workspace, scope)
        self.backend, self._trees, self._remote = backend, backend.trees, Remote(backend)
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
        for name in ("draft", "start", "tip"):
            vars(self).pop(name, None)

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.backend, self.workspace, self.head, self.target.head)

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

    def start_of(self, lineage: Lineage) -> str:
        """The files from which the work counts: its base, less what the target has reverted."""
        start = self.draft.new(lineage.bases, "").id if lineage.bases[1:] else lineage.bases[0]
        for landing in lineage.reverted:
            undone = self.draft.replay(landing["tip"], landing["base"], start)
            start = start if undone.conflicts else undone.id
        return start

    @cached_property
    def start(self) -> str:
        return self.start_of(self.lineage)

    @cached_property
    def paths(self) -> Collection[str]:
        return {*self._trees.differing(self.start, self.head), *self._uncommitted}

    @cached_property
    def incoming(self) -> Collection[str] | None:
        if not self._trees.is_ancestor(self.start, self.target.head):
            return None
        changed = self._trees.differing(self.start, self.target.head)
        own = self._trees.differing(self.start, self.own.top.id)
        added = {*self.untracked, *(path for path, it in own.items() if it.is_added)}
        edited = self.target.changed_among(self.paths)
        return {*changed, *edited, *self.target.in_the_way(added, own)}

    @property
    def needs_commit(self) -> bool:
        return self.tip != self.head

    @property
    def message(self) -> str | None:
        return self.own.top.description or None

    def diff(self, paths: Sequence[str], against: Self | None) -> bytes:
        old = against.tip if against else self.start
        either = {*self.paths, *against.paths} if against else None
        chosen = {
            path: it
            for path, it in self._trees.differing(old, self.tip).items()
            if (either is None or path in either)
            and (not paths or not {".", path, *ancestors(path)}.isdisjoint(paths))
        }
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
        return MergeTrial(self, "merge" if self.lineage.is_plain else "squash", None)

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
        return self.tip if self.lineage.is_plain else MergeTrial(self, "squash", None).result.id

    def ignored(self) -> Collection[str]:
        return self.own.ignored()

    def check_out(self, folder: Path) -> None:
        self.check_out_commit(self.tip, folder)

    def check_out_commit(self, commit: str, folder: Path) -> None:
        self.draft.check_out(commit, folder, self.own.sparse_patterns | self.untracked)

    def commit(self, message: str) -> Self:
        if self.backend.checkout(self.workspace).top.change != self.own.top.change:
            raise Refused(f"{self.workspace.name} has committed meanwhile; try again")
        self.own.update()
        self.own.track(self.untracked)
        paths = [f"~{fileset(self._staying)}"] if self._staying else []
        self.own.jj("commit", f"--message={message}", *paths)
        committed = type(self)(self.backend, self.workspace, self.scope._replace(work=()))
        committed.target, committed.is_committed = self.target, True
        return committed

    def require_pushable(self, message: str | None) -> None:
        branch, remote = str(self.workspace.branch), self._remote.push_target
        if self._remote.is_default(branch):
            raise UsageError(f"{branch} is the default branch of {remote}, so it is not published")
        self._require_jj_would_push()

    def _require_jj_would_push(self) -> None:
        """jj refuses commits that are private, or have conflicts, no description or no author."""
        named = f"--named=workpen-{self.workspace.id}-trial={self.head}"
        try:
            self.draft.jj("git", "push", "--dry-run", f"--remote={self._remote.push_target}", named)
        except CommandFailed as error:
            raise Refused(f"{self.workspace.name} is not published: {error}") from None

    def push(self, message: str | None) -> Pushed:
        self._require_jj_would_push()
        if self.own.jj.setting("git.sign-on-push") == "true":
            self.own.update()
            (head,) = self.own.jj.log(self.head)
            self.own.jj("sign", f"-r=remote_bookmarks()..{head.id} & mutable() & mine() ~ signed()")
            (self.head,) = self.own.jj.ids(f"change_id({head.change}) & ::@")
        branch, remote = str(self.workspace.branch), self._remote.push_target
        try:
            self._remote.push(self.head, branch)
        except CommandFailed as error:
            if "[rejected]" not in error.stderr:
                raise
            self._remote.fetch_branch(branch)
            raise CommandFailed(
                f"the push was rejected, because {branch} has other commits on the server\nTo merge"
                f" those, run: workpen sync --onto {argument(f'{branch}@{remote}')}"
                f" {argument(self.workspace.name)}"
            ) from error
        return self._pushed()

    def find_pushed(self) -> Pushed | None:
        tip = self._remote.tip(self._remote.push_target, f"refs/heads/{self.workspace.branch}")
        return self._pushed() if tip == self.head else None

    def _pushed(self) -> Pushed:
        branch = str(self.workspace.branch)
        self._remote.note_pushed(self.head, branch)
        stored(self.workspace)["pushed"] = self.head if self.lineage.own else None
        return Pushed(f"pushed {branch} to {self._remote.push_target}", branch, self.head)
