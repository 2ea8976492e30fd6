"""The commits that a merge, a squash or a rebase gives the target, made in the object store."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import (
    Conflict,
    Method,
    Refused,
    argument,
    log,
    summary,
    trial_variables,
    workspace_variables,
)
from workpen_backends.git import layout
from workpen_backends.git.commits import Commits, Outcome
from workpen_backends.git.hooks import Hooks
from workpen_backends.git.landing import GitTrial
from workpen_backends.git.repository import Landed, stored
from workpen_backends.git.runner import Git

if TYPE_CHECKING:
    from workpen_backends.git.changes import GitChanges

_LANDINGS_KEPT = 20
_FORMATTED = "--no-commit-header"


class MergeTrial(GitTrial):
    def __init__(self, changes: "GitChanges", method: Method | None, message: str | None) -> None:
        """Without a `method`, this is a forecast."""
        super().__init__(changes, changes.target)
        self._lineage, self._message = changes.lineage, message
        self._name, self._hooks = argument(changes.workspace.name), Hooks(changes.backend)
        head, tip, into = changes.target.head, changes.tip, changes.scope.into
        self.into = into.name if into else changes.target.branch or "the detached HEAD"
        self.revision = self.result = head
        self._reason = f"merge {changes.workspace.branch}: by workpen"
        self._options = self._merge_options() if method else set()
        self._method = "squash" if method == "merge" and "--squash" in self._options else method
        if self._method == "merge" and self._lineage.replays:
            self._method = "rebase"

        self._theirs = self._coming_along()
        outcome = self._outcome()
        self.conflicts = outcome.conflicts
        self._arrive_at(head, outcome.tree)
        is_merged = self._method == "merge" and self._commits.git.is_ancestor(tip, head)
        self.is_empty = is_merged or not (self._method == "merge" or self.paths or self.conflicts)
        if method and not (self.conflicts or self.is_empty):
            self.others = self._theirs and self._commits.listing(
                _FORMATTED, "--format=%h %s", *self._theirs, f"^{head}"
            )
            self._require_policy()
            self.revision = self.result = self._build(self._commits, self._keep_message)

    def _merge_options(self) -> set[str]:
        """What the user's settings would add to `git merge`."""
        git = self._checkout.git
        options = set(git.config.get(f"branch.{self._checkout.branch}.mergeoptions", "").split())
        if "merge.ff" in git.config and not options & {"--ff", "--no-ff", "--ff-only"}:
            is_only = git.config["merge.ff"] == "only"
            options.add(
                "--ff-only" if is_only else "--ff" if git.enabled("merge.ff") else "--no-ff"
            )
        if git.enabled("merge.verifysignatures") and "--no-verify-signatures" not in options:
            options.add("--verify-signatures")
        return options

    def _coming_along(self) -> list[str]:
        """Other people's commits land as they are, unless that would bend a straight history."""
        theirs, head = self._lineage.theirs, self._checkout.head
        is_straight = len(theirs) == 1 and self._commits.git.is_ancestor(head, theirs[0])
        wants_straight = self._method == "rebase" or "--ff-only" in self._options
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
        if self._method == "rebase" and self._lineage.has_merges:
            raise Refused(
                f"nothing was merged, because {self._name} has merge commits, which cannot be"
                f" copied onto {self.into}\nRun: workpen merge --squash {self._name}"
            )
        if self._method == "merge" and "--ff-only" in self._options and not self._can_advance():
            option = "--squash" if self._lineage.has_merges else "--rebase"
            raise Refused(
                f"nothing was merged, because {self.into} takes only fast-forwards (merge.ff) and"
                f" has moved on\nRun: workpen merge {option} {self._name}"
            )
        verifies = "--verify-signatures" in self._options and not self._changes.needs_commit
        if verifies and git("rev-list", "-1", _FORMATTED, "--format=%G?", tip).text not in (
            "G",
            "U",
        ):
            raise Refused(
                f"nothing was merged, because {tip[:12]} has no good signature"
                " (merge.verifySignatures)\nSign it in the workspace: git commit --amend -S"
            )

    def _can_advance(self) -> bool:
        return self._commits.git.is_ancestor(self._checkout.head, self._changes.tip)

    def _build(self, commits: Commits, approve: Callable[[list[str], str], str]) -> str:
        """`approve` gets the parents and the message of a new commit, and returns its message."""
        head, tip, workspace = self._checkout.head, self._changes.tip, self._changes.workspace
        if self._method == "merge":
            if self._can_advance() and "--no-ff" not in self._options:
                return tip
            parents, message = [head, tip], f"Merge branch '{workspace.branch}'"
        elif self._method == "rebase":
            return self._rebased(commits, self._theirs[0] if self._theirs else head)
        else:
            parents = self._joined(commits)
            if len(parents) == 1 and commits.tree_of(parents[0]) == self.tree:
                return parents[0]
            since = f"^{self._lineage.start}"
            subjects = commits.listing(_FORMATTED, "--reverse", "--format=* %s", tip, since)
            message = self._message or "\n".join([f"Squash {workspace.name}", "", *subjects])
        message = approve(parents, message)
        return commits.make(self.tree, parents, message)

    def _joined(self, commits: Commits) -> list[str]:
        """The parents of a squash: one, unless only the workspace has resolved their conflicts."""
        head = self._checkout.head
        for other in self._theirs:
            if commits.git.is_ancestor(head, other):
                head = other
            elif (outcome := commits.merge(head, other)).is_clean:
                head = commits.make(outcome.tree, [head, other], f"Merge commit '{other[:12]}'")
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
        def approve(parents: list[str], message: str) -> str:
            self._run_pre_commit(checkout, parents)
            return self._edited(message)

        lineage, left_out = self._lineage, self._left_out_by_drivers()
        self.revision = self.result = self._build(
            Commits(self._commits.git, is_final=True), approve
        )
        if left_out:
            log.warning("a merge driver has kept %s's version of: %s", self.into, summary(left_out))
        landed = Landed(
            start=lineage.start, tip=lineage.head, result=self.result, is_whole=not left_out
        )
        facts = stored(self._changes.workspace)
        facts["landed"] = [*facts.get("landed", []), landed][-_LANDINGS_KEPT:]

    def _left_out_by_drivers(self) -> list[str]:
        if not any(key.endswith(".driver") for key in self._commits.git.config):
            return []
        head, tip, start = self._checkout.head, self._changes.tip, self._lineage.start
        driven = self._commits.without_drivers().merge(head, tip, start).conflicts
        return sorted(driven - set(self.paths))

    def _run_pre_commit(self, checkout: Callable[[], Path], parents: list[str]) -> None:
        """In a checkout that has the result staged, as `git commit` would find it."""
        name = "pre-commit" if self._method == "squash" else "pre-merge-commit"
        if not self._hooks.exists(name):
            return
        git = Git(folder := checkout())
        git("update-ref", "--no-deref", "HEAD", parents[0])
        if git_dir := parents[1:] and layout.git_dir(folder):
            layout.write_line(git_dir / "MERGE_HEAD", "\n".join(parents[1:]))
        self._hooks.run(folder, name, env=trial_variables(self._changes.workspace, folder))
        if (tree := git("write-tree").text) != self.tree:
            self._arrive_at(self._checkout.head, tree)

    def _edited(self, message: str) -> str:
        if not any(map(self._hooks.exists, ("prepare-commit-msg", "commit-msg"))):
            return message.strip()
        file, folder = self._changes.scope.scratch / "COMMIT_EDITMSG", self._checkout.git.folder
        layout.write_line(file, message)
        source = "message" if self._method == "squash" else "merge"
        self._hooks.run(folder, "prepare-commit-msg", file, source, env=self._env)
        self._hooks.run(folder, "commit-msg", file, env=self._env)
        return self._commits.git("stripspace", input=file.read_bytes()).text

    @property
    def _env(self) -> dict[str, str]:
        into = self._changes.scope.into
        return workspace_variables(into) if into else {}

    def _write(self, draft: Git) -> None:
        self._switch_files(draft, self._checkout.head, self.result)

    def _run_hooks_after(self) -> None:
        folder, is_squash = self._checkout.git.folder, self._method == "squash"
        self._hooks.notify(folder, "post-merge", str(int(is_squash)), env=self._env)
        if is_squash:
            self._hooks.notify(folder, "post-commit", env=self._env)
