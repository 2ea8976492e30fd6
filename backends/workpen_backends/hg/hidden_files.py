"""What `hg status` leaves out: nested repositories, and files beyond the sparse rules."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from workpen import walk
from workpen_backends.hg import layout
from workpen_backends.hg.runner import Hg, literal

_FOLDERS = ".hg/workpen-folders"


class Scan(NamedTuple):
    """A checkout's contents. Ignored folders and other repositories are not entered."""

    files: list[str]
    repositories: list[str]
    ignored_folders: list[str]


def note_folders(root: Path) -> None:
    """List a new checkout's folders, so that `scan` need not ask whether they are ignored."""
    entries = walk(root, lambda folder: os.path.basename(folder) != ".hg")
    folders = (path for path, entry in entries if entry.is_dir(follow_symlinks=False))
    layout.write(root / _FOLDERS, "\0".join(folders))


def scan(hg: Hg) -> Scan:
    found = Scan([], [], [])
    known = set(layout.read(hg.root / _FOLDERS).split("\0"))
    pending = [""]
    while pending:
        new: list[str] = []
        while pending:
            folder = pending.pop()
            prefix = f"{folder}/" if folder else ""
            with os.scandir(hg.root / folder) as listing:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
            if entries.pop(".hg", None) is not None and folder:
                found.repositories.append(folder)
                continue
            found.files.extend(prefix + name for name, is_dir in entries.items() if not is_dir)
            for path in (prefix + name for name, is_dir in entries.items() if is_dir):
                (pending if path in known else new).append(path)
        skipped = ignored(hg, new)
        found.ignored_folders.extend(skipped)
        pending = [folder for folder in new if folder not in skipped]
    return found


def all_ignored(hg: Hg) -> list[str]:
    """The ignored files and folders, in subrepositories too. Those folders are not entered."""
    found: list[str] = []
    for prefix in ("", *(f"{path}/" for path in layout.subrepositories(hg.root))):
        inner = hg.at(hg.root / prefix)
        seen, tracked = scan(inner), inner("files", "--print0", ok=(0, 1)).fields
        files = ignored(inner, set(seen.files).difference(tracked))
        found += (prefix + path for path in (*seen.ignored_folders, *files))
    return found


def beyond_sparse(hg: Hg, files: Collection[str]) -> list[str]:
    """Those of `files` that hg overlooks only because the checkout is sparse."""
    if not (hg.root / ".hg/sparse").exists():
        return []
    overlooked = set(files) - set(hg.status("-mardcu"))
    return sorted(overlooked - ignored(hg, overlooked))


def ignored(hg: Hg, paths: Collection[str]) -> set[str]:
    """A path for which the answer is unclear counts as not ignored."""
    if not paths:
        return set()
    verdicts = set(hg("debugignore", *literal(paths), ok=None).text.split("\n"))
    return {path for path in paths if f"{path} is ignored" in verdicts}
