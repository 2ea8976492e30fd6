"""Gitea, through `tea`."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

from workpen import BackendUnavailable
from workpen_backends.git_common.forges.address import Address
from workpen_backends.git_common.forges.client import (
    Client,
    NewPull,
    Pull,
    Repository,
    Variables,
    with_prefix,
)

# With these, tea would first contact the server that they name, whichever login it is to use.
_QUIET: Variables = {"GITEA_INSTANCE_URL": None, "GITEA_TOKEN": None}


@dataclass(frozen=True)
class Tea(Client):
    program = "tea"
    quiet = _QUIET
    login_command = "tea login add"

    login: str = ""

    @classmethod
    def logged_in(cls, address: Address) -> Self | None:
        listing = cls._run("login", "list", "--output=json", variables={})
        try:
            logins = json.loads(listing.stdout)
        except ValueError:  # other programs are called tea too
            return None
        for login in sorted(logins, key=lambda login: login["default"] != "true"):
            server = Address.of_server(login["url"])
            if server and server.site and _serves(server, login["ssh_host"], address):
                return cls(server.site, server.path, login=login["name"])
        return None

    def repository(self, path_or_id: str | int) -> Repository:
        kind = "repositories" if isinstance(path_or_id, int) else "repos"
        found = self._api(f"{kind}/{quote(str(path_or_id))}")
        return Repository(found["id"], found["full_name"])

    def pull(self, path: str, number: int) -> Pull:
        return _pull(self._api(f"repos/{quote(path)}/pulls/{number}"))

    def open_pulls(self, target: Repository, source: Repository, branch: str) -> Iterator[Pull]:
        # The look-up by branch gives only one request, which may be an old, closed one.
        return map(_pull, self._pages(f"repos/{target.path}/pulls?state=open&limit=50"))

    def create(self, new: NewPull) -> Pull:
        fields = {
            "base": new.base,
            "head": new.branch if new.source == new.target else f"{new.source.owner}:{new.branch}",
            "title": with_prefix("WIP:", new.title) if new.is_draft else new.title,
            "body": new.body,
        }
        return _pull(self._api(f"repos/{new.target.path}/pulls", fields))

    def _api(self, endpoint: str, fields: Mapping[str, object] | None = None) -> Any:
        # tea splits an argument at commas, so each value goes in a file, which loses one newline.
        files = {name: f"{value}\n" for name, value in (fields or {}).items()}
        options = [f"--login={self.login}", f"--method={'POST' if fields else 'GET'}", "--include"]
        options += [f"--Field={name}=@{name}" for name in files]
        result = self._run("api", *options, endpoint, variables={}, files=files)
        if "flag provided but not defined" in result.stderr:
            raise BackendUnavailable("this tea has no api command; install tea 0.12 or later")
        # It exits with 0 whatever the server says.
        if refusal := re.search(r"(?m)^HTTP/\S+ ([3-5]\d\d.*)", result.stderr):
            result = result._replace(status=1, stderr=f"HTTP {refusal[1]}")
        elif not result.status:
            result = result._replace(stderr="")
        return self._answer(result)


def _serves(server: Address, ssh_host: str, address: Address) -> bool:
    if address.site:
        return address.is_on(server) and f"{address.path}/".startswith(
            f"{server.path}/".lstrip("/")
        )
    return any(known and address.is_on(known) for known in (server, Address.of_server(ssh_host)))


def _pull(found: Any) -> Pull:
    base, head = found["base"], found["head"]
    return Pull(
        url=found["html_url"],
        base=base["ref"],
        branch=head["label"],  # "ref" is the request's own ref once the branch is deleted
        source=head["repo"] and head["repo"]["id"],
        target=base["repo"]["id"],
        is_draft=found["draft"],
        is_open=found["state"] == "open",
    )
