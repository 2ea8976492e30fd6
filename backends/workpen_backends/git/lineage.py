"""Which part of a workspace's history is its own work, and which part a target has dealt with."""

from collections.abc import Sequence
from functools import cached_property

from workpen import Workspace
from workpen_backends.git.commits import Commits
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import GitRepository, Landed, stored


class Lineage:
    def __init__(
        self,
        repository: GitRepository,
        workspace: Workspace,
        commits: Commits,
        head: str,
        target: str,
    ) -> None:
        self._repository, self._workspace = repository, workspace
        self._commits, self._git = commits, commits.git
        self.head, self.target = head, target

    @cached_property
    def start(self) -> str:
        """The commit from which the work counts that the target lacks."""
        if self.head == self._workspace.fork:
            return self.head
        if self.reverted:
            return self.reverted["start"]
        start, *others = self._shared_with([self.target, *self._sources, *self._dealt_with])
        for other in others:
            start = self._commits.make(self._commits.merge(start, other).tree, [start, other])
        return start

    @cached_property
    def theirs(self) -> list[str]:
        """The newest commits of other people's that the workspace has and the target lacks."""
        sources = [it for it in self._sources if it not in self.rewritten]
        found = self._shared_with([self.target, *sources])
        return [it for it in found if not self._git.is_ancestor(it, self.target)]

    @cached_property
    def replays(self) -> bool:
        """Whether a plain merge would bring commits back, or leave reverted ones out."""
        return bool(self.reverted or self._dealt_with or self.rewritten)

    @cached_property
    def own(self) -> list[str]:
        """Oldest first."""
        return self._commits.listing("--reverse", "--topo-order", self.head, f"^{self.start}")

    @cached_property
    def has_merges(self) -> bool:
        return bool(self._commits.listing("--merges", "-1", self.head, f"^{self.start}"))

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
        return [*self._bases, *self._upstream]

    @cached_property
    def rewritten(self) -> list[str]:
        """The bases that their owner has since amended, rebased, squashed or dropped."""
        followed = [it for it, ref in self._bases.items() if ref and it != self.target]
        lost = (
            self._commits.listing(*followed, "--not", self.target, *self._upstream)
            if followed
            else ()
        )
        return [it for it in followed if it in lost and self._git.is_ancestor(it, self.head)]

    @cached_property
    def _landings(self) -> list[Landed]:
        """Earlier merges of these commits into this target, the latest first."""
        return [
            landed
            for landed in reversed(stored(self._workspace).get("landed", []))
            if all(self._git.commits(landed["start"], landed["tip"], landed["result"]))
            and self._git.is_ancestor(landed["result"], self.target)
            and self._git.is_ancestor(landed["tip"], self.head)
        ]

    @cached_property
    def _dealt_with(self) -> list[str]:
        """The last commit that the target has taken as a squash or as a copy."""
        tips = (landed["tip"] for landed in self._landings[:1])
        return [tip for tip in tips if not self._git.is_ancestor(tip, self.target)]

    @cached_property
    def reverted(self) -> Landed | None:
        """The earliest of the latest merges, if the target has taken all of those back."""
        found = None
        for landed in self._landings or self._merged_by_hand():
            is_absent = landed["result"] != self.target and self._lacks(self.target, landed)
            if not is_absent or self._lacks(self.head, landed):
                break
            found = landed
        return found

    def _merged_by_hand(self) -> list[Landed]:
        fork, head = self._workspace.fork, self.head
        if not self._git.is_ancestor(head, self.target) or head in self._bases:
            return []
        return (
            [Landed(start=fork, tip=head, result=head, is_whole=True)] if self._made_here() else []
        )

    def _made_here(self) -> bool:
        """A workspace that has only pulled holds other people's commits, which may be reverted."""
        log = ("log", "--walk-reflogs", "--max-count=1", "--format=%gs", "HEAD", "--")
        return self._repository.refs_of(self._workspace)(*log).text.startswith("commit")

    def _lacks(self, commit: str, landed: Landed) -> bool:
        """Whether reverting the work once more would change nothing."""
        return self._commits.changes_nothing(commit, landed["start"], landed["tip"])

    @property
    def is_whole(self) -> bool:
        """False if a merge was reverted, or if a merge driver has left some of the work out."""
        return not self.reverted and all(it["is_whole"] for it in self._landings[:1])

    def _shared_with(self, commits: Sequence[str]) -> list[str]:
        found = self._git.recall(
            "merge-base", "--all", self.head, *sorted(set(commits))
        ).text.split()
        return found or [self._workspace.fork]
