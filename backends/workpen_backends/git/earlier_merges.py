"""What has become, in a target, of the merges that a workspace has been through."""

import re
from functools import cached_property

from workpen import Workspace
from workpen_backends.git.commits import Commits
from workpen_backends.git.repository import GitRepository, Landed, stored

_LOOKED_AT = 5
"""How many of the latest merges are checked for a revert."""


class EarlierMerges:
    def __init__(
        self,
        repository: GitRepository,
        workspace: Workspace,
        commits: Commits,
        head: str,
        target: str,
    ) -> None:
        self._repository, self._workspace = repository, workspace
        self._commits, self._git = commits, commits.git
        self._head, self._target = head, target

    @cached_property
    def recorded(self) -> list[Landed]:
        """Those that the target has, the latest first."""
        return self._in_target(self._workspace)

    def _in_target(self, workspace: Workspace) -> list[Landed]:
        return [
            landed
            for landed in reversed(stored(workspace).get("landed", []))
            if all(self._git.commits(landed["tip"], landed["result"]))
            and self._git.is_ancestor(landed["result"], self._target)
        ]

    @cached_property
    def copied(self) -> list[str]:
        """The last commit of HEAD's that the target has taken as a squash or as a copy."""
        tips = (it["tip"] for it in self.recorded if self._git.is_ancestor(it["tip"], self._head))
        latest = next(tips, None)
        return [latest] if latest and not self._git.is_ancestor(latest, self._target) else []

    def copied_with_another(self, commit: str) -> bool:
        """Whether another workspace's merge has given the target what `commit` holds."""
        context = self._repository.context
        others = (it for it in (*context.live(), *context.trashed()) if it != self._workspace)
        landed = (merge for other in others for merge in self._in_target(other))
        return any(self._git.is_ancestor(commit, merge["tip"]) for merge in landed)

    @cached_property
    def reverted(self) -> list[Landed]:
        """Those that the target has taken back since the latest, which brought all that it had."""
        merges = self.recorded[:_LOOKED_AT] or self._by_hand()
        if not merges or (latest := merges[0]["result"]) == self._target:
            return []
        log = self._git(
            "rev-list", "--format=%B", "--grep=This reverts", f"{latest}..{self._target}"
        )
        named = set(re.findall(r"This reverts commit (\w+)", log.text))
        present = (it for it in merges if self._git.commit(it["start"]))
        return [it for it in present if self._is_reverted(it, latest, named)]

    def _is_reverted(self, merge: Landed, latest: str, named: set[str]) -> bool:
        """By content, or where its lines were edited again, by what `git revert` has written."""
        start, tip, unchanged = merge["start"], merge["tip"], self._commits.changes_nothing
        if unchanged(self._target, start, tip):
            return not unchanged(latest, start, tip)
        brought = (merge["result"], f"^{merge['before']}", f"^{start}")
        is_named = named and named.intersection(self._commits.listing(*brought))
        return bool(is_named) and not unchanged(self._target, tip, start)

    def _by_hand(self) -> list[Landed]:
        """A workspace that has only pulled holds other people's commits, which may be reverted."""
        fork, head = self._workspace.fork, self._head
        if head == fork or not self._git.is_ancestor(head, self._target):
            return []
        log = ("log", "--walk-reflogs", "--max-count=1", "--format=%gs", "HEAD", "--")
        if not self._repository.refs_of(self._workspace)(*log).text.startswith("commit"):
            return []
        return [Landed(start=fork, tip=head, before=fork, result=head, is_whole=True)]

    @property
    def are_whole(self) -> bool:
        """False if one was reverted, or if a merge driver has left some of the work out."""
        return not self.reverted and all(it["is_whole"] for it in self.recorded[:1])
