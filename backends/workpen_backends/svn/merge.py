"""Merging into the main checkout: every outcome is worked out before anything is touched."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from workpen import (
    Conflict,
    Delivery,
    Refused,
    Work,
    Workspace,
    is_repository,
    log,
    merge_text,
    read_json,
    redact,
    write_json,
)
from workpen_backends.svn import apply, changes, moves, paths
from workpen_backends.svn.branches import Branches
from workpen_backends.svn.changes import Change
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import own_branch, started_at, stored
from workpen_backends.svn.tree import Node
from workpen_backends.svn.work import Scan

T = TypeVar("T")

_SENT_FILE = "merged.json"
"""Digests of what earlier merges put at each path. Where the main checkout still has one of those
it is not the user's edit, so a merge can be repeated, after more work or after a crash."""


class _Clash(Exception):
    """Both sides changed one thing in different ways."""


class Merge(Branches):
    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        svn, inside = self.svn, self.svn.at(workspace.path)
        theirs, main = Scan(inside), Scan(svn)
        if any(entry.interrupted for entry in main.entries):
            raise Refused(f"svn is running in {main.root}, or you need to run: svn cleanup")
        _require_same_level(workspace)
        if commits := [commit.work for commit in self.commits(workspace)]:
            self.require_current(workspace)
        found = changes.collect(inside, theirs, skip, started_at(workspace) if commits else None)
        if own_branch(workspace):
            found = {path: Change(*map(_without_mergeinfo, it)) for path, it in found.items()}

        journal = workspace.home / _SENT_FILE
        sent = read_json(journal, {})
        outcome = _decide(main, found, sent)
        moved = dict(moves.repeatable(theirs, main, outcome))
        steps = moves.remainder(moved, outcome)
        write_json(journal, sent | _intermediate_states(outcome, steps, sent))
        apply.apply(svn, main.tree, outcome, moved)
        written = {path: [_digest(found[path].new)] for path in outcome if found[path].new}
        write_json(journal, {path: sent[path] for path in sent if path not in outcome} | written)
        if own_branch(workspace):
            stored(workspace)["applied"] = [commit.subject for commit in commits]
        else:
            _warn_of_commits(workspace)

        count = sum(change.old != change.new for change in outcome.values())
        summary = f"merged {workspace.name} into {main.root}: {count} changed, nothing committed"
        return Delivery(summary, [*commits, *_delivered(theirs, found, skip)])


def _require_same_level(workspace: Workspace) -> None:
    """Paths are matched from the top, so those of a folder above or below would be misplaced."""
    ours = Position.of(workspace.source).url
    theirs = stored(workspace).get("origin", ours)
    if theirs.startswith(f"{ours}/") or ours.startswith(f"{theirs}/"):
        raise Refused(
            f"nothing was merged, because {workspace.name} holds {redact(theirs)} and the main"
            f" checkout {redact(ours)}; use `workpen publish` instead"
        )


def _warn_of_commits(workspace: Workspace) -> None:
    """`diff` shows what was committed to the shared branch, but a merge does not bring it."""
    start, here = started_at(workspace), Position.of(workspace.path)
    if start is None or (here.url, here.revisions) == (start.url, start.revisions):
        return
    main, newest = Position.of(workspace.source), here.revisions[-1]
    if here.url == main.url and main.revisions[0] >= newest:
        return
    log.warning(
        "only the uncommitted work of %s is merged; for commits up to r%d, run: %s",
        workspace.name,
        newest,
        "svn update" if here.url == main.url else f"svn merge {redact(here.url)}",
    )


def _decide(
    main: Scan, found: Mapping[str, Change], sent: Mapping[str, Collection[str]]
) -> dict[str, Change]:
    """Each path's state in the main checkout, before the merge and after it."""
    tree = main.tree
    entries = {entry.path: entry for entry in main.entries}
    outcome, clashes = {}, []
    for path, (base, theirs) in found.items():
        ours, entry = tree.on_disk(path), entries.get(path)
        from_us = _digest(ours) in sent.get(path, ())
        # A path that the workspace never had is skipped too, unless a killed merge put it here.
        if base == theirs and (base or not from_us):
            continue
        try:
            result = _combine(_with_content(base, ours) if from_us else base, ours, theirs)
        except _Clash:
            clashes.append(path)
            continue
        # The only edit of the user's that may be merged with ours is to a folder's properties.
        stays_folder = ours and result and ours.kind == result.kind == "folder"
        edited = result != ours and not stays_folder and ours != tree.original(path)
        removed = result and _is_removed(main, path)
        obstructed = (entry and entry.item == "obstructed") or (
            path not in tree.versioned and is_repository(tree.root / path)
        )
        if (entry and entry.conflicted) or (not from_us and (edited or removed or obstructed)):
            clashes.append(path)
        outcome[path] = Change(ours, result)
    clashes += _misplaced(main, outcome)
    if clashes:
        raise Conflict(
            "nothing was merged; commit or revert your edits to these, or `svn update` both"
            " working copies and resolve the conflicts in the workspace",
            (path or "." for path in clashes),
        )
    return outcome


