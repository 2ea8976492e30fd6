"""Finding what exists only in a workspace, and what has gone from where a merge put it."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from workpen import Status, Work, Workspace
from workpen_backends.svn import locks
from workpen_backends.svn.branches import Branches
from workpen_backends.svn.landed import has_landed
from workpen_backends.svn.node import Change
from workpen_backends.svn.own_work import OwnWork
from workpen_backends.svn.repository import own_branch
from workpen_backends.svn.scan import UNCOMMITTED, Scan, path_of
from workpen_backends.svn.sent import Sent
from workpen_backends.svn.tree import Tree


class Inspect(Branches):
    def inspect(self, workspace: Workspace) -> Status:
        remote = self.branch_status(workspace)
        if not workspace.path.exists():
            return remote
        scan = Scan(self.svn.at(workspace.path))
        local = scan.work()
        if any(work.kind == "lock" for work in local):
            own = locks.by_path(scan.tree, self.own_locks(workspace))
            local = [work for work in local if work.kind != "lock" or path_of(work) in own]
        if own_branch(workspace) and any(it.edited and not it.path for it in scan.entries):
            local = self._without_synced(workspace, local)
        landed = remote.landed
        if landed and workspace.branch_state.stays:  # else the core asks, by way of `undelivered`
            landed = not self.undelivered(
                workspace, self.unmerged(workspace, self.commits(workspace))
            )
        published = remote.published or (remote.landed and not landed)
        work = [*local, *remote.work]
        return replace(
            remote,
            work=work,
            landed=landed,
            published=published,
            branch=workspace.branch,
            needs_message=False,
        )

    def undelivered(self, workspace: Workspace, delivered: Sequence[Work]) -> Collection[Work]:
        if not delivered:
            return ()
        trees = [Tree(self.svn.at(root)) for root in self.targets(workspace)]
        with self._own_work(workspace) as own:

            def is_there(path: str, change: Change) -> bool:
                return any(has_landed(self.svn, it, path, change, own.scratch) for it in trees)

            def is_commit_there(path: str, sent: Sent) -> bool:
                """What was merged may have had uncommitted work on top of the commits."""
                base = own.before(path)
                ends = [own.last_committed(path), *sent.versions(path, base)][:2]
                return any(is_there(path, Change(base, it)) for it in (*ends, own.after(path)))

            files = {work: path_of(work) for work in delivered if work.kind in UNCOMMITTED}
            asked = own.changes.keys() & files.values()
            lost = {path for path in asked if not is_there(path, own.changes[path])}
            gone = [work for work, path in files.items() if path in lost]
            if commits := [work for work in delivered if work.kind == "commit"]:
                sent = Sent(workspace)
                if not (
                    own.is_on_branch and all(is_commit_there(it, sent) for it in own.committed)
                ):
                    gone += commits
        return gone

    def own_locks(self, workspace: Workspace) -> list[locks.Lock]:
        return locks.live(self.svn, locks.not_passed_on(workspace.path, self.targets(workspace)))

    def _without_synced(self, workspace: Workspace, found: list[Work]) -> list[Work]:
        """An uncommitted merge from the parent holds nothing that the server lacks."""
        with self._own_work(workspace) as own:
            if not own.is_on_branch or own.fork.base(own.top) == own.committed_base:
                return found
            brought = own.uncommitted - own.changes.keys()
        return [it for it in found if it.kind not in UNCOMMITTED or path_of(it) not in brought]

    @contextmanager
    def _own_work(self, workspace: Workspace) -> Iterator[OwnWork]:
        with tempfile.TemporaryDirectory(prefix="workpen-") as scratch:
            yield OwnWork(self, workspace, (), Path(scratch))
