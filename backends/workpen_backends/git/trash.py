"""Taking a worktree to the trash and back, and shedding its files there."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from workpen import Bulk, WorkpenError, Workspace, children
from workpen_backends.git import ignore, objects, status
from workpen_backends.git.history import Reflog
from workpen_backends.git.repository import LOCK_PREFIX, GitRepository, stored
from workpen_backends.git.runner import Git
from workpen_backends.git_common import operations

_REMOVING = "being removed"
_RESOLVED = b"REUC"
"""Begins the part of an index that has the sides of resolved conflicts; see gitformat-index(5)."""
_PSEUDO_REFS = (
    "HEAD",
    "AUTO_MERGE",
    "ORIG_HEAD",
    "REBASE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "MERGE_AUTOSTASH",
)


class Trash(GitRepository):
    def save(self, workspace: Workspace) -> None:
        """Keep every object that the workspace's refs, reflog and index need."""
        entry = self.entry(workspace)
        if not workspace.path.is_dir() and (moved := self.listed_at(workspace)):
            raise WorkpenError(f"{workspace.name} was moved to {moved}; move it back to remove it")
        tip = workspace.branch_state.tip
        stored(workspace)["upstream"] = self.branch_settings(workspace.branch)
        roots = {(tip, "commit")} if tip else set()
        if entry.is_dir():
            if self.lock_reason(workspace) is None:
                self.set_lock(workspace, _REMOVING)  # against `git worktree prune`
            reason = self.lock_reason(workspace) or ""
            stored(workspace)["lock_is_ours"] = reason.startswith(LOCK_PREFIX)
            own = self.refs_of(workspace)
            reflog = Reflog(own)
            names = {*reflog.own_refs, *(commit for commit, _ in reflog.moves)}
            names |= {workspace.base, *_PSEUDO_REFS, *_in_state_files(entry)}
            names.update(_in_index(own, entry))
            roots |= set(filter(None, own.objects(list(names))))
        objects.save(self, workspace, roots)

    def remove(self, workspace: Workspace) -> None:
        self.unregister(workspace)
        ignore.hide_workspace(self, workspace, False)

    def restore(self, workspace: Workspace) -> None:
        objects.restore(self, workspace)
        if workspace.path.is_dir():
            ignore.hide_workspace(self, workspace)
        if not self.entry(workspace).exists() and self.saved_entry(workspace).is_dir():
            if stored(workspace).get("lock_is_ours"):
                (self.saved_entry(workspace) / "locked").unlink(missing_ok=True)
            self.register(workspace)
        self.set_lock(workspace, None)

    def discard(self, workspace: Workspace) -> None:
        if self.lock_reason(workspace) == LOCK_PREFIX + _REMOVING:
            self.set_lock(workspace, None)
        objects.discard(self, workspace)

    def bulk(self, workspace: Workspace) -> Bulk:
        index = self.saved_entry(workspace) / "index"
        if not index.exists():
            return Bulk([], [])
        git = self.unregistered(workspace.path, index)
        ignored = (path for code, path in status.changes(git) if code == "!!")
        return Bulk(
            status.identical(git, _blobs(git)), [path for path in ignored if path.endswith("/")]
        )

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        """Write the blobs as they are. A checkout would convert them by today's attributes."""
        git, scratch = self.inside(workspace), workspace.path / f".workpen-{workspace.id}"
        blobs = _blobs(git)
        with git.reading_blobs() as copy:
            for path in files:
                with scratch.open("wb") as file:
                    copy(blobs[path], file)
                scratch.rename(workspace.path / path)
        git("update-index", "-q", "--refresh", ok=None)


def _blobs(git: Git) -> dict[str, str]:
    """The regular files in the index, with their objects."""
    entries = (entry.partition("\t") for entry in git("ls-files", "--stage", "-z").fields)
    return {path: facts.split()[1] for facts, _, path in entries if re.match("100.* 0$", facts)}


def _in_state_files(entry: Path) -> Iterator[str]:
    for name in operations.FILES:
        for file in children(entry / name) or [entry / name]:
            if file.is_file():
                yield from re.findall(r"\b[0-9a-f]{7,64}\b", file.read_text("ascii", "replace"))


def _in_index(git: Git, entry: Path) -> list[str]:
    """The objects that the index names, beyond HEAD's. `git gc` fails if one of them is lost."""
    if git("diff-index", "--cached", "--quiet", "HEAD", "--", ok=None).status == 0:
        if (entry / "index").is_file() and _RESOLVED not in (entry / "index").read_bytes():
            return []
        trees, listing = [], ["--resolve-undo"]
    else:
        with tempfile.TemporaryDirectory() as scratch:
            if (entry / "index").exists():
                shutil.copy(entry / "index", scratch)
            # This writes the trees that the index has cached. It fails on a conflict.
            trees = git.with_index(Path(scratch, "index"))("write-tree", ok=None).text.split()
        listing = ["--resolve-undo"] if trees else ["--resolve-undo", "--stage"]
    return trees + [line.split()[1] for line in git("ls-files", "-z", *listing).fields]
