"""What a create tells the user about the repository's set-up. Each thing is said once."""

import os

from workpen.errors import log
from workpen.model import Workspace
from workpen.store.project import Project


def give(project: Project, workspace: Workspace) -> None:
    for topic, find in (("nesting", _of_nesting), ("init", _of_init)):
        told = project.store.folder / f"told-of-{topic}"
        if not told.exists() and (advice := find(project, workspace)):
            told.touch()
            log.warning("%s", advice)


def _of_nesting(project: Project, workspace: Workspace) -> str | None:
    if not workspace.path.is_relative_to(project.source):
        return None
    return (
        "workspaces lie inside the main checkout, so tools that search upwards, such as node,"
        " uv and cargo, can find its files; to avoid that, set `root` to a folder outside"
    )


def _of_init(project: Project, workspace: Workspace) -> str | None:
    if project.settings["copy"] or project.settings["setup"]:
        return None
    from workpen.config.starter import dependency_folders

    folders = dependency_folders(project.source)
    if not (lacking := [it for it in folders if not os.path.lexists(workspace.path / it)]):
        return None
    return f"workspaces have no {' or '.join(lacking)}; to give each its own, run: workpen init"
