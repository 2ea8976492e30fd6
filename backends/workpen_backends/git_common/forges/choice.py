"""Which of the user's clients serves a remote."""

import shutil
from typing import NamedTuple

from workpen import BackendUnavailable, UsageError, WorkpenError
from workpen_backends.git_common.forges.address import Address, address_of
from workpen_backends.git_common.forges.client import Client
from workpen_backends.git_common.forges.gh import Gh
from workpen_backends.git_common.forges.glab import Glab
from workpen_backends.git_common.forges.tea import Tea
from workpen_backends.git_common.runner import Git

_CLIENTS: dict[str, type[Client]] = {"GitHub": Gh, "GitLab": Glab, "Gitea": Tea}


class Served(NamedTuple):
    """A repository on a forge, and the client that reaches it."""

    client: Client
    address: Address

    @property
    def path(self) -> str:
        return self.client.path_of(self.address)

    def url_of(self, path: str) -> str:
        """The URL of another repository there, for the same way in as this one's."""
        folder = self.address.path.removesuffix(self.path)
        return f"{self.address.start}{folder}{path}.git"


def serve(address: Address | None) -> Served | None:
    if address is None:
        return None
    client = _logged_in(address)
    if not client and (real := address.without_alias()) != address:
        client = _logged_in(real)
    return Served(client, address) if client else None


def require_served(git: Git, remote: str) -> Served:
    address = address_of(git, remote)
    if served := serve(address):
        return served
    raise _no_client(remote, address)


def pushed_to(git: Git, remote: str, known: Served) -> Served | None:
    """Where a push to `remote` goes, if that is on the same forge as `known`."""
    address = address_of(git, remote, push=True)
    if address and address.start == known.address.start:
        return Served(known.client, address)
    served = serve(address)
    return served if served and served.client == known.client else None


def _logged_in(address: Address) -> Client | None:
    installed = (kind for kind in _CLIENTS.values() if shutil.which(kind.program))
    return next(filter(None, (kind.logged_in(address) for kind in installed)), None)


def _no_client(remote: str, address: Address | None) -> WorkpenError:
    if address is None:
        return UsageError(f"{remote} is not on a forge, so it takes no requests; use plain publish")
    site = address.site or address.host
    named = {forge: kind for forge, kind in _CLIENTS.items() if forge.lower() in address.host}
    lines = [f"no client is logged in to {site}, so no request can be opened there"]
    for forge, kind in (named or _CLIENTS).items():
        install = "" if shutil.which(kind.program) else f"install {kind.program}, then "
        lines.append(f"For {forge}, {install}run: {kind.login_command.format(site=site)}")
    return BackendUnavailable("\n".join([*lines, "Plain publish needs no client."]))
