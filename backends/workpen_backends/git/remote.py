"""Which remote git's settings mean, the fresh tip, and what was pushed there."""

import re
from collections.abc import Container, Iterable
from functools import cached_property

from workpen import (
    log,
    read_json,
    write_json,
)
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import Git
from workpen_backends.git_common.servers import Servers

FRESH = "refs/workpen/fresh"
"""Where we fetch to. Moving a remote-tracking ref would fail a `git fetch` that the user runs."""
_UPSTREAM = f"{FRESH}-upstream"
_USUAL = ("main", "master")


class Remote(Servers):
    add_command = "git remote add"
    branch_command = "git switch -c NAME"
    git: Git

    def __init__(self, repository: GitRepository) -> None:
        super().__init__(repository.context, repository.git)
        self._lock_file = repository.common / f"{FRESH}.lock"
        self._memory = repository.context.state / "default-branch.json"

    @cached_property
    def own(self) -> str | None:
        """Where the user pushes: origin, else the main checkout's branch's, else the first."""
        if "origin" in self.urls or len(self.urls) < 2:
            return "origin" if "origin" in self.urls else next(iter(self.urls), None)
        tracked = self.git.config.get(f"branch.{self.git.current_branch()}.remote")
        return tracked if tracked in self.urls else next(iter(self.urls))

    @cached_property
    def name(self) -> str | None:
        """The remote that the default branch tracks. In a fork, that is not the user's own."""
        settings = self.git.config.items()
        matches = ((re.fullmatch(r"branch\.(.+)\.remote", key), it) for key, it in settings)
        tracked = {match[1]: remote for match, remote in matches if match and remote in self.urls}
        if set(tracked.values()) <= {self.own}:
            return self.own
        heads = (f"refs/remotes/{remote}/HEAD" for remote in self.urls)
        defaults = self.git("for-each-ref", "--format=%(symref:lstrip=3)", *heads).text.split()
        return next((tracked[it] for it in (*defaults, *_USUAL) if it in tracked), self.own)

    def default_refs(self) -> list[str]:
        """Where the default branch's tip may be found, the likeliest first."""
        known = self._recall().get("branch")
        guesses = [known] if known else ["HEAD", *_USUAL]
        return [f"refs/remotes/{self.name}/{branch}" for branch in guesses] if self.name else []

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
        fresh, *tracking = self.git.commits(FRESH, *self.default_refs())
        tracked = next(filter(None, tracking), "")
        return (fresh if tracked == self._recall().get("outdated") else None) or tracked or None

    def _fetch_default(self) -> str | None:
        assert self.name
        if not (default := self.default_branch(self.name)):
            return None
        branch, tip = default
        fresh, tracked = self.git.commits(FRESH, f"refs/remotes/{self.name}/{branch}")
        if tip not in (fresh, tracked):
            # Only we write this ref, under the fetch lock, so its lock file is a killed git's.
            self._lock_file.unlink(missing_ok=True)
            self.fetch(self.name, f"+refs/heads/{branch}:{FRESH}")
            tip = self.git.commit(FRESH) or tip
        memory = {"branch": branch, "outdated": None if tip == tracked else tracked or ""}
        if memory != self._recall():
            write_json(self._memory, {self.name: memory})
        return tip

    def _recall(self) -> dict[str, str]:
        return dict(read_json(self._memory, {}).get(self.name, {}))

    def find_branch(self, name: str) -> tuple[str, str, str] | None:
        """The remote, branch and fetched tip for `REMOTE/BRANCH`, or a branch of the remotes'."""
        named = [(it, name[len(it) + 1 :]) for it in self.urls if name.startswith(f"{it}/")]
        tracked = (it for it in self.urls if self.git.commit(f"refs/remotes/{it}/{name}"))
        others = [(it, name) for it in dict.fromkeys([self.own, self.name, *tracked]) if it]
        for remote, branch in named or others:
            if tip := self.fetch_branch(remote, branch):
                return remote, branch, tip
        return None

    def push_target(self, branch: str) -> str:
        own = self.require_own()
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        return next((it for it in map(self.git.config.get, keys) if it in self.urls), own)

    def notes_pushes(self, remote: str) -> bool:
        """A shallow, single-branch or bare clone has no tracking branch for what it pushes."""
        refspecs = self.git.values(f"remote.{remote}.fetch")
        return any("refs/heads/*:refs/remotes/" in refspec for refspec in refspecs)

    def find_pushed(self, remote: str, branches: Iterable[str], own: Container[str]) -> list[str]:
        """Its tips of `branches`, which others may have added to, and any that are in `own`."""
        tips = self.list_refs(url := self.push_url(remote), "refs/heads/*")
        named = {f"refs/heads/{branch}" for branch in branches} & tips.keys()
        for ref in named:
            if not self.git.commit(tips[ref]):
                self.fetch(url, ref)
        return [tip for ref, tip in tips.items() if ref in named or tip in own]
