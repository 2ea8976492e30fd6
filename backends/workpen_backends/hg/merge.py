"""Merging into the main checkout. All that could go wrong is tried in a scratch share first."""

import os
from collections.abc import Collection, Sequence

from workpen import (
    Conflict,
    Delivery,
    Refused,
    UsageError,
    Workspace,
    failure,
    overlapping,
    read_json,
    write_json,
)
from workpen_backends.hg import history, layout, phases, shares, uncommitted, work
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import Hg, literal, nodes

_UNFINISHED = "merge.json"


class Merge(HgRepository):
    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        main, hg = self.hg, self.hg.at(workspace.path)
        self._conclude()
        parents = main.parents()
        if busy := work.operations(main, parents):
            raise Refused(f"the main checkout is in the middle of {busy[0].subject}; finish that")
        if not parents:
            raise UsageError(f"{main.root} has no revision checked out; run: hg update")
        head, tip = parents[0], hg.parents()[0]
        pending = uncommitted.to_commit(hg, workspace, skip, message)
        start = main.node(f"ancestor(id({head}), id({tip}))") or layout.NULL
        touched = {*main.status("--rev", start, "--rev", tip), *pending}
        _refuse_overlap(main, touched)
        touched.update(main.status("--rev", start, "--rev", head))  # a rename joins the two sides

        if pending:
            if start != head:  # try it first, because a conflict must not leave a new commit
                with uncommitted.scratch_copy(self, hg, pending, touched) as copy:
                    how = ("update", "--merge") if start == tip else ("merge", "--force")
                    self._combine(copy, *how, "--rev", head)
            tip = uncommitted.commit(hg, pending, str(message))
        elif start == tip:
            return self._nothing_to_merge(workspace)

        same_branch = len(set(main.log(nodes([head, tip]), "{branch}"))) == 1
        if squash:
            subjects = "\n".join(main.log(f"only({tip}, {head})", "* {desc|firstline}"))
            text = message or f"Squash {workspace.name}\n\n{subjects}"
            graft = ("graft", "--no-commit", "--base", start, "--rev", tip)
            result = self._commit_in_scratch(head, touched, graft, text)
            stored(workspace).setdefault("squashed", {})[tip] = result
        elif start == head and same_branch:
            result = tip
        else:
            text = f"Merge {workspace.branch}"
            result = self._commit_in_scratch(head, touched, ("merge", "--rev", tip), text)
        if result == head:
            return Delivery(f"{workspace.name} has nothing to merge")
        self._advance(head, result)
        return Delivery(f"merged {workspace.name} as {result[:12]}")

    def _nothing_to_merge(self, workspace: Workspace) -> Delivery:
        """Only what is checked out gets merged, and that need not be all of the work."""
        bookmarks = self.owner.bookmarks()
        own = bookmarks.get(str(workspace.branch), workspace.fork)
        tips = {own, *history.visited(workspace.path)}
        if left := history.History(self, workspace, bookmarks).at_risk(tips):
            raise Refused(
                f"nothing was merged, because {workspace.name} has moved away from its commits;"
                f" run there: hg update {left[0].subject.split()[0]}"
            )
        return Delivery(f"{workspace.name} has nothing to merge")

    def _commit_in_scratch(
        self, head: str, files: Collection[str], command: Sequence[str], message: str
    ) -> str:
        """Run `command` on `head` and commit the outcome, away from the user's checkout."""
        no_hooks = self.hg.hooks_off()  # they would find only a few of the files
        with shares.scratch(self, "merge", files) as share:
            shares.update(self.hg, share, head, no_hooks)
            self._combine(share, *command)
            share("commit", "--subrepos", f"--message={message}", config=no_hooks, ok=(0, 1))
            return share.parents()[0]

    def _combine(self, share: Hg, *command: str) -> None:
        config = {"experimental.merge.checkpathconflicts": "true"} | self.hg.hooks_off()
        result = share(*command, "--tool=:merge", config=config, ok=None)
        conflicts = work.unresolved(share)
        for path in layout.subrepositories(share.root):
            conflicts += (f"{path}/{file}" for file in work.unresolved(share.at(share.root / path)))
        if conflicts:
            raise Conflict("nothing was merged, because these files conflict", conflicts)
        if result.status:
            raise failure(f"hg {command[0]}", result)

    def _advance(self, head: str, result: str) -> None:
        """The only step that writes to the user's checkout, and only to files that are unedited."""
        main = self.hg
        # Asked again: the merge may have followed a rename, and the user may have gone on working.
        _refuse_overlap(main, main.status("--rev", head, "--rev", result))
        if main.parents() != [head]:
            raise Refused("nothing was merged: the main checkout moved meanwhile; try again")
        rest = [result, layout.active_bookmark(main.root), bool(main.log(". and secret()"))]
        write_json(self.context.state / _UNFINISHED, rest)
        try:
            config = {"commands.update.check": "noconflict"}
            main.alone("update", "--quiet", "--rev", result, config=config, finish=True)
        finally:
            self._conclude()

    def _conclude(self) -> None:
        """Give a merge the user's bookmark and phase. After a kill, the next merge does it."""
        main, note = self.hg, self.context.state / _UNFINISHED
        result, bookmark, was_secret = read_json(note, [None, "", False])
        if result and main.parents() == [result]:
            if bookmark:
                with self.context.lock():
                    self.change_bookmarks("--force", "--", bookmark, hg=main)
            if not was_secret:
                phases.make_draft(main)
        note.unlink(missing_ok=True)


def _refuse_overlap(main: Hg, touched: Collection[str]) -> None:
    """Refuse if writing `touched` would meet an edit, or a file that hg does not track."""
    present = [path for path in touched if os.path.lexists(main.root / path)]
    dirty = {*main.status(), *(main.status("--ignored", *literal(present)) if present else ())}
    if overlap := overlapping(dirty, touched):
        raise Conflict("nothing was merged, because you have uncommitted edits to", overlap)
