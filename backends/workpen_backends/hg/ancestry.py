"""How a workspace's commits stand to another commit: which are new to it, and whose they are."""

from functools import cached_property

from workpen import History, Workspace
from workpen_backends.hg import commits, history, layout, reverts
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import Hg, nodes


class Ancestry(History):
    """The workspace's `tip` beside `target`'s `head`. Neither repository needs the other's."""

    def __init__(
        self, repository: HgRepository, workspace: Workspace, tip: str, target: Hg, head: str
    ) -> None:
        self._repository, self._workspace = repository, workspace
        self.clone, self.tip = repository.clone(workspace), tip
        self.target, self.head = target, head
        self._own = history.own(workspace)

    @cached_property
    def ahead(self) -> list[str]:
        """The commits up to `tip` that are not in the history of `head`."""
        if self.tip == self.head:
            return []
        return commits.lacking(self.clone, self.target, [self.tip], within=f"::id({self.head})")

    @cached_property
    def _shared(self) -> list[str]:
        """The newest commits that both histories have."""
        ahead = nodes(self.ahead)
        return (
            self.clone.log(f"sort(heads(::id({self.tip}) - {ahead}))") if self.ahead else [self.tip]
        )

    @property
    def common(self) -> str:
        return self._shared[-1] if self._shared else layout.NULL

    @property
    def behind(self) -> int:
        if self.head in self._shared:
            return 0
        return len(self.target.log(f"only(id({self.head}), {nodes(self._shared)})", ""))

    @cached_property
    def start(self) -> str:
        """The commit from which the changes that `head` lacks are counted."""
        if self.reverted:
            return self.reverted
        if self._dealt_with and self.common != layout.NULL:
            has_caught_up = not self.clone.is_ancestor(self.common, self._dealt_with)
            return self.common if has_caught_up else self._dealt_with
        return self._dealt_with or self.common

    @property
    def replays(self) -> bool:
        """Whether a plain merge would go wrong, so that the commits have to be copied."""
        return self.start != self.common or bool(self._dealt_with and not self.reverted)

    @cached_property
    def new(self) -> list[str]:
        """The commits whose changes `head` lacks, oldest first."""
        old = f"::{nodes([*self._shared, self._dealt_with])}"
        if self.reverted:
            old = f"({old} - ({self._own} - ::id({self.reverted})))"
        return self.clone.log(f"sort(::id({self.tip}) - {old})")

    @cached_property
    def others(self) -> list[str]:
        """Those of `new` that are not the workspace's own."""
        return self.clone.log(f"sort({nodes(self.new)} - {self._own})") if self.new else []

    @property
    def theirs(self) -> list[str]:
        """Where the commits have to be copied, other people's are copied along."""
        return [] if self.replays else self.others[-1:]

    @property
    def to_copy(self) -> list[str]:
        return self.own if self.theirs else self.new

    @property
    def has_merges(self) -> bool:
        return bool(self.to_copy and self.clone.node(f"{nodes(self.to_copy)} and merge()"))

    @cached_property
    def own(self) -> list[str]:
        others = set(self.others)
        return [node for node in self.new if node not in others]

    @cached_property
    def reverted(self) -> str | None:
        """If the user has backed out work that had landed: the commit just before that work."""
        landed = self._dealt_with or self.common
        result = self._squashed.get(landed, landed)
        if result == self.head or landed in self._rewritten:
            return None
        work = reverts.Landed(self.clone, self._own, landed, self.target, result)
        return work.reverted_from(self.head)

    @cached_property
    def _dealt_with(self) -> str | None:
        """The newest of `ahead` that must not land, although `head` does not have it."""
        done = [*self._rewritten, *self._squashed]
        return self.clone.node(nodes(done)) if done else None

    @cached_property
    def _rewritten(self) -> set[str]:
        """The user's own commits that they have amended, rebased or stripped since."""
        if not (self.ahead and (inherited := layout.inherited(self.clone.root))):
            return set()
        theirs = self.clone.log(f"{nodes(self.ahead)} and ::{nodes(inherited)} - public()")
        return set(theirs) - set(self._repository.hg.log(f"{nodes(theirs)} - obsolete()"))

    @cached_property
    def _squashed(self) -> dict[str, str]:
        """Those of `ahead` that a merge has landed as other commits, with the last of those."""
        workspaces, context = [self._workspace], self._repository.context
        if {self._workspace.base, *stored(self._workspace).get("bases", ())} & set(self.ahead):
            workspaces[:0] = (*context.trashed(), *context.live())  # it builds on another's work
        known = {k: v for it in workspaces for k, v in stored(it).get("squashed", {}).items()}
        found = {old: known[old] for old in self.ahead if old in known}
        landed = self.target.log(f"{nodes(found.values())} and ::id({self.head})") if found else []
        return {
            old: new
            for old, new in found.items()
            # Once the workspace has merged the copy, a plain merge is right again.
            if new in landed and not self.clone.log(f"id({new}) and only({self.tip}, {old})")
        }
