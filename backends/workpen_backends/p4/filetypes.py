"""Perforce's file types, such as `text+kx`, and files on disk as Perforce sees them."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from workpen import platform

# Older servers still answer with these names.
_ALIASES = {
    "ctempobj": "binary+Sw",
    "ctext": "text+C",
    "cxtext": "text+Cx",
    "ktext": "text+k",
    "kxtext": "text+kx",
    "ltext": "text+F",
    "tempobj": "binary+FSw",
    "ubinary": "binary+F",
    "uxbinary": "binary+Fx",
    "xbinary": "binary+x",
    "xltext": "text+Fx",
    "xtempobj": "binary+Swx",
    "xtext": "text+x",
    "xunicode": "unicode+x",
    "xutf16": "utf16+x",
}


class Content(NamedTuple):
    data: bytes
    """For a link, its target."""
    is_link: bool = False
    is_executable: bool = False


def read(path: Path) -> Content | None:
    """None unless a file or a link is there."""
    if path.is_symlink():
        return Content(os.fsencode(os.readlink(path)), is_link=True)
    if not path.is_file():
        return None
    return Content(path.read_bytes(), is_executable=bool(path.stat().st_mode & stat.S_IXUSR))


def split(filetype: str) -> tuple[str, str]:
    """The base type and the modifiers."""
    name, _, added = filetype.partition("+")
    base, _, implied = _ALIASES.get(name, name).partition("+")
    return base, implied + added


def is_exclusive(filetype: str) -> bool:
    return "l" in split(filetype)[1]


def matching_disk(filetype: str, path: Path) -> str:
    """`filetype`, changed if need be to say whether `path` is a link, and whether executable."""
    if not platform.HAS_FILE_MODES:
        return filetype
    mode = path.lstat().st_mode
    base, modifiers = split(filetype)
    if stat.S_ISLNK(mode):
        return filetype if base == "symlink" else "symlink"
    executable = bool(mode & stat.S_IXUSR)
    if base == "symlink":
        base = "binary" if b"\0" in path.read_bytes() else "text"
    elif executable == ("x" in modifiers):
        return filetype
    return f"{base}+{modifiers.replace('x', '')}{'x' * executable}".rstrip("+")
