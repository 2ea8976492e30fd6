"""The environment of a process in a workspace, in which nothing leads back to the main checkout."""

import os
import re
from dataclasses import replace
from pathlib import Path

from workpen.model import Workspace
from workpen.system.files import VCS_FOLDERS

_PYTHON_STARTUP = str(Path(__file__).with_name("python_startup"))
# A path inside a longer value: after a separator, or a flag such as -I.
_EMBEDDED = r"""([\s;,="']|(?:^|\s)-[A-Za-z])(/[^\s:;,"']+)"""


def workspace_variables(workspace: Workspace) -> dict[str, str]:
    """What a process inside needs on top of our own environment.

    Paths into the main checkout, such as an active venv's, become the same paths in the workspace.
    Programs that the backend has put into `workspace.home / "bin"` come first on PATH.
    """
    variables = {}
    # If the repository holds the home folder, re-pointing would hide the user's own tools.
    if not Path.home().is_relative_to(workspace.source):
        for name, value in os.environ.items():
            if not name.startswith("WORKPEN_") and (new := _repointed(value, workspace)) != value:
                variables[name] = new
        if "VIRTUAL_ENV" in variables:  # until it exists here, the system's pip would answer
            variables["PIP_REQUIRE_VIRTUALENV"] = "1"
        _put_first(variables, "PYTHONPATH", _PYTHON_STARTUP)
    if (workspace.home / "bin").is_dir():
        _put_first(variables, "PATH", str(workspace.home / "bin"))
    return variables | {"PWD": str(workspace.path)} | workspace.env


def trial_variables(workspace: Workspace, folder: Path) -> dict[str, str]:
    """The same for a trial checkout, from which nothing leads back to the workspace either."""
    inside = replace(workspace, source=workspace.path, path=folder)
    variables = os.environ | workspace_variables(workspace)
    moved = {name: _repointed(value, inside) for name, value in variables.items()}
    return moved | {"WORKPEN_TRIAL_OF": str(workspace.path)}


def is_paths(value: str) -> bool:
    """Whether a value is only a list of paths, or a number, and not a URL or a list of options."""
    return not re.search(r"://|[=@?]|(^|\s)-", value)


def _repointed(value: str, workspace: Workspace) -> str:
    """Re-point each `:`-separated entry, then any paths inside longer text."""
    entries = (_moved(entry, workspace) for entry in value.split(os.pathsep))
    value = os.pathsep.join(entries)
    return re.sub(_EMBEDDED, lambda found: found[1] + _moved(found[2], workspace), value)


def _moved(path: str, workspace: Workspace) -> str:
    if not os.path.isabs(path) or re.match("//[^/]", path):  # the host in a URL
        return path
    origins = [str(workspace.source)]
    if os.environ.get("WORKPEN_SOURCE") == origins[0]:  # we run in another workspace
        origins.insert(0, os.environ.get("WORKPEN_PATH", origins[0]))
    for candidate in (os.path.normpath(path), os.path.realpath(path)):
        if _is_inside(candidate, str(workspace.path)):
            break
        for origin in (it for it in origins if _is_inside(candidate, it)):
            inside = Path(candidate).relative_to(origin)
            if VCS_FOLDERS & set(inside.parts[:1]):
                return path
            url_slashes = path[: -len(path.lstrip("/")) - 1]
            return f"{url_slashes}{workspace.path / inside}{'/' * path.endswith('/')}"
    return path


def _is_inside(path: str, folder: str) -> bool:
    """On strings, because `Path` would take milliseconds for a whole environment."""
    return f"{path}{os.sep}".startswith(f"{folder}{os.sep}")


def _put_first(variables: dict[str, str], name: str, entry: str) -> None:
    others = variables.get(name, os.environ.get(name, "")).split(os.pathsep)
    variables[name] = os.pathsep.join([entry, *(it for it in others if it and it != entry)])
