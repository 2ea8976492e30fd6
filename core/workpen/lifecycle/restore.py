"""Bringing a workspace back from the trash."""

from workpen.backend import names
from workpen.errors import NameTaken, NotFound, log
from workpen.lifecycle import recovery, states
from workpen.model import Workspace
from workpen.store import slots
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.cancel import cancelled_by


def restore(project: Project, which: Workspace | str) -> Workspace:
    found = _find(project, which)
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
        slots.require_free(record.workspace.path)
        with project.backend(record) as backend:
            record.workspace.ephemeral = False  # or the next sweep would remove it again
            record.state, record.size, record.shed = "restoring", None, False
            slots.reserve(project.store, record)
            states.advance(project, backend, record)
    if record.teardown:
        log.warning("`teardown` has run for %s, and `setup` is not run again", name)
    if not record.workspace.path.exists():
        log.warning("the folder of %s had been deleted by hand; only its history is back", name)
    return record.workspace


def _find(project: Project, which: Workspace | str) -> Record:
    wanted = which.id if isinstance(which, Workspace) else names.key(which)
    matches = [
        record
        for record in project.store.records(project.store.trash)
        if wanted in (record.workspace.id, names.key(record.workspace.name))
    ]
    if not matches:
        name = which.name if isinstance(which, Workspace) else which
        raise NotFound(f"{name!r} is not in the trash; see: workpen trash")
    if len(matches) > 1:
        log.warning("restoring the latest of %d with that name; see: workpen trash", len(matches))
    return max(matches, key=lambda record: (record.finished, record.removed))
