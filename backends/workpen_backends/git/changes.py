"""A workspace's work, committed or not, as one commit that nothing points at."""

import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from workpen import (
    LARGE_FILE,
    Changes,
    Method,
    Pushed,
    Refused,
    Scope,
    Trial,
    Workspace,
    ancestors,
    children,
    workspace_variables,
)
from workpen_backends.git import index, layout, patch, status, submodules
from workpen_backends.git.commits import Commits
from workpen_backends.git.create import Create
from workpen_backends.git.history import only_in
from workpen_backends.git.landing import Checkout
from workpen_backends.git.lineage import Lineage
from workpen_backends.git.merge import MergeTrial
from workpen_backends.git.remote import Remote
from workpen_backends.git.runner import Git, lines
from workpen_backends.git.sync import SyncTrial

_FILES = ("changed", "staged", "untracked")
_PATHS = ("--pathspec-file-nul", "--pathspec-from-file=-")
_STREAMING = {
    "core.bigFileThreshold": str(LARGE_FILE),
    "core.packedGitLimit": "32m",
    "core.packedGitWindowSize": "8m",
}
"""With these, git neither loads nor maps a large file whole."""


class GitChanges(Changes):
    checkout_command = "git checkout {}"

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
    def incoming(self) -> Collection[str]:
        changed = self.commits.differing(self.lineage.start, self.target.head)
        gone = (path for path, mode in changed.items() if mode == "000000")
        folders = _emptied_folders(self.target.git.folder, gone)
        return {*changed, *folders, *self.target.edits(self.paths)}

    @cached_property
    def snapshot(self) -> Git:
        """git with an index of all the work, and of nothing that must stay behind."""
        git = self._writing(self.own.git).with_index(self.scope.scratch / "index")
        shutil.copy2(self.own.git_dir / "index", self.scope.scratch)
        found, skip = status.changes(self.own.git.configured(_STREAMING)), self.scope.skip
        # `git add` fails if even an excluded path is an ignored one.
        seen = (path for code, path in found if code != "!!")
        left_out = [path for path in seen if path in skip or path.endswith("/")]
        left_out += status.falsely_modified(git.configured(_STREAMING), found)
        pathspecs = [".", *(f":(exclude,literal){path}" for path in left_out)]
        git("add", "--all", "--sparse", *_PATHS, input=lines(pathspecs, "\0"), config=_STREAMING)
        if staged := [path for code, path in found if path in skip and code[0] not in "?!"]:
            pathspecs = [f":(literal){path}" for path in staged]
            git("reset", "--quiet", self.head, *_PATHS, input=lines(pathspecs, "\0"))
        return git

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

    @property
    def committed(self) -> Collection[str]:
        own = lines(self.lineage.own)
        options = ("-r", "-z", "-c", "--name-only", "--no-commit-id", "--no-renames", "--stdin")
        return self.commits.git("diff-tree", *options, "--diff-filter=A", input=own).fields

    def diff(self, paths: Sequence[str], against: Self | None) -> bytes:
        git, old = self._writing(self.own.git), self.lineage.start
        if against:
            git, old = self._beside(git, against), against.tip
            own = (it.commits.differing(it.lineage.start, it.tip) for it in (self, against))
            if unrelated := set(Commits(git).differing(old, self.tip)).difference(*own):
                old = self._with_files_of(git, old, self.tip, unrelated)
        return patch.between(git, old, self.tip, paths)

    def _with_files_of(self, git: Git, tree: str, other: str, paths: Collection[str]) -> str:
        git = git.with_index(self.scope.scratch / "against")
        git("read-tree", tree)
        pathspecs = lines((f":(literal){path}" for path in paths), "\0")
        git("reset", "--quiet", "--no-refresh", other, *_PATHS, input=pathspecs)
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
        git_dir, snapshot = self.own.git_dir, self.scope.scratch / "index"
        if Checkout.of(self.backend, self.workspace).head != self.head:
            raise Refused(f"{self.workspace.name} has committed meanwhile; try again")
        earlier = Path(shutil.copy2(git_dir / "index", self.scope.scratch / "earlier-index"))
        index.replace(git_dir, snapshot)
        try:
            self.snapshot(
                *("commit", "--quiet", "--file=-"),
                input=os.fsencode(message),
                env=workspace_variables(self.workspace),
                config=self.backend.hooks_in(self.workspace.path),
            )
        finally:
            head = Checkout.of(self.backend, self.workspace).head
            index.replace(git_dir, earlier if head == self.head else snapshot)  # a hook may add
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
    def _remote(self) -> Remote:
        return Remote(self.backend)

    def require_pushable(self, message: str | None) -> None:
        self.require_shared_submodules()
        self._remote.require_not_default(str(self.workspace.branch))

    def push(self, message: str | None) -> Pushed:
        git = self.own.git.configured(self.backend.hooks_in(self.workspace.path))
        env = workspace_variables(self.workspace)
        self._remote.push(git, self.head, str(self.workspace.branch), env)
        return self._pushed()

    def find_pushed(self) -> Pushed | None:
        return self._pushed() if self._remote.has(self.head, str(self.workspace.branch)) else None

    def _pushed(self) -> Pushed:
        branch = str(self.workspace.branch)
        self._remote.note_pushed(self.head, branch)
        return Pushed(f"pushed {branch} to {self._remote.push_target}", branch, self.head)


def _emptied_folders(root: Path, paths: Iterable[str]) -> set[str]:
    """git may take these for renamed, and then a file that the other side adds there conflicts."""
    folders = {folder for path in paths for folder in ancestors(path)}
    return {folder for folder in folders if not children(root / folder)}
