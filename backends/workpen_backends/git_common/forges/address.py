"""What a remote's URL says about the server and the repository."""

import re
import shutil
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from workpen import run
from workpen_backends.git_common.runner import Git

_HOST = r"(?P<host>\[[^\]/]+\]|[^\[\]/:@]+)"
_URL = re.compile(
    rf"(?P<scheme>https?|ssh|git\+ssh|ssh\+git|git)://(?:[^/]*@)?{_HOST}(?::(?P<port>\d*))?"
    r"(?:/+|$)(?P<path>.*)",
    re.IGNORECASE,
)
# One letter before the colon is a Windows drive, and two colons name a remote helper.
_SCP_LIKE = re.compile(rf"(?![A-Za-z]:[/\\])(?:[^/:]*@)?{_HOST}:(?!//|:)/?(?P<path>.+)")
_USUAL_PORTS = {"http": "80", "https": "443"}
# These take ssh on port 443, for those behind a firewall.
_SSH_GATEWAYS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


@dataclass(frozen=True)
class Address:
    host: str
    site: str | None
    """The web server, as HOST or HOST:PORT. An ssh URL does not tell its port, so it has none."""
    path: str
    start: str = field(repr=False)
    """The URL up to the path, with any credentials."""

    @classmethod
    def parse(cls, url: str) -> "Address | None":
        """None for a folder, or for whatever else no forge serves."""
        if not (match := _URL.fullmatch(url) or _SCP_LIKE.fullmatch(url)):
            return None
        host, site = match["host"].lower(), None
        if usual := _USUAL_PORTS.get(match.groupdict().get("scheme", "").lower()):
            site = f"{host}:{match['port']}" if match["port"] not in (None, "", usual) else host
        path = unquote(match["path"]).rstrip("/").removesuffix(".git")
        return cls(_SSH_GATEWAYS.get(host, host), site, path, url[: match.start("path")])

    @classmethod
    def of_server(cls, name: str) -> "Address | None":
        """A server as clients name it in their settings, with or without a scheme."""
        return cls.parse(name if "://" in name else f"https://{name}")

    def is_on(self, server: "Address") -> bool:
        return self.site == server.site if self.site else self.host == server.host

    def without_alias(self) -> "Address":
        """With the host that the user's ssh configuration puts for this one."""
        if self.site or not shutil.which("ssh"):
            return self
        settings = run(["ssh", "-G", "--", self.host], ok=None, timeout=10).text
        match = re.search(r"(?m)^hostname (\S+)", settings)
        return replace(self, host=_SSH_GATEWAYS.get(match[1], match[1])) if match else self


def address_of(git: Git, remote: str, *, push: bool = False) -> Address | None:
    """Where git fetches from or pushes to, after `insteadOf`. A folder takes no process."""
    url = git.config.get(f"remote.{remote}.url", "")
    if push:
        url = git.config.get(f"remote.{remote}.pushurl", url)
    prefixes = tuple(value for key, value in git.config.items() if key.endswith("insteadof"))
    if not Address.parse(url) and not url.startswith(prefixes):
        return None
    return Address.parse(git("remote", "get-url", *["--push"] * push, "--", remote).text)
