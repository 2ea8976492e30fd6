"""Pull requests, through the user's own `gh`, `glab` or `tea`."""

from typing import NamedTuple

from workpen import BackendUnavailable, CommandFailed, UsageError, log
from workpen_backends.git_common.forges.address import address_of
from workpen_backends.git_common.forges.choice import pushed_to, require_served, serve
from workpen_backends.git_common.forges.client import NewPull
from workpen_backends.git_common.runner import Git

_LONGEST_TITLE = 240
"""Every forge takes 255 characters, and a draft's prefix counts."""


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
    is_open: bool


def require_client(git: Git, remote: str) -> None:
    """Raise an error that says what to install or where to log in, unless a client serves it."""
    require_served(git, remote)


def propose(git: Git, proposal: Proposal) -> str:
    """Open a request, or find the open one for the same branch, and return its URL.

    One that is open stays as it is: people may have edited its text, its base or its state.
    """
    served = require_served(git, proposal.remote)
    if not (head := pushed_to(git, proposal.head_remote, served)):
        raise UsageError(
            f"{proposal.head_remote} pushes to another server than {served.client.site}, "
            f"so {proposal.remote} cannot take a request from it"
        )
    client, branch = served.client, proposal.branch
    target = client.repository(served.path)
    source = target if head.path == served.path else client.repository(head.path)
    candidates = client.open_pulls(target, source, branch)
    if ours := [pull for pull in candidates if (pull.source, pull.branch) == (source.id, branch)]:
        pull = max(ours, key=lambda pull: pull.base == proposal.base)
        if pull.is_draft != proposal.is_draft:
            state = "a draft" if pull.is_draft else "ready for review"
            log.warning("%s is open already, and stays %s", pull.url, state)
        return pull.url
    title, body = _fitted(proposal.title.strip() or branch, proposal.body, client.longest_body)
    new = NewPull(target, proposal.base, source, branch, title, body, proposal.is_draft)
    return client.create(new).url


def describe(git: Git, remote: str, number: int) -> Request | None:
    """None if no client serves the remote, or if it cannot tell."""
    try:
        if not (served := serve(address_of(git, remote))):
            return None
        pull, fork_url = served.client.pull(served.path, number), None
        if not pull.source or not pull.branch:
            return None
        if pull.source != pull.target:
            fork = served.client.repository(pull.source)
            fork_url = (pushed_to(git, remote, served) or served).url_of(fork.path)
    except (BackendUnavailable, CommandFailed) as error:
        log.warning("cannot look up request %d on %s: %s", number, remote, error)
        return None
    return Request(pull.url, pull.base, pull.branch, fork_url, pull.is_open)


def _fitted(title: str, body: str, longest_body: int) -> tuple[str, str]:
    """Text that a server accepts. A title that has to be cut is given whole in the body."""
    title, body = (text.encode(errors="replace").decode() for text in (title, body))
    short = _cut(title.splitlines()[0], _LONGEST_TITLE)
    if short != title:
        body = f"{title}\n\n{body}".rstrip()
    if len(body) > longest_body:
        log.warning("the request's text is cut to the server's %d characters", longest_body)
    return short, _cut(body, longest_body)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
