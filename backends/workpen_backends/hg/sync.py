"""Bringing a workspace to a newer commit. Its commits move first, then its uncommitted work."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from workpen import Conflict, Refused, Snapshot, Trial, Workspace, mirror, overlapping
from workpen_backends.hg import commits, history, layout, merge, scratch, uncommitted
from workpen_backends.hg.ancestry import Ancestry
from workpen_backends.hg.draft import Draft
from workpen_backends.hg.landing import Landing, take_other
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import literal, nodes


def can_rebase(workspace: Workspace, past: Ancestry) -> bool:
    """A graft would move commits of another named branch onto the new base's."""
    given_out = {*history.published(workspace), *stored(workspace).get("merged_into", {}).values()}
    if not past.sync_may_rebase(lambda: bool(past.others or given_out.intersection(past.ahead))):
        return False
    branches = past.clone.log(nodes(past.new), "{branch}")
    return set(branches) <= set(past.target.log(past.head, "{branch}"))


class UpToDate(Trial):
    is_empty = True

    def __init__(self, into: str) -> None:
        self.into = into

    def stage(self, folder: Path) -> None:
        """There are no files to write."""

    def land(self, staged: Path) -> None:
        """There is nothing to change."""


class SyncTrial(Landing):
    def __init__(self, repository: HgRepository, draft: Draft, into: str) -> None:
        past = self._past = draft.past
        super().__init__(past.clone, past.tip, draft.clone, draft.folder)
        self._repository, self._workspace, self.into = repository, draft.workspace, into
        self._pending, self._replaced = draft.pending, list[str]()
        self._read = Snapshot(past.clone.root)
        self._read.add(draft.pending)

        conflicts: set[str] = set()
        try:
            self._after = [self._move_commits()]
            self._command = ["update", "--merge", "--rev", self._after[0]]
        except Conflict as conflict:
            conflicts.update(conflict.files)
            self._after = [past.tip, self._other_parent]
            self._command = ["merge", "--force", "--rev", self._other_parent]
        draft.take_pending()
        self._taken: list[str] = []
        with scratch.noting_changes(self.tried.root, self.paths):
            try:
                scratch.combine(self.tried, *self._command)
            except Conflict as conflict:
                self._taken = self._only_mode_changed(set(conflict.files) - conflicts)
                conflicts.update(set(conflict.files).difference(self._taken))
                take_other(self.tried, self._taken)
        self.conflicts, self.revision = conflicts, self._after[0]
        self.edited = self._in_the_way()
        commit = " && hg commit --subrepos" * (len(self._after) > 1)
        self.advice = f"When you have resolved them, run there: hg resolve --mark --all{commit}"
        # The merge takes in the uncommitted work, and `hg merge --abort` would discard it.
        self._copy = draft.workspace.home / "before-sync" if commit and self._pending else None
        if self._copy:
            self.advice += f"\nA copy of the uncommitted files as they were is in {self._copy}"

    def _move_commits(self) -> str:
        past, hg = self._past, self.tried
        if can_rebase(self._workspace, past):
            with suppress(Conflict):  # a merge looks only at the last commit, and may be clean
                scratch.go_to(hg, past.head)
                result = merge.graft(hg, past.new) if past.new else past.head
                self._replaced = hg.log(f"{nodes(past.ahead)} - public()")
                return result
            (hg.root / ".hg/graftstate").unlink(missing_ok=True)
        self._other_parent = self._with_ancestor_at_start()
        if hg.is_ancestor(past.tip, self._other_parent) and merge.is_one_branch(
            hg, past.tip, self._other_parent
        ):
            return self._other_parent
        scratch.go_to(hg, past.tip)
        scratch.combine(hg, "merge", "--rev", self._other_parent)
        return scratch.commit(hg, f"Merge {self.into} into {self._workspace.branch}")

    def _with_ancestor_at_start(self) -> str:
        """The new base, or a child of it that a plain merge gets right. hg takes no merge base."""
        past, hg = self._past, self.tried
        if past.start == past.common:
            return past.head
        scratch.go_to(hg, past.head)
        if not hg.is_ancestor(past.start, past.head):
            hg("debugsetparents", past.head, past.start)
            return scratch.commit(hg, f"Note that {past.start[:12]} has been dealt with")
        try:
            scratch.combine(hg, "graft", "-f", "--no-commit", "--base", past.start, past.common)
        except Conflict as conflict:
            raise Refused(
                f"nothing was changed: work of {self._workspace.name} was backed out, and no longer"
                f" applies to {', '.join(conflict.files)}. To give it up, run there:"
                f" hg pull {past.target.root} && hg update --merge {past.head[:12]}"
            ) from None
        return scratch.commit(hg, "Bring back what was backed out")

    def _only_mode_changed(self, conflicts: set[str]) -> list[str]:
        """Until it is committed, hg takes a new mode for new content, which may not merge."""
        hg, tip = self._checkout, self._past.tip
        sources = self.tried.copies("--rev", tip, "--rev", self._after[-1])
        return [
            path
            for path in conflicts
            if len(self._after) == 1
            and (file := hg.root / (old := sources.get(path, path))).is_file()
            and not file.is_symlink()
            and hg.content(tip, old) == file.read_bytes()
        ]

    def _in_the_way(self) -> Collection[str]:
        """hg can merge the uncommitted work, but not what stays behind or is in a subrepository."""
        edited = uncommitted.in_the_way(self._checkout, self.paths, sources=False)
        return edited.difference(self._pending)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        past, data, root = self._past, stored(self._workspace), self._checkout.root
        data["bases"] = [
            *self.tried.log(f"{nodes(data.get('bases', ()))} - ::{past.head}"),
            past.head,
        ]
        if not (past.new or self._after == [past.head]):  # the merge adds nothing that could land
            data.setdefault("squashed", {})[self._after[0]] = past.head
        if not self._repository.makes_secrets:
            commits.make_draft(self.tried, self._after)
        branch = str(self._workspace.branch)
        self._write_note(self._after, layout.active_bookmark(root) or branch)
        self.note["replaced"], self.note["taken"] = self._replaced, self._taken
        if self._copy:
            self._copy.mkdir(exist_ok=True)
            mirror(root, self._copy, self._pending)
        if past.target is self._repository.hg:
            self.note["inherited"] = past.target.log(commits.landmarks(f"::{past.head}"))

    def land(self, staged: Path) -> None:
        written = (path for path in self._read if not self._read.unchanged(path))
        self._begin({*self._in_the_way(), *written})
        hg = self._checkout
        met = {*self.paths, *self.conflicts, *hg.status("--rev", ".", "--rev", self._after[-1])}
        uncommitted.track_loose(hg, overlapping(self._pending, met))
        self._complete([*self._command, "--tool=:merge"])
        if self.conflicts:  # hg has answered its own prompts, and marked those files as resolved
            standins = [f".hglf/{path}" for path in self.conflicts]
            names = [it for it in (*self.conflicts, *standins) if os.path.lexists(hg.root / it)]
            hg("resolve", "--unmark", *literal(names), ok=None)
