"""The commits that a merge, a squash or a rebase puts below the target's working copy."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import Bookmarks, MergePlan, Method, refusals, summary
from workpen_backends.jj.landing import JjTrial
from workpen_backends.jj.lineage import sources
from workpen_backends.jj.remote import UPSTREAM, Remote
from workpen_backends.jj.runner import Commit, union, versions

if TYPE_CHECKING:
    from workpen_backends.jj.changes import JjChanges


class MergeTrial(JjTrial):
    def __init__(self, changes: "JjChanges", method: Method, message: str | None) -> None:
        super().__init__(changes, changes.target, into := changes.scope.into)
        lineage, head = changes.lineage, changes.target.head
        self._plan = MergePlan(changes.workspace, lineage, method, message)
        self._bookmarks = found = None if into else self._find_bookmarks()
        self._branch = found.moving if found else None
        if found and found.advice:
            self.advice = found.advice
        self.into = into.name if into else self._branch or "the main checkout"
        self.onto = head if into else None
        self._work_out()
        if lineage.theirs:
            self.others = list(
                map(str, self._backend.reader.log(f"{head}..{union(lineage.theirs)}"))
            )

    def _work_out(self) -> None:
        changes, head = self._changes, self._checkout.head
        result = self._plan.build(self, changes.tip, changes.workspace.name)
        self._arrive_at(head, result, result.id)
        self._is_drafted = result.id not in (changes.head, *changes.lineage.theirs)
        self.edited = {*self.edited, *changes.target.changed_among(self.paths)}
        self.is_empty = result.id == head or self._plan.is_pointless(self.paths)
        self.note["bookmark"] = self._branch

    def _read(self, commit: str) -> Commit:
        changes = self._changes
        is_drafted = commit == changes.tip and commit not in (changes.head, changes.own.top.id)
        return (changes.draft.jj if is_drafted else self._backend.reader).log(commit)[0]

    def join(self, others: Sequence[str], message: str) -> Commit:
        head = self._checkout.head
        others = [it for it in others if not self._trees.is_ancestor(it, head)]
        if not others or (not others[1:] and self._trees.is_ancestor(head, others[0])):
            return self._read(others[0] if others else head)
        return self._changes.draft.new([head, *others], message)

    def copy(self, onto: Commit) -> Commit:
        start, tip = self._changes.lineage.start, self._changes.tip
        if start in (tip, onto.id):
            return onto if start == tip else self._read(tip)
        return self._changes.draft.copy(f"{start}..{tip}", onto.id)[0]

    def squash(self, onto: Commit, message: str) -> Commit:
        start, tip = self._changes.lineage.start, self._changes.tip
        made = onto if start == tip else self._changes.draft.replay(start, tip, onto.id, message)
        return onto if made.is_empty else made

    def subjects(self) -> list[str]:
        return [it.subject for it in reversed(self._changes.lineage.own)]

    def _find_bookmarks(self) -> Bookmarks:
        """To move one that a git worktree is on would change that worktree's HEAD."""
        head = self._read(self._checkout.head)
        worktrees = self._backend.git("worktree", "list", "--porcelain", "-z").fields
        linked = worktrees[worktrees.index("") :]
        names = (it for it in head.bookmarks if f"branch refs/heads/{it}" not in linked)
        return Bookmarks(self._backend.context, head.change, names)

    def require_sound_history(self) -> None:
        self._require_none_divergent()
        self._require_no_conflicts()

    def _require_none_divergent(self) -> None:
        """An old version of somebody's commit would bring back what they have taken out of it."""
        changes, head, jj = self._changes, self._checkout.head, self._backend.reader
        for it in jj.log(f"({head} | {UPSTREAM})..{changes.head} & divergent()"):
            others = f"({versions([it.change])} ~ {it.id})"
            landed = jj.ids(f"{others} & ::{head}")
            if landed or jj.ids(f"{it.id} & ::{sources(changes.workspace)}"):
                raise refusals.not_merged(
                    f"{changes.workspace.name} is built on a divergent commit: {it}",
                    "To move the work to its other version, run there: jj rebase --source"
                    f" 'roots({it.id[:12]}..@)' --onto {(landed or jj.ids(others))[0][:12]}",
                )

    def _require_no_conflicts(self) -> None:
        """jj can store a conflict in any commit, and then refuses to push what is built on it."""
        if self.conflicts or self.is_empty:
            return
        jj = self._changes.draft.jj if self._is_drafted else self._backend.reader
        if found := jj.log(f"{self._checkout.head}..{self.result.id} & conflicts()"):
            why = f"a commit on the way would have conflicts in {summary(found[-1].conflicts)}"
            raise refusals.needs_option(self._changes.workspace, f"{why}; the end result has none")

    @property
    def added(self) -> Collection[str]:
        return self._changes.added_by(self.result.id)

    def check_out(self, folder: Path) -> None:
        self._changes.check_out_commit(self.result.id, folder)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        changes = self._changes
        # jj takes a workspace for stale if a short line of operations joins a long one beside it,
        # as it would after a long `check`. So the same result is made again, in a new draft.
        if self._is_drafted and changes.draft.is_behind:
            changes.renew_draft()
            self._work_out()
        if self._bookmarks and self.result.bookmarks:
            arrived = {*self.result.bookmarks} - Remote(self._backend).trunk_names
            self._bookmarks.note_arrivals(self.result.change, arrived)
        changes.lineage.note_merge(self.result.id, change=self.result.change)
