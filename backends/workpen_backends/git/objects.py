"""A trashed workspace's own copy of its git objects, which no `gc`, prune or push can reach.

What other refs hold too is not copied. A ref keeps that part alive, and names nothing else.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from workpen import Workspace, children, delete_tree, link_or_copy
from workpen_backends.git.history import shared_base
from workpen_backends.git.repository import GitRepository, stored
from workpen_backends.git.runner import Git, lines

_PACK = "objects.pack"
_LFS = "lfs-objects"
_FLUSHED = {"core.fsync": "loose-object", "core.fsyncMethod": "batch"}
_POINTER_LIMIT = 1024
"""Bytes. No LFS pointer is larger."""


def save(repository: GitRepository, workspace: Workspace, roots: set[tuple[str, str]]) -> None:
    """Keep all that `roots` reach. Each is a pair of an object's name and its type."""
    git, shared = repository.git, {name for name, _ in roots}
    if _has_own(git, workspace, roots):
        listing = _own(git, workspace, [_commit_reaching(git, roots)], "--objects", "--boundary")
        own = [line for line in listing if not line.startswith("-")]
        shared = {line[1:] for line in listing if line.startswith("-")}
        with (workspace.home / f"{_PACK}.tmp").open("wb") as file:
            git("pack-objects", "--quiet", "--stdout", input=lines(own), into=file.fileno())
            os.fsync(file.fileno())
        os.replace(file.name, workspace.home / _PACK)
        for path in _lfs_files(repository, [line.partition(" ")[0] for line in own]):
            _link(path, workspace.home / _LFS / path.name)
    if shared:
        tip = _commit_reaching(git, {(name, "commit") for name in shared})
        ref, refs = stored(workspace)["trash_ref"], _shared_refs(repository)
        if _is_mirror(git):  # whose `fetch --prune` deletes every ref of ours but a symbolic one
            root_ref = stored(workspace)["trash_root_ref"] = _root_ref(workspace)
            refs("symbolic-ref", ref, root_ref)
        refs("update-ref", ref, tip)


def restore(repository: GitRepository, workspace: Workspace) -> None:
    if (workspace.home / _PACK).exists():
        with (workspace.home / _PACK).open("rb") as file:
            repository.git("unpack-objects", "-q", input=file.fileno(), config=_FLUSHED)
    for path in children(workspace.home / _LFS):
        if path.suffix != ".tmp":
            _link(path, _lfs_file(repository, path.name))


def discard(repository: GitRepository, workspace: Workspace) -> None:
    facts = stored(workspace)
    for ref in filter(None, (facts["trash_ref"], facts.get("trash_root_ref"))):
        _shared_refs(repository)("update-ref", "--no-deref", "-d", ref)
    for name in (_PACK, f"{_PACK}.tmp", _LFS):
        delete_tree(workspace.home / name)


def _shared_refs(repository: GitRepository) -> Git:
    """A ref outside `refs/` belongs to one worktree, and the main checkout may be a linked one."""
    return Git(repository.common, repository.common)


def _is_mirror(git: Git) -> bool:
    return any(key.endswith(".fetch") and it.endswith(":refs/*") for key, it in git.config.items())


def _root_ref(workspace: Workspace) -> str:
    """Outside `refs/`, git allows no digit in a name."""
    letters = workspace.id.translate(str.maketrans("0123456789", "ghijklmnop"))
    return f"WORKPEN_{letters.upper()}_HEAD"


def _has_own(git: Git, workspace: Workspace, roots: set[tuple[str, str]]) -> bool:
    """Asked first, because listing objects reads the whole tree of the base."""
    if any(kind != "commit" for _, kind in roots):
        return True
    commits = {name for name, _ in roots} - set(shared_base(workspace))
    return bool(commits and _own(git, workspace, commits, "--max-count=1"))


def _own(git: Git, workspace: Workspace, commits: Collection[str], *options: str) -> list[str]:
    """The lines of `rev-list` for what only the workspace and its branch reach."""
    holders = (f"--exclude={workspace.branch}", "--branches", "--tags", "--remotes")
    revisions = lines([*commits, *(f"^{base}" for base in shared_base(workspace))])
    arguments = (
        "--missing=allow-promisor",
        "--ignore-missing",
        *options,
        "--stdin",
        "--not",
        *holders,
    )
    listing = git("rev-list", *arguments, input=revisions, config={"core.useReplaceRefs": "false"})
    return list(filter(None, listing.text.split("\n")))


def _commit_reaching(git: Git, objects: set[tuple[str, str]]) -> str:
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


def _lfs_files(repository: GitRepository, names: Collection[str]) -> Iterator[Path]:
    """The content that is stored here for the LFS pointers among these objects."""
    if not _lfs_folder(repository).is_dir():
        return
    facts = repository.git("cat-file", "--batch-check", input=lines(names)).text.splitlines()
    blobs = (line.split() for line in facts if " blob " in line)
    small = [name for name, _, size in blobs if int(size) <= _POINTER_LIMIT]
    content = repository.git("cat-file", "--batch", input=lines(small)).stdout
    for digest in re.findall(rb"(?m)^oid sha256:([0-9a-f]{64})$", content):
        if (path := _lfs_file(repository, digest.decode())).is_file():
            yield path


def _lfs_folder(repository: GitRepository) -> Path:
    return repository.common / repository.git.config.get("lfs.storage", "lfs") / "objects"


def _lfs_file(repository: GitRepository, digest: str) -> Path:
    return _lfs_folder(repository) / digest[:2] / digest[2:4] / digest


def _link(source: Path, target: Path) -> None:
    """LFS never changes a file, so a hard link is as good as a copy."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link_or_copy(source, target)
