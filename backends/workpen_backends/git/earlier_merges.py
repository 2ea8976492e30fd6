"""What git can tell of the merges that a workspace has been through."""

import re
from collections.abc import Collection, Mapping, Sequence

import workpen
from workpen import Landed, Workspace
from workpen_backends.git.commits import Commits
from workpen_backends.git.repository import GitRepository


class EarlierMerges(workpen.EarlierMerges):
    def __init__(
        self,
        repository: GitRepository,
        workspace: Workspace,
        commits: Commits,
        head: str,
        target: str,
    ) -> None:
        super().__init__(repository.context, workspace, head, target)
        self._repository, self._commits, self._git = repository, commits, commits.git

    def find(self, names: Collection[str]) -> Mapping[str, Sequence[str]]:
        return {it: [it] for it in self._git.commits(*names) if it}

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._git.is_ancestor(older, newer)

    def has_change(self, commit: str, old: str, new: str) -> bool:
        return self._commits.changes_nothing(commit, new, old)

    def is_called_reverted(self, merge: Landed, since: str) -> bool:
        options = ("--format=%B", "--grep=This reverts")
        log = self._git.recall("rev-list", *options, f"{since}..{self.target}")
        named = set(re.findall(r"This reverts commit (\w+)", log.text))
        brought = (merge["result"], f"^{merge['before']}", f"^{merge['start']}")
        return bool(named and named.intersection(self._commits.listing(*brought)))

    def by_hand(self) -> list[Landed]:
        """A workspace that has only pulled holds other people's commits, which may be reverted."""
        fork, head = self.workspace.fork, self.head
        if head == fork or not self.is_ancestor(head, self.target):
            return []
        log = ("log", "--walk-reflogs", "--max-count=1", "--format=%gs", "HEAD", "--")
        if not self._repository.refs_of(self.workspace)(*log).text.startswith("commit"):
            return []
        return [Landed(start=fork, tip=head, before=fork, result=head, is_whole=True)]
