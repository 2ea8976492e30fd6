"""Checking out by copying the main checkout's files, which saves unpacking them, and often disk.

A file is taken only if its bytes have the hash of its blob and git would not convert them. So it
does not matter what the main checkout is on, or what its user does meanwhile.
"""

import hashlib
import os
import re
import stat
import struct
from collections.abc import Iterator
from pathlib import Path

from workpen import Context, copy_files, copying_pays
from workpen_backends.git.runner import Git

_PLAIN = {"core.sparseCheckout": "false", "core.splitIndex": "false", "index.version": "2"}
_UNFILTERED = "!filter !ident !working-tree-encoding"
_CONVERTED = (".", *(f":(exclude,attr:{_UNFILTERED} {it})" for it in ("!eol", "eol=lf")))

# See gitformat-index(5). An entry has ten numbers, the blob's id, flags, the path, and padding.
_HEADER = struct.Struct(">4sII")
_NUMBERS = struct.Struct(">10I")
_MODE = struct.Struct(">24xI")
_LOW = 0xFFFFFFFF


def is_possible(main: Git, own: Git) -> bool:
    """Not if git would give all text files other line ends. That may depend on the branch."""
    config = own.config if any(key.startswith("includeif.") for key in main.config) else main.config
    line_end = config.get("core.eol", "native").lower()
    is_crlf = line_end == "crlf" or (line_end == "native" and os.linesep != "\n")
    return not is_crlf and config.get("core.autocrlf", "no").lower() in (
        "false",
        "no",
        "input",
    )


def fill(context: Context, main: Git, git: Git, index: Path, commit: str) -> list[str] | None:
    """Write the index and what can be copied. Return the other paths; None if git may do all."""
    git("read-tree", commit, config=_PLAIN, env={"GIT_INDEX_VERSION": "2"})
    algorithm = main.config.get("extensions.objectformat", "sha1")
    width = hashlib.new(algorithm).digest_size
    data = bytearray(index.read_bytes()[:-width])
    signature, version, count = _HEADER.unpack_from(data)
    if (signature, version) != (b"DIRC", 2):
        return None

    converted = set(git("ls-files", "-z", "--", *_CONVERTED).fields)
    places, orders, left = [], [], []
    for place, mode, blob, path in _entries(bytes(data), count, width):
        if stat.S_ISREG(mode) and path not in converted:
            places.append((place, mode, path))
            allowed = 0o777 if mode & stat.S_IXUSR else 0o666
            orders.append((path, path, allowed, None, b"", blob, b""))
        else:
            left.append(path)
    if not copying_pays(context.source, git.folder, [path for _, _, path in places]):
        return None
    stamps = copy_files(
        context.source,
        git.folder,
        orders,
        algorithm=algorithm,
        header=b"blob %d\0",
        progress=context.progress,
    )
    for (place, mode, path), stamp in zip(places, stamps, strict=True):
        if stamp:
            changed, modified, device, inode, owner, group, size = stamp
            _NUMBERS.pack_into(
                *(data, place, *divmod(changed, 10**9), *divmod(modified, 10**9)),
                *(device & _LOW, inode & _LOW, mode, owner, group, size & _LOW),
            )
        else:
            left.append(path)
    index.write_bytes(data + hashlib.new(algorithm, data).digest())
    # Only a whole checkout downloads all at once what a filter or a partial clone lacks.
    is_partial = any(re.fullmatch(r"remote\..+\.promisor", key) for key in main.config)
    return None if left and (converted or is_partial) else left


def _entries(data: bytes, count: int, width: int) -> Iterator[tuple[int, int, bytes, str]]:
    """Each entry's place in the index, with its mode, blob and path."""
    place = _HEADER.size
    for _ in range(count):
        blob = place + _NUMBERS.size
        end = data.index(0, path := blob + width + 2)
        (mode,) = _MODE.unpack_from(data, place)
        yield place, mode, data[blob : blob + width], os.fsdecode(data[path:end])
        place += (end - place + 8) & ~7
