"""Quick answers for `list` and `conflicts`, which must not read whole working copies."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from workpen import ancestors, is_folder
from workpen_backends.svn import database, paths
from workpen_backends.svn.draft import signature
from workpen_backends.svn.node import Change
from workpen_backends.svn.three_way import Clash, combine
from workpen_backends.svn.tree import Tree

_ROWS = """
    SELECT op_depth, kind, checksum, properties, translated_size, last_mod_time FROM nodes
    WHERE wc_id = 1 AND local_relpath = ? AND presence != 'not-present' ORDER BY op_depth
"""
_EDITED = "SELECT 1 FROM actual_node WHERE wc_id = 1 AND local_relpath = ?"


def maybe_changed(workspace: Path, target: Path, chosen: Collection[str]) -> set[str]:
    """Those of `chosen` that the target may not have as the workspace's base has them."""
    with database.connect(workspace) as ours, database.connect(target) as theirs:

        def rows(path: str) -> tuple[list[Any], list[Any]]:
            base = [row for row in ours.execute(_ROWS, [path]) if row[0] == 0]
            return base, theirs.execute(_ROWS, [path]).fetchall()

        def is_same_folder(path: str) -> bool:
            base, now = rows(path)
            if not base:
                return not now and signature(target, path) is None
            return [row[:2] for row in now] == [(0, "dir")] and is_folder(target / path)

        def is_same_file(path: str) -> bool:
            (base, now), found = rows(path), signature(target, path)
            if [row[:4] for row in base] != [row[:4] for row in now] or not found:
                return not base and not now and found is None
            is_edited = theirs.execute(_EDITED, [path]).fetchone()
            return bool(now) and now[0][4:] == (found[1], found[2] // 1000) and not is_edited

        folders = {folder for path in chosen for folder in ancestors(path)}
        moved = {folder for folder in folders if not is_same_folder(folder)}
        return {path for path in chosen if paths.within(path, moved) or not is_same_file(path)}


def clashes_between(
    one: Mapping[str, Change], other: Mapping[str, Change], target: Tree
) -> set[str]:
    found = {it for it in one.keys() & other.keys() if _clash(one[it], other[it], target, it)}
    for ours, theirs in ((one, other), (other, one)):
        going = {it for it, change in ours.items() if change.old and not change.keeps_kind}
        found |= {it for it in theirs.keys() - ours if theirs[it].new and paths.within(it, going)}
    return found


def _clash(one: Change, other: Change, target: Tree, path: str) -> bool:
    """They may have different bases, so each is first merged with the target, if it can be."""
    with suppress(Clash):
        now = target.current(path)
        one, other = [Change(now, combine(it.old, now, it.new)) for it in (one, other)]
    with suppress(Clash):
        combine(one.old, other.new, one.new)
        return False
    return True
