"""What git can tell of a workspace's history, for the core to find its own work in."""

from collections.abc import Sequence
from functools import cached_property

import workpen
from workpen_backends.git.earlier_merges import EarlierMerges
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import stored


class Lineage(EarlierMerges, workpen.Lineage):
    @property
    def sources(self) -> list[str]:
        return [*self._followed, *self._upstream]

    def newest_shared(self, others: Sequence[str]) -> list[str]:
        return self._git.recall("merge-base", "--all", self.head, *sorted(set(others))).text.split()

    def join(self, commits: Sequence[str]) -> str:
        joined, *others = commits
        for other in others:
            joined = self._commits.make(self._commits.merge(joined, other).tree, [joined, other])
        return joined

    def with_change(self, commit: str, old: str, new: str) -> str:
        outcome = self._commits.merge(commit, new, old)
        applies = outcome.is_clean and outcome.tree != self._commits.tree_of(commit)
        return self._commits.make(outcome.tree, [commit]) if applies else commit

    def is_rewritten(self, commit: str) -> bool:
        """Only by the user or on the server. Another workspace's branch comes and goes."""
        ref, context = self._followed.get(commit), self.context
        if not ref or not self._git.commit(ref):
            return False
        if any(ref == f"refs/heads/{it.branch}" for it in (*context.live(), *context.trashed())):
            return False
        return not any(self.is_ancestor(commit, tip) for tip in self._upstream)

    @cached_property
    def own(self) -> list[str]:
        """Oldest first."""
        return self._commits.listing("--reverse", "--topo-order", self.head, f"^{self.base}")

    @cached_property
    def has_merges(self) -> bool:
        return bool(self._commits.listing("--merges", "-1", self.head, f"^{self.base}"))

    @cached_property
    def _followed(self) -> dict[str, str | None]:
        """What the workspace was made from or synced with, and the branch that it was on."""
        bases = {self.workspace.fork: None, **stored(self.workspace).get("bases", {})}
        return {it: bases[it] for it in self._git.commits(*bases) if it}

    @cached_property
    def _upstream(self) -> list[str]:
        """Where the branches that the workspace follows stand now."""
        refs = set(filter(None, self._followed.values()))
        tips = self._git.commits(*refs) if refs else []
        return list(filter(None, [Remote(self._repository).last_known_tip(), *tips]))
