"""Merging a workspace. The result is made in a scratch clone, and only it is copied."""

from collections.abc import Callable, Sequence
from pathlib import Path

from workpen import Conflict, MergePlan, Method, Workspace, trial_variables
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
        self._plan = MergePlan(draft.workspace, past, method, message)
        try:
            self._settle_on(self._make(self.tried, self.tried.hooks_off()))
        except Conflict as conflict:
            self.conflicts, self.paths = conflict.files, set(draft.paths)
        self.edited = uncommitted.in_the_way(self._checkout, {*self.paths, *self.conflicts})

    def _make(self, hg: Hg, hooks: Config) -> str:
        """Make the commit that the target is to move to."""
        if not self._past.new and self._tip == self._past.tip:
            return self._past.head
        maker = _Maker(self._past, self._tip, hg, hooks)
        return self._plan.build(maker, self._tip, str(self._workspace.branch))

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


class _Maker:
    def __init__(self, past: Ancestry, tip: str, hg: Hg, hooks: Config) -> None:
        """`tip` may add one commit to `past.tip`."""
        self._past, self._tip, self._hg, self._hooks = past, tip, hg, hooks

    @property
    def _start(self) -> str:
        return next(iter(self._past.theirs), self._past.start)

    @property
    def _commits(self) -> list[str]:
        return self._past.to_copy + [self._tip] * (self._tip != self._past.tip)

    def join(self, others: Sequence[str], message: str) -> str:
        hg, head = self._hg, self._past.head
        if not others:
            return head
        (other,) = others
        if hg.is_ancestor(head, other) and is_one_branch(hg, head, other):
            return other
        scratch.go_to(hg, head)
        scratch.combine(hg, "merge", "--rev", other)
        return scratch.commit(hg, message, self._hooks)

    def copy(self, onto: str) -> str:
        hg, tip = self._hg, self._tip
        if not self._commits:
            return onto
        if not self._past.replays and self._start == onto and is_one_branch(hg, onto, tip):
            return tip
        scratch.go_to(hg, onto)
        return graft(hg, self._commits, self._hooks)

    def squash(self, onto: str, message: str) -> str:
        if not self._commits:
            return onto
        scratch.go_to(self._hg, onto)
        span = ("--base", self._start, "--rev", self._tip)
        scratch.combine(self._hg, "graft", "--force", "--no-commit", *span)
        return scratch.commit(self._hg, message, self._hooks)

    def subjects(self) -> list[str]:
        return self._hg.log(nodes(self._commits), "{desc|firstline}")


def graft(hg: Hg, commits: list[str], hooks: Config | None = None) -> str:
    """Copy commits onto the checkout. One whose changes are there already is left out."""
    scratch.combine(hg, "graft", "--force", "--rev", f"sort({nodes(commits)})", hooks=hooks)
    return hg.checked_out()


def is_one_branch(hg: Hg, one: str, other: str) -> bool:
    return len(set(hg.log(nodes([one, other]), "{branch}"))) == 1
