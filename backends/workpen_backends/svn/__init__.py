"""Subversion: a working copy of its own, outside the user's."""

import os
import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from workpen import IsolationBackend


class SubversionBackend(IsolationBackend):
    title = "Subversion"
    commit_advice = (
        "Schedule files with `svn add`, `svn move` and `svn delete`, and leave them uncommitted."
        " To commit, publish: that goes to a branch of this workspace's own."
    )
    options: ClassVar[Mapping[str, str | bool | int]] = {
        "server_branch": False,
        "branches": "",
        "username": "",
        "password": "",
    }

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        folders = (start, *start.parents)
        return next((top for top in folders if os.path.isfile(top / ".svn/wc.db")), None)

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        return root / ".svn" if (root / ".svn/wc.db").is_file() else None

    @classmethod
    def missing(cls) -> str | None:
        if not shutil.which("svn"):
            return "svn is not on PATH; install Subversion 1.10 or newer"
        package = find_spec("svn")
        # Subversion's own bindings have the same name.
        folders = (package and package.submodule_search_locations) or ()
        if not any(os.path.exists(f"{folder}/local.py") for folder in folders):
            return "the svn backend needs the `svn` package: pip install 'workpen[svn]'"
        return None

    @classmethod
    def implementation(cls) -> type[IsolationBackend]:
        from workpen_backends.svn.backend import Backend

        return Backend
