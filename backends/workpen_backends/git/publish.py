"""Which branch a workspace's commits go to, with the user's `pre-push` hook."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from workpen import workspace_variables
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import stored
from workpen_backends.git_common import publish
from workpen_backends.git_common.requests import StoredRequest

if TYPE_CHECKING:
    from workpen_backends.git.changes import GitChanges


class Publisher(publish.Publisher):
    _remote: Remote

    def __init__(self, changes: "GitChanges") -> None:
        super().__init__(changes.workspace, Remote(changes.backend), changes.head)
        self._changes = changes

    @property
    def _request(self) -> StoredRequest | None:
        """The agent may have left it for a branch of its own."""
        is_on_it = self._changes.own.branch in (None, self._workspace.branch)
        return super()._request if is_on_it else None

    def _own_destination(self) -> publish.Destination:
        branch = self._changes.own.branch or self._workspace.branch
        branch = branch or stored(self._workspace)["unused_branch"]
        return publish.Destination(self._remote.push_target(branch), branch)

    def _send(self, remote: str, branch: str) -> str:
        changes, env = self._changes, workspace_variables(self._workspace)
        git = changes.own.git.configured(changes.backend.hooks_in(self._workspace.path))
        return self._remote.push(git, remote, self._head, branch, env=env)

    def _on_server(self, remote: str, branch: str) -> str:
        return f"{remote}/{branch}"

    def _messages(self) -> Iterable[str]:
        own, git = self._changes.lineage.own or [self._head], self._changes.commits.git
        return git("show", "--no-patch", "--format=%B%x00", *own, "--").text.split("\0")

    def _followed(self) -> Iterable[str]:
        refs = list(stored(self._workspace).get("bases", {}).values())[-1:]
        return (re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref) for ref in refs if ref)
