"""Finding a pull or merge request on the remotes, whichever forge serves them."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, TypedDict

from workpen import UsageError, WorkpenError, Workspace, request_number
from workpen_backends.git_common.servers import Servers

if TYPE_CHECKING:
    from workpen_backends.git_common.forges import Request

_REFS = (
    "refs/pull/{}/head",  # GitHub and Gitea
    "refs/merge-requests/{}/head",  # GitLab
    "refs/pull-requests/{}/from",  # Bitbucket Data Center
    "refs/pull/{}/merge",  # Azure DevOps has only a trial merge
)
_PAGE = re.compile(
    r"https?://([^/]+)/(.+?)(?:/-)?/(?:pulls?|merge_requests|pull-requests|pullrequest)/\d"
)


class StoredRequest(TypedDict):
    """A workspace that was made for a request has this as `data["request"]`."""

    remote: str
    number: int
    head: str
    """Its newest commit that we have seen or pushed."""
    fetched: str
    """The newest that we have fetched. If a forced push drops that, it must not come back."""


def _is_own(workspace: Workspace, request: StoredRequest | None) -> bool:
    """Whether this is the request that the workspace was made for."""
    own = workspace.data.get("request")
    return bool(own and request and own["number"] == request["number"])


def take_if_named(workspace: Workspace, request: StoredRequest | None) -> bool:
    """For a create: `pr-12` goes on with that request. Any other workspace only starts from it."""
    if is_named := request is not None and workspace.name == f"pr-{request['number']}":
        workspace.data["request"] = request
    return is_named


def note_if_own(workspace: Workspace, request: StoredRequest | None) -> bool:
    """For a sync: its own request is no base, because what is on that stays its work."""
    if is_own := _is_own(workspace, request):
        workspace.data["request"] = request
    return is_own


def dropped_by_author(
    workspace: Workspace,
    request: StoredRequest | None,
    head: str,
    is_ancestor: Callable[[str, str], bool],
) -> list[str]:
    """The request's earlier head, if the workspace builds on it but a forced push dropped it."""
    if not (request and _is_own(workspace, request)):
        return []
    old = workspace.data["request"]["fetched"]
    return [old] if not is_ancestor(old, request["head"]) and is_ancestor(old, head) else []


class Requests:
    def __init__(self, remote: Servers) -> None:
        self._git, self._remote = remote.git, remote

    def fetch(self, text: str) -> StoredRequest:
        number = request_number(text)
        assert number is not None
        return self._fetch(number, self._remotes_for(text))

    def _fetch(self, number: int, remotes: list[str]) -> StoredRequest:
        refs = [ref.format(number) for ref in _REFS]
        for remote in remotes:
            tips = self._remote.list_refs(remote, *refs)
            if ref := next(filter(tips.get, refs), None):
                self._remote.fetch(remote, ref)
                wanted = [f"{tips[ref]}^2"] * ref.endswith("/merge") + [tips[ref]]
                if not (head := next(filter(None, map(self._git.commit, wanted)), None)):
                    raise WorkpenError(f"request {number} changed while it was fetched; try again")
                return StoredRequest(remote=remote, number=number, head=head, fetched=head)
        raise UsageError(
            f"there is no pull or merge request {number} on {' or '.join(remotes)};"
            f" tried {', '.join(refs)}"
        )

    def base_tip(self, request: StoredRequest) -> str | None:
        """The tip of the branch that the request is for, or failing that, of the default branch."""
        remote = request["remote"]
        known = self._describe(request)
        if known and (tip := self._remote.fetch_branch(remote, known.base)):
            return tip
        if remote == self._remote.name:
            return self._remote.fresh()
        default = self._remote.default_branch(remote)
        return default and self._remote.fetch_branch(remote, default[0])

    def source(self, request: StoredRequest) -> tuple[str, str, str | None]:
        """The remote or URL and the branch that the request comes from, and its page if known."""
        remote, number = request["remote"], request["number"]
        advice = f"to publish another branch, run there: {self._remote.branch_command}"
        if known := self._describe(request):
            if not known.is_open:
                raise UsageError(f"{known.url} is merged or closed; {advice}")
            return known.fork_url or remote, known.branch, known.url
        # No ref names the branch, but one that stands at the request's head can only be it.
        heads = {request["head"], self._fetch(number, [remote])["head"]}
        tips = self._remote.list_refs(remote, "refs/heads/*")
        matches = [ref.removeprefix("refs/heads/") for ref, tip in tips.items() if tip in heads]
        if len(matches) != 1:
            raise UsageError(
                f"the branch of request {number} cannot be told from {remote}'s branches. Log in"
                f" with gh, glab or tea; or {advice}"
            )
        return remote, matches[0], None

    def _describe(self, request: StoredRequest) -> "Request | None":
        from workpen_backends.git_common import forges  # only now, so that `create` starts sooner

        return forges.describe(self._git, request["remote"], request["number"])

    def _remotes_for(self, request: str) -> list[str]:
        """A URL names its repository, and request 12 of another one is not the same request."""
        urls, first = self._remote.urls, self._remote.own
        if first is None:
            raise UsageError(f"{request} needs a remote, and this repository has none")
        if not (match := _PAGE.match(request.lower())):
            return sorted(urls, key=lambda name: (name != first, name != self._remote.receiver))
        ending = rf"[:/]{re.escape(_project(match[2]))}(\.git)?/?$"
        if named := [
            name for name, url in urls.items() if re.search(ending, _project(url.lower()))
        ]:
            return named[:1]
        if match[1] in urls[first].lower():
            raise UsageError(f"no remote is {match[2]}; add it with: {self._remote.add_command}")
        return [first]


def _project(path: str) -> str:
    """On Bitbucket and Azure, a repository's pages have another path than its clone URL."""
    path = re.sub(r"^(?:.*/)?projects/([^/]+)/repos/", r"\1/", path)
    return re.sub(r"^(?:.*/)?users/([^/]+)/repos/", r"~\1/", path).replace("/_git/", "/")
