"""P4IGNORE rules. P4Python matches them, but only for files."""

import re
from contextlib import suppress
from pathlib import Path

from workpen_backends.p4.client import Client

_ANY_FILE = "workpen-any-file"


class IgnoreRules:
    def __init__(self, client: Client) -> None:
        self._root = client.root
        self._matches = client.connection.is_ignored
        self._names = [name for name in re.split("[;:]", client.connection.ignore_files) if name]
        self._exceptions: dict[Path, bool] = {}
        # A rule from outside that happens to match the workspace's own path would hide all work.
        self._apply = not self._covers(self._root)

    def ignores(self, path: str) -> bool:
        return self._apply and self._matches(self._root / path)

    def ignores_folder(self, path: str) -> bool:
        return self._apply and self._covers(self._root / path)

    def _covers(self, folder: Path) -> bool:
        """Unlike git's, a `!` rule can bring back a file from deep inside an ignored folder."""
        return self._matches(folder / _ANY_FILE) and not any(
            map(self._has_exceptions, (folder, *folder.parents))
        )

    def _has_exceptions(self, folder: Path) -> bool:
        if folder not in self._exceptions:
            rules = b""
            for name in self._names:
                with suppress(OSError):
                    rules += (folder / name).read_bytes() + b"\n"
            self._exceptions[folder] = re.search(rb"(?m)^\s*!", rules) is not None
        return self._exceptions[folder]
