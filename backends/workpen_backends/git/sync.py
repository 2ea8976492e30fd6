"""Bringing a workspace up to a commit: its own commits, what is staged, and its files."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import UsageError, workspace_variables
from workpen_backends.git.commits import Commits, Outcome
from workpen_backends.git.hooks import Hooks
from workpen_backends.git.landing import GitTrial
from workpen_backends.git.lineage import Lineage
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import stored
from workpen_backends.git.runner import Git, lines

if TYPE_CHECKING:
    from workpen_backends.git.changes import GitChanges


class SyncTrial(GitTrial):
    def __init__(self, changes: "GitChanges", onto: str | None) -> None:
        super().__init__(changes, changes.own)
        self._commits = commits = Commits(changes.own.git)
        self._onto, self._ref = self._resolve(onto)
        self.into = onto or changes.target.branch or self._onto[:12]
        head, tip, workspace = changes.head, changes.tip, changes.workspace
        self._lineage = lineage = Lineage(changes.backend, workspace, commits, head, self._onto)
        self.revision = self.result = head
        # A base that the user has only reset away from is no reason to go back.
        self.is_empty = commits.git.is_ancestor(self._onto, head) and not lineage.reverted
        if self.is_empty:
            return

        base = lineage.start if lineage.replays else None
        self._committed = commits.merge(head, self._onto, base)
        if self._committed.is_clean:
            self.revision = self.result = self._build(commits)
            self._files = self._moved(tip)
            self.advice = "Resolve them there, and mark each with: git add FILE"
        else:
            self.merging, self._files = self._onto, commits.merge(tip, self._onto, base)
            self.advice = "Resolve them there, mark each with `git add FILE`, and run: git commit"
            if changes.needs_commit:
                self.advice += "\nThe files as they were are in the commit ORIG_HEAD"
        self.conflicts = self._committed.conflicts | self._files.conflicts
        self._arrive_at(tip, self._files.tree, changes.snapshot)

    def _resolve(self, onto: str | None) -> tuple[str, str | None]:
        """The commit, and the branch that it is on."""
        backend, main = self._changes.backend, self._changes.target
        if onto == "fresh" and (fresh := Remote(backend).fresh()):
            return fresh, None
        if onto in (None, "fresh", "head"):
            return main.head, main.branch and main.position[1]
        if not (commit := backend.git.commit(str(onto))):
            raise UsageError(f"{onto!r} is no commit here; give fresh or a revision")
        return commit, backend.git.branch_named(str(onto))

    def _build(self, commits: Commits) -> str:
        """A rebase, if that rewrites nothing that others have, and gives what a merge gives."""
        lineage, head = self._lineage, self._changes.head
        self._reason = f"rebase (workpen sync): onto {self._onto}"
        if not lineage.reverted and commits.git.is_ancestor(head, self._onto):
            self._reason = f"workpen: sync with {self._onto}"
            return self._onto
        if not (lineage.theirs or lineage.has_merges or self._is_shared()):
            result, conflicts = commits.replay(lineage.own, self._onto)
            if not conflicts and commits.tree_of(result) == self._committed.tree:
                return result
        return commits.make(self._committed.tree, [head, self._onto], f"Merge {self.into}")

    def _is_shared(self) -> bool:
        """Whether a remote, a tag or another branch has a commit that a rebase would replace."""
        replaced = (self._changes.head, "--not", self._onto, *self._lineage.rewritten)
        others = (f"--exclude={self._checkout.branch}", "--branches", "--tags", "--remotes")
        return self._commits.listing(*replaced) != self._commits.listing(*replaced, *others)

    def _moved(self, commit: str) -> Outcome:
        """What `commit` has beyond the old HEAD, on top of the merged commits."""
        if commit == self._changes.head:
            return self._committed
        return self._commits.merge(self._committed.tree, commit, self._changes.head)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        if not self.merging:
            self.revision = self.result = self._build(Commits(self._commits.git, is_final=True))
        facts = stored(self._changes.workspace)
        facts["bases"] = facts.get("bases", {}) | {self._onto: self._ref}

    @property
    def _orig_head(self) -> str:
        """`git merge --abort` drops uncommitted work in the files that the merge has touched."""
        return self._changes.tip if self.conflicts else self._changes.head

    def _write(self, draft: Git) -> None:
        staged = draft("write-tree").text
        is_plain = staged == self._commits.tree_of(self._changes.head)
        moved = self._committed if is_plain else self._moved(staged)
        # What cannot stay staged is still in the files.
        wanted = moved.tree if moved.is_clean else self._committed.tree
        draft("read-tree", "-m", "-i", staged, wanted)
        self._switch_files(self._changes.snapshot, self._changes.tip, self.tree)

        if self._changes.workspace.sparse:
            kept = (path for path in self.paths if self._modes[path] != "000000")
            outside = (it for it in kept if not os.path.lexists(draft.folder / it))
            draft("update-index", "--skip-worktree", "-z", "--stdin", input=lines(outside, "\0"))
        draft("update-index", "-q", "--refresh", ok=None)
        if self._committed.stages or self._files.stages:
            cleared = (f"0 {'0' * len(staged)}\t{path}" for path in self.conflicts if path != ".")
            entries = [*cleared, *self._committed.stages, *self._files.stages]
            draft("update-index", "-z", "--index-info", input=lines(entries, "\0"))

    def _run_hooks_after(self) -> None:
        workspace = self._changes.workspace
        if not self.conflicts:
            env = workspace_variables(workspace)
            Hooks(self._changes.backend).notify(workspace.path, "post-merge", "0", env=env)
