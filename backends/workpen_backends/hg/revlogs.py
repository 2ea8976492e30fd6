"""The sizes of committed files. hg would load a whole file in order to tell its size."""

import os
import re
import struct
from collections.abc import Collection, Iterator
from pathlib import Path

from workpen import LARGE_FILE, ancestors
from workpen_backends.hg import layout
from workpen_backends.hg.runner import Hg, literal, pairs

_ENTRY = struct.Struct(">8xII16x20s12x")
"""Stored size, full size and node; see `hg help internals.revlogs`."""


def large_files(hg: Hg, node: str, paths: Collection[str]) -> set[str]:
    """Those of `paths` that are above `LARGE_FILE` in a commit."""
    store = layout.store_owner(hg.root) / ".hg/store"
    versions = {path: set(_large_versions(index)) for path, index in _indexes(store, set(paths))}
    found = set()
    if any(versions.values()):
        manifest = pairs(
            hg("manifest", "--debug", "--rev", node, "--template", r"{path}\0{hash}\0")
        )
        found = {path for path, large in versions.items() if manifest.get(path) in large}
    if (store / "lfs").exists() and (others := set(paths) - found):  # the revlog has a pointer
        template = r"{path}\0{size}\0"
        sizes = pairs(hg("files", "--rev", node, "--template", template, *literal(others), ok=None))
        found.update(path for path, size in sizes.items() if int(size) > LARGE_FILE)
    return found


def _indexes(store: Path, paths: set[str]) -> Iterator[tuple[str, Path]]:
    """A path of more than about 110 bytes is stored under a hash, and is not found."""
    folders = {folder for path in paths for folder in ancestors(path)}
    pending = [("", store / "data")] if (store / "data").is_dir() else []
    while pending:
        prefix, folder = pending.pop()
        for stored in os.listdir(folder):
            path = prefix + _decoded(stored)
            if path.endswith(".i") and path[:-2] in paths:
                yield path[:-2], folder / stored
            elif path.removesuffix(".hg") in folders and (folder / stored).is_dir():
                pending.append((path.removesuffix(".hg") + "/", folder / stored))


def _decoded(name: str) -> str:
    def decode(escape: re.Match[bytes]) -> bytes:
        return escape[1].upper() if escape[1] else bytes.fromhex(escape[2].decode())

    return os.fsdecode(re.sub(rb"_(.)|~([0-9a-f]{2})", decode, os.fsencode(name)))


def _large_versions(index: Path) -> Iterator[str]:
    with index.open("rb") as file:
        is_inline = file.peek(2)[1:2] in (b"\1", b"\3")  # each entry is followed by its data
        while len(entry := file.read(_ENTRY.size)) == _ENTRY.size:
            stored_size, size, node = _ENTRY.unpack(entry)
            if size > LARGE_FILE:
                yield node.hex()
            file.seek(stored_size * is_inline, os.SEEK_CUR)
