"""Making a trashed workspace smaller, by deleting only what can be had again."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Sheddable
from workpen.backend.sparse import ancestors
from workpen.errors import log
from workpen.model import Workspace, summary
from workpen.safety.work import edited_includes
from workpen.store.records import Record
from workpen.system import files

MANIFEST = "shed.json"


def choose(backend: IsolationBackend, record: Record) -> tuple[dict[str, int], list[str]]:
    """The tracked files that can be written again, with their modes, and the cache folders."""
    tree = record.tree
    if not isinstance(backend, Sheddable) or not files.is_folder(tree) or files.mounts_in(tree):
        return {}, []
    bulk = backend.bulk(replace(record.workspace, path=tree))
    samples = {os.path.dirname(path): path for path in bulk.files}
    linked = {folder for folder, path in samples.items() if files.through_link(tree, path)}
    paths = (path for path in bulk.files if os.path.dirname(path) not in linked)
    modes = {path: os.lstat(f"{tree}/{path}").st_mode for path in paths}
    # A cache that ignores itself is reported as the folders inside it.
    ignored = (folder.rstrip("/") for folder in bulk.folders)
    caches = [
        it for it in ignored if any(files.is_cache(tree / f) for f in (it, *ancestors(it)[:-1]))
    ]
    return modes, caches


def files_in_caches(record: Record) -> Iterator[str]:
    """All but those in repositories, and edited copies of included files."""
    edited = {work.subject for work in edited_includes(replace(record.workspace, path=record.tree))}
    for folder in record.caches if not files.mounts_in(record.tree) else ():
        if files.through_link(record.tree, folder):  # a VCS may take a junction for a folder
            continue
        for name in _files_outside_repositories(record.tree / folder):
            if f"{folder}/{name}" not in edited:
                yield f"{folder}/{name}"


def _files_outside_repositories(top: Path) -> Iterator[str]:
    if files.is_folder(top) and not files.is_repository(top):
        entries = files.walk(top, lambda inner: not files.is_repository(top / inner))
        yield from (name for name, entry in entries if not entry.is_dir(follow_symlinks=False))


def write_manifest(record: Record, modes: dict[str, int], folders: list[str]) -> None:
    earlier = files.read_json(record.home / MANIFEST, {"files": {}, "folders": []})
    manifest = {"files": earlier["files"] | modes, "folders": [*earlier["folders"], *folders]}
    files.write_json(record.home / MANIFEST, manifest, flush=True)


def refill(backend: IsolationBackend, workspace: Workspace) -> None:
    manifest = files.read_json(workspace.home / MANIFEST, None)
    if manifest is None and (workspace.home / MANIFEST).exists():
        log.warning("the list of shed files is damaged; check out the tracked files that are gone")
        (workspace.home / MANIFEST).unlink()
    if manifest is None or not isinstance(backend, Sheddable):
        return
    gone = [path for path in manifest["files"] if not os.path.lexists(workspace.path / path)]
    backend.refill(workspace, gone)
    for path in manifest["files"]:  # all, because an interrupted refill has written some
        if not os.path.islink(full := f"{workspace.path}/{path}"):
            os.chmod(full, manifest["files"][path])
    if manifest["folders"]:
        log.warning("the trash was full and has emptied: %s", summary(manifest["folders"]))
    (workspace.home / MANIFEST).unlink()
