"""A workspace's files: checked out now, or ahead of time as a spare."""

import hashlib
import os
import shutil
import time

from workpen import StaleSpare, Workspace
from workpen_backends.hg import branches as bookmarks
from workpen_backends.hg import hidden_files as unlisted
from workpen_backends.hg import history, layout, shares
from workpen_backends.hg.repository import Repository
from workpen_backends.hg.runner import Config, Hg

_UPDATE_HOOKS = ("pre-update", "preupdate", "update", "post-update")

# Any other section may be an extension's, and rewrite files on their way out of the store.
_HARMLESS = ("auth.", "hooks.", "paths.", "ui.", "pager.", "color.")


def create(repository: Repository, workspace: Workspace) -> None:
    share = _make_share(repository, workspace)
    layout.mark(workspace)
    _check_out(repository, share, workspace.base)
    _finish(repository, workspace)


def spare_key(repository: Repository) -> str:
    config, root = repository.hg.config, repository.owner.root
    shaping = sorted(item for item in config.items() if not item[0].startswith(_HARMLESS))
    program = os.path.realpath(shutil.which("hg") or "hg")
    facts = shaping, root, layout.requirements(root), program, os.stat(program).st_mtime_ns
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def prepare(repository: Repository, spare: Workspace) -> None:
    share = _make_share(repository, spare)
    _check_out(repository, share, spare.base, repository.hg.hooks_off())
    # hg trusts a file's time only once that second is over. Until then every status reads it.
    time.sleep(1)
    share.status()


def adopt(repository: Repository, workspace: Workspace, spare: Workspace) -> None:
    moves = spare.base != workspace.base
    # An update leaves files in their old line endings, and dropped subrepositories in place.
    rules = ("path:.hgeol", "path:.hgsub")
    if moves and repository.hg(
        "status", "--rev", spare.base, "--rev", workspace.base, *rules, ok=None
    )[:2] != (0, b""):
        raise StaleSpare("its revision is gone, or has other line endings or subrepositories")
    spare.path.rename(workspace.path)
    layout.mark(workspace)
    shares.configure(repository.hg, workspace.path, secret=_secret(repository))
    if moves or has_update_hooks(repository):
        repository.hg.at(workspace.path)("update", "--quiet", "--rev", workspace.base)
    _finish(repository, workspace)


def has_update_hooks(repository: Repository) -> bool:
    return bool(repository.hg.hooks_off(*_UPDATE_HOOKS))


def relink(repository: Repository, workspace: Workspace) -> None:
    """Point the workspace's shares at the place where their history is now."""
    for path in (".", *layout.subrepositories(workspace.path)):
        theirs, link = workspace.source / path, workspace.path / path / ".hg/sharedpath"
        if link.exists() and layout.is_checkout(theirs):
            layout.write(link, str(layout.store_owner(theirs) / ".hg"))
    layout.mark(workspace)
    shares.configure(repository.hg, workspace.path, secret=_secret(repository))
    _configure_subrepositories(repository, workspace)


def _make_share(repository: Repository, workspace: Workspace) -> Hg:
    share = shares.make(repository.hg, workspace.path, bookmarks=True)
    if workspace.sparse:
        shares.narrow(workspace.path, shares.cone(workspace.sparse))
    shares.configure(repository.hg, workspace.path, secret=_secret(repository))
    return share


def _check_out(repository: Repository, share: Hg, node: str, config: Config | None = None) -> None:
    shares.update(repository.hg, share, node, config)
    unlisted.note_folders(share.root)


def _finish(repository: Repository, workspace: Workspace) -> None:
    _configure_subrepositories(repository, workspace)
    for path in (".", *layout.subrepositories(workspace.path)):
        (workspace.path / path / history.JOURNAL).unlink(missing_ok=True)  # our own updates
    bookmarks.make(repository, workspace)


def _configure_subrepositories(repository: Repository, workspace: Workspace) -> None:
    for path in layout.subrepositories(workspace.path):
        theirs, ours = workspace.source / path, workspace.path / path
        origin = repository.hg.at(theirs if layout.is_checkout(theirs) else ours)
        shares.adopt_settings(origin, ours, secret=_secret(repository))


def _secret(repository: Repository) -> bool:
    return bool(repository.context.options["secret"])
