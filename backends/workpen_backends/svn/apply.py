"""Writing a merge's outcome into the main checkout, and taking it back if a step fails.

Only paths without edits of the user's are written, each by one rename. So a kill loses nothing,
and the same merge, run again, finishes the job.
"""

import os
import stat
from collections.abc import Collection, Mapping
from contextlib import ExitStack

from workpen import Conflict, ancestors, children, is_folder
from workpen_backends.svn import moves, paths
from workpen_backends.svn.changes import Change
from workpen_backends.svn.runner import Svn, target
from workpen_backends.svn.tree import Node, Tree


def apply(svn: Svn, tree: Tree, outcome: Mapping[str, Change], moved: Mapping[str, str]) -> None:
    """`outcome` is sorted by path, and `moved` gives each source's destination."""
    with ExitStack() as undo:

        def take(tree: Tree, steps: Mapping[str, Change]) -> None:
            undo.callback(_undo, svn, tree, steps)
            _change_files(tree, steps)
            _schedule(svn, tree, {path: step.new for path, step in steps.items()})

        if moved:
            above = {folder for path in moved.values() for folder in ancestors(path)}
            take(tree, {path: step for path, step in outcome.items() if path in above})
            for source, destination in moved.items():
                # Undoing a move reverts its files, so none may have been edited meanwhile.
                for path in (path for path in outcome if paths.within(path, [source])):
                    _require(tree, path, outcome[path].old)
                undo.callback(moves.undo, svn, source, destination)
                moves.make(svn, source, destination)
            left = moves.remainder(moved, outcome)
            tree, outcome = Tree(svn), {path: left[path] for path in left if path not in above}
        take(tree, outcome)
        undo.pop_all()


def _change_files(tree: Tree, outcome: Mapping[str, Change]) -> None:
    for path, change in reversed(list(outcome.items())):
        if change.old and not change.keeps_kind:
            _require(tree, path, change.old)
            _erase(tree, path)
    for path, change in outcome.items():
        if change.new and not tree.shows(path, change.new):
            _require(tree, path, change.old if change.keeps_kind else None)
            _write(tree, path, change.new)


def _schedule(svn: Svn, tree: Tree, wanted: Mapping[str, Node | None]) -> None:
    """Tell svn what the files already show, and set the properties."""
    going = {
        path
        for path, node in wanted.items()
        if path in tree.versioned and (not node or node.kind != tree.versioned[path].kind)
    }
    svn.each("delete", "--keep-local", "--force", paths=_outermost(going))
    nodes = {path: node for path, node in wanted.items() if node}
    coming = {path for path in nodes if path in going or path not in tree.versioned}
    svn.each("add", "--force", "--depth=empty", "--no-ignore", paths=sorted(coming))
    for path, node in nodes.items():
        now = {} if path in coming else tree.versioned[path].properties
        for name in now.keys() - node.properties.keys():
            svn("propdel", "--", name, target(path), finish=True)
        for name, value in node.properties.items():
            if now.get(name) != value:
                arguments = ("--force", "--file=-", "--", name, target(path))
                svn("propset", *arguments, input=value, finish=True)


def _undo(svn: Svn, before: Tree, outcome: Mapping[str, Change]) -> None:
    """Undo our own steps. A file that is not as we left it has been edited since, and stays."""
    tree = Tree(svn)
    ours = {
        path: change
        for path, change in outcome.items()
        if tree.shows(path, change.new) or (change.old and tree.shows(path, change.old))
    }
    for path, change in reversed(ours.items()):
        if change.new and not change.keeps_kind and tree.shows(path, change.new):
            _erase(tree, path)

    added = {path for path in outcome if path in tree.versioned and path not in before.versioned}
    unedited = {
        path
        for path, (old, _) in ours.items()
        if old and old == before.original(path)
        if old.kind != "folder" or not ours[path].keeps_kind
    }
    edited_since = {folder for path in outcome.keys() - ours for folder in ancestors(path)}
    svn.each("revert", "--recursive", paths=_outermost((added | unedited) - edited_since))

    # What is left had changes before: the properties of folders, and the files of earlier merges.
    rest = {path: change.old for path, change in ours.items() if change.old}
    tree = Tree(svn)
    for path, node in rest.items():
        if not tree.shows(path, node):
            _write(tree, path, node)
    _schedule(svn, tree, {path: node for path, node in rest.items() if path in before.versioned})


def _outermost(chosen: Collection[str]) -> list[str]:
    return sorted(path for path in chosen if not paths.within(paths.parent(path), chosen))


def _require(tree: Tree, path: str, node: Node | None) -> None:
    if not tree.shows(path, node):
        raise Conflict("nothing was merged. Try again; this changed during the merge", [path])


def _erase(tree: Tree, path: str) -> None:
    place = tree.root / path
    if not is_folder(place):
        place.unlink()
    elif not children(place):  # ignored files keep their folder
        place.rmdir()


def _write(tree: Tree, path: str, node: Node) -> None:
    place = tree.root / path
    if node.kind == "folder":
        place.mkdir()
        return
    # Not beside the file, where a kill would leave it for the user to find.
    scratch = tree.root / ".svn/workpen-merge"
    scratch.unlink(missing_ok=True)
    if node.kind == "link":
        scratch.symlink_to(os.fsdecode(node.content))
    else:
        scratch.touch(0o777 if "svn:executable" in node.properties else 0o666)
        scratch.write_bytes(node.content)
        if place.exists():
            scratch.chmod(stat.S_IMODE(place.stat().st_mode))
    scratch.replace(place)
