"""Talking to a repository's remotes, and which of git's failures mean an outage."""

import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from workpen import CommandFailed, Context, Result, ServerErrors, Unreachable, log, refusals
from workpen_backends.git_common.runner import Git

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


class Servers(ABC):
    """A backend says which remote is which, and what its users type."""

    add_command: ClassVar[str]
    """Adds a remote."""
    branch_command: ClassVar[str]
    """In a workspace, lets its work go on under another branch's name."""

    def __init__(self, context: Context, git: Git) -> None:
        self._context, self.git = context, git

    @property
    @abstractmethod
    def own(self) -> str | None:
        """The remote that the user pushes to."""

    @property
    @abstractmethod
    def name(self) -> str | None:
        """The remote that has the default branch. In a fork, that is not the user's own."""

    @abstractmethod
    def fresh(self) -> str | None:
        """The tip of the default branch, or None where there is none to be had."""

    @cached_property
    def urls(self) -> dict[str, str]:
        matches = ((re.fullmatch(r"remote\.(.+)\.url", k), v) for k, v in self.git.config.items())
        return {match[1]: url for match, url in matches if match}

    def require_own(self) -> str:
        if self.own is None:
            raise refusals.no_remote(f"add one with: {self.add_command}")
        return self.own

    @property
    def receiver(self) -> str | None:
        """The remote that takes requests. Beside a fork, the original is called upstream."""
        return "upstream" if "upstream" in self.urls else self.name

    def default_branch(self, remote: str) -> tuple[str, str] | None:
        """Ask the remote: its HEAD may have changed since the clone. Gives the name and the tip."""
        answer = self._call("ls-remote", "--symref", "--", remote, "HEAD").text
        match = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD\n([0-9a-f]+)\tHEAD$", answer)
        return (match[1], match[2]) if match else None

    def list_refs(self, remote: str, *patterns: str) -> dict[str, str]:
        """Each ref that the remote has now, with its tip."""
        listing = self._call("ls-remote", "--", remote, *patterns).text.splitlines()
        return {ref: tip for tip, ref in map(str.split, listing)}

    def tip(self, remote: str, ref: str) -> str | None:
        return self.list_refs(remote, ref).get(ref)

    def fetch(self, remote: str, refspec: str) -> None:
        self._call(*_FETCH, "--", remote, refspec)

    def fetch_branch(self, remote: str, branch: str) -> str | None:
        """Bring its remote-tracking branch up to date. In an outage, that is taken as it stands."""
        ref, tracking = f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}"
        known = self.git.commit(tracking)
        try:
            if not (tip := self.tip(remote, ref)) or tip == known:
                return tip
            with self._context.lock("fetch"):
                self.fetch(remote, f"+{ref}:{tracking}")
        except Unreachable as error:
            if not known:
                raise
            log.warning("starting from the last known tip: %s", error)
        return self.git.commit(tracking)

    def push(
        self, git: Git, remote: str, commit: str, branch: str, *options: str, env: Mapping[str, str]
    ) -> str:
        """Push one branch, never by force, from the checkout whose files `pre-push` is to see.

        Hooks at either end may work in silence, so no silence counts as an outage. Return what
        git and the server said.
        """
        config = {f"remote.{remote}.mirror": "false"} if remote in self.urls else {}
        for url in map(self.git.config.get, (f"remote.{remote}.url", f"remote.{remote}.pushurl")):
            if url and not os.path.isabs(url) and (self.git.folder / url).exists():
                config[f"url.{self.git.folder / url}.insteadOf"] = url
        options = ("--progress", "--no-follow-tags", "--recurse-submodules=no", *options)
        refspec = f"{commit}:refs/heads/{branch}"
        with _ERRORS._replace(unreachable="(?!)").explained():
            return git("push", *options, "--", remote, refspec, config=config, env=env).stderr

    def has(self, remote: str, commit: str, branch: str) -> bool:
        return self.tip(self.push_url(remote), f"refs/heads/{branch}") == commit

    def push_url(self, remote: str) -> str:
        return self.git.config.get(f"remote.{remote}.pushurl", remote)

    def _outage(self) -> str:
        """A remote on a disk that is not mounted cannot be reached either. Nothing is beside it."""
        paths = (url.removeprefix("file://") for url in self.urls.values())
        away = (re.escape(it) for it in paths if _is_unmounted(self.git.folder, it))
        unmounted = "".join(f"|'{path}' does not appear to be" for path in away)
        return rf"(?s)\A(?!.*({_NO_OUTAGE})).*({_ERRORS.unreachable}){unmounted}"

    def _call(self, *args: str) -> Result:
        stall = self._context.timeout
        with _ERRORS._replace(unreachable=self._outage()).explained():
            for pause in (0.1, 0.3, 1.0, 2.0) if args[0] == "fetch" else ():
                try:
                    return self.git(*args, stall=stall)
                except CommandFailed as error:
                    if not _RACED.search(error.stderr):
                        raise
                time.sleep(pause)
            return self.git(*args, stall=stall)


def _is_unmounted(source: Path, url: str) -> bool:
    is_path = not re.match(r"[^/]+:", url)
    return is_path and not os.path.exists(source / url) and _is_empty((source / url).parent)


def _is_empty(folder: Path) -> bool:
    with suppress(OSError):
        return not os.listdir(folder)
    return True
