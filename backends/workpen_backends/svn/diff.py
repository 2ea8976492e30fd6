"""Changes as a git-style diff."""

import os
from collections.abc import Iterator

from workpen import FileMode, file_diff
from workpen_backends.svn.node import Change, Node


def section(path: str, change: Change) -> bytes:
    old, new = (node if node and node.kind != "folder" else None for node in change)
    is_same = bool(old and new and old[:2] == new[:2])
    large = not is_same and any(node and node.text.is_large for node in (old, new))
    before, after = (
        None if node is None else b"" if large or is_same else node.text.read()
        for node in (old, new)
    )
    text = file_diff(path, before, after, old_mode=_mode(old), new_mode=_mode(new), large=large)
    notes = b"".join(_property_notes(change))
    if notes and not text:
        text = file_diff(path, None, b"").partition(b"\n")[0] + b"\n"
    return text + notes


def _mode(node: Node | None) -> FileMode:
    if node and node.kind == "link":
        return "link"
    return "executable" if node and "svn:executable" in node.properties else "file"


def _property_notes(change: Change) -> Iterator[bytes]:
    """A unified diff has no place for properties, so these are lines that `patch` passes over."""
    if change.new is None:
        return
    old, new = (
        change.old.properties if change.old and change.keeps_kind else {},
        change.new.properties,
    )
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield os.fsencode(f"Property {name} deleted\n")
        elif old.get(name) != new[name]:
            yield os.fsencode(f"Property {name} set to {new[name].decode(errors='replace')!r}\n")
