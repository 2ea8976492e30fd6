"""The moves and copies of a workspace that can be repeated in the target."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from workpen import ancestors, overlapping
from workpen_backends.svn import paths
from workpen_backends.svn.node import Change
from workpen_backends.svn.scan import Scan


class Origin(NamedTuple):
    command: Literal["copy", "move"]
    source: str


def repeatable(theirs: Scan, target: Scan, outcome: Mapping[str, Change]) -> dict[str, Origin]:
    """By destination. One that overlaps another change is left out, and arrives as a plain add."""
    tree = target.tree
    busy = {entry.path for entry in target.entries if entry.edited}
    found: dict[str, Origin] = {}
    for path, origin in _made(theirs).items():
        arriving, leaving = outcome.get(path), outcome.get(origin.source)
        row = tree.base.get(origin.source)
        above = [outcome[folder] for folder in ancestors(path) if folder in outcome]
        moved = [it.source for it in found.values() if it.command == "move"]
        if (
            row
            and not row.external
            and arriving
            and arriving.new
            and arriving.new.kind == row.kind
            and tree.on_disk(path) is None
            and path not in tree.base
            and (origin.command == "copy" or (leaving and not leaving.new))
            and all(change.keeps_kind or not change.old for change in above)
            and "/@" not in f"/{path}"  # svn cannot be given such a destination
            and not any(paths.within(it, [origin.source]) for it in (*busy, path))
            and not overlapping([path, origin.source], {*found, *moved})
        ):
            found[path] = origin
    return found


def left_out(theirs: Scan, outcome: Mapping[str, Change], kept: Mapping[str, Origin]) -> list[str]:
    """The destinations that are new in the target, and come without their history."""
    new = {path for path, change in outcome.items() if change.new and not change.old}
    return sorted((_made(theirs).keys() & new) - kept.keys())


def _made(scan: Scan) -> dict[str, Origin]:
    tree = scan.tree
    added = [it for it in scan.entries if it.item == "added" and it.path in tree.versioned]
    by_place = {row.place: path for path, row in tree.base.items()} if added else {}
    made = {}
    for entry in added:
        row = tree.versioned[entry.path]
        if entry.moved_from:
            made[entry.path] = Origin("move", entry.moved_from)
        elif row.place in by_place and not row.external:
            made[entry.path] = Origin("copy", by_place[row.place])
    return made
