"""The commits that a merge, a squash or a rebase gives the target, made in the object store."""

import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import (
    Conflict,
    MergePlan,
    Method,
    argument,
    log,
    refusals,
    summary,
    trial_variables,
    workspace_variables,
)
from workpen_backends.git import layout, policy, snapshot
from workpen_backends.git.commits import Commits, Outcome
from workpen_backends.git.hooks import Hooks
from workpen_backends.git.landing import GitTrial
from workpen_backends.git.runner import Git

if TYPE_CHECKING:
    from workpen_backends.git.changes import GitChanges

_FORMATTED = "--no-commit-header"


class MergeTrial(GitTrial):
    def __init__(self, changes: "GitChanges", method: Method | None, message: str | None) -> None:
        """Without a `method`, this is a forecast."""
        super().__init__(changes, changes.target)
        self._lineage = changes.lineage
        self._name, self._hooks = argument(changes.workspace.name), Hooks(changes.backend)
        head, tip, into = changes.target.head, changes.tip, changes.scope.into
        self.into = into.name if into else changes.target.branch or "the detached HEAD"
        self.revision = self.result = head
        self._reason = f"merge {changes.branch}: by workpen"
        self._options = policy.merge_options(changes.target.git, changes.target.branch)
        is_squash = method == "merge" and "--squash" in self._options
        asked = "squash" if is_squash or not method else method
        self._plan = MergePlan(changes.workspace, self._lineage, asked, message)
        self._asked, self._method = method, method and self._plan.method
        self.onto = (changes.target.branch or head) if into else None

        self._theirs = self._coming_along()
        outcome = self._outcome()
        # git gives a file that meets a folder a second name.
        self.conflicts = {re.sub(r"~[0-9a-f]{40,}$", "", path) for path in outcome.conflicts}
        self._arrive_at(head, outcome.tree)
        is_merged = self._method == "merge" and self._commits.git.is_ancestor(tip, head)
        self.is_empty = is_merged or self._plan.is_pointless([*self.paths, *self.conflicts])
        if method and not (self.conflicts or self.is_empty):
            self.others = self._theirs and self._commits.listing(
                _FORMATTED, "--format=%h %s", *self._theirs, f"^{head}"
            )
            self._require_policy()
            self.revision = self.result = self._build(self._commits, self._keep_message)

    def _coming_along(self) -> list[str]:
        """Other people's commits land as they are, unless that would bend a straight history."""
        theirs, head = self._lineage.theirs, self._checkout.head
        is_straight = len(theirs) == 1 and self._commits.git.is_ancestor(head, theirs[0])
        wants_straight = self._method == "rebase" or (self._method and "--ff-only" in self._options)
        return theirs if is_straight or self._method == "merge" or not wants_straight else []

    def _outcome(self) -> Outcome:
        lineage, head, tip = self._lineage, self._checkout.head, self._changes.tip
        if not lineage.replays and self._theirs == lineage.theirs:
            return self._commits.merge(head, tip)
        for other in self._theirs:
            if not (joined := self._commits.merge(head, other)).is_clean:
                return joined
            head = self._commits.make(joined.tree, [head, other])
        return self._commits.merge(head, tip, lineage.start)

    def _require_policy(self) -> None:
        git, tip = self._commits.git, self._changes.tip
        self._plan.require_possible()
        if self._method == "merge" and "--ff-only" in self._options and not self._can_advance():
            option = "--squash" if self._lineage.has_merges else "--rebase"
            why = f"{self.into} takes only fast-forwards (merge.ff) and has moved on"
            raise refusals.needs_option(self._changes.workspace, why, option)
        verifies = "--verify-signatures" in self._options and not self._changes.needs_commit
        if verifies and not policy.is_signed(git, tip):
            raise refusals.not_merged(
                f"{tip[:12]} has no good signature (merge.verifySignatures)",
                "Sign it in the workspace: git commit --amend -S",
            )

    def _can_advance(self) -> bool:
        return self._commits.git.is_ancestor(self._checkout.head, self._changes.tip)

    def _build(self, commits: Commits, approve: Callable[[list[str], str], str]) -> str:
        """`approve` gets the parents and the message of a new commit, and returns its message."""
        head, tip = self._checkout.head, self._changes.tip
        message = self._plan.merge_message(f"branch '{self._changes.branch}'")
        if self._method == "merge":
            if self._can_advance() and "--no-ff" not in self._options:
                return tip
            parents = [head, tip]
        elif self._method == "rebase":
            parents = [head, self._rebased(commits, self._theirs[0] if self._theirs else head)]
            if self._asked == "rebase" or "--no-ff" not in self._options:
                return parents[1]
        else:
            parents = self._joined(commits)
            if len(parents) == 1 and commits.tree_of(parents[0]) == self.tree:
                return parents[0]
            since = f"^{self._lineage.base}"
            subjects = commits.listing(_FORMATTED, "--reverse", "--format=%s", tip, since)
            message = self._plan.squash_message(subjects)
        message = approve(parents, message)
        return commits.make(self.tree, parents, message)

    def _joined(self, commits: Commits) -> list[str]:
        """The parents of a squash: one, unless only the workspace has resolved their conflicts."""
        head = self._checkout.head
        for other in self._theirs:
            if commits.git.is_ancestor(head, other):
                head = other
            elif (outcome := commits.merge(head, other)).is_clean:
                head = commits.make(
                    outcome.tree, [head, other], self._plan.joining_message([other])
                )
            else:
                return [self._checkout.head, *self._theirs]
        return [head]

    def _rebased(self, commits: Commits, onto: str) -> str:
        own = [*self._lineage.own, *[self._changes.tip] * self._changes.needs_commit]
        result, conflicts = commits.replay(own, onto)
        if differing := conflicts or commits.differing(result, self.tree):
            raise Conflict(
                f"nothing was merged, because the commits of {self._name}, taken one by one, do"
                f" not fit {self.into} in",
                differing,
                f"Together they do. Run: workpen merge --squash {self._name}",
            )
        return result

    @staticmethod
    def _keep_message(parents: list[str], message: str) -> str:
        return message

    def check_out(self, folder: Path) -> None:
        commit = self._commits.make(self.tree, [self._checkout.head])
        self._changes.check_out_commit(folder, commit)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        left_out = self._left_out_by_drivers()
        commits, approve = (
            Commits(self._commits.git, is_final=True),
            partial(self._hooked, checkout),
        )
        self.revision = self.result = self._build(commits, approve)
        if left_out:
            log.warning("a merge driver has kept %s's version of: %s", self.into, summary(left_out))
        self._lineage.note_merge(self.result, is_whole=not left_out)

    def _left_out_by_drivers(self) -> list[str]:
        if not any(key.endswith(".driver") for key in self._commits.git.config):
            return []
        head, tip, start = self._checkout.head, self._changes.tip, self._lineage.start
        driven = self._commits.without_drivers().merge(head, tip, start).conflicts
        return sorted(driven - set(self.paths))

    def _hooked(self, checkout: Callable[[], Path], parents: list[str], message: str) -> str:
        """Run the commit hooks in a checkout that has the result staged, as git would have it."""
        first, source = ("pre-merge-commit", "merge") if parents[1:] else ("pre-commit", "message")
        if not any(map(self._hooks.exists, (first, "prepare-commit-msg", "commit-msg"))):
            return message.strip()
        git = Git(folder := checkout())
        git_dir, env = (
            Path(git("rev-parse", "--absolute-git-dir").text),
            trial_variables(self._changes.workspace, folder),
        )
        git("update-ref", "--no-deref", "HEAD", parents[0])
        if parents[1:]:
            layout.write_line(git_dir / "MERGE_HEAD", "\n".join(parents[1:]))
        layout.write_line(file := git_dir / "COMMIT_EDITMSG", message)
        self._hooks.run(folder, first, env=env)
        self._hooks.run(folder, "prepare-commit-msg", file, source, env=env)
        self._hooks.run(folder, "commit-msg", file, env=env)
        added = self._commits.differing(self.tree, git("write-tree").text)
        snapshot.unstage(git, added.keys() & self._changes.scope.skip, self.tree)
        if added:
            self._arrive_at(self._checkout.head, git("write-tree").text)
        return git("stripspace", input=file.read_bytes()).text

    @property
    def added(self) -> Collection[str]:
        return self._changes.added_by(self.result, self._checkout.head)

    def _write(self, draft: Git) -> None:
        self._switch_files(draft, self._checkout.head, self.result)

    def announce(self) -> None:
        folder, is_squash = self._checkout.git.folder, self._method == "squash"
        into = self._changes.scope.into
        env = workspace_variables(into) if into else {}
        self._hooks.notify(folder, "post-merge", str(int(is_squash)), env=env)
        if is_squash:
            self._hooks.notify(folder, "post-commit", env=env)
