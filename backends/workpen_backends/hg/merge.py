"""Merging a workspace. The result is made in a scratch clone, and only it is copied."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from workpen import Conflict, Method, Refused, Workspace, trial_variables
from workpen_backends.hg import commits, history, layout, scratch, uncommitted
from workpen_backends.hg.ancestry import Ancestry
from workpen_backends.hg.draft import Draft
from workpen_backends.hg.landing import Landing
from workpen_backends.hg.repository import stored
from workpen_backends.hg.runner import Config, Hg, nodes

_COMMIT_HOOKS = ("pre-commit", "precommit", "pretxncommit", "commit", "post-commit")


class MergeTrial(Landing):
    def __init__(
        self, draft: Draft, into: Workspace | None, method: Method, message: str | None
    ) -> None:
        past = self._past = draft.past
        super().__init__(past.target, past.head, draft.clone, draft.folder)
        self._workspace, self._target = draft.workspace, into
        self.into = into.name if into else layout.line_name(past.target.root)
        self.onto = past.head[:12] if into else None
        self.others = past.clone.log(nodes(past.others), history.SUMMARY) if past.others else []

        self._tip = draft.commit_pending(message)
        self._make = partial(_result, draft.workspace, past, self._tip, method, message)
        try:
            self._settle_on(self._make(self.tried, self.tried.hooks_off()))
        except Conflict as conflict:
            self.conflicts, self.paths = conflict.files, set(draft.paths)
        self.edited = uncommitted.in_the_way(self._checkout, {*self.paths, *self.conflicts})

    def _settle_on(self, result: str) -> None:
        self.revision, self.paths = result, set()
        scratch.go_to(self.tried, self._head)
        with scratch.noting_changes(self.tried.root, self.paths):
            scratch.go_to(self.tried, result)
        self.is_empty = result == self._head

    @property
    def result_or_tip(self) -> str:
        return self.revision or self._tip

    def check_out(self, folder: Path) -> None:
        scratch.go_to(scratch.make(self.tried, folder, self._checkout), str(self.revision))

    def prepare(self, checkout: Callable[[], Path]) -> None:
        if self.revision != self._tip and self._checkout.hooks_off(*_COMMIT_HOOKS):
            self._commit_with_hooks(checkout())
        result = str(self.revision)
        if not (self._target or self._checkout.log(". and secret()")):
            commits.make_draft(self.tried, [result])
        self.remember()
        if not self._target:
            stored(self._workspace)["last_merge"] = [self._head, result]
        self._write_note([result], layout.active_bookmark(self._checkout.root))

    def _commit_with_hooks(self, folder: Path) -> None:
        """The scratch clone has too few files for a hook, so the commits are made once more."""
        whole = Hg(folder, env=trial_variables(self._workspace, folder))
        try:
            silenced = whole.hooks_off().keys() - whole.hooks_off(*_COMMIT_HOOKS).keys()
            result = self._make(whole, dict.fromkeys(silenced, ""))
            commits.copy(whole, self.tried, [result])
        finally:
            whole.server.close()
        self._settle_on(result)

    def remember(self) -> None:
        """Note what history will not show. It counts only while the target has the result."""
        data, tip, result = stored(self._workspace), self._past.tip, str(self.revision)
        if not self.tried.is_ancestor(tip, result):
            data.setdefault("squashed", {})[tip] = result
        if self._target:
            data.setdefault("merged_into", {})[self._target.id] = tip

    def land(self, staged: Path) -> None:
        self._begin(uncommitted.in_the_way(self._checkout, self.paths))
        self._complete(["update", "--rev", str(self.revision)])


def _result(
    workspace: Workspace,
    past: Ancestry,
    tip: str,
    method: Method,
    message: str | None,
    hg: Hg,
    hooks: Config,
) -> str:
    """Make the commit that the target is to move to. `tip` may add one commit to `past.tip`."""
    head, start, pending = past.head, past.start, [tip] * (tip != past.tip)
    new, joining = past.new + pending, f"Merge {workspace.branch}"
    if not new:
        return head
    if not past.replays:
        if method == "merge":
            return _join(hg, head, tip, joining, hooks)
        if past.others:  # other people's commits land as they are
            start, new = past.others[-1], past.own + pending
            head = _join(hg, head, start, joining, hooks)
        if not new or (method == "rebase" and start == head and is_one_branch(hg, head, tip)):
            return tip if new else head
    scratch.go_to(hg, head)
    if method == "squash":
        subjects = "\n".join(hg.log(nodes(new), "* {desc|firstline}"))
        scratch.combine(hg, "graft", "--force", "--no-commit", "--base", start, "--rev", tip)
        return scratch.commit(hg, message or f"Squash {workspace.name}\n\n{subjects}", hooks)
    if hg.node(f"{nodes(new)} and merge()"):
        why = "builds on a commit that was rewritten, squashed or backed out, and " * past.replays
        raise Refused(
            f"nothing was merged: {workspace.name} {why}has merge commits, which cannot be"
            " rebased; pass --squash"
        )
    return graft(hg, new, hooks)


def graft(hg: Hg, commits: list[str], hooks: Config | None = None) -> str:
    """Copy commits onto the checkout. One whose changes are there already is left out."""
    scratch.combine(hg, "graft", "--force", "--rev", f"sort({nodes(commits)})", hooks=hooks)
    return hg.checked_out()


def is_one_branch(hg: Hg, one: str, other: str) -> bool:
    return len(set(hg.log(nodes([one, other]), "{branch}"))) == 1


def _join(hg: Hg, head: str, tip: str, message: str, hooks: Config) -> str:
    if hg.is_ancestor(head, tip) and is_one_branch(hg, head, tip):
        return tip
    scratch.go_to(hg, head)
    scratch.combine(hg, "merge", "--rev", tip)
    return scratch.commit(hg, message, hooks)
