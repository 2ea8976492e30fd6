"""Following a workspace that somebody has moved or unregistered with the VCS's own commands."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workpen.backend.base import IsolationBackend
from workpen.errors import log, warning_on_failure
from workpen.store import folder_mark, slots
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.locks import Busy


def follow_the_vcs(project: Project) -> None:
    if sum(_follow(project, key) for key in project.unlisted()):
        for key in slots.live_folders(project.store):  # one may have moved to where another was
            _follow(project, key)


def _follow(project: Project, key: str) -> bool:
    store = project.store
    if not (record := store.at_rest(key)):
        return False
    failure = f"{record.workspace.name} could not be linked to the repository again"
    with warning_on_failure(failure), project.backend(record, checked=False) as backend:
        if _find(backend, record):  # asked before the claim too, because a claim writes
            with suppress(Busy), store.claim(key, wait=False):
                if (record := store.at_rest(key)) and (folder := _find(backend, record)):
                    _link(project, backend, record, folder)
                    return True
    return False


def _find(backend: IsolationBackend, record: Record) -> Path | None:
    folder = backend.find_unlinked(record.workspace)
    is_foreign = folder == record.workspace.path and not folder_mark.is_ours(record, backend)
    return None if is_foreign else folder


def _link(project: Project, backend: IsolationBackend, record: Record, folder: Path) -> None:
    before = record.workspace
    workspace = replace(before, path=folder)
    if folder.parent != before.path.parent:
        workspace.is_adopted = folder.parent != project.root
    backend.link_again(before, workspace)
    if folder == before.path:
        record.save()
        log.warning(
            "%s had forgotten %s, which is linked again. Its files are as they were, but what was"
            " staged no longer is",
            *(workspace.backend, workspace.name),
        )
    else:
        slots.move(project.store, record, workspace)
        log.warning("%s was moved to %s, and is managed there", workspace.name, folder)
