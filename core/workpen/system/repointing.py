"""Making the links and the text of a copy lead into the new checkout, not the old one."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote_from_bytes

_ROOT = rb"/(?:(?<![\w.+-]/)|(?<=-[A-Za-z]/))"
"""The slash that begins a path: not inside another one, but perhaps after a flag such as -I."""
_REST = rb"[^\s\"':;,<>()\\]*"


class Moves:
    """From real folders to their new places. The first that holds a path counts."""

    def __init__(self, places: Mapping[Path, Path]) -> None:
        self._places = {os.fsencode(old): os.fsencode(new) for old, new in places.items()}
        self._real = dict(self._places)
        self._seen: set[bytes] = set()

    def link_target(self, link: Path, place: Path) -> str:
        """A link into the old checkout leads into the new one. Any other leads where it did."""
        written = os.readlink(link)
        end = os.fsencode(os.path.normpath(link.parent / written))
        self._learn(end)
        for old, new in self._places.items():
            if (end + b"/").startswith(old + b"/"):
                moved = os.fsdecode(new + end[len(old) :])
                return moved if os.path.isabs(written) else os.path.relpath(moved, place.parent)
        return os.fsdecode(end)

    def text(self, text: bytes, *, holds_paths: bool) -> bytes:
        """Re-point paths, in `file://` URLs too. `holds_paths` says that the text has real ones."""
        for path in set(re.findall(_ROOT + _REST, text)):
            self._learn(path)
        places = {
            old: new for old, new in self._places.items() if holds_paths or _is_meant(old, text)
        }
        places |= {_quoted(old): _quoted(new) for old, new in places.items() if _quoted(old) != old}
        names = b"|".join(re.escape(it[1:]) for it in sorted(places, key=len, reverse=True))
        pattern = rb"%s(?:%s)(?![\w.+-])" % (_ROOT, names)
        return re.sub(pattern, lambda found: places[found[0]], text) if places else text

    def _learn(self, path: bytes) -> None:
        """A tool may have known the checkout by another path, which leads through a link."""
        path = b"/" + path.lstrip(b"/")
        while path not in self._seen and not path.startswith(b"/proc/") and len(path) < 4096:
            self._seen.add(path)
            is_ours = any(path.startswith(old + b"/") for old in self._real)
            if not is_ours and (new := self._real.get(os.path.realpath(path))):
                self._places.setdefault(path.rstrip(b"/"), new)
            path = os.path.dirname(path)


def _is_meant(folder: bytes, text: bytes) -> bool:
    """`/app` is as likely a route, or the end of another path. Then the text must name a file."""
    named = re.findall(_ROOT + re.escape(folder[1:]) + rb"/[\w.]" + _REST, text)
    return folder.count(b"/") > 1 or any(map(os.path.lexists, named))


def _quoted(path: bytes) -> bytes:
    return quote_from_bytes(path, "/+").encode()
