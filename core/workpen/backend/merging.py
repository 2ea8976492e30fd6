"""For a VCS with local commits: which commits a merge or a sync makes, and what they say."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol, TypeVar

from workpen.backend import refusals
from workpen.backend.delivery import Method
from workpen.model import Workspace

Commit = TypeVar("Commit")


class History(ABC):
    """What the choice depends on: how a workspace's commits stand to a target's."""

    @property
    @abstractmethod
    def theirs(self) -> Sequence[str]:
        """The newest commits of other people's that the workspace has and the target lacks."""

    @property
    @abstractmethod
    def replays(self) -> bool:
        """Whether a plain merge would bring commits back, or leave reverted work out."""

    @property
    def reapplies(self) -> bool:
        """Whether some of the work was merged and reverted, so that no commit stands for it."""
        return False

    @property
    @abstractmethod
    def has_merges(self) -> bool:
        """Whether there is a merge among the commits that would be copied."""

    @property
    def forecast_method(self) -> Method:
        """The method that is never refused, and that gives the files which any other would."""
        return "squash" if self.replays else "merge"

    def sync_may_rebase(self, is_shared: Callable[[], bool]) -> bool:
        """Otherwise a sync merges. `is_shared` says if others have a commit that would be replaced.

        A rebase that meets a conflict gives way to a merge too, which may be clean.
        """
        return not (self.theirs or self.reapplies or self.has_merges or is_shared())


class CommitMaker(Protocol[Commit]):
    """Makes commits where no checkout sees them. `Commit` is whatever the backend likes."""

    def join(self, others: Sequence[str], message: str) -> Commit:
        """Merge these into the target's head. If one commit has all the rest, that one will do."""

    def copy(self, onto: Commit) -> Commit:
        """Copy the work's commits one by one, and return the last, or `onto` if there is none."""

    def squash(self, onto: Commit, message: str) -> Commit:
        """One commit with all the work, or `onto` if that has it already."""

    def subjects(self) -> Iterable[str]:
        """The first line of each of the work's commits, oldest first."""


class MergePlan:
    """`method` is the one that was asked for, unless that would give the wrong files."""

    def __init__(
        self, workspace: Workspace, history: History, method: Method, message: str | None
    ) -> None:
        self._workspace, self._history, self._message = workspace, history, message
        if history.reapplies:
            method = "squash"
        elif method == "merge" and history.replays:
            method = "rebase"
        self.method = method

    def build(self, maker: CommitMaker[Commit], tip: str, name: str) -> Commit:
        """What the target is to move to. Other people's commits land as they are, below the work.

        `tip` has all the work, which a merge commit calls `name`.
        """
        if self.method == "merge":
            return maker.join([tip], self.merge_message(name))
        self.require_possible()
        theirs = self._history.theirs
        onto = maker.join(theirs, self.joining_message(theirs))
        if self.method == "rebase":
            return maker.copy(onto)
        return maker.squash(onto, self.squash_message(maker.subjects()))

    def require_possible(self) -> None:
        if self.method == "rebase" and self._history.has_merges:
            why = f"{self._workspace.name} has merge commits, which cannot be copied"
            if self._history.replays:
                why += ", and builds on work that was rewritten, squashed or reverted"
            raise refusals.needs_option(self._workspace, why)

    def is_pointless(self, paths: Collection[str]) -> bool:
        """Given the files that would change. Only a plain merge is worth it for its history."""
        return not paths and self.method != "merge"

    def merge_message(self, name: str) -> str:
        return self._message or f"Merge {name}"

    @staticmethod
    def joining_message(theirs: Iterable[str]) -> str:
        return "Merge commit " + ", ".join(f"'{it[:12]}'" for it in theirs)

    def squash_message(self, subjects: Iterable[str]) -> str:
        lines = [f"Squash {self._workspace.name}", "", *(f"* {it}" for it in subjects)]
        return self._message or "\n".join(lines)
