"""Repeating a workspace's moves in the main checkout, so that the files keep their history."""

import os
from collections.abc import Iterator, Mapping

from workpen import ancestors
from workpen_backends.svn import paths
from workpen_backends.svn.changes import Change
from workpen_backends.svn.runner import Svn, target
from workpen_backends.svn.work import Scan


def repeatable(
    theirs: Scan, main: Scan, outcome: Mapping[str, Change]
) -> Iterator[tuple[str, str]]:
    """Sources and destinations. A move that overlaps another change is a delete and an add."""
    tree = main.tree
    busy = {entry.path for entry in main.entries if entry.edited}
    moving: set[str] = set()
    for entry in theirs.entries:
        source, destination = entry.moved_from, entry.path
        if not source or source not in outcome or destination not in outcome:
            continue
        (leaving, staying), (present, arriving) = outcome[source], outcome[destination]
        if staying or present or not leaving or not arriving or leaving.kind != arriving.kind:
            continue
        above = [outcome[folder] for folder in ancestors(destination) if folder in outcome]
        if (
            source in tree.base
            and destination not in tree.base
            and all(change.keeps_kind or not change.old for change in above)
            and "/@" not in f"/{destination}"  # svn cannot be given such a destination
            and not any(paths.within(path, [source]) for path in busy)
            and not any(_overlap(path, end) for path in moving for end in (source, destination))
        ):
            moving |= {source, destination}
            yield source, destination


def _overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


def remainder(moves: Mapping[str, str], outcome: Mapping[str, Change]) -> dict[str, Change]:
    """What is left to do once the moves are made."""
    left = dict(outcome)
    for path, (old, _) in outcome.items():
        if source := next((it for it in (path, *ancestors(path)) if it in moves), None):
            moved = moves[source] + path[len(source) :]
            left[moved] = Change(old, outcome[moved].new if moved in outcome else None)
            del left[path]
    return dict(sorted(left.items()))


def make(svn: Svn, source: str, destination: str) -> None:
    ends = (target(source), f"./{destination}")  # a destination takes no peg revision
    svn("move", "--allow-mixed-revisions", *ends, finish=True)


def undo(svn: Svn, source: str, destination: str) -> None:
    if os.path.lexists(svn.folder / source):  # the move itself is what failed
        return
    # Renamed first, or the revert would delete the ignored files that came along.
    (svn.folder / destination).rename(svn.folder / source)
    svn.each("revert", "--recursive", paths=[destination, source])
