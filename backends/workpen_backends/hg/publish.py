"""Putting a workspace's commits on the server, where nobody's update or push meets them.

The work is pushed from a scratch clone, as copies that carry the topic or the branch. The same
commits always give the same copies, and the workspace's own stay fit to be merged.
"""

import re
from collections.abc import Collection

from workpen import (
    CommandFailed,
    ConfigError,
    Delivery,
    Refused,
    UsageError,
    WorkpenError,
    Workspace,
    log,
    redact,
)
from workpen_backends.hg import clones, commits, layout, uncommitted
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import Hg, nodes

_PUSH_HOOKS = ("pre-push", "preoutgoing", "outgoing", "post-push")

_REWRITING = {
    "experimental.evolution.createmarkers": "true",  # they lead from each commit to its copy
    "experimental.evolution.allowunstable": "true",
    "experimental.evolution.allowdivergence": "true",
}

_OTHER_WAYS = """To publish in another way, set one of these under [hg] in .workpen.toml:
  publish_as = "branch"    a named branch, whose name stays in the history for good
  publish_as = "bookmark"  a bookmark on the team's branch, which `hg pull -u` may check out"""


class Publish(HgRepository):
    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        self.migrate()
        remote, clone = Remote(self), self.clone(workspace)
        kind, name = self.context.options["publish_as"], str(workspace.branch)
        if kind not in ("topic", "branch", "bookmark"):
            raise ConfigError(f"hg.publish_as is {kind!r}; give topic, branch or bookmark")
        if remote.push_location is None:
            raise UsageError("there is no remote to publish to; set paths.default in .hg/hgrc")
        pending = uncommitted.to_commit(clone, workspace, skip, message)
        self._refuse_wrong_commits(workspace, clone)
        if kind == "topic":
            self._require_topics(remote)
            name = re.sub(r"[^\w.-]", "-", name)
        elif kind == "bookmark":
            _require_fast_forward(remote, clone, name)

        tip = uncommitted.commit(clone, pending, str(message)) if pending else clone.parents()[0]
        with clones.scratch(self.context, clone, "publish") as scratch:
            if clone.hooks_off(*_PUSH_HOOKS):  # they may want to test the files
                scratch("update", "--quiet", "--rev", tip, config=clone.hooks_off())
            else:
                clones.check_out_only(clone, scratch, tip, ())
            _release_only(scratch, [tip])
            if kind == "bookmark":
                layout.set_bookmarks(scratch.root, {name: tip})
                remote.note_bookmark(name, workspace.fork)
                _push(remote, scratch, name, f"--bookmark={name}")
            elif outgoing := remote.outgoing(scratch, tip):
                make_copies = _copy_to_topic if kind == "topic" else _copy_to_branch
                copy = make_copies(scratch, outgoing, name)
                if differing := scratch.status("--rev", tip, "--rev", copy):
                    raise WorkpenError(f"nothing was published: hg did not copy {min(differing)}")
                _release_only(scratch, [copy])  # an earlier copy that was pulled is secret by now
                _push(remote, scratch, name, "--rev", copy, *["--new-branch"] * (kind == "branch"))
            else:
                return Delivery(f"{workspace.name} has nothing to publish")
        stored(workspace).setdefault("pushed", {})[name] = [tip]
        if kind == "bookmark" and not remote.look_up("@", remote.push_location):
            log.warning("the remote has no @ bookmark, so new clones may start from %s", name)
        return Delivery(f"pushed the {kind} {name} to {redact(remote.push_location)}")

    def _refuse_wrong_commits(self, workspace: Workspace, clone: Hg) -> None:
        name = str(workspace.branch)
        own = layout.bookmarks(clone.root).get(name)
        if own and not clone.is_ancestor(own, clone.parents()[0]):
            raise Refused(f"{workspace.name} has left its bookmark; run there: hg update {name}")
        theirs = clone.log(f"::. and secret() and ::{nodes(layout.inherited(clone.root))}")
        if secret := self.hg.node(f"{nodes(theirs)} and secret()"):
            raise Refused(
                f"nothing was published, because {workspace.name} builds on a secret commit of"
                f" yours; to allow it, run: hg phase --draft {secret[:12]}"
            )

    def _require_topics(self, remote: Remote) -> None:
        """Without the extension, the user's own update would take a topic for the branch."""
        enabled = (self.hg.config.get(f"extensions.{it}topic", "!") for it in ("", "hgext3rd."))
        if all(value.startswith("!") for value in enabled):
            why = "your hg does not have the topic extension of hg-evolve turned on"
        elif not remote.keeps_topics():
            why = "the server lacks the topic extension, or makes every commit public"
        else:
            return
        raise Refused(f"nothing was published, because {why}.\n{_OTHER_WAYS}")


