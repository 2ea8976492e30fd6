"""Bringing a workspace back from the trash."""

from workpen.backend import names
from workpen.errors import NameTaken, NotFound, log
from workpen.lifecycle import recovery, states, trash
from workpen.model import Workspace
from workpen.store import folder_mark, slots
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.cancel import cancelled_by


def restore(project: Project, which: Workspace | str) -> Workspace:
    found, *older = trash.find(project, which)
    if older:
        log.warning("restoring the latest of %d with that name; see: workpen trash", len(older) + 1)
    name = found.workspace.name
    with project.store.claim(names.key(name)), cancelled_by(None):
        if recovery.settle(project, names.key(name)):
            raise NameTaken(
                f"another workspace is named {name} now. Run: workpen remove {names.argument(name)}"
                f"\nand then: workpen restore {found.workspace.id}"
            )
        record = Record.load(found.home)
        if not record:
            raise NotFound(f"{name} is no longer in the trash")
        folder_mark.require_mounted(record)
        slots.require_free(record.workspace.path)
        with project.backend(record) as backend:
            record.workspace.ephemeral = False  # or the next sweep would remove it again
            record.state, record.size, record.shed, record.caches = "restoring", None, False, []
            slots.reserve(project.store, record)
            states.advance(project, backend, record)
    if record.teardown:
        log.warning("`teardown` has run for %s, and `setup` is not run again", name)
    if not record.workspace.path.exists():
        log.warning("the folder of %s had been deleted by hand; only its history is back", name)
    return record.workspace
