"""The folders of the `copy` setting: which they are, and making them ahead in a spare."""

import os
from collections.abc import Iterator
from pathlib import Path

from workpen.backend.sparse import Cone, ancestors
from workpen.errors import log
from workpen.model import Workspace
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system import files
from workpen.system.dependencies import NOTHING, Contents, Dependency

_AHEAD = "copies"
"""A folder beside the record. It has each copy under a number, and `_LIST`."""
_LIST = "contents.json"


def prepare(project: Project, spare: Record) -> None:
    """Not where the store is on another filesystem, from which they could not be renamed."""
    if spare.outside_tree or not (folders := list(_wanted(project, spare.workspace, spare.tree))):
        return
    (ahead := spare.home / _AHEAD).mkdir()
    made = {}
    for number, folder in enumerate(folders):
        dependency = Dependency(project.source, folder, spare.workspace.created)
        made[folder] = str(number), dependency.copy_ahead(ahead / str(number))
    files.write_json(ahead / _LIST, made)


def take_over(spare: Record, workspace: Workspace) -> None:
    if (spare.home / _AHEAD).exists():
        (spare.home / _AHEAD).rename(workspace.home / _AHEAD)


def make(project: Project, workspace: Workspace, checked_out: float) -> list[str]:
    """Give a new workspace each folder as the main checkout has it now, and return them."""
    ahead, copied = workspace.home / _AHEAD, []
    made = files.read_json(ahead / _LIST, {})
    for folder in _wanted(project, workspace, workspace.path):
        number, contents = made.get(folder, (None, NOTHING))
        (workspace.path / folder).parent.mkdir(parents=True, exist_ok=True)
        if number:
            (ahead / number).rename(workspace.path / folder)
        dependency = Dependency(project.source, folder, checked_out, project.progress)
        dependency.copy(workspace.path, Contents(*contents))
        copied.append(folder)
    if ahead.exists():
        (ahead / _LIST).unlink(missing_ok=True)
        if files.children(ahead):
            ahead.rename(project.store.new_garbage())
        else:
            ahead.rmdir()
    return copied


def paths_in_main(project: Project, workspace: Workspace) -> Iterator[str]:
    """All in the folders that are to be copied. If they are not ignored, it looks like work."""
    for folder in (it for it in _named(project) if not _obstacle(project, it, workspace.path)):
        yield folder
        yield from (f"{folder}/{it}" for it in _paths_below(project.source / folder))


def _paths_below(top: Path) -> Iterator[str]:
    return (path for path, _ in files.walk(top, lambda folder: files.can_enter(top / folder)))


def _wanted(project: Project, workspace: Workspace, tree: Path) -> Iterator[str]:
    """Those that the main checkout has, and that can go into `tree`."""
    cone = Cone.of(workspace.sparse)
    for folder in _named(project):
        if cone.whole and not cone.holds(folder):
            continue
        if why := _obstacle(project, folder, tree):
            log.warning("%s is not copied, because %s", folder, why)
        else:
            yield folder


def _named(project: Project) -> list[str]:
    matches = (_matches(project.source, pattern) for pattern in project.settings["copy"])
    return Cone.of({path for paths in matches for path in paths}).whole


def _matches(source: Path, pattern: str) -> list[str]:
    if (source / pattern).exists():
        return [pattern]
    found = (it.relative_to(source) for it in source.glob(pattern) if it.is_dir())
    return [it.as_posix() for it in found if it.parts and files.VCS_FOLDERS.isdisjoint(it.parts)]


def _obstacle(project: Project, folder: str, tree: Path) -> str | None:
    origin, root = (project.source / folder).resolve(), project.root
    if not origin.is_dir():
        return "it is not a folder"
    # A link that came with a clone must not bring the user's private files into a workspace.
    if not origin.is_relative_to(project.source) and not files.is_cache(origin):
        return "it leads outside the repository"
    if root.is_relative_to(origin) or origin.is_relative_to(root):
        return "workspaces lie there"
    if files.is_repository(origin) or project.store.folder.is_relative_to(origin):
        return "it is a repository"
    is_blocked = any(os.path.isfile(tree / it) for it in ancestors(folder))
    if os.path.lexists(tree / folder) or is_blocked or files.through_link(tree, folder):
        return "the checkout has something there"
    return None
