"""What a workspace has changed, path by path: for both diff and merge."""

import base64
from collections.abc import Collection
from typing import NamedTuple

from workpen import ancestors, in_parallel, is_repository
from workpen_backends.svn import paths, status
from workpen_backends.svn.position import Position
from workpen_backends.svn.runner import Svn, parse
from workpen_backends.svn.tree import Node
from workpen_backends.svn.work import Scan

_WHOLE_SUBTREE = status.SCHEDULED | {"missing", "obstructed"}


class Change(NamedTuple):
    old: Node | None
    new: Node | None

    @property
    def keeps_kind(self) -> bool:
        return bool(self.old and self.new and self.old.kind == self.new.kind)


def collect(
    svn: Svn, scan: Scan, skip: Collection[str], since: Position | None
) -> dict[str, Change]:
    """The local changes, and with `since` those committed after it. Some may change nothing."""
    tree = scan.tree
    earlier = _before_commits(svn, since) if since else {}
    untracked = {path for path in scan.untracked if not is_repository(tree.root / path)}
    subtrees = {entry.path for entry in scan.entries if entry.item in _WHOLE_SUBTREE}
    touched = {*earlier, *untracked}
    touched |= {entry.path for entry in scan.entries if entry.edited}
    if subtrees:
        touched |= {path for path in (*tree.base, *tree.versioned) if paths.within(path, subtrees)}

    def old(path: str) -> Node | None:
        return earlier[path] if path in earlier else tree.original(path)

    def new(path: str) -> Node | None:
        node = tree.on_disk(path)
        if node is None or node.kind == "special":
            return None
        if path in tree.versioned or (path in untracked and path not in tree.base):
            return node
        # Deleted by svn, yet there is a file: a rewrite, unless it is merely the old one.
        original = tree.original(path)
        if original is None or node[:2] == original[:2]:
            return None
        return node._replace(properties=original.properties) if node.kind == original.kind else node

    found = {path: Change(old(path), new(path)) for path in touched if not paths.within(path, skip)}
    holding = {folder for path in found if found[path].new for folder in ancestors(path)}
    for folder in holding:
        if folder not in tree.versioned:
            before = old(folder)
            kept = before if before and before.kind == "folder" else Node("folder", b"", {})
            found[folder] = Change(before, kept)
    return dict(sorted(found.items()))


def _before_commits(svn: Svn, since: Position) -> dict[str, Node | None]:
    """The old state of each path that a commit or an update has changed after `since`."""
    if Position.of(svn.folder)._replace(externals=()) == since._replace(externals=()):
        return {}
    span = f"--revision={since.revisions[0]}:BASE"
    touched = set()
    for item in parse(svn.online("diff", "--summarize", "--xml", span, ".")).iter("path"):
        touched.add(path := "" if item.text == "." else item.text or "")
        if (item.get("item"), item.get("kind")) == ("deleted", "dir"):
            listing = svn.ask("list", "--recursive", since.address(path))
            names = () if listing is None else listing.iter("name")
            touched |= {paths.join(path, name.text or "") for name in names}
    nodes = in_parallel(lambda path: _fetch(svn, since.address(path)), touched, 4)
    return dict(zip(touched, nodes, strict=True))


def _fetch(svn: Svn, address: str) -> Node | None:
    info = svn.ask("info", address)
    if info is None:
        return None
    properties = {
        item.attrib["name"]: base64.b64decode(item.text or "")
        if item.get("encoding") == "base64"
        else (item.text or "").encode()
        for item in parse(svn.online("proplist", "--verbose", "--xml", address)).iter("property")
    }
    is_file = info.find("entry[@kind='file']") is not None
    text = svn.online("cat", "--ignore-keywords", address).stdout if is_file else None
    return Node.stored(text, properties)
