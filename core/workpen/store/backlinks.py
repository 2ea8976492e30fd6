"""Backlinks from workspaces to their main checkout, which not every VCS records by itself.

Beside the workspaces, `.workpen/sources/FOLDER` holds the path of the main checkout. It is
relative, so that it stays right when both are moved or copied together. The file also reserves
the folder's name where several repositories share one root.
"""

import os
from contextlib import suppress
from pathlib import Path

from workpen.errors import DamagedRecord, NameTaken
from workpen.model import Workspace
from workpen.store.records import Record
from workpen.system import platform
from workpen.system.files import write_atomically

SIDE_FOLDER = ".workpen"


def follow(start: Path) -> Path | None:
    """The main checkout of the workspace around `start`, if there is one."""
    for folder in (start, *start.parents)[:-1]:
        source = _read(_backlink(folder)) or _trashed_from(folder)
        if source and source.is_dir():
            return source
    return None


def _trashed_from(folder: Path) -> Path | None:
    """A shell whose workspace was removed now has its working directory in the trash."""
    home = folder.parent
    if (folder.name, home.parent.name) == ("tree", "trash"):
        with suppress(DamagedRecord):
            record = Record.load(home)
            if record and Path(record.store) == home.parent.parent:
                return record.workspace.source
    return None


def write(workspace: Workspace, *, replace: bool = False) -> None:
    if workspace.is_adopted or workspace.path.is_relative_to(workspace.source):
        return
    backlink = _backlink(workspace.path)
    backlink.parent.parent.mkdir(mode=0o700, exist_ok=True)
    backlink.parent.mkdir(exist_ok=True)
    target = os.fsencode(workspace.source)
    with suppress(ValueError):  # on another drive
        target = os.fsencode(os.path.relpath(workspace.source, backlink.parent))
    try:
        with backlink.open("xb") as file:
            file.write(target)
    except FileExistsError:
        other = _read(backlink)
        if not replace and other and other != workspace.source and other.is_dir():
            raise NameTaken(f"{workspace.path} belongs to a workspace of {other}") from None
        write_atomically(backlink, target)


def exists(folder: Path) -> bool:
    return os.path.exists(_backlink(folder))


def remove(workspace: Workspace) -> None:
    backlink = _backlink(workspace.path)
    if backlink.exists() and _read(backlink) in (workspace.source, None):
        backlink.unlink()


def remove_side_folder(root: Path) -> None:
    """Remove the side folder if nothing is left in it."""
    for folder in (root / SIDE_FOLDER / "sources", root / SIDE_FOLDER):
        with suppress(OSError):
            folder.rmdir()


def _backlink(folder: Path) -> Path:
    return folder.parent / SIDE_FOLDER / "sources" / folder.name


def _read(backlink: Path) -> Path | None:
    with suppress(OSError):
        # One that somebody else wrote, in /tmp say, must not choose our repository.
        if platform.belongs_to_user(backlink) and (target := os.fsdecode(backlink.read_bytes())):
            return Path(os.path.normpath(backlink.parent / target))
    return None
