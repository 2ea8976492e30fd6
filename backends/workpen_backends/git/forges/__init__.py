"""Pull requests, through the user's own `gh`, `glab` or `tea`."""

from typing import NamedTuple

from workpen_backends.git.runner import Git


class Proposal(NamedTuple):
    """A request to open, from a branch that is pushed already."""

    remote: str
    """The remote that is to receive the request."""
    base: str
    """The branch there that it is to be merged into."""
    head_remote: str
    """The remote that has `branch`. If it is another, it is a fork."""
    branch: str
    title: str
    body: str
    is_draft: bool


class Request(NamedTuple):
    url: str
    base: str
    branch: str
    """The branch that it comes from."""
    fork_url: str | None
    """Where to push to that branch, if it is not in the repository that has the request."""


def require_client(git: Git, remote: str) -> None:
    """Raise an error that says what to install or where to log in, unless a client serves it."""
    raise NotImplementedError


def propose(git: Git, proposal: Proposal) -> str:
    """Open a request, or find the open one for the same branch, and return its URL."""
    raise NotImplementedError


def describe(git: Git, remote: str, number: int) -> Request | None:
    """None if no client serves the remote, or if it cannot tell."""
    return None
