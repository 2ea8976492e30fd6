"""Which part of a workspace's history is its own work, and which part a target has dealt with.

This is for a VCS whose workspaces share one store of commits. The backend answers the questions
that are abstract here, and the record of its merges is kept in `workspace.data["landed"]`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NotRequired, TypedDict

from workpen.backend.base import Context
from workpen.backend.merging import History
from workpen.model import Status, Workspace

_KEPT = 20
_LOOKED_AT = 5
"""How many of the latest merges are checked for a revert."""


class Landed(TypedDict):
    """One merge of the commits from `start` to `tip`. It counts while a target has `result`."""

    start: str
    tip: str
    before: str
    """Where the target stood."""
    result: str
    is_whole: bool
    """False if the merge has left some of the work out, as a merge driver may."""
    change: NotRequired[str]
    """A name for the result that lasts when it is rewritten, in a VCS that has those."""


class EarlierMerges(ABC):
    """What has become, in `target`, of the merges that a workspace at `head` has been through."""

    def __init__(self, context: Context, workspace: Workspace, head: str, target: str) -> None:
        self.context, self.workspace, self.head, self.target = context, workspace, head, target

    @abstractmethod
    def find(self, names: Collection[str]) -> Mapping[str, Sequence[str]]:
        """The commits that each id or `Landed.change` names. Leave out those that are gone."""

    @abstractmethod
    def is_ancestor(self, older: str, newer: str) -> bool:
        """True for the same commit too."""

    @abstractmethod
    def has_change(self, commit: str, old: str, new: str) -> bool:
        """Whether `commit` has all that has changed from `old` to `new`."""

    def by_hand(self) -> list[Landed]:
        """A merge that the user has made without workpen, if the VCS can tell."""
        return []

    def is_called_reverted(self, merge: Landed, since: str) -> bool:
        """Whether a commit of the target's after `since` says that it reverts some of `merge`."""
        return False

    @cached_property
    def recorded(self) -> list[Landed]:
        """Those that the target has, the latest first."""
        return self._in_target(self.workspace)

    def _in_target(self, workspace: Workspace) -> list[Landed]:
        merges: list[Landed] = workspace.data.get("landed", [])
        names = [(it["tip"], it.get("change", it["result"])) for it in merges]
        found = self.find({name for pair in names for name in pair}) if merges else {}
        return [
            merge
            for merge, (tip, result) in zip(reversed(merges), reversed(names), strict=True)
            if tip in found
            and any(self.is_ancestor(it, self.target) for it in found.get(result, ()))
        ]

    @cached_property
    def copied(self) -> list[str]:
        """The last commit of the head's that the target has taken as a squash or as a copy."""
        tips = (it["tip"] for it in self.recorded if self.is_ancestor(it["tip"], self.head))
        latest = next(tips, None)
        return [latest] if latest and not self.is_ancestor(latest, self.target) else []

    def copied_with_another(self, commit: str) -> bool:
        """Whether another workspace's merge has given the target what `commit` holds."""
        everyone = (*self.context.live(), *self.context.trashed())
        landed = (merge for it in everyone if it != self.workspace for merge in self._in_target(it))
        return any(self.is_ancestor(commit, merge["tip"]) for merge in landed)

    @cached_property
    def reverted(self) -> list[Landed]:
        """The merges that the target has reverted since the latest one, which left nothing out."""
        merges = self.recorded[:_LOOKED_AT] or self.by_hand()
        if not merges or (latest := merges[0]["result"]) == self.target:
            return []
        found = self.find({latest, *(it["start"] for it in merges)})
        latest = latest if latest in found else merges[0]["tip"]
        return [it for it in merges if it["start"] in found and self._is_reverted(it, latest)]

    def _is_reverted(self, merge: Landed, latest: str) -> bool:
        """By content, or where its lines were edited again, by what the revert has written."""
        start, tip = merge["start"], merge["tip"]
        if self.has_change(self.target, tip, start):
            return not self.has_change(latest, tip, start)
        is_named = self.is_called_reverted(merge, latest)
        return is_named and not self.has_change(self.target, start, tip)

    @property
    def are_whole(self) -> bool:
        """False if one was reverted, or if the latest has left some of the work out."""
        return not self.reverted and all(it["is_whole"] for it in self.recorded[:1])


