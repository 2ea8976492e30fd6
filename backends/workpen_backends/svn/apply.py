"""Making paths of a draft hold given nodes, with svn's own commands."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from workpen import ancestors, batches, delete_tree, is_folder, overlapping, refusals
from workpen_backends.svn import paths
from workpen_backends.svn.node import Node
from workpen_backends.svn.origins import Origin
from workpen_backends.svn.runner import Svn, target
from workpen_backends.svn.scan import Scan
from workpen_backends.svn.tree import Tree

Wanted = Mapping[str, Node | None]


def apply(svn: Svn, wanted: Wanted, origins: Mapping[str, Origin] | None = None) -> None:
    """The paths in `origins` are moved or copied from there, so that they keep their history."""
    if origins:
        above = {folder for path in origins for folder in ancestors(path)}
        _make(svn, {path: node for path, node in wanted.items() if path in above})
        for path, (command, source) in sorted(origins.items(), key=lambda it: it[1].command):
            options = ["--allow-mixed-revisions"] if command == "move" else []
            svn(command, *options, target(source), f"./{path}")  # a destination takes no peg
        carried = (path for path in Tree(svn).versioned if paths.within(path, origins))
        wanted = {**dict.fromkeys(carried), **wanted}
    _make(svn, wanted)


def replace_obstructed(svn: Svn, obstructed: Collection[str]) -> None:
    """Tell svn of a file that has become a folder, and the like. Until then it skips the path."""
    svn.each("delete", "--force", "--keep-local", paths=obstructed)
    svn.each("add", "--depth=empty", "--no-ignore", paths=obstructed)


@contextmanager
def deleted_for_now(svn: Svn, missing: Collection[str]) -> Iterator[None]:
    """An update would bring missing files back, and a merge refuses to run while there are any."""
    outermost = sorted(paths.outermost(missing))
    svn.each("delete", paths=outermost)
    yield
    if outermost:
        scan = Scan(svn)
        deleted = {it.path for it in scan.entries if it.item == "deleted"}.intersection(outermost)
        deleted -= overlapping(deleted, set(scan.conflicted))
        svn.each("revert", "--recursive", paths=sorted(deleted))
        for path in deleted:
            delete_tree(svn.folder / path)


def _make(svn: Svn, wanted: Wanted) -> None:
    tree = Tree(svn)
    going = {
        path
        for path, node in wanted.items()
        if path in tree.versioned and (not node or node.kind != tree.versioned[path].kind)
    }
    svn.each("delete", "--force", paths=sorted(paths.outermost(going)))
    nodes = {path: node for path in sorted(wanted) if (node := wanted[path])}
    for path, node in nodes.items():
        if not tree.shows(path, node):
            _write(svn, path, node)
    coming = {path for path in nodes if path not in tree.versioned or paths.within(path, going)}
    svn.each("add", "--force", "--depth=empty", "--no-ignore", paths=sorted(coming))

    # What `svn add` has set by itself stays, such as automatic properties.
    tree, setting = Tree(svn) if coming else tree, defaultdict(list)
    for path, node in nodes.items():
        now = tree.versioned[path].properties
        for name in now.keys() - node.properties.keys() if path not in coming else ():
            svn("propdel", "--", name, target(path))
        for name, value in node.properties.items() - now.items():
            setting[name, value].append(target(path))
    for (name, value), targets in setting.items():
        for batch in batches(targets):
            svn("propset", "--force", "--file=-", "--", name, *batch, input=value)


def _write(svn: Svn, path: str, node: Node) -> None:
    place = svn.folder / path
    was_file = os.path.lexists(place) and not (place.is_symlink() or is_folder(place))
    mode = stat.S_IMODE(place.stat().st_mode) if was_file else None
    delete_tree(place)
    if node.kind == "folder":
        place.mkdir()
    elif node.kind == "link":
        place.symlink_to(os.fsdecode(node.text.read()))
    else:
        place.touch(0o777 if "svn:executable" in node.properties else 0o666)
        if not node.text.write(place):
            raise refusals.edited([path])
        if mode is not None:
            place.chmod(mode)
