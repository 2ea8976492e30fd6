"""Filling a worktree, cold or from a spare."""

import hashlib
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import workpen
from workpen import CommandFailed, Progress, StaleSpare, Workspace, delete_tree
from workpen_backends.git import branches, layout, submodules
from workpen_backends.git.repository import Repository
from workpen_backends.git.runner import Git

_SHAPING = re.compile(r"(filter|lfs|attr)\..*|core\.(autocrlf|eol|symlinks|filemode|.*encoding)")


def create(repository: Repository, workspace: Workspace) -> None:
    repository.hide(workspace)
    workspace.path.mkdir()
    staged = repository.stage(workspace)
    _read_tree(repository, workspace, staged, "--reset", workspace.base)
    _finish(repository, workspace, staged)


def prepare(repository: Repository, spare: Workspace) -> None:
    spare.path.mkdir()
    git = repository.stage(spare).with_index(spare.home / "index")
    _read_tree(repository, spare, git, "--reset", spare.base)
    # Until the index is from a later second than the files, git reads them whole to compare.
    time.sleep(1.05)
    git("update-index", "--refresh", "--force-write-index")
    delete_tree(repository.parked(spare))


def files_intact(repository: Repository, spare: Workspace) -> bool:
    """git compares each file's inode, size and times with the index, on several threads."""
    git = repository.detached_from(spare.path, spare.home / "index")
    config = {"core.preloadIndex": "true", "core.sparseCheckout": "false"}
    return git("diff-files", "--quiet", "--ignore-submodules", config=config, ok=None).status == 0


def adopt(repository: Repository, workspace: Workspace, spare: Workspace) -> None:
    moves = spare.base != workspace.base
    if moves and _attributes_differ(repository.git, spare.base, workspace.base):
        raise StaleSpare("its files were converted under other attributes")
    repository.hide(workspace)
    staged = repository.stage(workspace)
    (spare.home / "index").rename(repository.parked(workspace) / "index")
    spare.path.rename(workspace.path)
    try:
        if moves:
            _read_tree(repository, workspace, staged, "-m", spare.base, workspace.base)
    except CommandFailed as error:
        delete_tree(repository.parked(workspace))
        raise StaleSpare(str(error)) from error
    _finish(repository, workspace, staged)


def spare_key(repository: Repository) -> str:
    config = repository.git.config
    user = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", "attributes")
    files = [config.get("core.attributesfile", user), repository.common / "info" / "attributes"]
    paths = [Path(os.path.expanduser(file)) for file in (*files, "/etc/gitattributes")]
    facts = (
        sorted(item for item in config.items() if _SHAPING.fullmatch(item[0])),
        [path.read_bytes() if path.is_file() else None for path in paths],
        [os.environ.get(name) for name in ("GIT_LFS_SKIP_SMUDGE", "GIT_ATTR_SOURCE")],
    )
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _attributes_differ(git: Git, one: str, other: str) -> bool:
    # Listing all that differs is quicker than a pathspec that must look into every tree.
    changed = git("diff-tree", "-r", "--name-only", "-z", one, other, ok=None)
    names = {path.rpartition("/")[2] for path in changed.fields}
    return changed.status != 0 or bool(names & {".gitattributes", ".lfsconfig"})


def _read_tree(repository: Repository, workspace: Workspace, git: Git, *trees: str) -> None:
    """Unlike `reset --hard`, this takes no lock but the worktree's own index's."""
    if workspace.sparse:
        info = repository.parked(workspace) / "info"
        info.mkdir(exist_ok=True)
        layout.write_line(info / "sparse-checkout", _cone(workspace.sparse))
    sparse = str(bool(workspace.sparse)).lower()
    config = {"core.sparseCheckout": sparse, "core.sparseCheckoutCone": sparse}
    config |= {"index.sparse": "false"}
    if "checkout.workers" not in repository.git.config:
        config["checkout.workers"] = "0"  # one for each core

    def watch(stderr: bytes) -> None:
        if counts := re.findall(rb"\((\d+)/(\d+)\)", stderr[-200:]):
            repository.context.progress(Progress("checking out", *map(int, counts[-1])))

    git(
        "read-tree", "-u", "-v", *trees, config=config, env={"GIT_PROGRESS_DELAY": "0"}, watch=watch
    )


def _cone(folders: Sequence[str]) -> str:
    """The patterns that `git sparse-checkout set` would write."""
    escaped = (PurePosixPath(re.sub(r"[\\*?\[]", r"\\\g<0>", folder)) for folder in folders)
    given = set(escaped)
    whole = {path for path in given if given.isdisjoint(path.parents)}
    parents = {parent for path in whole for parent in path.parents[:-1]}
    shallow = (f"/{parent}/\n!/{parent}/*/" for parent in sorted(parents))
    return "\n".join(["/*", "!/*/", *shallow, *(f"/{path}/" for path in sorted(whole))])


def _finish(repository: Repository, workspace: Workspace, staged: Git) -> None:
    branches.make(repository, workspace, staged)
    repository.register(workspace)
    submodules.populate(repository.inside(workspace), workspace.source)


def post_checkout(repository: Repository, workspace: Workspace) -> bool:
    """Run the hook, if there is one, as `git worktree add` does. `git hook run` exports GIT_DIR."""
    folder = repository.git.config.get("core.hookspath", repository.common / "hooks")
    hook = workspace.source / os.path.expanduser(folder) / "post-checkout"
    if not (hook.is_file() and os.access(hook, os.X_OK)):
        return False
    arguments = ["0" * len(workspace.base), workspace.base, "1"]
    workpen.run(
        ["sh", "-c", '"$0" "$@"', hook, *arguments],  # sh also runs a script without #!
        cwd=workspace.path,
        env=workspace.env,
        label="the post-checkout hook",
        theirs=True,
    )
    return True