def _require_fast_forward(remote: Remote, clone: Hg, name: str) -> None:
    """Asked to push a bookmark, hg would move it backwards or sideways without a word."""
    there = remote.look_up(name, str(remote.push_location))
    if there and name in there and not clone.is_ancestor(there[0], clone.parents()[0]):
        raise _diverged(name)


def _diverged(name: str) -> Refused:
    return Refused(f"{name} has other commits on the remote; pull and merge them first")


def _release_only(scratch: Hg, tips: Collection[str]) -> None:
    """Leave only `tips` and what they pin fit to be pushed: hg sends a subrepository's drafts."""
    wanted, no_hooks = f"::{nodes(tips)}", scratch.hooks_off()
    for path, revisions in commits.pins(scratch, f"({wanted} - public()) + {nodes(tips)}").items():
        _release_only(scratch.at(path), revisions)
    for phase, changing in (("secret", f"draft() - {wanted}"), ("draft", f"secret() & {wanted}")):
        if scratch.node(changing):
            scratch("phase", "--force", f"--{phase}", f"--rev={changing}", config=no_hooks)


def _copy_to_topic(scratch: Hg, outgoing: list[str], name: str) -> str:
    """Return the copy of the last commit."""
    if scratch.node(f"{nodes(outgoing)} and public()"):  # public on another server
        scratch("phase", "--force", "--draft", f"--rev={nodes(outgoing)}")
    scratch("topics", name, f"--rev={nodes(outgoing)}", config=_REWRITING | scratch.hooks_off())
    newest = f"max(successors(id({outgoing[-1]})) - obsolete())"
    copy = scratch("log", "--hidden", f"--rev={newest}", "-T{node}", config=_REWRITING).text
    # On the server, the markers would hide the originals once the user merges and pushes them.
    (scratch.root / ".hg/store/obsstore").unlink(missing_ok=True)
    return copy


def _copy_to_branch(scratch: Hg, outgoing: list[str], name: str) -> str:
    """The same, by patches: `hg branch --rev` loses what a merge took from its second parent."""
    copies: dict[str, str] = {}
    patch = scratch.root / ".hg/copy.patch"
    config = scratch.hooks_off() | {"phases.new-commit": "draft", "patch.eol": "strict"}
    for node in outgoing:
        facts = r"{user}\0{date|hgdate}\0{desc}\0{branch}\0{p1.node}\0{p2.node}"
        user, date, message, branch, *originals = scratch.log(node, facts)
        parents = [copies.get(it, it) for it in originals]
        if (branch, parents) == (name, originals):
            copies[node] = node
        elif diff := scratch("diff", "--git", "--unified=3", "--change", node).stdout:
            header = ["HG changeset patch", f"Branch {name}", *(f"Parent {it}" for it in parents)]
            patch.write_bytes("".join(f"# {line}\n" for line in header).encode() + diff)
            scratch("debugsetparents", parents[0])
            options = ("--bypass", "--import-branch", "--verbose", "-u", user, "-d", date)
            said = scratch("import", *options, f"--message={message}", str(patch), config=config)
            copies[node] = scratch.log(re.findall(r"(?m)^created (\w+)$", said.stderr)[-1])[0]
        else:
            copies[node] = parents[0]
    scratch("debugsetparents", outgoing[-1])  # its subrepositories are those that get pushed
    return copies[outgoing[-1]]


def _push(remote: Remote, scratch: Hg, name: str, *args: str) -> None:
    try:
        remote.push(scratch, *args)
    except CommandFailed as error:
        if "push creates new remote branches" in error.stderr:
            advice = 'To publish a named branch, set publish_as = "branch" under [hg]'
            raise Refused(f"{error}\n{advice}") from error
        if "push creates new remote head" in error.stderr and "subrepo" not in error.stderr:
            raise _diverged(name) from error
        raise
