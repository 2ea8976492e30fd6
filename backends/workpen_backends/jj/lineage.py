"""What jj can tell of a workspace's history, for the core to find its own work in."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

import workpen
from workpen import Workspace
from workpen_backends.jj.draft import Draft
from workpen_backends.jj.remote import UPSTREAM
from workpen_backends.jj.repository import JjRepository, stored
from workpen_backends.jj.runner import Commit, exact, union, versions


def sources(workspace: Workspace) -> str:
    """The commits that are other people's, with all below them."""
    bases = versions(stored(workspace)["bases"])
    return union([UPSTREAM, f"present({workspace.fork})", bases])


def holders(workspace: Workspace, top: str) -> str:
    """What keeps commits in the repository once the workspace is gone."""
    names = "" if workspace.branch_state.stays else f"~{exact(str(workspace.branch))}"
    return f"(bookmarks({names}) | tags() | remote_bookmarks() | (working_copies() ~ {top}))"


class Lineage(workpen.Lineage):
    draft: Callable[[], Draft]
    """Only a delivery has one, and only `base` and `start` need it."""

    def __init__(self, repository: JjRepository, workspace: Workspace, head: str, target: str):
        super().__init__(repository.context, workspace, head, target)
        self._jj, self._trees = repository.reader, repository.trees

    def find(self, names: Collection[str]) -> Mapping[str, Sequence[str]]:
        """A change id has only the letters k to z, and a commit id has none of them."""
        named = (f"change_id({it})" if it >= "k" else f"present({it})" for it in names)
        found = self._jj.log(union(named))
        pairs = ((name, [it.id for it in found if name in (it.id, it.change)]) for name in names)
        return {name: commits for name, commits in pairs if commits}

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._trees.is_ancestor(older, newer)

    def has_change(self, commit: str, old: str, new: str) -> bool:
        return self._trees.has_change(commit, old, new)

    @property
    def sources(self) -> list[str]:
        return [sources(self.workspace)]

    def newest_shared(self, others: Sequence[str]) -> list[str]:
        return self._jj.ids(f"heads(::{self.head} & ::{union(others)})")

    def join(self, commits: Sequence[str]) -> str:
        return self.draft().new(commits, "").id

    def with_change(self, commit: str, old: str, new: str) -> str:
        made = self.draft().replay(old, new, commit)
        return commit if made.conflicts or made.is_empty else made.id

    @property
    def own_revisions(self) -> str:
        return f"({union(self.bases)}..{self.head})"

    @cached_property
    def own(self) -> list[Commit]:
        """The own commits that the target has not had, newest first."""
        return [] if self.bases == [self.head] else self._jj.log(self.own_revisions)

    @property
    def has_merges(self) -> bool:
        return any(len(it.parents) > 1 for it in self.own)
