"""Making a clone with its subrepositories: for a workspace, or to keep a branch in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workpen import Context, delete_tree
from workpen_backends.hg import layout, settings, store
from workpen_backends.hg.runner import Hg


def make(origin: Hg, path: Path, *, secret: bool = True) -> Hg:
    """Give `path` the history and settings that `origin` has now. Nothing is checked out."""
    store.link(origin.root, path)
    settings.configure(origin, path, secret=secret)
    return origin.at(path)


def subrepositories(origin: Hg, holder: Hg, node: str) -> Iterator[str]:
    """The subrepositories of `holder`'s commit, at any depth, that `origin` has as well."""
    for path, revision in holder.pins(node).items():
        if layout.is_checkout(origin.root / path):
            inner = (holder if layout.is_checkout(holder.root / path) else origin).at(path)
            yield path
            yield from (f"{path}/{it}" for it in subrepositories(origin.at(path), inner, revision))


def copy_of(origin: Hg, path: Path, settings_from: Hg) -> Hg:
    """A clone of `origin` and of its checked-out subrepositories, which can outlive it."""
    for inner in layout.repositories(origin.root):
        store.link(origin.root / inner, path / inner)
        layout.set_inherited(path / inner, layout.inherited(origin.root / inner))
    settings.configure(settings_from, path, secret=True)
    return origin.at(path)


@contextmanager
def scratch_folder(context: Context, purpose: str) -> Iterator[Path]:
    """One for each purpose, so that the next use clears what a crash has left."""
    folder = context.state / purpose
    with context.lock(f"scratch-{purpose}"):
        delete_tree(folder)
        try:
            yield folder
        finally:
            delete_tree(folder)
