"""Which part of a workspace's history is its own work, and which part a target has dealt with."""

from collections.abc import Sequence
from functools import cached_property

from workpen import Workspace
from workpen_backends.git.commits import Commits
from workpen_backends.git.earlier_merges import EarlierMerges
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import GitRepository, stored


class Lineage:
    def __init__(
        self,
        repository: GitRepository,
        workspace: Workspace,
        commits: Commits,
        head: str,
        target: str,
        replaced: Sequence[str] = (),
    ) -> None:
        """`replaced` are other people's commits for which `target` stands."""
        self._replaced = replaced
        self._repository, self._workspace = repository, workspace
        self._commits, self._git = commits, commits.git
        self._earlier = EarlierMerges(repository, workspace, commits, head, target)
        self.head, self.target = head, target

    @cached_property
    def base(self) -> str:
        """The commit below the own commits that the target has not had."""
        if self.head == self._workspace.fork:
            return self.head
        base, *others = self._shared_with([self.target, *self._sources, *self._earlier.copied])
        for other in others:
            base = self._commits.make(self._commits.merge(base, other).tree, [base, other])
        return base

    @cached_property
    def start(self) -> str:
        """The files from which the work counts: `base`, less what the target has reverted."""
        start = self.base
        for merge in self._earlier.reverted:
            outcome = self._commits.merge(start, merge["start"], merge["tip"])
            if outcome.is_clean and outcome.tree != self._commits.tree_of(start):
                start = self._commits.make(outcome.tree, [start])
        return start

    @property
    def reapplies(self) -> bool:
        """Whether some of the work was merged and reverted, so that no commit stands for it."""
        return self.start != self.base

    @cached_property
    def theirs(self) -> list[str]:
        """The newest commits of other people's that the workspace has and the target lacks."""
        return [it for it in self._foreign if it not in self.dropped]

    @cached_property
    def dropped(self) -> list[str]:
        """Other people's commits that were amended, rebased or squashed since, and stay behind."""
        return [
            it
            for it in self._foreign
            if it in self._replaced
            or self._is_rewritten(it)
            or self._earlier.copied_with_another(it)
        ]

    @cached_property
    def _foreign(self) -> list[str]:
        found = self._shared_with([self.target, *self._sources])
        return [it for it in found if not self._git.is_ancestor(it, self.target)]

    def _is_rewritten(self, commit: str) -> bool:
        """Only by the user or on the server. Another workspace's branch comes and goes."""
        ref, context = self._bases.get(commit), self._repository.context
        if not ref or not self._git.commit(ref):
            return False
        if any(ref == f"refs/heads/{it.branch}" for it in (*context.live(), *context.trashed())):
            return False
        return not any(self._git.is_ancestor(commit, tip) for tip in self._upstream)

    @property
    def replays(self) -> bool:
        """Whether a plain merge would bring commits back, or leave reverted work out."""
        return bool(self.reapplies or self._earlier.copied or self.dropped)

    @cached_property
    def own(self) -> list[str]:
        """Oldest first."""
        return self._commits.listing("--reverse", "--topo-order", self.head, f"^{self.base}")

    @cached_property
    def has_merges(self) -> bool:
        return bool(self._commits.listing("--merges", "-1", self.head, f"^{self.base}"))

    @cached_property
    def _bases(self) -> dict[str, str | None]:
        """What the workspace was made from or synced with, and the branch that it was on."""
        bases = {self._workspace.fork: None, **stored(self._workspace).get("bases", {})}
        return {it: bases[it] for it in self._git.commits(*bases) if it}

    @cached_property
    def _upstream(self) -> list[str]:
        """Where the branches that the workspace follows stand now."""
        refs = set(filter(None, self._bases.values()))
        tips = self._git.commits(*refs) if refs else []
        return list(filter(None, [Remote(self._repository).last_known_tip(), *tips]))

    @property
    def _sources(self) -> list[str]:
        return [*self._bases, *self._upstream, *self._replaced]

    def _shared_with(self, commits: Sequence[str]) -> list[str]:
        found = self._git.recall("merge-base", "--all", self.head, *sorted(set(commits)))
        return found.text.split() or [self._workspace.fork]
