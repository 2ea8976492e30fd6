"""Copying commits between repositories on this machine, and taking them out of one."""

import posixpath
import tempfile
from collections.abc import Collection
from pathlib import Path

from workpen_backends.hg import layout, store
from workpen_backends.hg.runner import Hg, nodes

_NO_UPLOAD = {"lfs.url": "null://"}
"""The lfs extension sends the large files in any bundle to the server, even a backup's."""


def copy(source: Hg, target: Hg, tips: Collection[str]) -> None:
    """Give `target` these commits, their ancestors, and what they pin in subrepositories.

    Unlike a pull, this takes secret commits too, keeps phases, and moves no bookmark.
    """
    for path, commits in plan(source, target, tips).items():
        giver, taker, wanted = source.at(path), target.at(path), nodes(commits)
        if not layout.is_checkout(taker.root):
            taker.root.mkdir(parents=True, exist_ok=True)
            taker("init")
        store.link_large_files(giver.root, taker.root)
        with tempfile.TemporaryDirectory() as folder:
            bundle = Path(folder, "commits.hg")
            revisions = f"--rev={wanted}", f"--base=null + (parents({wanted}) - {wanted})"
            config = _NO_UPLOAD | giver.hooks_off() | {"experimental.bundle-phases": "true"}
            giver("bundle", "--type=none-v2", *revisions, str(bundle), config=config)
            unbundle(taker, bundle)


def plan(source: Hg, target: Hg, tips: Collection[str]) -> dict[str, list[str]]:
    """What `copy` would add to each repository. A subrepository comes before its parent."""
    exists = layout.is_checkout(target.root)
    commits = lacking(source, target, tips) if exists else source.log(f"::{nodes(tips)}")
    found = {
        posixpath.normpath(f"{path}/{inner}"): added
        for path, revisions in pins(source, f"{nodes(commits)} + {nodes(tips)}").items()
        for inner, added in plan(source.at(path), target.at(path), revisions).items()
    }
    return found | ({".": commits} if commits else {})


def unbundle(target: Hg, bundle: Path) -> None:
    target("unbundle", str(bundle), config=target.hooks_off())


def lacking(source: Hg, target: Hg, tips: Collection[str], within: str = "all()") -> list[str]:
    """Look back from the tips in growing steps, because the two share all but recent history."""
    found: list[str] = []
    common: list[str] = []
    older, count = "all()", 32
    while step := source.log(
        f"last(sort(only({nodes(tips)}, {nodes(common)}) & {older}), {count})"
    ):
        present = target.log(f"{nodes(step)} and {within}", hidden=True)
        found += (node for node in step if node not in present)
        common += present
        if len(step) < count:
            break
        older, count = f"(not id({step[0]}):)", min(count * 8, 2048)
    return found


def pins(hg: Hg, commits: str) -> dict[str, set[str]]:
    """The revisions of each Mercurial subrepository that these commits record."""
    found: dict[str, set[str]] = {}
    if _has_subrepositories(hg):
        for node in hg.log(f"heads({commits}) + (({commits}) and file('path:.hgsubstate'))"):
            for path, revision in hg.pins(node).items():
                if layout.is_checkout(hg.root / path):
                    found.setdefault(path, set()).add(revision)
    return found


def _has_subrepositories(hg: Hg) -> bool:
    """Whether any commit ever had one. The store may write a leading dot as `~2e`."""
    return any((layout.store_owner(hg.root) / ".hg/store/data").glob("*hgsubstate*"))


def make_draft(hg: Hg, tips: Collection[str]) -> None:
    """Let the user push these commits, and what they pin in subrepositories."""
    secret = f"(::{nodes(tips)} and secret())"
    for path, revisions in pins(hg, secret).items():
        make_draft(hg.at(path), revisions)
    if hg.node(secret):
        hg("phase", "--draft", f"--rev={secret}", config=hg.hooks_off())


def strip(hg: Hg, commits: str, *, backup: bool = False) -> None:
    """In a process that outlives us, because hg puts later commits aside while it strips."""
    options = ("--hidden", f"--rev={commits}", *["--no-backup"] * (not backup))
    config = _NO_UPLOAD | hg.hooks_off()
    hg.alone("debugstrip", *options, config=config, finish=True)


def drop_secrets(clone: Hg, tips: str) -> None:
    """As `hg clone` does, leave out others' secret commits, which a bare update could reach."""
    others = f"secret() - ::{tips}"
    if not layout.has_only_public_commits(clone.root) and clone.node(others):
        marks = layout.bookmarks(clone.root)
        strip(clone, others)
        left = clone.log(nodes(marks.values()))  # hg has moved the other bookmarks to ancestors
        layout.set_bookmarks(clone.root, {name: at for name, at in marks.items() if at in left})


def landmarks(commits: str) -> str:
    """A revision set that leads to all of `commits` that are left after `drop_secrets`."""
    return f"(heads(draft() and ({commits})) + (secret() and ({commits})))"


def not_built_upon(commits: str) -> str:
    """A revision set of those `commits` that no other commit, tag or checkout needs."""
    return f"(({commits}) - ::(((({commits})::) - ({commits})) + parents() + tag()))"
