"""Finding the shared hooks that name a workspace's folder, and so break when it goes.

Tools such as pre-commit write the path of their own interpreter into the hook that they install.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from workpen.backend.base import IsolationBackend

_LIMIT = 1_000_000


def warnings(backend: IsolationBackend, folders: Iterable[Path]) -> list[str]:
    names = b"|".join(re.escape(os.fsencode(folder)) for folder in folders)
    pattern = re.compile(rb"(%s)(/[^\s\"']*|(?![\w.+-]))" % names)
    return [
        f"{hook} names {os.fsdecode(found[0])}, in a workspace, but all checkouts share it."
        " Install it again from the main checkout"
        for hook in backend.shared_hooks()
        if (found := pattern.search(_content(hook)))
    ]


def _content(hook: Path) -> bytes:
    target = os.fsencode(os.path.realpath(hook)) if hook.is_symlink() else b""
    if not (hook.is_file() and os.access(hook, os.R_OK)):
        return target
    with hook.open("rb") as file:
        return target + b"\n" + file.read(_LIMIT)
