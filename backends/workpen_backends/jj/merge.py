"""The commits that a merge, a squash or a rebase puts below the target's working copy."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import Method, Refused, argument, summary, write_atomically
from workpen_backends.jj.landing import JjTrial
from workpen_backends.jj.lineage import sources
from workpen_backends.jj.remote import UPSTREAM, Remote
from workpen_backends.jj.repository import Landing, stored
from workpen_backends.jj.runner import Commit, union, versions

if TYPE_CHECKING:
    from workpen_backends.jj.changes import JjChanges

_LANDINGS_KEPT = 20
_ARRIVALS = "arrived-bookmarks.json"


class MergeTrial(JjTrial):
    def __init__(self, changes: "JjChanges", method: Method, message: str | None) -> None:
        super().__init__(changes, changes.target, into := changes.scope.into)
        lineage, head = changes.lineage, changes.target.head
        self._message, self._name = message, argument(changes.workspace.name)
        if lineage.reverted or (method == "merge" and lineage.is_copied and lineage.has_merges):
            method = "squash"
        elif method == "merge" and lineage.is_copied:
            method = "rebase"
        if method == "rebase" and lineage.has_merges:
            raise Refused(
                f"nothing was merged, because {self._name} has merge commits, which cannot be"
                f" copied\nRun: workpen merge --squash {self._name}"
            )
        bookmarks = [] if into else self._bookmarks()
        self._method, self._branch = method, bookmarks[0] if len(bookmarks) == 1 else None
        if bookmarks[1:]:
            self.advice = (
                f"No bookmark moves along, because there are several: {summary(bookmarks)}"
            )
        self.into = into.name if into else self._branch or "the main checkout"
        self.onto = head if into else None
        self._work_out()
        if lineage.theirs:
            self.others = list(
                map(str, self._backend.reader.log(f"{head}..{union(lineage.theirs)}"))
            )

    def _work_out(self) -> None:
        changes, head, is_merge = self._changes, self._checkout.head, self._method == "merge"
        result = self._joined(head, [changes.tip]) if is_merge else self._copied()
        self._arrive_at(head, result, result.id)
        self._is_drafted = result.id not in (changes.head, *changes.lineage.theirs)
        self.edited = {*self.edited, *changes.target.changed_among(self.paths)}
        self.is_empty = result.id == head or not (self.paths or is_merge)
        self.note["bookmark"] = self._branch

    def _read(self, commit: str) -> Commit:
        changes = self._changes
        is_drafted = commit == changes.tip and commit not in (changes.head, changes.own.top.id)
        return (changes.draft.jj if is_drafted else self._backend.reader).log(commit)[0]

    def _joined(self, head: str, others: list[str]) -> Commit:
        """The merge, or where one commit has all the others, that one."""
        others = [it for it in others if not self._trees.is_ancestor(it, head)]
        if not others or (not others[1:] and self._trees.is_ancestor(head, others[0])):
            return self._read(others[0] if others else head)
        is_work = others == [self._changes.tip]
        message = f"Merge {self._changes.workspace.name if is_work else others[0][:12]}"
        return self._changes.draft.new([head, *others], (is_work and self._message) or message)

    def _copied(self) -> Commit:
        """Other people's commits land as they are, and the work goes on top."""
        changes, lineage = self._changes, self._changes.lineage
        onto = self._joined(changes.target.head, lineage.theirs)
        if changes.start == changes.tip:
            return onto
        if self._method == "rebase":
            if changes.start == onto.id:
                return self._read(changes.tip)
            return changes.draft.copy(f"{changes.start}..{changes.tip}", onto.id)[0]
        subjects = (f"* {it.subject}" for it in reversed(lineage.own))
        message = self._message or "\n".join([f"Squash {changes.workspace.name}", "", *subjects])
        squashed = changes.draft.replay(changes.start, changes.tip, onto.id, message)
        return onto if squashed.is_empty else squashed

    def _bookmarks(self) -> list[str]:
        """Those of the main checkout, without any that is a workspace's or came with its work."""
        context, head = self._backend.context, self._read(self._checkout.head)
        worktrees = self._backend.git("worktree", "list", "--porcelain", "-z").fields
        linked = worktrees[worktrees.index("") :]
        taken = {*context.forks, *(it.branch for it in context.live())}
        taken.update(self._arrivals.get(head.change, ()))
        free = (it for it in head.bookmarks if it not in taken)
        return [it for it in free if f"branch refs/heads/{it}" not in linked]

    @cached_property
    def _arrivals(self) -> dict[str, list[str]]:
        """For the change ids of the last results: the bookmarks that were on them already."""
        file = self._backend.context.state / _ARRIVALS
        return json.loads(file.read_bytes()) if file.is_file() else {}

    def _note_arrivals(self) -> None:
        if self._workspace or not self.result.bookmarks:
            return
        names = sorted({*self.result.bookmarks} - Remote(self._backend).trunk_names)
        kept = [*self._arrivals.items(), (self.result.change, names)][-_LANDINGS_KEPT:]
        content = json.dumps(dict(kept)).encode()
        write_atomically(self._backend.context.state / _ARRIVALS, content, 0o666, flush=True)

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
                raise Refused(
                    f"nothing was merged, because {self._name} is built on a divergent commit: {it}"
                    "\nTo move the work to its other version, run there: jj rebase --source"
                    f" 'roots({it.id[:12]}..@)' --onto {(landed or jj.ids(others))[0][:12]}"
                )

    def _require_no_conflicts(self) -> None:
        """jj can store a conflict in any commit, and then refuses to push what is built on it."""
        if self.conflicts or self.is_empty:
            return
        jj = self._changes.draft.jj if self._is_drafted else self._backend.reader
        found = jj.log(f"{self._checkout.head}..{self.result.id} & conflicts()")
        if found:
            raise Refused(
                "nothing was merged, because a commit on the way would have conflicts in"
                f" {summary(found[-1].conflicts)}\nThe end result has none. Run: workpen merge"
                f" --squash {self._name}"
            )

    def check_out(self, folder: Path) -> None:
        self._changes.check_out_commit(self.result.id, folder)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        changes, facts = self._changes, stored(self._changes.workspace)
        # jj takes a workspace for stale if a short line of operations joins a long one beside it,
        # as it would after a long `check`. So the same result is made again, in a new draft.
        if self._is_drafted and changes.draft.is_behind:
            changes.renew_draft()
            self._work_out()
        self._note_arrivals()
        landing = Landing(base=changes.lineage.bases[0], tip=changes.tip, result=self.result.change)
        facts["landed"] = [*facts["landed"], landing][-_LANDINGS_KEPT:]