def _is_removed(main: Scan, path: str) -> bool:
    """Whether the user has deleted a path and not committed that."""
    tree = main.tree
    if path in tree.versioned:
        return tree.on_disk(path) is None
    return path in tree.base


def _misplaced(main: Scan, outcome: Mapping[str, Change]) -> Iterator[str]:
    """Paths that would have no folder, and what others have in a folder that is to go."""
    tree = main.tree

    def will_be_folder(path: str) -> bool:
        if path in outcome:
            node = outcome[path].new
        else:
            node = tree.on_disk(path) if path in tree.versioned else None
        return node is not None and node.kind == "folder"

    yield from (
        path for path in outcome if outcome[path].new and not will_be_folder(paths.parent(path))
    )
    going = {
        path
        for path, (old, _) in outcome.items()
        if old and old.kind == "folder" and not will_be_folder(path)
    }
    if going:
        others = (path for path in (*tree.versioned, *main.untracked) if path not in outcome)
        yield from (path for path in others if paths.within(path, going))


def _combine(base: Node | None, ours: Node | None, theirs: Node | None) -> Node | None:
    with suppress(_Clash):
        return _pick(base, ours, theirs)
    if not ours or not theirs or ours.kind != theirs.kind or (base and base.kind != ours.kind):
        raise _Clash
    content: bytes | None = ours.content
    if ours.content != theirs.content:
        if base is None or (ours.kind == "link" and base.content not in (content, theirs.content)):
            raise _Clash
        content = merge_text(base.content, ours.content, theirs.content)
    if content is None:
        raise _Clash
    sides = (base.properties if base else {}, ours.properties, theirs.properties)
    values = {
        name: _merge_value(*(side.get(name) for side in sides)) for name in set().union(*sides)
    }
    return Node(ours.kind, content, {name: it for name, it in values.items() if it is not None})


def _merge_value(base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    with suppress(_Clash):
        return _pick(base, ours, theirs)
    if base and ours and theirs and (merged := merge_text(base, ours, theirs)) is not None:
        return merged
    raise _Clash


def _pick(base: T, ours: T, theirs: T) -> T:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise _Clash


def _with_content(base: Node | None, ours: Node | None) -> Node | None:
    return ours and ours._replace(properties=base.properties if base else {})


def _without_mergeinfo(node: Node | None) -> Node | None:
    """What a branch has taken from its parent means nothing on the parent."""
    kept = {k: v for k, v in node.properties.items() if k != "svn:mergeinfo"} if node else {}
    return node and node._replace(properties=kept)


def _intermediate_states(
    outcome: Mapping[str, Change],
    steps: Mapping[str, Change],
    sent: Mapping[str, Collection[str]],
) -> dict[str, list[str]]:
    """What a crash could leave at the paths that take several steps: moved or replaced ones."""
    return {
        path: [*sent.get(path, ()), *map(_digest, (None, *step))]
        for path, step in steps.items()
        if step != outcome.get(path) or (step.old and step.new and not step.keeps_kind)
    }


def _digest(node: Node | None) -> str:
    return f"{node.kind} {hashlib.sha256(node.content).hexdigest()}" if node else "absent"


def _delivered(theirs: Scan, found: Mapping[str, Change], skip: Collection[str]) -> Iterator[Work]:
    tree = theirs.tree
    # An agent that is still running may have written to a file since it was read.
    stale = {path for path, (_, new) in found.items() if new and not tree.shows(path, new)}
    for entry in theirs.entries:
        if entry.path not in stale and not paths.within(entry.path, skip):
            yield from (work for work in theirs.work_in(entry) if work.kind != "lock")
    for path in theirs.untracked:
        if path in found and path not in stale and (found[path].new or path in tree.base):
            yield Work("untracked", path)
