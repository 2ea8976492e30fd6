"""Reading and moving a workspace's branch."""

import re
from pathlib import Path

from workpen import Branching, Workspace, argument, failure, log
from workpen_backends.git import layout
from workpen_backends.git.create import Create
from workpen_backends.git.history import History
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import stored
from workpen_backends.git.runner import Git

_MOVED = "already exists|but expected|unable to resolve reference|is missing"
_IN_THE_WAY = "exists; cannot create"


class Branches(Create, Branching):
    def branch_tip(self, workspace: Workspace, name: str) -> str | None:
        return self.git.commit(f"refs/heads/{name}")

    def fetch_branch(self, workspace: Workspace, name: str) -> str | None:
        remote, is_chosen = Remote(self), workspace.branch_state.is_chosen
        if "request" in stored(workspace) or not remote.name:
            return None
        if not (is_chosen or self.git.commit(f"refs/remotes/{remote.push_target(name)}/{name}")):
            return None
        found = remote.find_branch(name)
        if not found or found[1] != name:
            return None
        upstream = {"remote": found[0], "merge": f"refs/heads/{name}"}
        stored(workspace)["upstream"] = {f"branch.{name}.{k}": it for k, it in upstream.items()}
        return found[2]

    def fork_of(self, workspace: Workspace, tip: str) -> str:
        name, remote = workspace.branch, Remote(self).own
        theirs = self.git.commit(f"refs/remotes/{remote}/{name}")
        if theirs and not self.git.is_ancestor(theirs, tip):
            command = f"workpen sync --onto {remote}/{name} {argument(workspace.name)}"
            log.warning("%s lacks commits that %s has; to get them, run: %s", name, remote, command)
        return self.fork_point(tip) or tip

    def branch_checkout(self, workspace: Workspace) -> str | None:
        place = ""
        for field in self.git("worktree", "list", "--porcelain", "-z").fields:
            if field.startswith("worktree "):
                place = field.removeprefix("worktree ")
            elif field == f"branch refs/heads/{workspace.branch}" and place != str(workspace.path):
                # A copy of a repository still lists the worktrees of the original.
                entry = layout.read_link(Path(place))
                if not entry or not entry.is_dir() or entry.is_relative_to(self.common):
                    return place
        return None

    def is_only_copy(self, workspace: Workspace, tip: str) -> bool:
        return bool(History(self, workspace).at_risk([tip]))

    def make_branch(self, workspace: Workspace) -> bool:
        """Through the workspace's HEAD, so that its own reflog begins at the base."""
        old = workspace.base if workspace.branch_state.reused else ""
        git = Git(workspace.path, self.git_dir(workspace))
        change = ("HEAD", workspace.base, old)
        if is_made := _update(git, _MOVED, "--create-reflog", "-m", "workpen: create", *change):
            self._set_upstream(workspace)
        return is_made

    def move_branch(
        self, workspace: Workspace, name: str, old: str | None, new: str | None
    ) -> bool:
        ref = f"refs/heads/{name}"
        change = (ref, new, old or "") if new else ("-d", ref, str(old))
        if not _update(self.git, f"{_MOVED}|{_IN_THE_WAY}", "-m", "workpen: restore", *change):
            return False
        if not new and self.branch_settings(name):
            self.git("config", "--remove-section", f"branch.{name}", ok=None)
        if new and name == workspace.branch:
            self._set_upstream(workspace)
        return True

    def _set_upstream(self, workspace: Workspace) -> None:
        for key, value in stored(workspace).get("upstream", {}).items():
            self.git("config", key, value, ok=None)

    def switch_branch(self, workspace: Workspace, name: str) -> None:
        if self.entry(workspace).is_dir():
            git = self.refs_of(workspace)
            head = git("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).text
            if head == f"refs/heads/{workspace.branch}":
                git("symbolic-ref", "HEAD", f"refs/heads/{name}")


def _update(git: Git, foreseen: str, *args: str) -> bool:
    """False if git refuses for a `foreseen` reason."""
    result = git("update-ref", *args, ok=None)
    if result.status and (".lock'" in result.stderr or not re.search(foreseen, result.stderr)):
        raise failure("git update-ref", result)
    return result.status == 0
