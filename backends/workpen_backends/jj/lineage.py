"""Which part of a workspace's history is its own work, and which part a target has had."""

from functools import cached_property

from workpen import Workspace
from workpen_backends.jj.remote import UPSTREAM
from workpen_backends.jj.repository import JjRepository, Landing, stored
from workpen_backends.jj.runner import Commit, exact, union, versions


def sources(workspace: Workspace) -> str:
    """The commits that are other people's, with all below them."""
    bases = versions(stored(workspace)["bases"])
    return union([UPSTREAM, f"present({workspace.fork})", bases])


def holders(workspace: Workspace, top: str) -> str:
    """What keeps commits in the repository once the workspace is gone."""
    names = "" if workspace.branch_state.stays else f"~{exact(str(workspace.branch))}"
    return f"(bookmarks({names}) | tags() | remote_bookmarks() | (working_copies() ~ {top}))"


class Lineage:
    def __init__(self, repository: JjRepository, workspace: Workspace, head: str, target: str):
        """`target` may be several commits, for all but `reverted`."""
        self._jj, self._trees = repository.reader, repository.trees
        self._workspace, self.head, self._target = workspace, head, target

    @cached_property
    def landings(self) -> list[Landing]:
        """The earlier merges whose result is in the target's history."""
        if not (landed := stored(self._workspace)["landed"]):
            return []
        results = versions(it["result"] for it in landed)
        standing = {it.change for it in self._jj.log(f"{results} & ::{self._target}")}
        known = self._jj.ids(union(f"present({it['tip']})" for it in landed)) if standing else ()
        return [it for it in landed if it["result"] in standing and it["tip"] in known]

    @cached_property
    def reverted(self) -> list[Landing]:
        """Those that the target has taken back and the workspace has not, newest first."""
        return [
            it
            for it in reversed(self.landings)
            if self._trees.has_change(self._target, it["tip"], it["base"])
            and not self._trees.has_change(self.landings[-1]["tip"], it["tip"], it["base"])
        ]

    @property
    def _merged(self) -> str:
        return union([self._target, *(it["tip"] for it in self.landings)])

    @property
    def own_revisions(self) -> str:
        return f"(({self._merged} | {sources(self._workspace)})..{self.head})"

    @cached_property
    def own(self) -> list[Commit]:
        """The own commits that the target has not had, newest first."""
        return [] if self.head == self._workspace.fork else self._jj.log(self.own_revisions)

    @cached_property
    def bases(self) -> list[str]:
        """The newest commits below those."""
        return (
            self._jj.ids(f"heads(::{self.head} ~ {self.own_revisions})")
            if self.own
            else [self.head]
        )

    @cached_property
    def _lacking(self) -> list[str]:
        return [it for it in self.bases if not self._trees.is_ancestor(it, self._target)]

    @cached_property
    def theirs(self) -> list[str]:
        """The newest commits of other people's that the workspace has and the target lacks."""
        if not self._lacking:
            return []
        return self._jj.ids(f"heads({self._merged}..{self.head} & ::{sources(self._workspace)})")

    @cached_property
    def is_copied(self) -> bool:
        """Whether the target has copies of some of the commits, from a squash or a rebase."""
        tips = union(it["tip"] for it in self.landings)
        return bool(self._lacking and self._jj.ids(f"{tips} & {self._target}..{self.head}"))

    @property
    def is_plain(self) -> bool:
        """Whether jj's own merge brings the work, and no more."""
        return not (self.is_copied or self.reverted)

    @property
    def has_merges(self) -> bool:
        return any(len(it.parents) > 1 for it in self.own)
