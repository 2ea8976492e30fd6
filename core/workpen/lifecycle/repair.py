"""Mending the VCS's files for a workspace, which a power cut may have emptied."""

from workpen.backend.base import IsolationBackend
from workpen.errors import log, warning_on_failure
from workpen.model import Damage
from workpen.store.folder_mark import is_ours, without_folder
from workpen.store.records import Record


def find(backend: IsolationBackend, record: Record) -> list[Damage]:
    workspace = record.workspace
    is_present = record.state != "trashed" and is_ours(record, backend)
    return list(backend.damage(workspace if is_present else without_folder(workspace)))


def mend(backend: IsolationBackend, record: Record) -> None:
    """What cannot be mended does not stop a removal or a restore from being tried."""
    for damage in find(backend, record):
        with warning_on_failure(f"{damage.file} could not be mended"):
            damage.mend()
            log.warning("mended %s, which was empty or missing", damage.file)
