"""Finding the work in a jj workspace, with all that jj does not snapshot."""

from dataclasses import replace

from workpen import Status, Work, Workspace
from workpen_backends.jj.checkout import squash_command
from workpen_backends.jj.lineage import Lineage, holders, sources
from workpen_backends.jj.remote import UPSTREAM
from workpen_backends.jj.repository import JjRepository, stored
from workpen_backends.jj.runner import Commit, union, versions
from workpen_backends.jj.strays import abandoned, set_aside, way_back


class Inspect(JjRepository):
    def inspect(self, workspace: Workspace) -> Status:
        if not workspace.path.is_dir():
            if not (top := self.registered(workspace)):
                return Status()
            changed = () if top.is_empty else self.trees.differing(top.parents[0], top.id)
            return self._with_history(workspace, top, [Work("changed", it) for it in changed])
        checkout = self.checkout(workspace)
        _ = checkout.top  # the snapshot comes before the listing
        untracked = checkout.untracked()
        work = [Work("changed", path) for path in sorted(checkout.changed - untracked)]
        work += (Work("untracked", path) for path in sorted(untracked))
        work += (Work("operation", state) for state in checkout.unfinished)
        work += (Work("operation", f"a conflict in {path}") for path in checkout.top.conflicts)
        gone = abandoned(self, workspace, checkout, stored(workspace).get("pushed"))
        work += (Work("commit", f"{it} (abandoned by jj; {way_back(gone)})") for it in gone)
        status = self._with_history(workspace, checkout.top, work)
        status = replace(status, needs_message=not checkout.top.description)
        return replace(status, landed=False) if gone else status

    def _with_history(self, workspace: Workspace, top: Commit, work: list[Work]) -> Status:
        head, facts = top.parents[0], stored(workspace)
        if top.description:
            work.append(Work("commit", str(top)))
        if head == workspace.fork and not (facts["landed"] or top.is_divergent):
            return Status(work, branch=workspace.branch)
        main = self.checkout(None).head
        lineage = Lineage(self, workspace, head, main)
        for it in set_aside(self, workspace, top, lineage.own):
            advice = f"to take it in, run there: {squash_command(it.id[:12])}"
            work.append(Work("commit", f"{it} (set aside by jj; {advice})"))
        own = sum(it.has_content for it in lineage.own)
        mains = self.reader.ids(f"{main} | {UPSTREAM}") if own else []
        status = lineage.status(own, mains, was_pushed=bool(facts.get("pushed")))
        if status.unmerged and not workspace.branch_state.stays:
            work += (Work("commit", str(it)) for it in self._only_here(workspace, top))
        is_published = bool(status.unmerged and self.reader.ids(f"{head} & ::remote_bookmarks()"))
        return replace(status, work=work, branch=workspace.branch, published=is_published)

    def _only_here(self, workspace: Workspace, top: Commit) -> list[Commit]:
        """The own commits that nothing else holds, as they are or as a merge has copied them."""
        held, merges = holders(workspace, top.id), stored(workspace)["landed"]
        copies = self.reader.log(f"{versions(it['change'] for it in merges)} & ::{held}")
        standing = {it.change for it in copies}
        tips = (f"present({it['tip']})" for it in merges if it["change"] in standing)
        found = self.reader.log(f"{union([held, sources(workspace), *tips])}..{top.parents[0]}")
        return [it for it in found if it.has_content or it.description]  # a sync's merge too