class Lineage(EarlierMerges, History):
    replaced: Sequence[str] = ()
    """Other people's commits for which `target` stands, as after a forced push."""

    @property
    @abstractmethod
    def sources(self) -> Sequence[str]:
        """Other people's history: what the workspace was made from, synced with, or follows."""

    @abstractmethod
    def newest_shared(self, others: Sequence[str]) -> list[str]:
        """The newest commits that the head shares with any of these commits and `sources`."""

    @abstractmethod
    def join(self, commits: Sequence[str]) -> str:
        """A scratch commit that merges these, with any conflicts left in it."""

    @abstractmethod
    def with_change(self, commit: str, old: str, new: str) -> str:
        """A scratch commit on `commit` with that change; itself if that conflicts or is empty."""

    def is_rewritten(self, commit: str) -> bool:
        """Whether the owner of one of `sources` has replaced it, in a VCS that lets it stay."""
        return False

    def _shared_with(self, *commits: str) -> list[str]:
        others = [self.target, *self.sources, *self.replaced, *commits]
        return self.newest_shared(others) or [self.workspace.fork]

    @cached_property
    def bases(self) -> list[str]:
        """The newest commits below the own commits that the target has not had."""
        if self.head == self.workspace.fork:
            return [self.head]
        return self._shared_with(*self.copied) if self.copied else self._shared

    @cached_property
    def base(self) -> str:
        return self.join(self.bases) if self.bases[1:] else self.bases[0]

    @cached_property
    def start(self) -> str:
        """The files from which the work counts: `base`, less what the target has reverted."""
        start = self.base
        for merge in self.reverted:
            start = self.with_change(start, merge["tip"], merge["start"])
        return start

    @cached_property
    def _shared(self) -> list[str]:
        return self._shared_with()

    @cached_property
    def _foreign(self) -> list[str]:
        return [it for it in self._shared if not self.is_ancestor(it, self.target)]

    @cached_property
    def dropped(self) -> list[str]:
        """Other people's commits that were amended, rebased or squashed since, and stay behind."""
        return [
            it
            for it in self._foreign
            if it in self.replaced or self.is_rewritten(it) or self.copied_with_another(it)
        ]

    @property
    def theirs(self) -> list[str]:
        return [it for it in self._foreign if it not in self.dropped]

    @property
    def reapplies(self) -> bool:
        return bool(self.reverted) and self.start != self.base

    @property
    def replays(self) -> bool:
        return bool(self.reapplies or self.copied or self.dropped)

    @property
    def is_up_to_date(self) -> bool:
        """For a sync. A target that the user has only reset is no reason to go back."""
        return self.is_ancestor(self.target, self.head) and not (self.reapplies or self.replaced)

    def status(self, own: int, mains: Sequence[str], *, was_pushed: bool) -> Status:
        """Whether the work has `landed`, and how many of its `own` commits are `unmerged`.

        `own` counts those above `bases`. `mains` are the main checkout's head and the default
        branch's tip, and either may have got the commits as a squash.
        """
        is_squashed = own > 0 and any(self.has_change(it, self.bases[0], self.head) for it in mains)
        if own and not is_squashed:
            return Status(unmerged=own)
        was_sent = is_squashed or bool(self.recorded) or was_pushed
        return Status(landed=was_sent and self.are_whole)

    def note_merge(self, result: str, *, is_whole: bool = True, change: str = "") -> None:
        """Call this in `Trial.prepare`. If the merge then fails, the note does no harm."""
        landed = Landed(
            start=self.start, tip=self.head, before=self.target, result=result, is_whole=is_whole
        )
        if change:
            landed["change"] = change
        self.workspace.data["landed"] = [*self.workspace.data.get("landed", []), landed][-_KEPT:]
