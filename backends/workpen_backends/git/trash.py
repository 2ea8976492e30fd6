"""What the trash needs from git: objects that outlive `git gc`, and a worktree that comes back."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from workpen import Bulk, WorkpenError, Workspace, children
from workpen_backends.git import branches, layout, refs
from workpen_backends.git import status as worktree
from workpen_backends.git import work as inspection
from workpen_backends.git.history import Trail
from workpen_backends.git.repository import LOCK_PREFIX, Repository
from workpen_backends.git.runner import Git, lines

_LEAVING = "being removed"
_PSEUDO_REFS = ("ORIG_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_AUTOSTASH")


def _pin(workspace: Workspace) -> str:
    return f"refs/workpen/trash/{workspace.id}"


def save(repository: Repository, workspace: Workspace) -> None:
    """Point one ref at every object that the workspace's refs, reflog and index need."""
    git, entry = repository.git, repository.entry(workspace)
    if not workspace.path.is_dir() and (moved := inspection.moved_to(entry)):
        raise WorkpenError(f"{workspace.name} was moved to {moved}; move it back to remove it")
    tip = git.commit(branches.ref(workspace))
    workspace.data |= {"tip": tip, "upstream": branches.settings(repository, workspace)}
    objects = {(tip, "commit")} if tip else set()
    if entry.is_dir():
        if repository.lock_reason(workspace) is None:
            repository.set_lock(workspace, _LEAVING)  # or a prune would take it, folderless
        own = repository.refs_of(workspace)
        trail = Trail(own)
        names = {*trail.tips, *(commit for commit, _ in trail.moves), *_in_state_files(entry)}
        names |= {workspace.base, "AUTO_MERGE", *_PSEUDO_REFS, *_in_index(own, entry, trail.head)}
        objects |= set(filter(None, own.objects(list(names))))
    if objects:
        git("update-ref", _pin(workspace), _holder(git, objects))


def _in_state_files(entry: Path) -> Iterator[str]:
    for name in inspection.OPERATIONS:
        for file in children(entry / name) or [entry / name]:
            if file.is_file():
                yield from re.findall(r"\b[0-9a-f]{7,64}\b", file.read_text("ascii", "replace"))


def _in_index(git: Git, entry: Path, head: str | None) -> list[str]:
    """The objects that the index names, beyond HEAD's. `git gc` fails if one of them is lost."""
    if head and git("diff-index", "--cached", "--quiet", head, ok=(0, 1)).status == 0:
        trees, listing = [], ["--resolve-undo"]
    else:
        with tempfile.TemporaryDirectory() as scratch:
            if (entry / "index").exists():
                shutil.copy(entry / "index", scratch)
            # This writes the very trees that the index has cached. It fails on a conflict.
            trees = git.with_index(Path(scratch, "index"))("write-tree", ok=None).text.split()
        listing = ["--resolve-undo"] if trees else ["--resolve-undo", "--stage"]
    return trees + [line.split()[1] for line in git("ls-files", "-z", *listing).fields]


def _holder(git: Git, objects: set[tuple[str, str]]) -> str:
    """A commit that reaches all of `objects`."""
    commits = sorted(name for name, kind in objects if kind == "commit")
    modes = {"blob": "100644", "tree": "040000"}
    entries = [f"{modes[kind]} {kind} {name}\t{name}" for name, kind in objects if kind in modes]
    if len(commits) == 1 and not entries:
        return commits[0]
    text = [
        f"tree {git('mktree', input=lines(entries)).text}",
        *(f"parent {commit}" for commit in commits),
        *(f"{role} workpen <workpen@localhost> 0 +0000" for role in ("author", "committer")),
        "\nKept for `workpen restore`",
    ]
    return git("hash-object", "-t", "commit", "-w", "--stdin", input=lines(text)).text


def remove(repository: Repository, workspace: Workspace) -> None:
    repository.unregister(workspace)
    branches.drop(repository, workspace)
    repository.hide(workspace, False)


def restore(repository: Repository, workspace: Workspace) -> None:
    if workspace.path.is_dir():
        repository.hide(workspace)
    parked = repository.parked(workspace)
    if not repository.entry(workspace).exists():
        other = branches.bring_back(repository, workspace)
        if other and parked.is_dir():
            layout.write_line(parked / "commondir", repository.common)
            git = Git(parked, parked)
            if git("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).text == branches.ref(workspace):
                git("symbolic-ref", "HEAD", f"refs/heads/{other}")
        if other:
            workspace.branch, workspace.data["foreign_branch"] = other, False
        if parked.is_dir():
            repository.register(workspace)
    repository.set_lock(workspace, None)


def discard(repository: Repository, workspace: Workspace) -> None:
    if repository.lock_reason(workspace) == LOCK_PREFIX + _LEAVING:
        repository.set_lock(workspace, None)
    refs.delete(workspace.source, _pin(workspace))


def bulk(repository: Repository, workspace: Workspace) -> Bulk:
    index = repository.parked(workspace) / "index"
    if not index.exists():
        return Bulk([], [])
    git = repository.detached_from(workspace.path, index)
    entries = (entry.partition("\t") for entry in git("ls-files", "--stage", "-z").fields)
    blobs = {path: facts.split()[1] for facts, _, path in entries if re.match("100.* 0$", facts)}
    ignored = (path for code, path in worktree.changes(git) if code == "!!")
    return Bulk(worktree.identical(git, blobs), [path for path in ignored if path.endswith("/")])


def refill(repository: Repository, workspace: Workspace, files: Sequence[str]) -> None:
    command = ("checkout-index", "--index", "--ignore-skip-worktree-bits", "-z", "--stdin")
    repository.inside(workspace)(*command, input=lines(files, "\0"))
