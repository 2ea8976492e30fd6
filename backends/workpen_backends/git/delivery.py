"""A workspace's work, committed or not: as a diff, as one commit, and on the remote."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from workpen import Delivery, Refused, Workspace
from workpen_backends.git import layout, status, submodules
from workpen_backends.git.gitpython import Plumbing
from workpen_backends.git.history import only_in
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import Git, lines


class Deliver(GitRepository):
    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        with self._scratch_index(workspace) as git, self.scratch_objects() as objects:
            git.write_objects_to(objects)
            _add(git, workspace, self._left_out(workspace, skip))
            options = ("--cached", "--patch", "--binary", "--find-renames")
            return git("diff-index", *options, workspace.fork).stdout

    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        remote = Remote(self)
        name = remote.push_target()
        tip = self.commit_all(workspace, skip, message)
        remote.push(name, tip, str(workspace.branch))
        return Delivery(f"pushed {workspace.branch} to {name}")

    def commit_all(
        self,
        workspace: Workspace,
        skip: Collection[str],
        message: str | None,
        try_out: Callable[[str], object] = lambda commit: None,
    ) -> str:
        """Return a commit of all the work. If `try_out` refuses a trial commit, nothing changes."""
        git, left_out = self.inside(workspace), self._left_out(workspace, skip)
        with self._scratch_index(workspace) as scratch:
            _add(scratch, workspace, left_out)
            tree = scratch("write-tree").text
        _require_shared_submodules(git, workspace, tree)
        if tree != git("rev-parse", "HEAD^{tree}").text:
            if not message:
                raise Refused(
                    f"{workspace.name} has uncommitted work; commit it, or pass -m MESSAGE"
                )
            try_out(git("commit-tree", tree, "-p", "HEAD", "-m", "trial").text)
            _add(git, workspace, left_out)
            git("commit", "--quiet", "--file=-", input=os.fsencode(message))
        return git("rev-parse", "--verify", "HEAD").text

    def _left_out(self, workspace: Workspace, skip: Collection[str]) -> list[str]:
        """What not to commit: `skip`, nested repositories, and files git would only convert."""
        git = self.inside(workspace)
        found = status.changes(git)
        # `git add` fails if even an excluded path is an ignored one.
        seen = [path for code, path in found if code != "!!"]
        return [
            *(path for path in seen if path in skip or path.endswith("/")),
            *status.falsely_modified(git, found),
        ]

    @contextmanager
    def _scratch_index(self, workspace: Workspace) -> Iterator[Plumbing]:
        entry = self.entry(workspace)
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(shutil.copy2(entry / "index", scratch))
            yield Plumbing(self, workspace.path, entry, index)


def _require_shared_submodules(git: Git, workspace: Workspace, tree: str) -> None:
    """A pointer to a commit that only this workspace has would break every other checkout."""
    raw = git("diff-tree", "-r", "-z", "--no-renames", workspace.fork, tree).fields
    for facts, path in zip(raw[::2], raw[1::2], strict=True):
        _, mode, _, commit, _ = facts.split()
        if mode == "160000" and (git_dir := layout.git_dir(workspace.path / path)):
            inner = Git(workspace.path / path, git_dir)
            if only_in(inner, [commit], submodules.inherited(inner), ["--remotes"]):
                raise Refused(f"{path} is at a commit that exists only there; push it first")


def _add(git: Git | Plumbing, workspace: Workspace, left_out: Collection[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "pathspec")
        listing.write_bytes(lines([".", *(f":(exclude,literal){p}" for p in left_out)], "\0"))
        git(
            *("add", "--all", "--sparse", "--pathspec-file-nul", f"--pathspec-from-file={listing}"),
            # Only with this does git look at files that have appeared outside the sparse rules.
            config={"core.sparseCheckout": "true"} if workspace.sparse else None,
        )
