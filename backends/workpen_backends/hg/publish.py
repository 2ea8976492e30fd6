"""Putting a workspace's commits on the server, where nobody's update or push meets them.

The work is pushed from a scratch clone, as copies that carry the topic or the branch. The same
commits always give the same copies, and the workspace's own stay fit to be merged.
"""

import re
from pathlib import Path

from workpen import (
    CommandFailed,
    ConfigError,
    Pushed,
    Refused,
    WorkpenError,
    Workspace,
    argument,
    log,
    redact,
    refusals,
)
from workpen_backends.hg import copies, history, layout, scratch
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import Hg, nodes

_PUSH_HOOKS = ("pre-push", "preoutgoing", "outgoing", "post-push")

_BRANCH_ADVICE = 'To publish a named branch, set publish_as = "branch" under [hg]'
_OTHER_WAYS = """To publish in another way, set one of these under [hg] in .workpen.toml:
  publish_as = "branch"    a named branch, whose name stays in the history for good
  publish_as = "bookmark"  a bookmark on the team's branch, which `hg pull -u` may check out"""


class Publisher:
    def __init__(self, repository: HgRepository, workspace: Workspace, tip: str) -> None:
        self._main, self._clone = repository.hg, repository.clone(workspace)
        self._workspace, self._tip, self._remote = workspace, tip, Remote(repository)
        self._name, kind = history.current_branch(workspace, self._clone, self._main)
        fetched_as = stored(workspace).get("fetched_as") if self._name == workspace.branch else None
        allowed = repository.context.options["publish_as"]
        self._kind = fetched_as or kind or allowed
        self._is_unasked_branch = not fetched_as and kind == "branch" and allowed != "branch"
        if self._kind == "topic":
            self._name = re.sub(r"[^\w.-]", "-", self._name)
        self._sent: str | None = None
        self._own: list[str] = []

    def require_pushable(self) -> None:
        if self._kind not in ("topic", "branch", "bookmark"):
            raise ConfigError(f"hg.publish_as is {self._kind!r}; give topic, branch or bookmark")
        if self._remote.push_location is None:
            raise refusals.no_remote("set paths.default in .hg/hgrc")
        self._refuse_wrong_commits()
        if self._is_unasked_branch:
            why = f"the named branch {self._name} would stay in the team's history for good"
            raise refusals.not_published(why, _BRANCH_ADVICE)
        if self._kind == "topic":
            self._require_topics()
        elif self._kind == "bookmark":
            self._require_fast_forward()

    def push(self, own: list[str], folder: Path) -> Pushed:
        clone, tip, name, remote = self._clone, self._tip, self._name, self._remote
        self._own, hg = own, scratch.make(clone, folder, clone)
        if not clone.hooks_off(*_PUSH_HOOKS):  # which may want to test the files
            scratch.narrow(hg, (), clone)
        scratch.go_to(hg, tip)
        copies.release_only(hg, [tip])
        outgoing = remote.outgoing(hg, tip)
        remote.note_published(name, self._workspace.fork)
        if self._kind == "bookmark":
            layout.set_bookmarks(hg.root, {name: tip})
            self._send(hg, tip, f"--bookmark={name}")
            if not remote.look_up("@", str(remote.push_location)):
                log.warning("the remote has no @ bookmark, so new clones may start from %s", name)
        elif outgoing:
            make_copies = copies.to_topic if self._kind == "topic" else copies.to_branch
            copy = make_copies(hg, outgoing, name)
            if hg("diff", "--git", "--rev", tip, "--rev", copy).stdout:
                raise WorkpenError(f"nothing was published: hg did not copy {tip[:12]} exactly")
            copies.release_only(hg, [copy])  # an earlier copy that was pulled is secret by now
            self._send(hg, copy, "--rev", copy, *["--new-branch"] * (self._kind == "branch"))
        else:
            return Pushed(f"{self._workspace.name} has nothing to publish")
        return self._note_arrival()

    def find_pushed(self) -> Pushed | None:
        if self._sent is None:
            return None
        there = self._remote.look_up(self._sent, str(self._remote.push_location))
        has_arrived = there and (self._kind != "bookmark" or self._name in there)
        return self._note_arrival() if has_arrived else None

    def _send(self, hg: Hg, node: str, *args: str) -> None:
        self._sent = node
        try:
            self._remote.push(hg, *args)
        except CommandFailed as error:
            if "push creates new remote branches" in error.stderr:
                raise Refused(f"{error}\n{_BRANCH_ADVICE}") from error
            if "push creates new remote head" in error.stderr and "subrepo" not in error.stderr:
                raise _diverged(self._name) from error
            raise

    def _note_arrival(self) -> Pushed:
        """All the commits are noted, because a pull may make them public, like other people's."""
        commits = list(dict.fromkeys([*self._own, self._tip]))
        stored(self._workspace).setdefault("pushed", {})[self._name] = commits
        if self._sent and self._sent != self._tip:  # a colleague may merge the copy
            stored(self._workspace).setdefault("squashed", {}).setdefault(self._tip, self._sent)
        place = redact(str(self._remote.push_location))
        return Pushed(f"pushed the {self._kind} {self._name} to {place}", self._name, self._sent)

    def _refuse_wrong_commits(self) -> None:
        clone, name, branch = self._clone, self._workspace.name, str(self._workspace.branch)
        own = layout.bookmarks(clone.root).get(branch)
        if own and not clone.is_ancestor(own, self._tip):
            raise Refused(f"{name} has left its bookmark; run there: hg update {branch}")
        theirs = clone.log(f"::. and secret() and ::{nodes(layout.inherited(clone.root))}")
        if secret := self._main.node(f"{nodes(theirs)} and secret()"):
            raise refusals.not_published(
                f"{name} builds on a secret commit of yours",
                f"To allow it, run: hg phase --draft {secret[:12]}",
            )

    def _require_fast_forward(self) -> None:
        """Asked to push a bookmark, hg would move it backwards or sideways without a word."""
        there = self._remote.look_up(self._name, str(self._remote.push_location))
        if there and self._name in there and not self._clone.is_ancestor(there[0], self._tip):
            raise _diverged(self._name)

    def _require_topics(self) -> None:
        """Without the extension, the user's own update would take a topic for the branch."""
        enabled = (self._main.config.get(f"extensions.{it}topic", "!") for it in ("", "hgext3rd."))
        if all(value.startswith("!") for value in enabled):
            why = "your hg does not have the topic extension of hg-evolve turned on"
        elif not self._remote.keeps_topics():
            why = "the server lacks the topic extension, or makes every commit public"
        else:
            return
        raise refusals.not_published(why, _OTHER_WAYS)


def _diverged(name: str) -> Refused:
    return Refused(
        f"{name} has other commits on the remote; pull and merge them first\n"
        f"To do so, run there: workpen sync --onto {argument(name)}"
    )
