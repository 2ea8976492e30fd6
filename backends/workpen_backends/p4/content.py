"""One version of a file, and the three-way merge of such versions. None is a file's absence."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from workpen import LARGE_FILE, FileMode, ancestors, copy_file, file_diff, is_folder, merge_text
from workpen_backends.p4.client import Revision

_FIRST_MARKER = b">>>> ORIGINAL"


class Clash(Exception):
    """Both sides have changed the same thing."""


class Content:
    """Its bytes stay in a file, which is not fetched or read until they matter."""

    def __init__(
        self, fetch: Callable[[], Path], mode: FileMode, revision: Revision | None = None
    ) -> None:
        self._fetch, self.mode = fetch, mode
        self.revision = revision
        """The revision that has these very bytes, if that is known."""
        self.is_binary = False
        """By its Perforce type, whatever it holds."""

    @classmethod
    def of(cls, file: Path, mode: FileMode, revision: Revision | None = None) -> "Content":
        return cls(lambda: file, mode, revision)

    @cached_property
    def file(self) -> Path:
        return self._fetch()

    @property
    def is_large(self) -> bool:
        return self.file.lstat().st_size > LARGE_FILE

    @cached_property
    def digest(self) -> str:
        if self.file.is_symlink():
            return hashlib.sha256(self.read()).hexdigest()
        with self.file.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def read(self) -> bytes:
        """For a link, its target."""
        file = self.file
        return os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()

    def has_bytes_of(self, other: "Content") -> bool:
        if self is other or (self.revision and str(self.revision) == str(other.revision)):
            return True
        sizes = {it.file.lstat().st_size for it in (self, other)}
        return len(sizes) == 1 and self.digest == other.digest

    def write(self, place: Path) -> None:
        """As a new, writable file."""
        place.parent.mkdir(parents=True, exist_ok=True)
        if self.file.is_symlink():
            copy_file(self.file, place)
            return
        place.touch(0o777 if self.mode == "executable" else 0o666, exist_ok=False)
        allowed = place.stat().st_mode  # by the umask
        place.unlink()
        copy_file(self.file, place)
        place.chmod(allowed)
        os.utime(place)  # or a build would take it for older than its products


class Scratch:
    """Hands out names for temporary files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def name(self) -> Path:
        return self.folder / os.urandom(8).hex()

    def holding(self, data: bytes, mode: FileMode) -> Content:
        (file := self.name()).write_bytes(data)
        return Content.of(file, mode)


def is_file(root: Path, path: str) -> bool:
    """A file or a link, and not one that is reached through a link."""
    place = root / path
    is_there = place.is_symlink() or place.is_file()
    return is_there and all(is_folder(root / folder) for folder in ancestors(path) if folder)


def same(one: Content | None, other: Content | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.mode == other.mode and one.has_bytes_of(other)


def diff(path: str, old: Content | None, new: Content | None) -> bytes:
    if same(old, new):
        return b""
    old_mode, new_mode = (it.mode if it else "file" for it in (old, new))
    large = any(it and it.is_large for it in (old, new))
    before, after = ((b"" if large else it.read()) if it else None for it in (old, new))
    large = large and not (old and new and old.has_bytes_of(new))
    return file_diff(path, before, after, old_mode=old_mode, new_mode=new_mode, large=large)


def merge(
    base: Content | None, ours: Content | None, theirs: Content | None, scratch: Scratch
) -> Content | None:
    """Raises `Clash`."""
    if same(base, ours):
        return theirs
    if same(theirs, ours) or same(base, theirs):
        return ours
    if not (base and ours and theirs) or "link" in (base.mode, ours.mode, theirs.mode):
        raise Clash
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    if base.has_bytes_of(ours):
        return Content.of(theirs.file, mode)
    if theirs.has_bytes_of(ours) or theirs.has_bytes_of(base):
        return Content.of(ours.file, mode)
    versions = (base, ours, theirs)
    text = merge_text(*(it.read() for it in versions)) if all(map(_has_lines, versions)) else None
    if text is None:
        raise Clash
    return scratch.holding(text, mode)


def with_markers(
    base: Content | None, depot: Content, yours: Content, scratch: Scratch
) -> Content | None:
    """As `p4 resolve` would show a conflict. None unless all are text."""
    if not all(_has_lines(it) for it in (base, depot, yours) if it):
        return None
    text = merge_text(base.read() if base else b"", depot.read(), yours.read(), mark=_mark)
    mode = depot.mode if base and yours.mode == base.mode else yours.mode
    return None if text is None else scratch.holding(text, mode)


def has_markers(file: Path) -> bool:
    if file.is_symlink() or file.stat().st_size > 4 * LARGE_FILE:
        return False
    return re.search(rb"(?m)^" + _FIRST_MARKER, file.read_bytes()) is not None


def _has_lines(content: Content) -> bool:
    return content.mode != "link" and not (content.is_binary or content.is_large)


def _mark(base: bytes, depot: bytes, yours: bytes) -> bytes:
    parts = ((_FIRST_MARKER, base), (b"==== THEIRS", depot), (b"==== YOURS", yours))
    ended = (b"%s\n%s" % part for part in parts)
    return b"".join(it.removesuffix(b"\n") + b"\n" for it in ended) + b"<<<<\n"
