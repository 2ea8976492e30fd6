"""Showing a workspace's changes. hg holds each file in memory, so large ones are kept from it."""

import filecmp
import os
from collections.abc import Collection
from pathlib import Path

from workpen import LARGE_FILE, copy_file, delete_tree, file_diff
from workpen_backends.hg import layout, revlogs, scratch, uncommitted
from workpen_backends.hg.runner import Hg, literal

_DIFF = ("diff", "--git", "--subrepos", "--unified=3")


def since(
    clone: Hg, span: tuple[str, str], files: Collection[str], pending: set[str], folder: Path
) -> bytes:
    """What two commits differ in, and for the files in `pending`, what has changed since."""
    root, (base, tip) = clone.root, span
    codes = clone.status("--rev", base, "--rev", tip)
    large = {path for path in files if _is_large(root, path)}
    large |= revlogs.large_files(clone, base, files) | revlogs.large_files(clone, tip, files)
    if (layout.store_owner(root) / ".hg/largefiles").exists():
        for node in (base, tip):
            standins = clone("files", "--print0", "--rev", node, "path:.hglf", ok=None).fields
            large.update(set(files).intersection(map(layout.without_standin, standins)))

    patch, small = b"", set(files) - large
    if small & pending:
        tried = scratch.make(clone, folder, clone, commits=False)
        scratch.narrow(tried, {*small, *uncommitted.copies(clone, pending).values()} - large, clone)
        scratch.go_to(tried, tip)
        uncommitted.replicate(clone, tried, small & pending, as_normal_files=True)
        patch = tried(*_DIFF, "--rev", base, *literal(small)).stdout
    elif small:
        patch = clone(*_DIFF, "--rev", base, "--rev", tip, *literal(small)).stdout

    now = clone.status() if large & pending else {}
    for path in sorted(large):
        existed = codes[path] != "A" if path in codes else now.get(path, "?") not in "A?"
        exists = now.get(path, "?") not in "R!" if path in pending else codes[path] != "R"
        patch += _named(path, existed, exists)
    return patch


def between(old: Hg, new: Hg, files: Collection[str], folder: Path) -> bytes:
    """Compare two checkouts' files, by way of a repository that holds only those."""
    large = {it for it in files if _is_large(old.root, it) or _is_large(new.root, it)}
    folder.mkdir()
    both = new.at(folder)
    both("init")
    for side in (old, new):
        for child in set(os.listdir(folder)) - {".hg"}:
            delete_tree(folder / child)
        small = [it for it in files if it not in large and uncommitted.is_file(side.root, it)]
        for path in set(small) - {".hgsub", ".hgsubstate"}:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            copy_file(side.root / path, folder / path)
            os.utime(folder / path, (0, 0) if side is old else (1, 1), follow_symlinks=False)
        config = both.hooks_off() | uncommitted.NORMAL_FILES
        both("addremove", "--similarity=0", config=config)
        both("add", *literal(small), config=config, ok=None)  # those that are ignored
        if side is old:
            both.commit("Old", "--user=workpen", config=config)
    patch = both(*_DIFF).stdout
    for path in sorted(large):
        existed, exists = (uncommitted.is_file(side.root, path) for side in (old, new))
        if not (existed and exists and filecmp.cmp(old.root / path, new.root / path, False)):
            patch += _named(path, existed, exists)
    return patch


def _is_large(root: Path, path: str) -> bool:
    return uncommitted.is_file(root, path) and (root / path).lstat().st_size > LARGE_FILE


def _named(path: str, existed: bool, exists: bool) -> bytes:
    return file_diff(path, b"\0old" if existed else None, b"\0new" if exists else None)
