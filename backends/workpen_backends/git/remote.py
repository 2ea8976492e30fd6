"""Everything that talks to a remote: the fresh tip, other branches, and pushing."""

import os
import re
import time
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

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
_USUAL = ("main", "master")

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
# A server that refuses may hang up too, and what a full disk causes says nothing about a server.
_NO_OUTAGE = (
    r"[Rr]epository .*not found|does not appear to be|remote error:|Host key verification failed"
    r"|certificate (verif|problem|subject|required|has expired)|No space left"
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
    def own(self) -> str | None:
        """Where the user pushes: origin, else the main checkout's branch's, else the first."""
        if "origin" in self.urls or len(self.urls) < 2:
            return "origin" if "origin" in self.urls else next(iter(self.urls), None)
        tracked = self._git.config.get(f"branch.{self._git.current_branch()}.remote")
        return tracked if tracked in self.urls else next(iter(self.urls))

    @cached_property
    def name(self) -> str | None:
        """The remote that the default branch tracks. In a fork, that is not the user's own."""
        settings = self._git.config.items()
        matches = ((re.fullmatch(r"branch\.(.+)\.remote", key), it) for key, it in settings)
        tracked = {match[1]: remote for match, remote in matches if match and remote in self.urls}
        if set(tracked.values()) <= {self.own}:
            return self.own
        heads = (f"refs/remotes/{remote}/HEAD" for remote in self.urls)
        defaults = self._git("for-each-ref", "--format=%(symref:lstrip=3)", *heads).text.split()
        return next((tracked[it] for it in (*defaults, *_USUAL) if it in tracked), self.own)

    def default_refs(self) -> list[str]:
        """Where the default branch's tip may be found, the likeliest first."""
        known = self._recall().get("branch")
        guesses = [known] if known else ["HEAD", *_USUAL]
        return [f"refs/remotes/{self.name}/{branch}" for branch in guesses] if self.name else []

    @property
    def receiver(self) -> str | None:
        """The remote that takes requests. Beside a fork, the original is called upstream."""
        return "upstream" if "upstream" in self.urls else self.name

    def receiver_refs(self) -> list[str]:
        """As `default_refs`, for the original of a fork."""
        if self.receiver == self.name:
            return []
        return [_UPSTREAM, *(f"refs/remotes/upstream/{it}" for it in ("HEAD", *_USUAL))]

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
        others = [(it, name) for it in dict.fromkeys([self.own, self.name, *tracked]) if it]
        for remote, branch in named or others:
            if tip := self.fetch_branch(remote, branch):
                return remote, branch, tip
        return None

    def push_target(self, branch: str) -> str:
        if self.own is None:
            raise UsageError("there is no remote to publish to; add one with: git remote add")
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        return next((it for it in map(self._git.config.get, keys) if it in self.urls), self.own)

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
        ref = f"refs/heads/{branch}"
        return self.list_refs(self._push_url(remote), ref).get(ref) == commit

    def notes_pushes(self, remote: str) -> bool:
        """A shallow, single-branch or bare clone has no tracking branch for what it pushes."""
        refspecs = self._git.values(f"remote.{remote}.fetch")
        return any("refs/heads/*:refs/remotes/" in refspec for refspec in refspecs)

    def find_pushed(self, remote: str, branches: Iterable[str], own: Container[str]) -> list[str]:
        """Its tips of `branches`, which others may have added to, and any that are in `own`."""
        tips = self.list_refs(url := self._push_url(remote), "refs/heads/*")
        named = {f"refs/heads/{branch}" for branch in branches} & tips.keys()
        for ref in named:
            if not self._git.commit(tips[ref]):
                self.fetch(url, ref)
        return [tip for ref, tip in tips.items() if ref in named or tip in own]

    def _push_url(self, remote: str) -> str:
        return self._git.config.get(f"remote.{remote}.pushurl", remote)

    def _outage(self) -> str:
        """A remote on a disk that is not mounted cannot be reached either. Nothing is beside it."""
        paths = (url.removeprefix("file://") for url in self.urls.values())
        away = (re.escape(it) for it in paths if _is_unmounted(self._git.folder, it))
        unmounted = "".join(f"|'{path}' does not appear to be" for path in away)
        return rf"(?s)\A(?!.*({_NO_OUTAGE})).*({_ERRORS.unreachable}){unmounted}"

    def _call(self, *args: str) -> Result:
        stall = self._context.timeout
        with _ERRORS._replace(unreachable=self._outage()).explained():
            for pause in (0.1, 0.3, 1.0, 2.0) if args[0] == "fetch" else ():
                try:
                    return self._git(*args, stall=stall)
                except CommandFailed as error:
                    if not _RACED.search(error.stderr):
                        raise
                time.sleep(pause)
            return self._git(*args, stall=stall)


def _is_unmounted(source: Path, url: str) -> bool:
    is_path = not re.match(r"[^/]+:", url)
    return is_path and not os.path.exists(source / url) and _is_empty((source / url).parent)


def _is_empty(folder: Path) -> bool:
    with suppress(OSError):
        return not os.listdir(folder)
    return True
