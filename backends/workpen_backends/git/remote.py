"""Everything that talks to a remote: the fresh tip, requests, and pushing."""

import os
import re
import time
from collections.abc import Mapping
from functools import cached_property

from workpen import (
    CommandFailed,
    Result,
    ServerErrors,
    UsageError,
    WorkpenError,
    log,
    read_json,
    write_json,
)
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import Git

FRESH = "refs/workpen/fresh"
"""Where we fetch to. Moving a remote-tracking ref would fail a `git fetch` that the user runs."""

_FETCH = (
    *("fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"),
    *("--no-auto-maintenance", "--no-prune", "--refmap="),
)
_ERRORS = ServerErrors(
    unreachable=r"Could ?n.t (resolve|connect)|(Failed|unable) to (connect|look up)|ssh: connect to"
    r"|Connection (refused|reset|closed)|timed out|Empty reply|(Recv|Send) failure|error: 50[234]"
    r"|early EOF|hung up unexpectedly|unexpected disconnect|transfer closed|curl (18|5[256]|92)"
    r"|non-properly terminated|SSL_ERROR_SYSCALL|unexpected eof",
    denied=r"Authentication failed|could not read (Username|Password)|Permission denied \("
    r"|error: 40[13]",
    login_advice="Check your credentials, or do without the remote: --base head",
)
# A worktree that somebody adds or removes at that moment can fail our fetch.
_RACED = re.compile(r"worktrees/|bad object|did not send all necessary objects")


