"""Whether a checkout has a change: read from its files and their history, never remembered."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workpen_backends.svn import ancestry
from workpen_backends.svn.excerpt import excerpt
from workpen_backends.svn.node import Change, Node
from workpen_backends.svn.position import Position
from workpen_backends.svn.runner import Svn
from workpen_backends.svn.three_way import Clash, combine
from workpen_backends.svn.tree import Tree

_REVISIONS_SEARCHED = 50


def has_landed(svn: Svn, tree: Tree, path: str, change: Change, scratch: Path) -> bool:
    """A change has landed if merging it again would do nothing, and not if that would do it anew.

    Where its lines have been edited since, the newest version that gives an answer decides.
    """
    for version in _versions(svn, tree, path, scratch):
        with suppress(Clash):
            return combine(change.old, version, change.new) == version
    return False


def _versions(svn: Svn, tree: Tree, path: str, scratch: Path) -> Iterator[Node | None]:
    yield tree.current(path)
    yield tree.original(path)
    if (row := tree.base.get(path)) is None or row.revision is None:
        return
    options = ("--stop-on-copy", f"--limit={_REVISIONS_SEARCHED}")
    folder = row.url if row.is_folder else row.url.rpartition("/")[0]
    name = "" if row.is_folder else (row.place or "").rpartition("/")[2]
    for revision in ancestry.revisions(svn, Position(row.url, row.revision), 0, *options)[1:]:
        yield Tree(excerpt(svn, scratch, Position(folder, revision), [name])).original(name)
