"""A workspace's work as a list of changes. What is on disk counts, not how a file is opened."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from workpen import Workspace
from workpen_backends.p4 import filetypes
from workpen_backends.p4.client import DELETIONS, Open, Revision
from workpen_backends.p4.repository import own_files
from workpen_backends.p4.work import Scan


class Change(NamedTuple):
    path: str
    how: Open
    """How the file must be opened for the server to see this change."""
    base: Revision | None
    """What it started from. For the target of a move, that is the source."""

    @property
    def origin(self) -> str:
        """The path of `base`."""
        return self.how.partner if self.how.action == "move/add" else self.path

    @property
    def is_removal(self) -> bool:
        return self.how.action in DELETIONS


def collect(found: Scan, workspace: Workspace, skip: Collection[str]) -> list[Change]:
    paths = found.paths - {*own_files(workspace), *skip}
    changes = (_change(found, workspace, path, paths) for path in sorted(paths))
    return [change for change in changes if change]


def _change(found: Scan, workspace: Workspace, path: str, paths: Collection[str]) -> Change | None:
    file, base = found.opened.get(path), started_from(found.have, found.opened, path)
    partner = _partner(found, path, paths)
    if path not in found.present:
        how = Open("move/delete", partner=partner) if partner else Open("delete")
        return Change(path, how, base) if base else None

    filetype = type_of(workspace.path / path, file, base)
    if partner:
        return Change(
            path,
            Open("move/add", filetype, partner),
            started_from(found.have, found.opened, partner),
        )
    return Change(path, Open("edit" if base else "add", filetype), base)


def started_from(
    have: Mapping[str, Revision], opened: Mapping[str, Open], path: str
) -> Revision | None:
    file, synced = opened.get(path), have.get(path)
    if file is None or (synced and synced.number == file.revision and not file.is_new):
        return synced
    return None if file.is_new else Revision(file.depot_file, file.revision, (synced or file).type)


def type_of(place: Path, file: Open | None, base: Revision | None) -> str:
    """The type that the file at `place` would be submitted with. Empty if the server chooses."""
    if file and base and filetypes.mode(file.type) != filetypes.mode(base.type):
        return file.type  # chosen with `p4 reopen -t`, which leaves the file's mode alone
    stated = file or base
    return filetypes.matching_disk(stated.type, place) if stated else ""


def _partner(found: Scan, path: str, paths: Collection[str]) -> str:
    """The other end of the move that `path` is part of, if the files on disk have moved."""
    file = found.opened.get(path)
    if not file or file.partner not in paths:
        return ""
    source, target = (file.partner, path) if file.is_new else (path, file.partner)
    return file.partner if target in found.present and source not in found.present else ""