class Remote:
    def __init__(self, repository: GitRepository) -> None:
        self._context = repository.context
        self._git, self._lock_file = repository.git, repository.common / f"{FRESH}.lock"
        self._memory = repository.context.state / "default-branch.json"

    @cached_property
    def _urls(self) -> dict[str, str]:
        matches = ((re.fullmatch(r"remote\.(.+)\.url", k), v) for k, v in self._git.config.items())
        return {match[1]: url for match, url in matches if match}

    @cached_property
    def name(self) -> str | None:
        """origin if there is one, else the main checkout's branch's remote, else the first."""
        if "origin" in self._urls or len(self._urls) < 2:
            return "origin" if "origin" in self._urls else next(iter(self._urls), None)
        branch = self._git("symbolic-ref", "--quiet", "--short", "HEAD", ok=(0, 1)).text
        tracked = self._git.config.get(f"branch.{branch}.remote")
        return tracked if tracked in self._urls else next(iter(self._urls))

    def default_refs(self) -> list[str]:
        """Where the default branch's tip may be found, the likeliest first."""
        known = self._recall().get("branch")
        guesses = [known] if known else ["HEAD", "main", "master"]
        return [f"refs/remotes/{self.name}/{branch}" for branch in guesses] if self.name else []

    def fresh(self) -> str | None:
        """The tip of the default branch, or None where there is none to be had."""
        if self.name is None:
            return None
        tip = self._context.refresh(self._fetch_default, self.name)
        if not tip or self._context.fetch_every:  # the user may have fetched or pushed since
            tip = self.last_known_tip() or tip
        if tip is None:
            log.warning("%s has no known default branch; starting from head", self.name)
        return tip

    def last_known_tip(self) -> str | None:
        """Our last fetched tip, or the remote-tracking branch if that has moved since."""
        fresh, *tracking = self._git.commits(FRESH, *self.default_refs())
        tracked = next(filter(None, tracking), "")
        return (fresh if tracked == self._recall().get("outdated") else None) or tracked or None

    def default_branch(self, remote: str) -> tuple[str, str] | None:
        """Ask the remote: its HEAD may have changed since the clone. Gives the name and the tip."""
        answer = self._call("ls-remote", "--symref", "--", remote, "HEAD").text
        match = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD\n([0-9a-f]+)\tHEAD$", answer)
        return (match[1], match[2]) if match else None

    def _fetch_default(self) -> str | None:
        assert self.name
        if not (default := self.default_branch(self.name)):
            return None
        branch, tip = default
        fresh, tracked = self._git.commits(FRESH, f"refs/remotes/{self.name}/{branch}")
        if tip not in (fresh, tracked):
            # Only we write this ref, under the fetch lock, so its lock file is a killed git's.
            self._lock_file.unlink(missing_ok=True)
            self._call(*_FETCH, "--", self.name, f"+refs/heads/{branch}:{FRESH}")
            tip = self._git.commit(FRESH) or tip
        memory = {"branch": branch, "outdated": None if tip == tracked else tracked or ""}
        if memory != self._recall():
            write_json(self._memory, {self.name: memory})
        return tip

    def _recall(self) -> dict[str, str]:
        return dict(read_json(self._memory, {}).get(self.name, {}))

    def request(self, text: str, number: int) -> str:
        remote = self._remote_of(text)
        heads = [f"refs/pull/{number}/head", f"refs/merge-requests/{number}/head"]
        listing = self._call("ls-remote", "--", remote, *heads).text.splitlines()
        tips = {ref: tip for tip, ref in map(str.split, listing)}
        for ref in heads:
            if ref in tips:
                self._call(*_FETCH, "--", remote, ref)
                if tip := self._git.commit(tips[ref]):
                    return tip
                raise WorkpenError(f"request {number} changed while it was fetched; try again")
        raise UsageError(f"{remote} has no pull or merge request {number}")

    def _remote_of(self, request: str) -> str:
        """A URL names its repository, and request 12 of another one is not the same request."""
        if self.name is None:
            raise UsageError(f"{request} needs a remote, and this repository has none")
        match = re.match(r"https?://([^/]+)/(.+?)(?:/-)?/(?:pull|merge_requests)/", request.lower())
        if not match:
            return self.name
        for name, url in self._urls.items():
            if re.search(rf"[:/]{re.escape(match[2])}(\.git)?/?$", url.lower()):
                return name
        if match[1] in self._urls[self.name].lower():
            raise UsageError(f"no remote is {match[2]}; add it with: git remote add")
        return self.name

    @cached_property
    def push_target(self) -> str:
        if self.name is None:
            raise UsageError("there is no remote to publish to; add one with: git remote add")
        return self._git.config.get("remote.pushdefault") or self.name

    def require_not_default(self, branch: str) -> None:
        default = self.default_branch(self.push_target)
        if default and default[0] == branch:
            raise UsageError(
                f"{branch} is the default branch of {self.push_target}, so it is not published"
            )

    def push(self, git: Git, commit: str, branch: str, env: Mapping[str, str]) -> None:
        """Push one branch, never by force, from the checkout whose files `pre-push` is to see.

        Hooks at either end may work in silence, so no silence counts as an outage.
        """
        remote, config = self.push_target, {f"remote.{self.push_target}.mirror": "false"}
        for url in map(self._git.config.get, (f"remote.{remote}.url", f"remote.{remote}.pushurl")):
            if url and not os.path.isabs(url) and (self._git.folder / url).exists():
                config[f"url.{self._git.folder / url}.insteadOf"] = url
        options = ("--progress", "--no-follow-tags", "--recurse-submodules=no")
        with _ERRORS._replace(unreachable="(?!)").explained():
            git(
                "push",
                *options,
                "--",
                remote,
                f"{commit}:refs/heads/{branch}",
                config=config,
                env=env,
            )

    def has(self, commit: str, branch: str) -> bool:
        url = self._git("remote", "get-url", "--push", "--", self.push_target).text
        listing = self._call("ls-remote", "--", url, f"refs/heads/{branch}").text
        return f"{commit}\trefs/heads/{branch}" in listing.split("\n")

    def note_pushed(self, commit: str, branch: str) -> None:
        """A single-branch or bare clone would not note by itself that the remote has it now."""
        self._git("update-ref", f"refs/remotes/{self.push_target}/{branch}", commit)

    def _call(self, *args: str) -> Result:
        stall = self._context.timeout
        # A remote on a disk that is not mounted cannot be reached either.
        folders = (re.escape(url.removeprefix("file://")) for url in self._urls.values())
        outage = f"{_ERRORS.unreachable}|'({'|'.join(folders)})' does not appear to be"
        # What a full disk causes says nothing about the server.
        outage = rf"(?s)\A(?!.*No space left).*({outage})"
        with _ERRORS._replace(unreachable=outage).explained():
            for pause in (0.1, 0.3, 1.0, 2.0) if args[0] == "fetch" else ():
                try:
                    return self._git(*args, stall=stall)
                except CommandFailed as error:
                    if not _RACED.search(error.stderr):
                        raise
                time.sleep(pause)
            return self._git(*args, stall=stall)
