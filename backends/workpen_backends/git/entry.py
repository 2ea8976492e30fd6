"""Making a workspace's entry: its own git directory, with its HEAD and its own settings."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from workpen import Cone, Workspace, delete_tree
from workpen_backends.git import layout
from workpen_backends.git.repository import LOCK_PREFIX, GitRepository
from workpen_backends.git.runner import Git

_OWN_SETTINGS = "extensions.worktreeconfig"
_KNOWN = re.compile(
    r"extensions\.((noop|noop-v1|preciousobjects|partialclone|worktreeconfig|relativeworktrees"
    r"|objectformat|compatobjectformat)=.*|refstorage=(files|reftable))"
)
"""The extensions under which we know what an entry holds."""


def make(repository: GitRepository, workspace: Workspace) -> Git:
    """For a workspace that is to be registered. HEAD names its branch, which need not exist."""
    if _is_left_to_git(repository):
        git = _add(repository, workspace)
    else:
        git = _write(repository, workspace)
    if workspace.sparse:
        allow_own_settings(repository, git)
    return _configure(repository, workspace, git)


def make_unlisted(repository: GitRepository, workspace: Workspace) -> Git:
    """For a spare or a trial checkout. This changes nothing in the repository."""
    return _configure(repository, workspace, _write(repository, workspace))


def _is_left_to_git(repository: GitRepository) -> bool:
    """The first worktree with relative links changes the repository's format, as only git may."""
    git = repository.git
    if git.enabled("worktree.userelativepaths") and not git.enabled("extensions.relativeworktrees"):
        return True
    extensions = (f"{key}={it}" for key, it in git.config.items() if key.startswith("extensions."))
    return not all(map(_KNOWN.fullmatch, extensions))


def _write(repository: GitRepository, workspace: Workspace) -> Git:
    """An entry that git accepts but does not list."""
    entry = repository.saved_entry(workspace)
    entry.mkdir()
    layout.write_line(entry / "commondir", repository.common)
    if repository.git.config.get("extensions.refstorage", "files").startswith("reftable"):
        (entry / "reftable").mkdir()
        (entry / "refs").mkdir()
        layout.write_line(entry / "refs" / "heads", "this repository uses the reftable format")
        layout.write_line(entry / "HEAD", layout.HEAD_ELSEWHERE)
        Git(entry, entry)("symbolic-ref", "HEAD", _branch(workspace))
    else:
        layout.write_line(entry / "HEAD", f"ref: {_branch(workspace)}")
    return Git(workspace.path, entry)


def _add(repository: GitRepository, workspace: Workspace) -> Git:
    """By git's own command, which names an entry after its folder, and so is given a stand-in.

    The lock keeps `git worktree prune` away until the real folder is linked.
    """
    entry = repository.entry(workspace)
    stand_in = workspace.home / "added" / entry.name
    options = ("--quiet", "--no-checkout", "--detach", "--lock", f"--reason={LOCK_PREFIX}new")
    config = {"core.logAllRefUpdates": "false", "core.sparseCheckout": "false"}
    delete_tree(stand_in)  # from an attempt that was interrupted
    with repository.context.lock():
        repository.git("worktree", "add", *options, "--", stand_in, workspace.base, config=config)
    delete_tree(stand_in.parent)
    repository.git.read_config()
    Git(entry, entry)("symbolic-ref", "HEAD", _branch(workspace))
    return Git(workspace.path, entry)


def _branch(workspace: Workspace) -> str:
    return f"refs/heads/{workspace.branch or 'spare'}"


def allow_own_settings(repository: GitRepository, git: Git) -> None:
    """Have git turn on `extensions.worktreeConfig`, for which it moves `core.bare` and the like.

    Only `git sparse-checkout` does that. `git` must be for a worktree that is not sparse yet.
    """
    if not repository.git.enabled(_OWN_SETTINGS):
        assert git.git_dir
        with repository.context.lock():
            # On an empty index of its own, so that no file is touched.
            scratch = Git(git.git_dir, git.git_dir, git.git_dir / "no-index")
            scratch("sparse-checkout", "disable")
        (git.git_dir / "no-index").unlink(missing_ok=True)
        repository.git.read_config()


def _configure(repository: GitRepository, workspace: Workspace, git: Git) -> Git:
    entry = git.git_dir
    assert entry
    if repository.git.enabled(_OWN_SETTINGS):
        _copy_own_settings(repository, entry, sparse=bool(workspace.sparse))
    if workspace.sparse:
        (entry / "info").mkdir(exist_ok=True)
        folders = sparse_folders(repository, workspace)
        layout.write_line(entry / "info" / "sparse-checkout", _sparse_patterns(folders))
    # Filters like git-crypt look for their keys in each worktree's own git directory.
    filters = {key.split(".")[1] for key in repository.git.config if key.startswith("filter.")}
    for name in filters - {"lfs"}:
        for keys in (repository.main_git_dir / name, repository.common / name):
            if name not in os.listdir(entry) and keys.is_dir():
                (entry / name).symlink_to(keys)
    return git


def _copy_own_settings(repository: GitRepository, entry: Path, *, sparse: bool) -> None:
    """The main checkout's, less those that describe that checkout."""
    ours, theirs = entry / "config.worktree", repository.main_git_dir / "config.worktree"
    text = theirs.read_bytes() if theirs.exists() else b""
    ours.write_bytes(text)
    values = {"bare": False, "sparseCheckout": sparse, "sparseCheckoutCone": sparse}
    for key in ("worktree", *values):
        if key.lower().encode() in text.lower():
            repository.git("config", "--file", ours, "--unset-all", f"core.{key}", ok=(0, 5))
    added = "".join(f"\t{key} = {str(value).lower()}\n" for key, value in values.items())
    with ours.open("a") as file:
        file.write(f"\n[core]\n{added}")


def sparse_folders(repository: GitRepository, workspace: Workspace) -> list[str]:
    """With the hooks, because git runs none that is not checked out."""
    return [*workspace.sparse, *filter(None, [repository.hooks_inside])]


def _sparse_patterns(folders: Sequence[str]) -> str:
    """The patterns that `git sparse-checkout set` would write."""
    cone = Cone.of([re.sub(r"[\\*?\[]", r"\\\g<0>", folder) for folder in folders])
    above = (f"/{folder}/\n!/{folder}/*/" for folder in cone.above if folder)
    return "\n".join(["/*", "!/*/", *above, *(f"/{folder}/" for folder in cone.whole)])
