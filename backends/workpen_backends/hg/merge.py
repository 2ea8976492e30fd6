"""Merging into the main checkout. The result is made in a scratch clone, and only it is copied."""

import os
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from workpen import (
    Conflict,
    Delivery,
    Refused,
    UsageError,
    WorkpenError,
    Workspace,
    failure,
    overlapping,
    read_json,
    write_json,
)
from workpen_backends.hg import clones, commits, layout, uncommitted, work
from workpen_backends.hg.history import History
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import Hg, literal, nodes

_UNFINISHED = "merge.json"


class _Plan(NamedTuple):
    workspace: Workspace
    head: str
    """The main checkout's commit."""
    start: str
    """The commit from which the workspace's changes count."""
    replays: bool
    """Whether `start` is not in the history of `head`, so that a merge would bring it back."""
    squash: bool
    message: str | None


class Merge(HgRepository):
    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        self.migrate()
        main, clone = self.hg, self.clone(workspace)
        self._conclude()
        parents = main.parents()
        if busy := work.operations(main, parents):
            raise Refused(f"the main checkout is in the middle of {busy[0].subject}; finish that")
        if not parents:
            raise UsageError(f"{main.root} has no revision checked out; run: hg update")
        head, tip = parents[0], clone.parents()[0]
        pending = uncommitted.to_commit(clone, workspace, skip, message)

        with clones.scratch(self.context, clone, "merge") as scratch:
            commits.copy(main, scratch, [head])
            common = scratch.node(f"ancestor(id({head}), id({tip}))") or layout.NULL
            start = self._already_dealt_with(workspace, scratch, head, tip) or common
            plan = _Plan(workspace, head, start, start != common, squash, message)
            if start == tip and not pending:
                return self._nothing_to_merge(workspace, clone)
            touched = {*scratch.status("--rev", start, "--rev", tip), *pending}
            _refuse_overlap(main, touched)
            touched.update(scratch.status("--rev", start, "--rev", head))  # a rename joins the two
            if plan.replays:  # a later commit may have undone what an earlier one changed
                touched.update(_files_of(scratch, f"only({tip}, {start})"))
            clones.check_out_only(clone, scratch, tip if pending else head, touched)

            if pending:
                if start != head:  # try it first, because a conflict must not leave a new commit
                    uncommitted.replicate(clone, scratch, pending)
                    _result(scratch, plan, _commit(scratch, str(message)))
                tip = uncommitted.commit(clone, pending, str(message))
                commits.copy(clone, scratch, [tip])
            result = _result(scratch, plan, tip)
            if squash or plan.replays:
                stored(workspace).setdefault("squashed", {})[tip] = result
            if result == head:
                return Delivery(f"{workspace.name} has nothing to merge")
            self._advance(scratch, head, result)
        return Delivery(f"merged {workspace.name} as {result[:12]}")

    def _already_dealt_with(
        self, workspace: Workspace, scratch: Hg, head: str, tip: str
    ) -> str | None:
        """The newest ancestor of `tip` that must not land, although `head` does not have it.

        It is a commit that an earlier merge has squashed, or one of the user's own that they have
        amended, rebased or stripped since.
        """
        incoming, inherited = f"only({tip}, {head})", nodes(layout.inherited(workspace.path))
        theirs = scratch.log(f"{incoming} and ::{inherited} - public()")
        rewritten = set(theirs) - set(self.hg.log(f"{nodes(theirs)} - obsolete()"))
        squashed = stored(workspace).get("squashed", {})
        landed = scratch.log(f"{nodes(squashed.values())} and ::{head}")
        done = [*rewritten, *(old for old, new in squashed.items() if new in landed)]
        return scratch.node(f"{nodes(done)} and {incoming}")

    def _nothing_to_merge(self, workspace: Workspace, clone: Hg) -> Delivery:
        """Only what is checked out gets merged, and that need not be all of the work."""
        if left := History(self, workspace, clone).at_risk():
            raise Refused(
                f"nothing was merged, because {workspace.name} has moved away from its commits;"
                f" run there: hg update {left[0].subject.split()[0]}"
            )
        return Delivery(f"{workspace.name} has nothing to merge")

    def _advance(self, scratch: Hg, head: str, result: str) -> None:
        """The only step that writes to the user's repository, and only to unedited files."""
        main = self.hg
        # Asked again: the merge may have followed a rename, and the user may have gone on working.
        _refuse_overlap(main, scratch.status("--rev", head, "--rev", result))
        if main.parents() != [head]:
            raise Refused("nothing was merged: the main checkout moved meanwhile; try again")
        if not main.log(". and secret()"):
            _make_draft(scratch, [result])
        write_json(self.context.state / _UNFINISHED, [result, layout.active_bookmark(main.root)])
        copied = commits.copy(scratch, main, [result])
        try:
            config = {"commands.update.check": "noconflict"}
            main.alone("update", "--quiet", "--rev", result, config=config, finish=True)
        except WorkpenError:
            if main.parents() == [head] and not work.operations(main, [head]):
                _take_back(copied)
            raise
        finally:
            self._conclude()

    def _conclude(self) -> None:
        """Move the user's bookmark along with a merge. After a kill, the next merge does it."""
        note = self.context.state / _UNFINISHED
        result, bookmark, *_ = read_json(note, [None, ""])
        if bookmark and self.hg.parents() == [result]:
            self.hg("bookmarks", "--force", "--", bookmark)
        note.unlink(missing_ok=True)


