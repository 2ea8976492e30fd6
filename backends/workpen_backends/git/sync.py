"""Bringing a workspace up to a commit: its own commits, what is staged, and its files."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import UsageError, request_number, workspace_variables
from workpen_backends.git.commits import Commits, Outcome
from workpen_backends.git.hooks import Hooks
from workpen_backends.git.landing import GitTrial
from workpen_backends.git.lineage import Lineage
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import stored
from workpen_backends.git.requests import Requests
from workpen_backends.git.runner import Git, lines
from workpen_backends.git_common.requests import StoredRequest, dropped_by_author, note_if_own

if TYPE_CHECKING:
    from workpen_backends.git.changes import GitChanges


class SyncTrial(GitTrial):
    _request: StoredRequest | None = None

    def __init__(self, changes: "GitChanges", onto: str | None) -> None:
        super().__init__(changes, changes.own)
        self._commits = commits = Commits(changes.own.git)
        self._onto, self._ref = self._resolve(onto)
        self.into = onto or changes.target.branch or self._onto[:12]
        head, tip, workspace = changes.head, changes.tip, changes.workspace
        self._lineage = lineage = Lineage(changes.backend, workspace, commits, head, self._onto)
        lineage.replaced = dropped_by_author(workspace, self._request, head, lineage.is_ancestor)
        self.revision = self.result = head
        self.is_empty = lineage.is_up_to_date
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
            # `git merge --abort` would drop uncommitted work in a file that conflicts.
            at_stake = self._committed.conflicts | self._files.conflicts
            if at_stake.intersection(commits.differing(head, tip)):
                self.result, self._committed = tip, self._files
                self.advice += "\nThe uncommitted work was committed first"
        self.conflicts = self._committed.conflicts | self._files.conflicts
        self._arrive_at(tip, self._files.tree, changes.snapshot)

    def _resolve(self, onto: str | None) -> tuple[str, str | None]:
        """The commit, and the branch that it is on."""
        backend, main = self._changes.backend, self._changes.target
        if onto and request_number(onto) is not None:
            self._request = Requests(backend).fetch(onto)
            return self._request["head"], None
        if onto == "fresh" and (fresh := Remote(backend).fresh()):
            return fresh, None
        if onto in (None, "fresh", "head"):
            return main.head, main.branch and main.position[1]
        commit, ref = backend.find_commit(backend.git, str(onto))
        if not commit:
            raise UsageError(f"{onto!r} is no commit here; give fresh or a revision")
        return commit, ref

    def _build(self, commits: Commits) -> str:
        """A rebase, if that rewrites nothing that others have, and gives what a merge gives."""
        lineage, head = self._lineage, self._changes.head
        self._reason = f"rebase (workpen sync): onto {self._onto}"
        if commits.git.is_ancestor(head, self._onto):
            if lineage.reapplies:
                return commits.make(self._committed.tree, [self._onto], "Reapply reverted work")
            self._reason = f"workpen: sync with {self._onto}"
            return self._onto
        if lineage.sync_may_rebase(lambda: not lineage.replaced and self._is_shared()):
            result, conflicts = commits.replay(lineage.own, self._onto)
            if not conflicts and commits.tree_of(result) == self._committed.tree:
                return result
        return commits.make(self._committed.tree, [head, self._onto], f"Merge {self.into}")

    def _is_shared(self) -> bool:
        """Whether a remote, a tag or another branch has a commit that a rebase would replace."""
        remote = Remote(self._changes.backend)
        replaced = (self._changes.head, "--not", self._onto, *self._lineage.dropped)
        if remote.own and not remote.notes_pushes(remote.own):
            return bool(self._lineage.own)
        others = [f"--exclude={self._checkout.branch}", "--branches", "--tags", "--remotes"]
        if request := stored(self._changes.workspace).get("request"):
            others.append(request["head"])
        return self._commits.listing(*replaced) != self._commits.listing(*replaced, *others)

    def _moved(self, commit: str) -> Outcome:
        """What `commit` has beyond the old HEAD, on top of the merged commits."""
        if commit == self._changes.head:
            return self._committed
        return self._commits.merge(commit, self._committed.tree, self._changes.head)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        commits, head = Commits(self._commits.git, is_final=True), self._changes.head
        if not self.merging:
            self.result = self._build(commits)
        elif self.result != head:
            self._reason = "commit: by workpen"
            self.result = commits.make(self.result, [head], f"Work before merging {self.into}")
        self.revision = self.result
        self._note_base()

    def _note_base(self) -> None:
        """What comes from the workspace's own request or published branch is its own work."""
        facts = stored(self._changes.workspace)
        if note_if_own(self._changes.workspace, self._request):
            return
        if not re.fullmatch(
            rf"refs/remotes/[^/]+/{re.escape(self._changes.branch)}", self._ref or ""
        ):
            facts["bases"] = facts.get("bases", {}) | {self._onto: self._ref}
            if self.into == "fresh" or self._onto == self._changes.target.head:
                facts["shared"] = [*facts.get("shared", []), self._onto]

    def _write(self, draft: Git) -> None:
        staged = draft("write-tree").text
        is_plain = staged == self._commits.tree_of(self._changes.head)
        moved = self._committed if is_plain or self.merging else self._moved(staged)
        # What cannot stay staged is still in the files, and there an abort leaves it alone.
        wanted = moved.tree if moved.is_clean else self._committed.tree
        draft("read-tree", "-m", "-i", staged, wanted)
        self._switch_files(self._changes.snapshot, self._changes.tip, self.tree)

        if (self._checkout.git_dir / "info/sparse-checkout").exists():
            kept = (path for path in self.paths if self._modes[path] != "000000")
            outside = (it for it in kept if not os.path.lexists(draft.folder / it))
            draft("update-index", "--skip-worktree", "-z", "--stdin", input=lines(outside, "\0"))
        draft("update-index", "-q", "--refresh", ok=None)
        if self._committed.stages or self._files.stages:
            cleared = (f"0 {'0' * len(staged)}\t{path}" for path in self.conflicts if path != ".")
            entries = [*cleared, *self._committed.stages, *self._files.stages]
            draft("update-index", "-z", "--index-info", input=lines(entries, "\0"))

    def announce(self) -> None:
        workspace = self._changes.workspace
        if not self.conflicts:
            env = workspace_variables(workspace)
            Hooks(self._changes.backend).notify(workspace.path, "post-merge", "0", env=env)
