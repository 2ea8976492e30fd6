"""Making a clone with its subrepositories: for a workspace, or to try something out in."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from workpen import Context, ancestors, delete_tree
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


@contextmanager
def scratch(context: Context, origin: Hg, purpose: str, *, commits: bool = True) -> Iterator[Hg]:
    """A throwaway clone without bookmarks. If it is to get no `commits`, it borrows the store."""
    with scratch_folder(context, purpose) as folder:
        for inner in layout.repositories(origin.root):
            (store.link if commits else store.borrow)(origin.root / inner, folder / inner)
            settings.configure(origin.at(inner), folder / inner, secret=True)
        yield origin.at(folder)


def check_out_only(origin: Hg, scratch: Hg, node: str, files: Collection[str]) -> None:
    """Update a new scratch clone of `origin`, writing only `files`, and running no hook."""
    # A file where the other side has a folder must be there too, for the clash to show.
    above = {folder for path in files for folder in ancestors(path) if folder}
    patterns = [f"re:{re.escape(path)}(?:/|$)" for path in (".hgsub", *files)]
    settings.narrow(scratch.root, patterns + [f"re:{re.escape(path)}$" for path in above])
    settings.configure(origin, scratch.root, secret=True)
    scratch("update", "--quiet", "--rev", node, config=origin.hooks_off())
