"""Pushing a workspace's commits to a branch or to its request, and opening a request for them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from workpen import Changes, CommandFailed, Pushed, UsageError, Workspace, redact, refusals
from workpen_backends.git_common import forges
from workpen_backends.git_common.requests import Requests, StoredRequest
from workpen_backends.git_common.servers import Servers


class Destination(NamedTuple):
    remote: str
    """A remote's name, or the URL of a fork."""
    branch: str
    url: str | None = None


class Publisher(ABC):
    def __init__(self, workspace: Workspace, remote: Servers, head: str) -> None:
        self._workspace, self._remote, self._git, self._head = workspace, remote, remote.git, head

    @abstractmethod
    def _own_destination(self) -> Destination:
        """For a workspace that is not on a request."""

    @abstractmethod
    def _send(self, remote: str, branch: str) -> str:
        """By `Servers.push`."""

    @abstractmethod
    def _messages(self) -> Iterable[str]:
        """Those of the workspace's own commits, oldest first."""

    @abstractmethod
    def _followed(self) -> Iterable[str]:
        """The branches that the workspace may have followed last, the likeliest first."""

    @property
    def _request(self) -> StoredRequest | None:
        """The request that was checked out, unless the user has chosen a branch."""
        is_chosen = self._workspace.branch_state.is_chosen
        return None if is_chosen else self._workspace.data.get("request")

    @cached_property
    def _destination(self) -> Destination:
        if self._request:
            return Destination(*Requests(self._remote).source(self._request))
        return self._own_destination()

    @property
    def _receiver(self) -> str:
        return str(self._remote.receiver)

    def _is_default(self, remote: str, branch: str) -> bool:
        default = self._remote.default_branch(remote)
        return bool(default and default[0] == branch)

    def require_not_default(self) -> None:
        remote, branch, _ = self._destination
        if self._is_default(remote, branch):
            raise refusals.default_branch(branch, remote, self._remote.branch_command)

    def require_client(self) -> None:
        if not self._request:
            forges.require_client(self._git, self._receiver)

    def push(self) -> Pushed:
        (remote, branch, _), request = self._destination, self._request
        try:
            said = self._send(remote, branch)
        except CommandFailed as error:
            if not re.search(r"\[rejected\].*\((fetch first|non-fast-forward)\)", error.stderr):
                raise
            onto = f"#{request['number']}" if request else self._on_server(remote, branch)
            raise refusals.push_rejected(self._workspace, branch, onto, error.stderr) from error
        link = re.search(r"(?m)^remote: .*?(https?://\S+(?:pull|compare|merge_request)\S*)", said)
        return self._pushed(link and link[1])

    @abstractmethod
    def _on_server(self, remote: str, branch: str) -> str:
        """What `sync --onto` takes to get the commits that the branch has there."""

    def find_pushed(self) -> Pushed | None:
        remote, branch, _ = self._destination
        return self._pushed(None) if self._remote.has(remote, self._head, branch) else None

    def _pushed(self, link: str | None) -> Pushed:
        (remote, branch, url), head = self._destination, self._head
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
        messages = [it.strip() for it in self._messages() if it.strip()] or [self._workspace.name]
        if len(messages) == 1:
            return message or messages[0]
        subjects = [text.partition("\n")[0] for text in messages]
        title = message or self._workspace.task or subjects[0]
        return "\n".join([title, "", *(f"- {subject}" for subject in subjects)])

    def _base(self) -> str:
        """The branch that the workspace last followed, if the receiver has it, or its default."""
        for name in (it for it in self._followed() if it != self._destination.branch):
            if self._remote.tip(self._receiver, f"refs/heads/{name}"):
                return name
        if default := self._remote.default_branch(self._receiver):
            return default[0]
        raise UsageError(f"{self._receiver} has no default branch to open a request for")


class PublishedChanges(Changes):
    """Hands the core's steps of publishing to a `Publisher`."""

    @property
    @abstractmethod
    def _publisher(self) -> Publisher: ...

    def require_proposable(self) -> None:
        self._publisher.require_client()

    def push(self, message: str | None) -> Pushed:
        return self._publisher.push()

    def find_pushed(self) -> Pushed | None:
        return self._publisher.find_pushed()

    def propose(self, message: str | None, *, is_draft: bool) -> str | None:
        return self._publisher.propose(message, is_draft=is_draft)
