"""What goes into a workspace after its checkout: links, included files and `setup`."""

import logging
import os
from collections.abc import Sequence

from workpen.backend.base import IsolationBackend
from workpen.backend.include import INCLUDE_FILE, copy_includes, select_includes
from workpen.backend.protocols import IncludeMatcher, LinkIgnorer
from workpen.errors import ConfigError
from workpen.model import FILE_KINDS, Workspace
from workpen.safety import work as inspection
from workpen.safety.in_use import SERVICE
from workpen.store.records import Record
from workpen.system.files import through_link
from workpen.system.process import run_script

log = logging.getLogger("workpen")


def link(workspace: Workspace, backend: IsolationBackend, folders: Sequence[str]) -> list[str]:
    """Share folders with the main checkout. Those that it lacks are skipped."""
    linked = []
    for folder in folders:
        shared, place = workspace.source / folder, workspace.path / folder
        if not shared.exists():
            continue
        if not shared.resolve().is_relative_to(workspace.source):
            raise ConfigError(f"symlink: {folder} leads outside the repository")
        if os.path.lexists(place) or through_link(workspace.path, folder):
            log.warning("%s is not linked, because the checkout has something there", folder)
            continue
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(shared, target_is_directory=shared.is_dir())
        linked.append(folder)
    if linked:
        inspection.note_given(workspace, linked)
        if isinstance(backend, LinkIgnorer):
            backend.ignore_links(workspace, linked)
    return linked


def include(workspace: Workspace, backend: IsolationBackend, linked: Sequence[str]) -> None:
    if not (workspace.source / INCLUDE_FILE).is_file():
        return
    if not isinstance(backend, IncludeMatcher):
        log.warning(
            "%s is not processed by the %s backend; copy such files with the `setup` setting",
            INCLUDE_FILE,
            workspace.backend,
        )
        return
    shared = tuple(f"{folder}/" for folder in linked)
    paths = [path for path in select_includes(workspace, backend) if not path.startswith(shared)]
    inspection.note_included(workspace, copy_includes(workspace, backend, paths))


def set_up(record: Record, backend: IsolationBackend, script: str) -> None:
    """Run `setup`, and note what it and the VCS's hooks have left."""
    workspace = record.workspace
    if script:
        run_script("setup", script, workspace, cwd=workspace.path, env={SERVICE: workspace.id})
    if script or backend.ran_hooks:
        left = inspection.inspect(record, backend).work
        inspection.note_given(workspace, (w.subject for w in left if w.kind in FILE_KINDS))
