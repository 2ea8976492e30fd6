"""Fetching and pushing. git does both, because jj's own commands move the user's bookmarks."""

import re
from functools import cached_property

from workpen import ServerErrors, UsageError
from workpen_backends.jj.repository import JjRepository

UPSTREAM = '(trunk() | remote_bookmarks(remote=exact:"workpen"))'
"""The default branch's tip, as the user and as we have last fetched it."""
_FRESH = "refs/remotes/workpen/fresh"
_FETCH = (
    *("fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"),
    *("--no-auto-maintenance", "--no-prune", "--refmap="),
)
_ERRORS = ServerErrors(
    unreachable=r"Could ?n.t (resolve|connect)|(Failed|unable) to (connect|look up)|ssh: connect to"
    r"|Connection (refused|reset|closed)|timed out|Empty reply|error: 50[234]|early EOF",
    denied=r"Authentication failed|could not read (Username|Password)|Permission denied \("
    r"|error: 40[13]",
    login_advice="Check your credentials, or do without the remote: --base head",
)


class Remote:
    def __init__(self, repository: JjRepository) -> None:
        self._repository, self._git = repository, repository.git

    @cached_property
    def _alias(self) -> str:
        return self._repository.reader.setting('revset-aliases."trunk()"')

    @property
    def trunk_names(self) -> set[str]:
        """The bookmarks that `trunk()` may stand for. jj's own definition tries several."""
        if self._trunk:
            return {self._trunk[0]}
        return {
            self._alias.strip('"'),
            *re.findall(r'\((?:exact:)?"?([^\s"@(),]+)["@),]', self._alias),
        }

    @cached_property
    def _trunk(self) -> tuple[str, str] | None:
        """The bookmark and the remote that the user's `trunk()` names, if it is that simple."""
        match = re.fullmatch(r'(?:present\()?"?([^\s"@()]+)"?@"?([^\s"@()]+)"?\)?', self._alias)
        return (match[1], match[2]) if match else None

    @cached_property
    def _remotes(self) -> list[str]:
        return self._git("remote").text.split()

    @cached_property
    def name(self) -> str | None:
        if len(self._remotes) > 1 and self._trunk and self._trunk[1] in self._remotes:
            return self._trunk[1]
        return "origin" if "origin" in self._remotes else next(iter(self._remotes), None)

    @cached_property
    def push_target(self) -> str:
        if not self.name:
            raise UsageError("there is no remote to publish to; add one with: jj git remote add")
        has_origin = "origin" in self._remotes
        return self._repository.reader.setting("git.push") or (
            "origin" if has_origin else self.name
        )

    def fresh(self) -> str | None:
        """The tip of the default branch, or None where there is none to be had."""
        if not self.name:
            return None
        context = self._repository.context
        if tip := context.refresh(self._fetch_default, self.name):
            return tip
        known = f"{UPSTREAM} | present({context.last_known_tip or 'none()'})"
        return next(iter(self._repository.reader.ids(f"heads({known}) ~ root()")), None)

    def _fetch_default(self) -> str | None:
        is_named = self._trunk and self._trunk[1] == self.name
        ref = f"refs/heads/{self._trunk[0]}" if self._trunk and is_named else "HEAD"
        tip = self.tip(str(self.name), ref)
        if not tip or self._repository.reader.ids(f"present({tip}) & {UPSTREAM}"):
            return tip
        return self._fetch(str(self.name), ref, _FRESH)

    def fetch_branch(self, name: str) -> str | None:
        remote, ref = self.push_target, f"refs/heads/{name}"
        with self._repository.context.lock("fetch"):
            return self.tip(remote, ref) and self._fetch(
                remote, ref, f"refs/remotes/{remote}/{name}"
            )

    def _fetch(self, remote: str, ref: str, local: str) -> str:
        self._call(*_FETCH, "--", remote, f"+{ref}:{local}")
        self._repository.import_refs()
        return self._git("rev-parse", local).text

    def tip(self, remote: str, ref: str) -> str | None:
        lines = self._call("ls-remote", "--", remote, ref).splitlines()
        return next((tip for tip, name in map(str.split, lines) if name == ref), None)

    def is_default(self, branch: str) -> bool:
        answer = self._call("ls-remote", "--symref", "--", self.push_target, "HEAD")
        is_trunk = self._trunk == (branch, self.push_target)
        return is_trunk or f"ref: refs/heads/{branch}\tHEAD" in answer.splitlines()

    def push(self, commit: str, branch: str) -> None:
        """Never by force. As under jj, no git hook runs here; the server's may take their time."""
        options = ("--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        with _ERRORS._replace(unreachable="(?!)").explained():
            self._git("push", *options, "--", self.push_target, f"{commit}:refs/heads/{branch}")

    def note_pushed(self, commit: str, branch: str) -> None:
        self._git("update-ref", f"refs/remotes/{self.push_target}/{branch}", commit)
        self._repository.import_refs()

    def _call(self, *args: str) -> str:
        with _ERRORS.explained():
            return self._git(*args, stall=self._repository.context.timeout).text
