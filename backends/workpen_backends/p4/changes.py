"""A workspace's work as a list of changes. What is on disk counts, not how a file is opened."""

from collections.abc import Collection
from typing import NamedTuple

from workpen import Workspace
from workpen_backends.p4 import filetypes
from workpen_backends.p4.client import Open, Revision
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
        return self.how.action in ("delete", "move/delete")


def collect(found: Scan, workspace: Workspace, skip: Collection[str]) -> list[Change]:
    paths = found.paths - {*own_files(workspace), *skip}
    changes = (_change(found, workspace, path, paths) for path in sorted(paths))
    return [change for change in changes if change]


def _change(found: Scan, workspace: Workspace, path: str, paths: Collection[str]) -> Change | None:
    file, base = found.opened.get(path), _base(found, path)
    partner = _partner(found, path, paths)
    if path not in found.present:
        how = Open("move/delete", partner=partner) if partner else Open("delete")
        return Change(path, how, base) if base else None

    stated = file or base
    filetype = filetypes.matching_disk(stated.type, workspace.path / path) if stated else ""
    if file and base and file.type != base.type:
        filetype = file.type  # chosen with `p4 reopen -t`, which leaves the file's mode alone
    if partner:
        return Change(path, Open("move/add", filetype, partner), _base(found, partner))
    return Change(path, Open("edit" if base else "add", filetype), base)


def _base(found: Scan, path: str) -> Revision | None:
    file, have = found.opened.get(path), found.have.get(path)
    if file is None:
        return have
    return None if file.is_new else Revision(file.depot_file, file.revision, (have or file).type)


def _partner(found: Scan, path: str, paths: Collection[str]) -> str:
    """The other end of the move that `path` is part of, if the files on disk have moved."""
    file = found.opened.get(path)
    if not file or file.partner not in paths:
        return ""
    source, target = (file.partner, path) if file.is_new else (path, file.partner)
    return file.partner if target in found.present and source not in found.present else ""
