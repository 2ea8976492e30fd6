"""Copying a checkout's dependencies, such as `.venv` and `node_modules`, into another checkout.

The copy is the new checkout's own: its scripts, editable installs and links lead there.
"""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from workpen.system.cancel import checkpoint
from workpen.system.files import copy_file, is_folder, through_link, walk

_LARGEST_TEXT = 1 << 20
_NAMES_ITS_PLACE = re.compile(
    r"(^|/)(\.bin/[^/]+|__editable__[^/]*\.py|_[^/]*_editable[^/]*\.py|\.modules\.yaml)$"
    r"|\.(pth|egg-link)$|/direct_url\.json$|^(bin|Scripts)/[^/]+$|^pyvenv\.cfg$"
)
"""The files among installed packages that hold the path of their checkout."""


def copy_dependencies(source: Path, target: Path, paths: Iterable[str]) -> None:
    """Copy those `paths` that replace nothing in `target`."""
    copier = _Copier(source, target)
    for path in sorted(it.rstrip("/") for it in paths):
        place = target / path
        is_free = not os.path.lexists(place) or (is_folder(place) and is_folder(source / path))
        is_stale = place.name == "__pycache__"  # it would keep a deleted package importable
        if is_free and not is_stale and not through_link(target, path):
            copier.copy(path)


class _Copier:
    def __init__(self, source: Path, target: Path) -> None:
        self._source, self._target = source, target
        self._old_place = re.compile(re.escape(os.fsencode(source)) + rb"(?![\w.+-])")

    def copy(self, path: str) -> None:
        source, target = self._source / path, self._target / path
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if is_folder(source):
                self._copy_folder(source, target)
            else:
                self._copy_file(str(source), str(target), may_name_it=True)
        except (FileNotFoundError, FileExistsError, NotADirectoryError):
            pass  # it has gone meanwhile, or the target has a file where its folder would be

    def _copy_folder(self, source: Path, target: Path) -> None:
        """Not as hard links, which would pass on what a test or a build writes into a file."""
        has_packages = source.name == "node_modules" or (source / "pyvenv.cfg").is_file()
        target.mkdir(exist_ok=True)
        for path, entry in walk(source):
            checkpoint()
            with suppress(FileNotFoundError, FileExistsError):
                if entry.is_dir(follow_symlinks=False):
                    os.mkdir(f"{target}/{path}")
                else:
                    may_name_it = not has_packages or bool(_NAMES_ITS_PLACE.search(path))
                    self._copy_file(entry.path, f"{target}/{path}", may_name_it)

    def _copy_file(self, source: str, target: str, may_name_it: bool) -> None:
        if os.path.islink(source):
            os.symlink(self._moved(os.fsencode(os.readlink(source))), os.fsencode(target))
            return
        is_read = may_name_it and 0 < os.lstat(source).st_size <= _LARGEST_TEXT
        text = Path(source).read_bytes() if is_read else b""
        if b"\0" in text or not self._old_place.search(text):
            copy_file(source, target)
            return
        with open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(self._moved(text))
        shutil.copystat(source, target)

    def _moved(self, text: bytes) -> bytes:
        return self._old_place.sub(lambda _: os.fsencode(self._target), text)
