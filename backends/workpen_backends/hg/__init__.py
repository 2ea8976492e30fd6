"""Mercurial: a hard-linked clone with a bookmark of its own."""

import importlib.util
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from workpen import IsolationBackend
from workpen_backends.hg import layout


class MercurialBackend(IsolationBackend):
    title = "Mercurial"
    commit_advice = "Commit with `hg commit`, after `hg add` for new files. Do not run `hg push`."
    options: ClassVar[Mapping[str, str | bool | int]] = {"secret": True, "publish_as": "topic"}

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        return layout.main_checkout(start)

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        return root / ".hg" if layout.is_checkout(root) else None

    @classmethod
    def missing(cls) -> str | None:
        if importlib.util.find_spec("hglib") is None:
            return "the Mercurial backend needs python-hglib; run: pip install 'workpen[hg]'"
        return None if shutil.which("hg") else "hg is not on PATH; install Mercurial 6.3 or newer"

    @classmethod
    def implementation(cls) -> type[IsolationBackend]:
        from workpen_backends.hg.backend import Backend

        return Backend
