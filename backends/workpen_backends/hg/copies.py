"""Copying commits onto a topic or a named branch, the same way each time, in order to push them."""

import re
from collections.abc import Collection

from workpen_backends.hg import commits
from workpen_backends.hg.runner import Hg, nodes

_REWRITING = {
    "experimental.evolution.createmarkers": "true",  # they lead from each commit to its copy
    "experimental.evolution.allowunstable": "true",
    "experimental.evolution.allowdivergence": "true",
}


def release_only(hg: Hg, tips: Collection[str]) -> None:
    """Leave only `tips` and what they pin fit to be pushed: hg sends a subrepository's drafts."""
    wanted, no_hooks = f"::{nodes(tips)}", hg.hooks_off()
    for path, revisions in commits.pins(hg, f"({wanted} - public()) + {nodes(tips)}").items():
        release_only(hg.at(path), revisions)
    for phase, changing in (("secret", f"draft() - {wanted}"), ("draft", f"secret() & {wanted}")):
        if hg.node(changing):
            hg("phase", "--force", f"--{phase}", f"--rev={changing}", config=no_hooks)


def to_topic(hg: Hg, outgoing: list[str], name: str) -> str:
    """Return the copy of the last commit."""
    if hg.node(f"{nodes(outgoing)} and public()"):  # public on another server
        hg("phase", "--force", "--draft", f"--rev={nodes(outgoing)}")
    hg("topics", name, f"--rev={nodes(outgoing)}", config=_REWRITING | hg.hooks_off())
    newest = f"max(successors(id({outgoing[-1]})) - obsolete())"
    copy = hg("log", "--hidden", f"--rev={newest}", "-T{node}", config=_REWRITING).text
    # On the server, the markers would hide the originals once the user merges and pushes them.
    (hg.root / ".hg/store/obsstore").unlink(missing_ok=True)
    return copy


def to_branch(hg: Hg, outgoing: list[str], name: str) -> str:
    """The same, by patches: `hg branch --rev` loses what a merge took from its second parent."""
    copies: dict[str, str] = {}
    patch = hg.root / ".hg/copy.patch"
    config = hg.hooks_off() | {"phases.new-commit": "draft", "patch.eol": "strict"}
    for node in outgoing:
        facts = r"{user}\0{date|hgdate}\0{desc}\0{branch}\0{p1.node}\0{p2.node}"
        user, date, message, branch, *originals = hg.log(node, facts)
        parents = [copies.get(it, it) for it in originals]
        if (branch, parents) == (name, originals):
            copies[node] = node
        elif diff := hg("diff", "--git", "--unified=3", "--change", node).stdout:
            header = ["HG changeset patch", f"Branch {name}", *(f"Parent {it}" for it in parents)]
            patch.write_bytes("".join(f"# {line}\n" for line in header).encode() + diff)
            hg("debugsetparents", parents[0])
            options = ("--bypass", "--import-branch", "--verbose", "-u", user, "-d", date)
            said = hg("import", *options, f"--message={message}", str(patch), config=config)
            copies[node] = hg.log(re.findall(r"(?m)^created (\w+)$", said.stderr)[-1])[0]
        else:
            copies[node] = parents[0]
    hg("debugsetparents", outgoing[-1])  # its subrepositories are those that get pushed
    return copies[outgoing[-1]]
