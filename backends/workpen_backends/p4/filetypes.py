"""Perforce's file types, such as `text+kx`, and files on disk as Perforce sees them."""

import stat
from pathlib import Path

from workpen import FileMode, platform

_SNIFFED = 65536
"""The bytes by which Perforce tells text from binary."""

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


def split(filetype: str) -> tuple[str, str]:
    """The base type and the modifiers."""
    name, _, added = filetype.partition("+")
    base, _, implied = _ALIASES.get(name, name).partition("+")
    return base, implied + added


def is_exclusive(filetype: str) -> bool:
    return "l" in split(filetype)[1]


def mode(filetype: str) -> FileMode:
    base, modifiers = split(filetype)
    return "link" if base == "symlink" else "executable" if "x" in modifiers else "file"


def mode_on_disk(path: Path) -> FileMode:
    bits = path.lstat().st_mode
    return "link" if stat.S_ISLNK(bits) else "executable" if bits & stat.S_IXUSR else "file"


def with_mode(filetype: str, wanted: FileMode, content: Path) -> str:
    """`filetype`, changed if need be to say whether the file is a link, and whether executable."""
    if mode(filetype) == wanted:
        return filetype
    if wanted == "link":
        return "symlink"
    base, modifiers = split(filetype)
    if base == "symlink":
        with content.open("rb") as file:
            base = "binary" if b"\0" in file.read(_SNIFFED) else "text"
    return f"{base}+{modifiers.replace('x', '')}{'x' * (wanted == 'executable')}".rstrip("+")


def matching_disk(filetype: str, path: Path) -> str:
    return with_mode(filetype, mode_on_disk(path), path) if platform.HAS_FILE_MODES else filetype


def differ_beyond_mode(one: str, other: str) -> bool:
    kinds = {(base, *sorted(set(more) - {"x"})) for base, more in map(split, (one, other))}
    return len(kinds) > 1 and "link" not in (mode(one), mode(other))
