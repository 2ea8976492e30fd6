"""Merging a workspace's work with a tree, file by file, following moves on both sides."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from workpen_backends.p4 import content, filetypes
from workpen_backends.p4.client import Open, Revision
from workpen_backends.p4.content import Clash, Content, same
from workpen_backends.p4.trees import Tree


class Item(NamedTuple):
    """What a workspace has done to one file."""

    origin: str
    """Its path before any move."""
    revision: Revision | None
    path: str
    content: Content | None
    type: str
    """Empty unless somebody has chosen one."""
    base_path: str
    base: Content | None
    """What the tree and the workspace last had in common, at `base_path`."""


@dataclass
class Outcome:
    """How the tree changes. Its paths are the tree's."""

    files: dict[str, Content | None] = field(default_factory=dict)
    moves: dict[str, str] = field(default_factory=dict)
    """By target, the source."""
    items: dict[str, Item] = field(default_factory=dict)
    """The work that each of `files` comes from."""
    clashes: list[Item] = field(default_factory=list)

    def put(self, item: Item, source: str, path: str, merged: Content | None) -> None:
        self.files[path], self.items[path] = merged, item
        if source != path:
            self.files[source], self.items[source], self.moves[path] = None, item, source


def combine(tree: Tree, items: Collection[Item]) -> Outcome:
    outcome, present = Outcome(), {item.path for item in items if item.content}
    for item in items:
        source = tree.locate(item.origin, item.revision)
        if not item.content and source != item.origin and source in present:
            continue  # both have moved it there, and only the tree has told the server
        try:
            outcome.put(item, *_merge(tree, item, source))
        except Clash:
            outcome.clashes.append(item)
    return outcome


def _merge(tree: Tree, item: Item, source: str) -> tuple[str, str, Content | None]:
    is_moved, was_moved = item.path != item.base_path, source != item.base_path
    if was_moved and (not item.content or (is_moved and item.path != source)):
        raise Clash
    path = item.path if is_moved and item.content else source
    if path != source:
        if bool(tree.content(path)) == bool(tree.content(source)):  # in the way, or deleted
            raise Clash
        if tree.content(path):  # moved there by a plain delete and add
            source = path
    if item.type and item.revision and tree.type(source):
        others = (item.type, item.revision.type)
        if all(filetypes.differ_beyond_mode(tree.type(source), it) for it in others):
            raise Clash
    merged = content.merge(item.base, tree.content(source), item.content, tree.depot.scratch)
    return source, path, merged


def holds(tree: Tree, item: Item) -> bool:
    """Whether the tree has this change, or had it before the same lines were changed again."""
    path = tree.locate(item.origin, item.revision) if item.content else item.origin
    if item.path != item.origin == path:
        return False
    if item.type and item.revision and filetypes.differ_beyond_mode(tree.type(path), item.type):
        return False
    with suppress(Clash):
        return _contains(tree, tree.content(path), item)
    for version in _submitted(tree, path, item.revision):
        with suppress(Clash):
            if _contains(tree, version, item):
                return True
    return False


def _contains(tree: Tree, version: Content | None, item: Item) -> bool:
    return same(version, content.merge(item.base, version, item.content, tree.depot.scratch))


def _submitted(tree: Tree, path: str, base: Revision | None) -> Iterable[Content | None]:
    """The file's versions after `base`, as far as the tree has come."""
    synced = tree.revision(path)
    if latest := synced or base:
        first = int(base.number) + 1 if base and base.depot_file == latest.depot_file else 1
        for step in tree.depot.history(latest.depot_file, first):
            if not synced or int(step.revision.number) <= int(synced.number):
                yield None if step.is_deletion else tree.depot.content(step.revision)


def opens(tree: Tree, outcome: Outcome) -> dict[str, Open | None]:
    """How the tree's client must open each file afterwards, with the other ends of its moves."""
    moves = {p: file.partner for p, file in tree.opened.items() if file.action == "move/add"}
    for path, source in outcome.moves.items():
        moves[path] = moves.pop(source, source)
    files = dict(outcome.files)
    for path in outcome.files.keys() & tree.opened.keys():
        if partner := tree.opened[path].partner:
            files.setdefault(partner, tree.content(partner))
    partners: dict[str, str] = {}
    for path, source in moves.items():
        has_moved = files.get(path) and source in files and not files[source]
        if has_moved and tree.revision(source) and not tree.revision(path):
            partners |= {path: source, source: path}
    return {path: _open(tree, outcome, path, files[path], partners) for path in files}


def _open(
    tree: Tree, outcome: Outcome, path: str, merged: Content | None, partners: Mapping[str, str]
) -> Open | None:
    partner = partners.get(path, "")
    if not merged:
        action = "move/delete" if partner else "delete"
        return Open(action, partner=partner) if tree.revision(path) else None
    item = outcome.items.get(path)
    filetype = (item and item.type) or tree.type(outcome.moves.get(path, path))
    filetype = filetype and filetypes.with_mode(filetype, merged.mode, merged.file)
    action = "move/add" if partner else "edit" if tree.revision(path) else "add"
    return Open(action, filetype, partner)
