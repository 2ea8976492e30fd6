"""A workspace's work, committed or not, as one commit that nothing points at."""

import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from workpen import (
    Method,
    Refused,
    Scope,
    Trial,
    Workspace,
    ancestors,
    children,
    refusals,
    workspace_variables,
)
from workpen_backends.git import index, layout, patch, snapshot, status, submodules
from workpen_backends.git.commits import Commits
from workpen_backends.git.create import Create
from workpen_backends.git.history import only_in
from workpen_backends.git.landing import Checkout
from workpen_backends.git.lineage import Lineage
from workpen_backends.git.merge import MergeTrial
from workpen_backends.git.publish import Publisher
from workpen_backends.git.remote import FRESH
from workpen_backends.git.runner import Git
from workpen_backends.git.sync import SyncTrial
from workpen_backends.git_common import trees
from workpen_backends.git_common.publish import PublishedChanges

_FILES = ("changed", "staged", "untracked")


class GitChanges(PublishedChanges):
    def __init__(self, backend: Create, workspace: Workspace, scope: Scope) -> None:
        super().__init__(workspace, scope)
        self.backend = backend
        self.own = Checkout.of(backend, workspace)
        self.target = Checkout.of(backend, scope.into)
        self._objects = scope.scratch / "objects" if scope.only_reads else None
        if self._objects:
            backend.make_scratch_objects(self._objects)
        self.commits = Commits(self._writing(self.target.git))
        self.head = self.own.head

    def _writing(self, git: Git) -> Git:
        return git.writing_to(self._objects) if self._objects else git

    @property
    def branch(self) -> str:
        """For messages."""
        return self.own.branch or self.workspace.name

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.backend, self.workspace, self.commits, self.head, self.target.head)

    @cached_property
    def paths(self) -> Collection[str]:
        committed = self.commits.differing(self.lineage.start, self.head)
        files = {it.subject for it in self.scope.work if it.kind in _FILES} - set(self.scope.skip)
        paths = {*committed, *files}
        return paths | _emptied_folders(self.workspace.path, paths)

    @cached_property
    def incoming(self) -> Collection[str] | None:
        if not self.commits.git.is_ancestor(self.lineage.start, self.target.head):
            return None  # more would land than the work, or the history misleads
        changed = self.commits.differing(self.lineage.start, self.target.head)
        gone = (path for path, mode in changed.items() if mode == "000000")
        folders = _emptied_folders(self.target.git.folder, gone)
        return {*changed, *folders, *self.target.edits(self.paths)}

    @cached_property
    def snapshot(self) -> Git:
        """git with an index of all the work, and of nothing that must stay behind."""
        git = self._writing(self.own.git)
        return snapshot.take(git, self.own.git_dir / "index", self.scope.scratch, self.scope.skip)

    @cached_property
    def tip(self) -> str:
        """HEAD, or a commit on top of it with the uncommitted work."""
        may_differ = any(it.kind != "commit" for it in self.scope.work)
        tree = self.snapshot("write-tree").text if may_differ else None
        if tree is None or tree == self.commits.tree_of(self.head):
            return self.head
        return self.commits.make(tree, [self.head])

    @property
    def needs_commit(self) -> bool:
        return self.tip != self.head

    def way_back(self, commit: str) -> str | None:
        found = self.own.git.commit(commit)
        return (
            f"git checkout {commit}"
            if found and not self.own.git.is_ancestor(found, self.head)
            else None
        )

    @property
    def added(self) -> Collection[str]:
        return self.added_by(self.tip, self.target.head)

    def added_by(self, tip: str, *known: str) -> Collection[str]:
        """The files that any commit adds that neither `known` nor a remote has."""
        commits = self.commits.listing(tip, "--not", *known, "--remotes", f"--glob={FRESH}*")
        own = trees.differences(self.commits.git, self.lineage.start, self.tip)
        return [*trees.added_in(self.commits.git, commits), *(it for it in own if own[it].is_added)]

    def diff(self, paths: Sequence[str], against: Self | None) -> bytes:
        git, old = self._writing(self.own.git), self.lineage.start
        if against:
            git, old = self._beside(git, against), against.tip
            own = (it.commits.differing(it.lineage.start, it.tip) for it in (self, against))
            if unrelated := set(Commits(git).differing(old, self.tip)).difference(*own):
                old = self._with_files_of(git, old, self.tip, unrelated)
        elif unread := snapshot.large_edits(git, self._unstaged, old):
            return patch.between(git, old, self._tree_with_stand_ins(git, unread), paths, unread)
        return patch.between(git, old, self.tip, paths)

    @property
    def _unstaged(self) -> set[str]:
        found = (it.subject for it in self.scope.work if it.kind in ("changed", "untracked"))
        return set(found) - set(self.scope.skip)

    def _tree_with_stand_ins(self, git: Git, unread: Collection[str]) -> str:
        """A diff only names a large file, so hashing and storing it would be wasted."""
        (folder := self.scope.scratch / "stand-ins").mkdir(exist_ok=True)
        git = snapshot.take(git, self.own.git_dir / "index", folder, {*self.scope.skip, *unread})
        snapshot.stand_in(git, unread)
        return git("write-tree").text

    def _with_files_of(self, git: Git, tree: str, other: str, paths: Collection[str]) -> str:
        git = git.with_index(self.scope.scratch / "against")
        git("read-tree", tree)
        snapshot.unstage(git, paths, other)
        return git("write-tree").text

    @staticmethod
    def _beside(git: Git, other: "GitChanges") -> Git:
        return git.also_reading(other.scope.scratch / "objects")

    def trial(self, method: Method, message: str | None) -> Trial:
        self.target.require_idle()
        self.require_shared_submodules()
        return MergeTrial(self, method, message)

    def forecast(self) -> Trial:
        return MergeTrial(self, None, None)

    def sync_trial(self, onto: str | None, leave_conflicts: bool) -> Trial:
        return SyncTrial(self, onto)

    def conflicts_with(self, other: Self) -> Collection[str]:
        ours, theirs = self._as_it_would_land, other._as_it_would_land
        return Commits(self._beside(self.commits.git, other)).merge(ours, theirs).conflicts

    @cached_property
    def _as_it_would_land(self) -> str:
        """On top of the target if history would mislead a merge, as after a squash."""
        if not self.lineage.replays:
            return self.tip
        outcome = self.commits.merge(self.target.head, self.tip, self.lineage.start)
        return self.commits.make(outcome.tree, [self.target.head]) if outcome.is_clean else self.tip

    def ignored(self) -> Collection[str]:
        return [path for code, path in status.changes(self.own.git) if code == "!!"]

    def check_out(self, folder: Path) -> None:
        self.check_out_commit(folder, self.tip)

    def check_out_commit(self, folder: Path, commit: str) -> None:
        self.backend.check_out_aside(self.workspace, folder, self.scope.scratch, commit)

    def commit(self, message: str) -> Self:
        """From the snapshot, so that what the agent writes meanwhile is left out."""
        git_dir, staged = self.own.git_dir, self.scope.scratch / "index"
        if Checkout.of(self.backend, self.workspace).head != self.head:
            raise refusals.moved(self.workspace.name)
        earlier = Path(shutil.copy2(git_dir / "index", self.scope.scratch / "earlier-index"))
        index.replace(git_dir, staged)
        try:
            self.snapshot(
                *("commit", "--quiet", "--file=-"),
                input=os.fsencode(message),
                env=workspace_variables(self.workspace),
                config=self.backend.hooks_in(self.workspace.path),
            )
        finally:
            head = Checkout.of(self.backend, self.workspace).head
            index.replace(git_dir, earlier if head == self.head else staged)  # a hook may add
        committed = type(self)(self.backend, self.workspace, self.scope._replace(work=()))
        committed.target = self.target
        return committed

    def require_shared_submodules(self) -> None:
        """A pointer to a commit that only this workspace has would break every other checkout."""
        for path, mode in self.commits.differing(self.lineage.start, self.tip).items():
            if mode == submodules.MODE and (git_dir := layout.git_dir(self.workspace.path / path)):
                inner = Git(self.workspace.path / path, git_dir)
                commit = self.commits.git("rev-parse", f"{self.tip}:{path}").text
                if only_in(inner, [commit], submodules.inherited(inner), ["--remotes"]):
                    raise Refused(f"{path} is at a commit that exists only there; push it first")

    @cached_property
    def _publisher(self) -> Publisher:
        return Publisher(self)

    def require_pushable(self, message: str | None) -> None:
        self.require_shared_submodules()
        self._publisher.require_not_default()


def _emptied_folders(root: Path, paths: Iterable[str]) -> set[str]:
    """git may take these for renamed, and then a file that the other side adds there conflicts."""
    folders = {folder for path in paths for folder in ancestors(path)}
    return {folder for folder in folders if not children(root / folder)}
