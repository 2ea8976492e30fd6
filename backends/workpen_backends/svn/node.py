"""What stands at one path: its kind, text and properties. A large text stays on the disk."""

import hashlib
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from workpen import LARGE_FILE
from workpen_backends.svn.database import Properties

MERGEINFO = "svn:mergeinfo"

_KEPT_IN_MEMORY = 1 << 16
_KEYWORDS = (
    (b"Author", b"LastChangedBy"),
    (b"Date", b"LastChangedDate"),
    (b"Header",),
    (b"Id",),
    (b"Rev", b"Revision", b"LastChangedRevision"),
    (b"URL", b"HeadURL"),
)

Kind = Literal["file", "link", "folder", "special"]


@dataclass(frozen=True)
class Text:
    checksum: str
    size: int
    source: bytes | Path = field(compare=False)

    @classmethod
    def of(cls, content: bytes) -> "Text":
        return cls(hashlib.sha1(content, usedforsecurity=False).hexdigest(), len(content), content)

    @classmethod
    def in_file(cls, file: Path) -> "Text":
        if file.stat().st_size <= _KEPT_IN_MEMORY:
            return cls.of(file.read_bytes())
        with file.open("rb") as reader:
            return cls(hashlib.file_digest(reader, "sha1").hexdigest(), reader.tell(), file)

    @property
    def is_large(self) -> bool:
        return self.size > LARGE_FILE

    def read(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    def write(self, file: Path) -> bool:
        """False if the file that it comes from has changed since it was read."""
        if isinstance(self.source, bytes):
            file.write_bytes(self.source)
            return True
        shutil.copyfile(self.source, file)
        return Text.in_file(file) == self


NO_TEXT = Text.of(b"")


class Node(NamedTuple):
    """In the form that the repository would store."""

    kind: Kind
    text: Text
    """For a link, where it points."""
    properties: Properties

    @classmethod
    def stored(cls, text: Text, properties: Properties) -> "Node":
        if text.is_large:
            return cls("file", text, properties)
        if "svn:special" in properties and text.read().startswith(b"link "):
            return cls("link", Text.of(text.read()[5:]), properties)
        if keywords := properties.get("svn:keywords", b"").split():
            text = Text.of(_without_keywords(text.read(), keywords))
        return cls("file", text, properties)

    @property
    def is_binary(self) -> bool:
        """By svn's rule, which goes by the property alone."""
        return not self.properties.get("svn:mime-type", b"text/").startswith(b"text/")

    def with_mergeinfo(self, value: bytes | None) -> "Node":
        others = {name: it for name, it in self.properties.items() if name != MERGEINFO}
        return self._replace(properties=others if value is None else others | {MERGEINFO: value})


class Change(NamedTuple):
    old: Node | None
    new: Node | None

    @property
    def keeps_kind(self) -> bool:
        return bool(self.old and self.new and self.old.kind == self.new.kind)


def _without_keywords(text: bytes, listed: list[bytes]) -> bytes:
    """Undo the expansion of `$Id$` and the like, which differs between working copies."""
    names = [word.partition(b"=")[0] for word in listed if b"=" in word]
    for aliases in _KEYWORDS:
        if {word.lower() for word in listed} & {alias.lower() for alias in aliases}:
            names += aliases

    def emptied(found: re.Match[bytes]) -> bytes:
        fixed_width = b"::" + b" " * len(found[2]) if found[2] else b""
        return b"$" + found[1] + fixed_width + b"$"

    pattern = rb"\$(%s):(?::( [^$\n]*[ #])| (?:[^$\n]* )?)\$" % b"|".join(map(re.escape, names))
    return re.sub(pattern, emptied, text) if names else text
