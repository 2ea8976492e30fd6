"""Filling a new workspace: checkout, links, copies, included files and `setup`; and `teardown`."""

import errno
import os
import time

from workpen.backend import branches
from workpen.backend.base import IsolationBackend
from workpen.backend.diff import overlapping
from workpen.backend.include import INCLUDE_FILE, copy_includes, select_includes
from workpen.backend.protocols import IncludeMatcher, Spareable
from workpen.errors import CommandFailed, ConfigError, WorkpenError, log
from workpen.lifecycle import advice
from workpen.model import Progress, Workspace
from workpen.safety import work
from workpen.safety.in_use import SERVICE
from workpen.spares import copies, demand, pool
from workpen.store import folder_mark, slots
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.cancel import checkpoint
from workpen.system.files import children, delete_tree, is_folder, through_link
from workpen.system.process import run_script


def build(project: Project, backend: IsolationBackend, record: Record) -> None:
    workspace = record.workspace
    slots.reserve(project.store, record)
    started = time.monotonic()
    from_spare = _check_out(project, backend, record)
    seconds = time.monotonic() - started
    branches.make(backend, workspace, record.save)
    backend.finish(workspace)
    carried = _carry(project, backend, record) if record.carries else set()
    record.symlink = _link(workspace, backend, record.symlink)
    started = time.monotonic()
    copied = copies.make(project, workspace, from_spare or workspace.created)
    if isinstance(backend, Spareable):
        seconds += time.monotonic() - started
        demand.note_create(project, workspace, 0 if from_spare else seconds)
    _include(workspace, backend, record.symlink)
    if hooks := backend.share_hooks(workspace):
        work.note_provisioned(workspace, hooks)
    _set_up(project, backend, record, carried, copied)
    if record.owner:
        backend.mark_held(workspace, True)
    checkpoint()
    advice.give(project, workspace)


def _check_out(project: Project, backend: IsolationBackend, record: Record) -> float | None:
    """If it comes from a spare, return when that was begun."""
    workspace = record.workspace
    project.progress(Progress("checking out"))
    try:
        if not (from_spare := pool.adopt(project, backend, workspace)):
            backend.create(workspace)
    except OSError as error:
        is_about_path = str(workspace.path) in map(str, (error.filename, error.filename2))
        if is_about_path and error.errno in (errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR):
            record.folder_mark = folder_mark.FOREIGN
        raise
    if not is_folder(workspace.path):
        raise WorkpenError(f"the {workspace.backend} backend made no folder at {workspace.path}")
    for folder in workspace.sparse:
        if not (workspace.path / folder).exists():
            log.warning("sparse: the base revision has no folder %s", folder)
    folder_mark.apply(record)
    return from_spare


def _link(workspace: Workspace, backend: IsolationBackend, folders: list[str]) -> list[str]:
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
        work.note_provisioned(workspace, linked)
        backend.ignore_links(workspace, linked)
    return linked


def _include(workspace: Workspace, backend: IsolationBackend, linked: list[str]) -> None:
    if not (workspace.source / INCLUDE_FILE).is_file():
        return
    if not isinstance(backend, IncludeMatcher):
        advice = "copy such files with the `setup` setting"
        log.warning("the %s backend ignores %s; %s", workspace.backend, INCLUDE_FILE, advice)
        return
    shared = tuple(f"{folder}/" for folder in linked)
    paths = [path for path in select_includes(workspace, backend) if not path.startswith(shared)]
    work.note_included(workspace, copy_includes(workspace, backend, paths))


def _set_up(
    project: Project,
    backend: IsolationBackend,
    record: Record,
    carried: set[str],
    copied: list[str],
) -> None:
    """Run `setup`, and note the files that it, `copy` and the VCS's hooks have left."""
    workspace, script = record.workspace, project.trusted("setup")
    record.teardown = project.trusted("teardown")
    if script:
        record.save()
        project.progress(Progress("setting up"))
        run_script("setup", script, workspace, cwd=workspace.path, env={SERVICE: workspace.id})
    if script or backend.ran_hooks or not _are_ignored(workspace, backend, copied):
        given = sorted(work.files(record, backend) - carried)
        work.note_provisioned(workspace, given)
        backend.leave_untracked(workspace, given)
        if (seen := overlapping(copied, set(given))) and backend.overrides("changes"):
            log.warning("%s is copied but not ignored, so it may get committed", min(seen))


def _are_ignored(workspace: Workspace, backend: IsolationBackend, folders: list[str]) -> bool:
    """False if that is not known. A folder may ignore itself, so we ask about what it holds."""
    if not folders or not isinstance(backend, IncludeMatcher):
        return not folders
    inside = [f"{it}/{entry.name}" for it in folders for entry in children(workspace.path / it)]
    return len(backend.ignored_in(workspace, inside)) == len(inside)


def _carry(project: Project, backend: IsolationBackend, record: Record) -> set[str]:
    """Before `setup`, which may depend on it. Return the files, which stay the agent's work."""
    inside = backend.context.inside
    by_hooks = work.files(record, backend) if backend.ran_hooks else set()
    workspace = record.workspace
    skip = work.excluded_files(inside) if inside else set(copies.paths_in_main(project, workspace))
    backend.carry(workspace, skip)
    return work.files(record, backend) - by_hooks


def tear_down(record: Record, backend: IsolationBackend, script: str, *, force: bool) -> None:
    if not script:
        return
    workspace, has_folder = record.workspace, folder_mark.is_ours(record, backend)
    if not has_folder:
        # It runs in an empty folder, so that deleting by relative path cannot hit the user's files.
        workspace = folder_mark.without_folder(workspace)
        workspace.path.mkdir(parents=True, exist_ok=True)
    try:
        run_script("teardown", script, workspace, cwd=workspace.path)
    except CommandFailed as error:
        if not force:
            raise CommandFailed(f"{error}\n{workspace.name} is kept; --force removes it") from error
        log.warning("%s", error)
    finally:
        if not has_folder:
            delete_tree(workspace.path.parent)
