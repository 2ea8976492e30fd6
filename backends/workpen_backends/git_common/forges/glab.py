"""GitLab, through `glab`."""

import re
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote, urlencode

from workpen_backends.git_common.forges.address import Address
from workpen_backends.git_common.forges.client import (
    Client,
    NewPull,
    Pull,
    Repository,
    Variables,
    with_prefix,
)

_FOR_DEFAULT_HOST = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN", "GITLAB_API_HOST")
_QUIET: Variables = {
    "GLAB_CHECK_UPDATE": "false",
    "GLAB_DEBUG": None,
    "GLAB_DEBUG_HTTP": None,
    "GLAB_NO_PROMPT": "true",
    "GLAB_SEND_TELEMETRY": "false",
    "NO_PROMPT": None,  # the old name, which draws a warning
}
# GitLab would carry out a line such as "/merge" or "/close". Markdown does not show the backslash.
_QUICK_ACTION = re.compile(r"(?mi)^(?=/[a-z_]+(\s|$))")


class Glab(Client):
    program = "glab"
    quiet = _QUIET
    login_command = "glab auth login --hostname {site}"

    @classmethod
    def logged_in(cls, address: Address) -> Self | None:
        default = cls._setting("host", {}) or "gitlab.com"
        server = Address.of_server(default)
        if server and server.site and address.is_on(server):
            return cls._login(server.site, {"GITLAB_HOST": default}, is_default=True)
        hidden = dict.fromkeys(_FOR_DEFAULT_HOST)
        site = address.site or address.host
        # A server on an unusual port may be stored under its bare name, with the port in api_host.
        if site != address.host and cls._setting("api_host", hidden, address.host) == site:
            site = address.host
        return cls._login(site, {**hidden, "GITLAB_HOST": site}, is_default=False)

    @classmethod
    def _login(cls, site: str, variables: Variables, is_default: bool) -> Self | None:
        token = cls._setting("token", variables, site)
        # glab would send a token that is stored for no host to any server, even one that is no
        # GitLab.
        if not token or (not is_default and token == cls._setting("token", variables)):
            return None
        return cls(site, cls._setting("subfolder", variables, site).strip("/"), variables, token)

    @classmethod
    def _setting(cls, key: str, variables: Variables, site: str = "") -> str:
        found = cls._run("config", "get", key, f"--host={site}", variables=variables)
        return "" if found.status else found.text

    def repository(self, path_or_id: str | int) -> Repository:
        found = self._api(f"projects/{quote(str(path_or_id), safe='')}")
        return Repository(found["id"], found["path_with_namespace"])

    def pull(self, path: str, number: int) -> Pull:
        return _pull(self._api(f"projects/{quote(path, safe='')}/merge_requests/{number}"))

    def open_pulls(self, target: Repository, source: Repository, branch: str) -> Iterator[Pull]:
        query = urlencode({"state": "opened", "source_branch": branch, "per_page": 100})
        return map(_pull, self._pages(f"projects/{target.id}/merge_requests?{query}"))

    def create(self, new: NewPull) -> Pull:
        fields = {
            "target_project_id": new.target.id,
            "target_branch": new.base,
            "source_branch": new.branch,
            "title": with_prefix("Draft:", new.title) if new.is_draft else new.title,
            "description": _QUICK_ACTION.sub(r"\\", new.body),
        }
        return _pull(self._api(f"projects/{new.source.id}/merge_requests", fields))


def _pull(found: Any) -> Pull:
    return Pull(
        url=found["web_url"],
        base=found["target_branch"],
        branch=found["source_branch"],
        source=found["source_project_id"],
        target=found["target_project_id"],
        is_draft=found["draft"],
        is_open=found["state"] == "opened",
    )
