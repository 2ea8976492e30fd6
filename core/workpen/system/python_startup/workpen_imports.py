"""Makes an editable install of the main checkout import the workspace's code instead.

This runs in the project's own Python, 3.7 or newer, where workpen need not be installed.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec


def redirect(source: str, workspace: str) -> None:
    """An editable install is a line in a `.pth` file, or a finder that such a line adds."""
    redirector = _Redirector(source, workspace)
    sys.path[:] = map(redirector.moved, sys.path)
    if redirector.finders:
        sys.meta_path.insert(0, redirector)


class _Redirector:
    def __init__(self, source: str, workspace: str) -> None:
        self._source, self._workspace = os.path.join(source, ""), os.path.join(workspace, "")
        self.finders = [it for it in sys.meta_path if "_frozen_importlib" not in it.__module__]
        # An environment in the main checkout keeps its own packages.
        prefixes = [os.path.join(os.path.realpath(it), "") for it in (sys.prefix, sys.base_prefix)]
        self._kept = (self._workspace, *(it for it in prefixes if it.startswith(self._source)))

    def moved(self, path: str) -> str:
        real = os.path.join(os.path.realpath(path), "")
        if not os.path.isabs(path) or not real.startswith(self._source):
            return path
        inside = os.path.normpath(self._workspace + real[len(self._source) :])
        return path if real.startswith(self._kept) else inside

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        for finder in self.finders:
            # setuptools' finder imports things when it is asked, and never finds a project's code.
            if "distutils" in finder.__module__ or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)  # type: ignore[arg-type]
            if spec and spec.origin and self.moved(spec.origin) != spec.origin:
                return self._in_workspace(name, self.moved(spec.origin))
        return None

    @staticmethod
    def _in_workspace(name: str, file: str) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        if not os.path.exists(file):
            raise ModuleNotFoundError(f"No module named {name!r}: {file} is missing", name=name)
        return spec_from_file_location(name, file)
