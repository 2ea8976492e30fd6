"""A workspace's work, as the core's delivery asks for it."""

import os
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from workpen import Changes, Method, Pushed, Refused, Scope, Trial, Work, Workspace, log, redact
from workpen_backends.svn import diff, forecast, guard, publish
from workpen_backends.svn.draft import duplicate
from workpen_backends.svn.merge import MergeTrial
from workpen_backends.svn.node import Change
from workpen_backends.svn.own_work import OwnWork
from workpen_backends.svn.paths import within
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import own_branch, started_at, stored
from workpen_backends.svn.scan import UNCOMMITTED, Scan, path_of
from workpen_backends.svn.sent import Sent
from workpen_backends.svn.sync import SyncTrial
from workpen_backends.svn.work import Inspect


class SvnChanges(Changes):
    pushes_files = True

    def __init__(self, backend: Inspect, workspace: Workspace, scope: Scope) -> None:
        super().__init__(workspace, scope)
        self._backend = backend
        self.own = OwnWork(backend, workspace, scope.skip, scope.scratch)
        self._root = scope.into.path if scope.into else workspace.source
        self._attempt = os.urandom(8).hex()

    @cached_property
    def paths(self) -> Collection[str]:
        if self.own.is_on_branch:
            return {path or "." for path in self.own.changes}
        return {path_of(work) or "." for work in self.scope.work if work.kind in UNCOMMITTED}

    @cached_property
    def incoming(self) -> Collection[str] | None:
        if self.own.is_on_branch:
            return None
        return forecast.maybe_changed(self.workspace.path, self._root, self.paths)

    def diff(self, paths: Sequence[str], against: Self | None) -> bytes:
        own, changes = self.own, self.pending
        if against:
            either = sorted({*own.changes, *against.own.changes})
            changes = {path: Change(against.own.after(path), own.after(path)) for path in either}
        limit = {"" if path == "." else path for path in paths} or {""}
        shown = (path for path in changes if within(path, limit))
        return b"".join(diff.section(path or ".", changes[path]) for path in shown)

    def trial(self, method: Method, message: str | None) -> Trial:
        """A squash brings the files alone, without mergeinfo. A rebase is the same as a merge."""
        workspace, into = self.workspace, self.scope.into
        self._require_same_level(Position.newest_in(self._root))
        if any(entry.interrupted for entry in self._target.entries):
            raise Refused(f"svn is running in {self._root}, or you need to run there: svn cleanup")
        if self._commits:
            self._backend.require_current(workspace)
        trial = self._merge(with_history=method != "squash")
        if not self.scope.only_reads:
            data = stored(workspace)
            if into:
                data["targets"] = sorted({*data.get("targets", ()), into.id})
            if own_branch(workspace):
                data["applied"] = [commit.subject for commit in self._commits]
            else:
                self._warn_of_commits()
        return trial

    def forecast(self) -> Trial:
        return self._merge(with_history=True)

    def conflicts_with(self, other: Self) -> Collection[str]:
        found = forecast.clashes_between(self.pending, other.pending, self._target.tree)
        deleted = {it for it in self.pending.keys() & other.pending if not self.pending[it].new}
        found |= deleted & self.own.scan.moved_apart(other.own.scan)
        return {path or "." for path in found}

    def ignored(self) -> Collection[str]:
        return self.own.scan.ignored

    def sync_trial(self, onto: str | None, leave_conflicts: bool) -> Trial:
        backend, workspace = self._backend, self.workspace
        position = backend.place_to_sync(onto)
        self._require_same_level(position)
        if own_branch(workspace):
            backend.require_current(workspace)
        everything = OwnWork(backend, workspace, (), self.scope.scratch)
        return SyncTrial(everything, position, may_go_back=onto not in (None, "fresh", "head"))

    def check_out(self, folder: Path) -> None:
        duplicate(self.workspace.path, folder, self.own.scan.files)

    def require_pushable(self, message: str | None) -> None:
        publish.require_committable(self.own.scan, self.workspace, self.scope.skip, message)

    def push(self, message: str | None) -> Pushed:
        workspace, svn, skip = self.workspace, self.own.svn, self.scope.skip
        if not own_branch(workspace):
            return Pushed(f"{workspace.name} has nothing to publish")
        guard.install(workspace)
        self._backend.require_current(workspace)
        if publish.require_committable(scan := Scan(svn), workspace, skip, message):
            publish.schedule(scan, skip)
            publish.commit(svn, skip, str(message), self._attempt, self.scope.scratch)
        return self._pushed()

    def find_pushed(self) -> Pushed | None:
        url, svn = own_branch(self.workspace), self.own.svn
        if not (url and (revision := publish.find(svn, url, self._attempt))):
            return None
        publish.catch_up(svn, revision)
        return self._pushed()

    def _merge(self, *, with_history: bool) -> Trial:
        own, held = self.own, self._backend.own_locks(self.workspace)
        by_svn = with_history and own.is_on_branch and bool(self._commits)
        if by_svn and self.workspace.sparse:  # svn would take back what a sync has left out
            by_svn = own.committed_base == own.fork.start
        trial = MergeTrial(own, self._target, self.scope, held, by_svn=by_svn)
        trial.delivered = [*self._commits, *own.deliverable]
        return trial

    def _pushed(self) -> Pushed:
        workspace, here = self.workspace, Position.newest_in(self.workspace.path)
        summary = f"published {workspace.name} on {redact(here.url)}"
        return Pushed(summary, workspace.branch, str(here.revision))

    @cached_property
    def _target(self) -> Scan:
        return Scan(self._backend.svn.at(self._root))

    @cached_property
    def _commits(self) -> list[Work]:
        return [commit.work for commit in self._backend.commits(self.workspace)]

    @cached_property
    def pending(self) -> dict[str, Change]:
        return Sent(self.workspace).pending(self.own.changes, self._target, self.scope.scratch)

    def _require_same_level(self, other: Position) -> None:
        """Paths are matched from the top, so those of a folder above or below would not fit."""
        theirs, name = stored(self.workspace).get("origin", other.url), self.workspace.name
        if theirs.startswith(f"{other.url}/") or other.url.startswith(f"{theirs}/"):
            raise Refused(
                f"nothing was changed, because {name} holds {redact(theirs)}, which is on another"
                f" level than {redact(other.url)}; use `workpen publish` instead"
            )

    def _warn_of_commits(self) -> None:
        """Without a branch of its own, only an unguarded commit or an update moves a workspace."""
        start, here = started_at(self.workspace), self.own.here
        if start is None or (here.url, here.revision) == (start.url, start.revisions[-1]):
            return
        target = Position.of(self._root)
        if here.url == target.url and target.revisions[0] >= here.revision:
            return
        log.warning(
            "only the uncommitted work of %s is merged; for commits up to r%d, run: %s",
            self.workspace.name,
            here.revision,
            "svn update" if here.url == target.url else f"svn merge {redact(here.url)}",
        )
