"""Showing a workspace's changes."""

from collections.abc import Collection

from workpen import Workspace
from workpen_backends.hg import clones, uncommitted
from workpen_backends.hg.repository import HgRepository


class Deliver(HgRepository):
    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        clone = self.clone(workspace)
        since = workspace.fork if workspace.branch_state.reused else workspace.base
        diff = ("diff", "--git", "--subrepos", "--unified=3", "--rev", since)
        pending = uncommitted.paths(clone, skip)
        if not pending:
            return clone(*diff, "--rev", ".").stdout
        files = {*pending, *clone.status("--rev", since, "--rev", ".")}
        with clones.scratch(self.context, clone, "diff", commits=False) as scratch:
            clones.check_out_only(clone, scratch, clone.parents()[0], files)
            uncommitted.replicate(clone, scratch, pending)
            return scratch(*diff).stdout
