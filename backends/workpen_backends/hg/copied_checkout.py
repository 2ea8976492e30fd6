"""Beginning a checkout with copies of the main checkout's files. `hg update --clean` completes it.

A file is taken only if its bytes have the hash that the manifest gives. That hash also covers the
file's parents, which we read from its revlog. If we misread one, the file is merely left to hg.
"""

import os
import re
import stat
import struct
from pathlib import Path

from workpen import Context, copy_files, copying_pays
from workpen_backends.hg import layout
from workpen_backends.hg.runner import Hg

_HARMLESS = {
    *("absorb", "amend", "blackbox", "churn", "color", "convert", "evolve", "extdiff", "fix"),
    *("fsmonitor", "gpg", "graphlog", "hgk", "histedit", "journal", "mq", "pager", "patchbomb"),
    *("progress", "purge", "rebase", "record", "remotenames", "schemes", "share", "shelve"),
    *("show", "sparse", "split", "strip", "topic", "transplant", "uncommit"),
}
"""The extensions that are known to leave files as they are in the store."""
_UNUSUAL = {"dirstate-v2", "exp-dirstate-v2", "exp-sparse", "narrowhg-experimental"}

_FILE = re.compile(rb"([^\0]+)\0([0-9a-f]{40})([a-z]?)\n")
_IN_STORE = {ord(it): f"_{it.lower()}" for it in "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"}
_REVISION = struct.Struct(">8xi12xii20s12x")
"""Its stored length, parents and hash; see `hg help internals.revlogs`."""
_ENTRY = struct.Struct(">cllll")
"""A dirstate has two parents, then each file's state, mode, size, time and length of name."""
_NULL, _LOW = bytes(20), 0x7FFFFFFF


def fill(context: Context, main: Hg, clone: Hg, node: str) -> bool:
    """Put a new clone on `node`, with some of its files. False if the clone is left as it was."""
    if not _UNUSUAL.isdisjoint(layout.requirements(clone.root)) or _may_convert(main):
        return False
    if main.hooks_off("pre-update", "preupdate"):
        return False  # such a hook would take the half-made checkout for one with changes
    (manifest,) = clone.log(node, "{manifest % '{node}'}")
    files = _FILE.findall(clone("debugdata", "--manifest", manifest, ok=None).stdout)
    if not files or any(name == b".hgsub" or flag == b"t" for name, _, flag in files):
        return False  # subrepositories, or a manifest for each folder

    # The store has other names for what begins with a dot. That also leaves `..` and `.hg` to hg.
    plain = [it for it in files if it[2] != b"l" and not re.search(rb"(^|/)[./]", it[0])]
    paths = [os.fsdecode(name) for name, _, _ in plain]
    if not copying_pays(main.root, clone.root, paths):
        return False
    orders = []
    for path, (_, hexadecimal, flag) in zip(paths, plain, strict=True):
        digest = bytes.fromhex(hexadecimal.decode())
        parents = _parents(f"{clone.root}/.hg/store/data/{path.translate(_IN_STORE)}.i", digest)
        orders.append((path, path, 0o777 if flag else 0o666, None, parents, digest, b""))
    stamps = copy_files(main.root, clone.root, orders, progress=context.progress)

    entries = dict.fromkeys((name for name, _, _ in files), (0, -1, -1))  # "look at the file"
    for (name, _, flag), stamp in zip(plain, stamps, strict=True):
        if stamp:
            mode = stat.S_IFREG | (0o755 if flag else 0o644)
            entries[name] = mode, stamp[-1] & _LOW, stamp[1] // 10**9 & _LOW
    packed = (_ENTRY.pack(b"n", *facts, len(name)) + name for name, facts in entries.items())
    Path(clone.root, ".hg/dirstate").write_bytes(bytes.fromhex(node) + _NULL + b"".join(packed))
    return True


def _may_convert(main: Hg) -> bool:
    for key, value in main.config.items():
        section, _, name = key.partition(".")
        is_extension = section == "extensions" and not value.startswith("!")
        if section == "decode" or (is_extension and name.rpartition(".")[2] not in _HARMLESS):
            return True
    return False


def _parents(revlog: str, node: bytes) -> bytes:
    """The hashes of a revision's parents, in the order in which its own hash covers them."""
    try:
        with open(revlog, "rb", buffering=0) as file:
            data = file.read()
        has_content, place, nodes = data[1] & 1, 0, {-1: _NULL}
        while True:
            length, first, second, found = _REVISION.unpack_from(data, place)
            if found == node:
                return b"".join(sorted((nodes[first], nodes[second])))
            nodes[len(nodes) - 1] = found
            place += _REVISION.size + max(length, 0) * has_content
    except (OSError, LookupError, struct.error):
        return b""
