"""Making a trashed workspace smaller, by deleting only what can be had again."""

import os
from collections.abc import Iterator
from dataclasses import replace

from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Sheddable
from workpen.errors import log
from workpen.model import Workspace, summary
from workpen.safety.work import edited_includes
from workpen.store.records import Record
from workpen.system.files import (
    is_folder,
    is_repository,
    mounts_in,
    read_json,
    through_link,
    tree_size,
    walk,
    write_json,
)

LARGE_FOLDER = 50 * 10**6
MANIFEST = "shed.json"


def choose(backend: IsolationBackend, record: Record) -> tuple[dict[str, int], list[str]]:
    """The files to drop, with their modes, and the large ignored folders to empty."""
    if not isinstance(backend, Sheddable) or not is_folder(record.tree) or mounts_in(record.tree):
        return {}, []
    bulk = backend.bulk(replace(record.workspace, path=record.tree))
    samples = {os.path.dirname(path): path for path in bulk.files}
    linked = {folder for folder, path in samples.items() if through_link(record.tree, path)}
    files = (path for path in bulk.files if os.path.dirname(path) not in linked)
    modes = {path: os.lstat(f"{record.tree}/{path}").st_mode for path in files}
    folders = [folder.rstrip("/") for folder in bulk.folders]
    return modes, [folder for folder in folders if tree_size(record.tree / folder) > LARGE_FOLDER]


def write_manifest(record: Record, modes: dict[str, int], folders: list[str]) -> None:
    earlier = read_json(record.home / MANIFEST, {"files": {}, "folders": []})
    manifest = {"files": earlier["files"] | modes, "folders": [*earlier["folders"], *folders]}
    write_json(record.home / MANIFEST, manifest)


def bulk_in(record: Record, folder: str) -> Iterator[str]:
    """What an ignored folder holds, apart from repositories and edited copies of included files."""
    edited = {work.subject for work in edited_includes(replace(record.workspace, path=record.tree))}
    top = record.tree / folder
    if not is_repository(top):
        for name, entry in walk(top, lambda inner: not is_repository(top / inner)):
            if not entry.is_dir(follow_symlinks=False) and f"{folder}/{name}" not in edited:
                yield f"{folder}/{name}"


def refill(backend: IsolationBackend, workspace: Workspace) -> None:
    manifest = read_json(workspace.home / MANIFEST, None)
    if manifest is None or not isinstance(backend, Sheddable):
        return
    gone = [path for path in manifest["files"] if not os.path.lexists(workspace.path / path)]
    backend.refill(workspace, gone)
    for path in gone:
        os.chmod(workspace.path / path, manifest["files"][path])
    if manifest["folders"]:
        log.warning("the trash was full and has emptied: %s", summary(manifest["folders"]))
    (workspace.home / MANIFEST).unlink()
