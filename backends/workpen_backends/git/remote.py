"""Everything that talks to a remote: the fresh tip, other branches, and pushing."""

import os
import re
import time
from collections.abc import Mapping
from functools import cached_property

from workpen import (
    CommandFailed,
    Result,
    ServerErrors,
    Unreachable,
    UsageError,
    log,
    read_json,
    write_json,
)
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import Git

FRESH = "refs/workpen/fresh"
"""Where we fetch to. Moving a remote-tracking ref would fail a `git fetch` that the user runs."""
_UPSTREAM = f"{FRESH}-upstream"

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
    def urls(self) -> dict[str, str]:
        matches = ((re.fullmatch(r"remote\.(.+)\.url", k), v) for k, v in self._git.config.items())
        return {match[1]: url for match, url in matches if match}

    @cached_property
    def name(self) -> str | None:
        """origin if there is one, else the main checkout's branch's remote, else the first."""
        if "origin" in self.urls or len(self.urls) < 2:
            return "origin" if "origin" in self.urls else next(iter(self.urls), None)
        tracked = self._git.config.get(f"branch.{self._git.current_branch()}.remote")
        return tracked if tracked in self.urls else next(iter(self.urls))

    def default_refs(self) -> list[str]:
        """Where the default branch's tip may be found, the likeliest first."""
        known = self._recall().get("branch")
        guesses = [known] if known else ["HEAD", "main", "master"]
        return [f"refs/remotes/{self.name}/{branch}" for branch in guesses] if self.name else []

    @property
    def receiver(self) -> str | None:
        """The remote that takes requests. Beside a fork, the original is called upstream."""
        return "upstream" if "upstream" in self.urls else self.name

    def receiver_refs(self) -> list[str]:
        """As `default_refs`, for the original of a fork."""
        if self.receiver == self.name:
            return []
        return [_UPSTREAM, *(f"refs/remotes/upstream/{it}" for it in ("HEAD", "main", "master"))]

    def fetch_receiver(self) -> None:
        if self.receiver != self.name:
            with self._context.lock("fetch"):
                self.fetch("upstream", f"+HEAD:{_UPSTREAM}")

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

    def list_refs(self, remote: str, *patterns: str) -> dict[str, str]:
        """Each ref that the remote has now, with its tip."""
        listing = self._call("ls-remote", "--", remote, *patterns).text.splitlines()
        return {ref: tip for tip, ref in map(str.split, listing)}

    def fetch(self, remote: str, refspec: str) -> None:
        self._call(*_FETCH, "--", remote, refspec)

    def fetch_branch(self, remote: str, branch: str) -> str | None:
        """Bring its remote-tracking branch up to date. In an outage, that is taken as it stands."""
        ref, tracking = f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}"
        known = self._git.commit(tracking)
        try:
            if not (tip := self.list_refs(remote, ref).get(ref)) or tip == known:
                return tip
            with self._context.lock("fetch"):
                self.fetch(remote, f"+{ref}:{tracking}")
        except Unreachable as error:
            if not known:
                raise
            log.warning("starting from the last known tip: %s", error)
        return self._git.commit(tracking)

    def find_branch(self, name: str) -> tuple[str, str, str] | None:
        """The remote, branch and fetched tip for `REMOTE/BRANCH`, or a branch of the remotes'."""
        named = [(it, name[len(it) + 1 :]) for it in self.urls if name.startswith(f"{it}/")]
        tracked = (it for it in self.urls if self._git.commit(f"refs/remotes/{it}/{name}"))
        others = [(it, name) for it in dict.fromkeys([self.name, *tracked]) if it]
        for remote, branch in named or others:
            if tip := self.fetch_branch(remote, branch):
                return remote, branch, tip
        return None

    def push_target(self, branch: str) -> str:
        if self.name is None:
            raise UsageError("there is no remote to publish to; add one with: git remote add")
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        return next((it for it in map(self._git.config.get, keys) if it in self.urls), self.name)

    def push(self, git: Git, remote: str, commit: str, branch: str, env: Mapping[str, str]) -> str:
        """Push one branch, never by force, from the checkout whose files `pre-push` is to see.

        Hooks at either end may work in silence, so no silence counts as an outage. Return what
        git and the server said.
        """
        config = {f"remote.{remote}.mirror": "false"} if remote in self.urls else {}
        for url in map(self._git.config.get, (f"remote.{remote}.url", f"remote.{remote}.pushurl")):
            if url and not os.path.isabs(url) and (self._git.folder / url).exists():
                config[f"url.{self._git.folder / url}.insteadOf"] = url
        options = ("--progress", "--no-follow-tags", "--recurse-submodules=no")
        refspec = f"{commit}:refs/heads/{branch}"
        with _ERRORS._replace(unreachable="(?!)").explained():
            return git("push", *options, "--", remote, refspec, config=config, env=env).stderr

    def has(self, remote: str, commit: str, branch: str) -> bool:
        url = self._git.config.get(f"remote.{remote}.pushurl", remote)
        return self.list_refs(url, ref := f"refs/heads/{branch}").get(ref) == commit

    def _call(self, *args: str) -> Result:
        stall = self._context.timeout
        # A remote on a disk that is not mounted cannot be reached either.
        folders = (re.escape(url.removeprefix("file://")) for url in self.urls.values())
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
