"""A workspace's own bookmark: choosing, making, dropping and bringing it back."""

import logging
import re

from workpen import CommandFailed, ConfigError, NameTaken, Workspace
from workpen_backends.hg import layout
from workpen_backends.hg.history import History
from workpen_backends.hg.repository import Repository

log = logging.getLogger("workpen")


def plan(repository: Repository, workspace: Workspace, reuse: bool) -> None:
    name = workspace.branch or ""
    if re.search(r"[:\x00-\x1f]|^\s", name):
        raise ConfigError(f"hg does not allow a bookmark named {name!r}; check branch_prefix")
    if re.fullmatch(r"tip|null|default|[-+]?[\d_]+", name):  # these already mean a revision
        name += "-workspace"
    workspace.branch = name

    existing = repository.owner.bookmarks()
    if name not in existing:
        workspace.data["fork"] = _fork(repository, workspace, existing)
        return
    if _is_active_for_user(repository, name):
        raise NameTaken(f"the bookmark {name} is active in the main checkout; choose another name")
    if not reuse:
        raise NameTaken(f"the bookmark {name} exists; pass --reuse to go on with it")
    fork = repository.forks.get(name)
    workspace.base, workspace.keep_branch = existing[name], True
    workspace.data = {"fork": fork or workspace.base, "picked_up": True, "foreign": fork is None}


def _fork(repository: Repository, workspace: Workspace, existing: dict[str, str]) -> str:
    """The base, unless that is another agent's work, which this workspace then holds too."""
    forks = repository.forks
    ahead = {name: [node] for name, node in existing.items() if forks.get(name, node) != node}
    if workspace.requested == "fresh" or not ahead:
        return workspace.base
    main_line = f"::id({workspace.base}) - {repository.agents_commits(ahead)}"
    return repository.hg.node(main_line) or workspace.base


def make(repository: Repository, workspace: Workspace) -> None:
    name = str(workspace.branch)
    if not workspace.data.get("picked_up"):
        with repository.context.lock():
            if name in repository.owner.bookmarks():  # hg would move it forward without a word
                workspace.keep_branch = True
                raise NameTaken(f"the bookmark {name} was made meanwhile; choose another name")
            repository.note_fork(name, workspace.data["fork"])
            repository.change_bookmarks("--rev", workspace.base, "--", name)
    layout.activate(workspace.path, name)


def drop(repository: Repository, workspace: Workspace) -> None:
    """Delete the bookmark if it is ours, stands where we saw it, and is nobody's only name."""
    name = str(workspace.branch)
    if workspace.keep_branch or name not in repository.forks:
        return
    with repository.context.lock():
        existing = repository.owner.bookmarks()
        if tip := existing.get(name):
            if tip != workspace.data.get("tip", tip) or _is_active_for_user(repository, name):
                return
            # Asked again under the lock: two workspaces may each have counted on the other.
            if not workspace.forced and History(repository, workspace, existing).at_stake([tip]):
                log.warning("the bookmark %s is kept: nothing else leads to its commits", name)
                return
            repository.change_bookmarks("--delete", "--", name)
        if name not in workspace.data.get("pushed", {}):  # else `fresh` must go on avoiding it
            repository.note_fork(name, None)


def bring_back(repository: Repository, workspace: Workspace) -> None:
    """Recreate the bookmark, under another name if its own now means something else."""
    name, tip = str(workspace.branch), workspace.data.get("tip")
    if tip is None:
        return
    with repository.context.lock():
        present = repository.owner.bookmarks().get(name)
        if present == tip:
            return
        if present is not None:
            workspace.branch = f"{name}-{workspace.id}"
            log.warning("the bookmark %s has moved on; restored as %s", name, workspace.branch)
            if layout.active_bookmark(workspace.path) == name:
                layout.activate(workspace.path, workspace.branch)
        if present is not None or not workspace.data.get("foreign"):
            repository.note_fork(str(workspace.branch), workspace.data["fork"])
            workspace.data["foreign"] = False
        try:
            repository.change_bookmarks("--hidden", "--rev", tip, "--", str(workspace.branch))
        except CommandFailed as error:  # the files matter more
            log.warning("%s is restored without its bookmark: %s", workspace.name, error)


def _is_active_for_user(repository: Repository, name: str) -> bool:
    return name in map(layout.active_bookmark, {repository.hg.root, repository.owner.root})
