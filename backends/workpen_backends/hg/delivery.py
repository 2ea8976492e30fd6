"""Showing a workspace's changes, and putting them on the server."""

from collections.abc import Collection

from workpen import Delivery, Refused, UsageError, Workspace, log
from workpen_backends.hg import phases, uncommitted
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import HgRepository


class Deliver(HgRepository):
    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        hg = self.hg.at(workspace.path)
        since = workspace.fork if workspace.branch_state.reused else workspace.base
        pending = uncommitted.paths(hg, skip)
        if not pending:
            return hg(*_diff(since), "--rev", ".").stdout
        committed = hg.status("--rev", since, "--rev", ".")
        with uncommitted.scratch_copy(self, hg, pending, committed) as copy:
            return copy(*_diff(since)).stdout

    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        remote, hg, name = Remote(self), self.hg.at(workspace.path), str(workspace.branch)
        if remote.push_location is None:
            raise UsageError("there is no remote to publish to; set paths.default in .hg/hgrc")
        pending = uncommitted.to_commit(hg, workspace, skip, message)
        tip = hg.parents()[0]
        # Asked to push a bookmark, hg would move it backwards or sideways without a word.
        there = remote.look_up(name, remote.push_location)
        if there and name in there and not hg.is_ancestor(there[0], tip):
            raise Refused(f"{name} has other commits on the remote; pull and merge them first")
        here = self.owner.bookmarks().get(name)
        if here and not hg.is_ancestor(here, tip):
            raise Refused(f"{workspace.name} has left its bookmark; run there: hg update {name}")
        lacks_at_bookmark = not there and not remote.look_up("@", remote.push_location)

        if pending:
            tip = uncommitted.commit(hg, pending, str(message))
        if here != tip:
            with self.context.lock():
                self.change_bookmarks("--force", "--rev", tip, "--", name)
        were_secret = phases.make_draft(hg)
        try:
            location = remote.push(hg, name, tip)
        except BaseException:
            phases.make_secret(were_secret)  # or the user's next bare push would send them
            raise
        if lacks_at_bookmark and hg.log(".", "{branch}") == ["default"]:
            log.warning("the remote has no @ bookmark, so new clones will start from %s", name)
        return Delivery(f"pushed {name} to {location}")


def _diff(since: str) -> tuple[str, ...]:
    return "diff", "--git", "--subrepos", "--unified=3", "--rev", since
