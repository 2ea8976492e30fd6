"""GitHub, through `gh`."""

import os
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote, urlencode

from workpen_backends.git_common.forges.address import Address
from workpen_backends.git_common.forges.client import Client, NewPull, Pull, Repository, Variables

_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_QUIET: Variables = {
    "GH_DEBUG": None,
    "GH_FORCE_TTY": None,
    "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_PROMPT_DISABLED": "1",
    "GH_TELEMETRY": "false",
}


class Gh(Client):
    program = "gh"
    quiet = _QUIET
    login_command = "gh auth login --hostname {site}"
    longest_body = 65_536

    @classmethod
    def logged_in(cls, address: Address) -> Self | None:
        site, default = address.site or address.host, Address.of_server(os.getenv("GH_HOST", ""))
        hidden = {}
        if default and default.site and address.is_on(default):
            site = default.site
        elif site != address.host:
            return None  # gh's logins have no port, and another port may well be another forge
        elif site != "github.com" and not site.endswith(".ghe.com"):
            # gh would send a token from the environment to any server, even one that is no GitHub.
            hidden = dict.fromkeys(_TOKENS)
        variables = {**hidden, "GH_HOST": site}  # the api command's --hostname takes no port
        found = cls._run("auth", "token", f"--hostname={address.host}", variables=variables)
        return None if found.status else cls(site, variables=variables, token=found.text)

    def repository(self, path_or_id: str | int) -> Repository:
        kind = "repositories" if isinstance(path_or_id, int) else "repos"
        found = self._api(f"{kind}/{quote(str(path_or_id))}")
        return Repository(found["id"], found["full_name"])

    def pull(self, path: str, number: int) -> Pull:
        return _pull(self._api(f"repos/{quote(path)}/pulls/{number}"))

    def open_pulls(self, target: Repository, source: Repository, branch: str) -> Iterator[Pull]:
        query = urlencode({"state": "open", "head": f"{source.owner}:{branch}", "per_page": 100})
        return map(_pull, self._api(f"repos/{target.path}/pulls?{query}"))

    def create(self, new: NewPull) -> Pull:
        fields = {
            "base": new.base,
            "head": f"{new.source.owner}:{new.branch}",
            "title": new.title,
            "body": new.body,
            "draft": new.is_draft,
        }
        if new.source != new.target and new.source.owner == new.target.owner:
            fields["head_repo"] = new.source.path
        return _pull(self._api(f"repos/{new.target.path}/pulls", fields))


def _pull(found: Any) -> Pull:
    base, head = found["base"], found["head"]
    return Pull(
        url=found["html_url"],
        base=base["ref"],
        branch=head["ref"],
        source=head["repo"] and head["repo"]["id"],
        target=base["repo"]["id"],
        is_draft=found["draft"],
        is_open=found["state"] == "open",
    )