def _result(scratch: Hg, plan: _Plan, tip: str) -> str:
    """Make the commit that the main checkout is to move to."""
    head, own = plan.head, f"only({tip}, {plan.head} + {plan.start})"
    others = f"{own} and (public() or ::id({plan.workspace.fork}))"
    if plan.squash and not plan.replays and (upstream := scratch.node(others)):
        # The workspace is ahead by other people's commits too. Those land as they are.
        head = _result(scratch, plan._replace(squash=False), upstream)
        ahead = plan._replace(head=head, start=upstream)
        return head if upstream == tip else _result(scratch, ahead, tip)
    is_one_branch = len(set(scratch.log(nodes([head, tip]), "{branch}"))) == 1
    if plan.start == head and is_one_branch and not plan.squash:
        return tip
    scratch("update", "--quiet", "--clean", "--rev", head, config=scratch.hooks_off())
    if plan.squash:
        subjects = "\n".join(scratch.log(own, "* {desc|firstline}"))
        _combine(scratch, "graft", "--no-commit", "--base", plan.start, "--rev", tip)
        return _commit(scratch, plan.message or f"Squash {plan.workspace.name}\n\n{subjects}")
    if not plan.replays:
        _combine(scratch, "merge", "--rev", tip)
        return _commit(scratch, f"Merge {plan.workspace.branch}")
    if scratch.node(f"{own} and merge()"):
        raise Refused(
            f"nothing was merged: {plan.workspace.name} builds on a commit that was rewritten or"
            " squashed, and its merge commits cannot be moved off that; pass --squash"
        )
    _combine(scratch, "graft", "--force", "--rev", f"sort({own})")
    return scratch.parents()[0]


def _files_of(hg: Hg, revisions: str) -> list[str]:
    return hg("log", "--rev", revisions, "--template", r"{files % '{file}\0'}").fields


def _commit(scratch: Hg, message: str) -> str:
    no_hooks = scratch.hooks_off()  # they would find only a few of the files
    scratch("commit", "--subrepos", f"--message={message}", config=no_hooks, ok=(0, 1))
    return scratch.parents()[0]


def _combine(scratch: Hg, *command: str) -> None:
    config = {"experimental.merge.checkpathconflicts": "true"} | scratch.hooks_off()
    result = scratch(*command, "--tool=:merge", config=config, ok=None)
    conflicts = work.unresolved(scratch)
    for path in layout.subrepositories(scratch.root):
        conflicts += (f"{path}/{file}" for file in work.unresolved(scratch.at(path)))
    if conflicts:
        raise Conflict("nothing was merged, because these files conflict", conflicts)
    if result.status:
        raise failure(f"hg {command[0]}", result)


def _make_draft(scratch: Hg, tips: Collection[str]) -> None:
    """Let the user push what lands, in subrepositories too."""
    secret = f"(::{nodes(tips)} and secret())"
    for path, revisions in commits.pins(scratch, secret).items():
        _make_draft(scratch.at(path), revisions)
    if scratch.node(secret):
        scratch("phase", "--draft", f"--rev={secret}", config=scratch.hooks_off())


def _take_back(copied: list[commits.Copied]) -> None:
    """After an update that failed before it wrote a file, as when a hook forbids it."""
    for target, added in copied:
        unused = commits.not_built_upon(nodes(added))
        with suppress(WorkpenError):  # the failure of the update is the one to report
            commits.strip(target, unused)


def _refuse_overlap(main: Hg, touched: Collection[str]) -> None:
    """Refuse if writing `touched` would meet an edit, or a file that hg does not track."""
    present = [path for path in touched if os.path.lexists(main.root / path)]
    dirty = {*main.status(), *(main.status("--ignored", *literal(present)) if present else ())}
    if overlap := overlapping(dirty, touched):
        raise Conflict("nothing was merged, because you have uncommitted edits to", overlap)
