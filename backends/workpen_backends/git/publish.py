"""Where a workspace's commits go on the server, and the request for them."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from workpen import CommandFailed, Pushed, UsageError, argument, redact, workspace_variables
from workpen_backends.git import forges
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import StoredRequest, stored
from workpen_backends.git.requests import Requests

if TYPE_CHECKING:
    from workpen_backends.git.changes import GitChanges


class _Destination(NamedTuple):
    remote: str
    """A remote's name, or the URL of a fork."""
    branch: str
    url: str | None


class Publisher:
    def __init__(self, changes: "GitChanges") -> None:
        self._changes, self._workspace = changes, changes.workspace
        self._git, self._remote = changes.backend.git, Remote(changes.backend)

    @property
    def _request(self) -> StoredRequest | None:
        """The request that was checked out, unless the user or the agent has chosen a branch."""
        is_on_it = self._changes.own.branch in (None, self._workspace.branch)
        is_on_it = is_on_it and not self._workspace.branch_state.is_chosen
        return stored(self._workspace).get("request") if is_on_it else None

    @cached_property
    def _destination(self) -> _Destination:
        if self._request:
            return _Destination(*Requests(self._changes.backend).source(self._request))
        branch = self._changes.own.branch or self._workspace.branch
        branch = branch or stored(self._workspace)["unused_branch"]
        return _Destination(self._remote.push_target(branch), branch, None)

    @property
    def _receiver(self) -> str:
        return str(self._remote.receiver)

    def require_not_default(self) -> None:
        remote, branch, _ = self._destination
        default = self._remote.default_branch(remote)
        if default and default[0] == branch:
            raise UsageError(
                f"{branch} is the default branch of {redact(remote)}, so it is not published;"
                " to publish another, run there: git switch -c NAME"
            )

    def require_client(self) -> None:
        if not self._request:
            forges.require_client(self._git, self._receiver)

    def push(self) -> Pushed:
        changes, (remote, branch, _) = self._changes, self._destination
        git = changes.own.git.configured(changes.backend.hooks_in(self._workspace.path))
        env = workspace_variables(self._workspace)
        try:
            said = self._remote.push(git, remote, changes.head, branch, env)
        except CommandFailed as error:
            if not re.search(r"\[rejected\].*\((fetch first|non-fast-forward)\)", error.stderr):
                raise
            onto = f"'#{self._request['number']}'" if self._request else f"{remote}/{branch}"
            raise CommandFailed(
                f"the push was rejected, because {branch} has other commits on the server\nTo merge"
                f" those, run: workpen sync --onto {onto} {argument(self._workspace.name)}",
                error.stderr,
            ) from error
        link = re.search(r"(?m)^remote: .*?(https?://\S+(?:pull|compare|merge_request)\S*)", said)
        return self._pushed(link and link[1])

    def find_pushed(self) -> Pushed | None:
        remote, branch, _ = self._destination
        return self._pushed(None) if self._remote.has(remote, self._changes.head, branch) else None

    def _pushed(self, link: str | None) -> Pushed:
        (remote, branch, url), head = self._destination, self._changes.head
        if remote in self._remote.urls:
            # A single-branch or bare clone would not note by itself that the remote has it now.
            self._git("update-ref", f"refs/remotes/{remote}/{branch}", head)
        if request := self._request:
            request["head"] = head
        return Pushed(f"pushed {branch} to {redact(remote)}", branch, head, url=url or link)

    def propose(self, message: str | None, *, is_draft: bool) -> str | None:
        if self._request:
            return self._destination.url
        remote, branch, _ = self._destination
        title, _, body = self._description(message).strip().partition("\n")
        proposal = forges.Proposal(
            self._receiver, self._base(), remote, branch, title, body.strip(), is_draft
        )
        return forges.propose(self._git, proposal)

    def _description(self, message: str | None) -> str:
        own, git = self._changes.lineage.own or [self._changes.head], self._changes.commits.git
        listing = git("show", "--no-patch", "--format=%B%x00", *own, "--").text.split("\0")
        messages = [text.strip() for text in listing if text.strip()] or [self._workspace.name]
        if len(messages) == 1:
            return message or messages[0]
        subjects = [text.partition("\n")[0] for text in messages]
        title = message or self._workspace.task or subjects[0]
        return "\n".join([title, "", *(f"- {subject}" for subject in subjects)])

    def _base(self) -> str:
        """The branch that the workspace last followed, if the receiver has it, or its default."""
        followed = list(stored(self._workspace).get("bases", {}).values())[-1:]
        for ref in filter(None, followed):
            name = re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref)
            if name != self._destination.branch and self._remote.list_refs(
                self._receiver, f"refs/heads/{name}"
            ):
                return name
        if default := self._remote.default_branch(self._receiver):
            return default[0]
        raise UsageError(f"{self._receiver} has no default branch to open a request for")
