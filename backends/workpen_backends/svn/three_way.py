"""Merging changes into a tree, in memory. What is a conflict for svn is a conflict here."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeVar

from workpen import is_repository, merge_text
from workpen_backends.svn import paths
from workpen_backends.svn.node import Change, Node, Text
from workpen_backends.svn.scan import Scan

T = TypeVar("T")


class Clash(Exception):
    """Both sides changed one thing in different ways."""


class Outcome(NamedTuple):
    changes: dict[str, Change]
    """Each path that has to change in the target, before the merge and after it."""
    clashes: set[str]


def decide(target: Scan, changes: Mapping[str, Change], moved: Collection[str] = ()) -> Outcome:
    """`moved` are the paths that look deleted, but that one side has moved."""
    tree = target.tree
    unusable = {it.path for it in target.entries if it.conflicted or it.item == "obstructed"}
    outcome = Outcome({}, set())
    for path, (base, theirs) in changes.items():
        ours = tree.current(path)
        try:
            result = combine(base, ours, theirs)
        except Clash:
            outcome.clashes.add(path)
            continue
        if result != ours:
            outcome.changes[path] = Change(ours, result)
            if path in unusable or (path not in tree.versioned and is_repository(tree.root / path)):
                outcome.clashes.add(path)
        elif base and not theirs and (path not in tree.base or path in moved):
            outcome.clashes.add(path)  # gone on both sides, but either may have been a rename
    outcome.clashes.update(_misplaced(target, outcome))
    return outcome


def _misplaced(target: Scan, outcome: Outcome) -> list[str]:
    """Paths that would have no folder, and what others have in a folder that is to go."""
    tree, changes = target.tree, outcome.changes

    def will_be_folder(path: str) -> bool:
        node = changes[path].new if path in changes else tree.current(path)
        return path in outcome.clashes or (node is not None and node.kind == "folder")

    found = [it for it in changes if changes[it].new and not will_be_folder(paths.parent(it))]
    folders = (path for path, (old, _) in changes.items() if old and old.kind == "folder")
    if going := {path for path in folders if not will_be_folder(path)}:
        others = (path for path in (*tree.versioned, *target.untracked) if path not in changes)
        found += (it for it in others if paths.within(it, going) and tree.on_disk(it))
    return found


def combine(base: Node | None, ours: Node | None, theirs: Node | None) -> Node | None:
    with suppress(Clash):
        return _pick(base, ours, theirs)
    if not ours or not theirs or ours.kind != theirs.kind or (base and base.kind != ours.kind):
        raise Clash
    sides = (base.properties if base else {}, ours.properties, theirs.properties)
    values = {
        name: _merge_value(*(side.get(name) for side in sides)) for name in set().union(*sides)
    }
    properties = {name: it for name, it in values.items() if it is not None}
    return Node(ours.kind, _merge_texts(base, ours, theirs), properties)


def _merge_texts(base: Node | None, ours: Node, theirs: Node) -> Text:
    if ours.text == theirs.text:
        return ours.text
    if base is None:
        raise Clash
    with suppress(Clash):
        return _pick(base.text, ours.text, theirs.text)
    sides = (base, ours, theirs)
    if ours.kind == "link" or any(it.is_binary or it.text.is_large for it in sides):
        raise Clash
    return Text.of(_merge_lines(*(side.text.read() for side in sides)))


def _merge_value(base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    return (
        _merge_lines(base, ours, theirs) if base and ours and theirs else _pick(base, ours, theirs)
    )


def _merge_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    if (merged := merge_text(base, ours, theirs)) is None:
        raise Clash
    return merged


def _pick(base: T, ours: T, theirs: T) -> T:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise Clash
