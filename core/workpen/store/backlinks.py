"""The way back from a workspace to its main checkout, which only git knows by itself.

Beside the workspaces, `.workpen/sources/FOLDER` holds the way to the main checkout: a relative
one, so that it stays right when both are moved or copied together. It also reserves the folder's
name where several repositories share one root.
"""

import os
from contextlib import suppress
from pathlib import Path

from workpen.errors import DamagedRecord, NameTaken
from workpen.model import Workspace
from workpen.store.records import Record
from workpen.system.files import write_atomically

SIDE_FOLDER = ".workpen"


def follow(start: Path) -> Path | None:
    """The main checkout of the workspace around `start`, if there is one."""
    for folder in (start, *start.parents)[:-1]:
        source = _read(_signpost(folder)) or _trashed_from(folder)
        if source and source.is_dir():
            return source
    return None


def _trashed_from(folder: Path) -> Path | None:
    """Whoever removes the workspace that they stand in finds themselves in the trash."""
    home = folder.parent
    if (folder.name, home.parent.name) == ("tree", "trash"):
        with suppress(DamagedRecord):
            record = Record.load(home)
            if record and Path(record.store) == home.parent.parent:
                return record.workspace.source
    return None


def plant(workspace: Workspace, *, replace: bool = False) -> None:
    if workspace.path.is_relative_to(workspace.source):
        return
    signpost = _signpost(workspace.path)
    signpost.parent.parent.mkdir(mode=0o700, exist_ok=True)
    signpost.parent.mkdir(exist_ok=True)
    way = os.fsencode(workspace.source)
    with suppress(ValueError):  # on another drive
        way = os.fsencode(os.path.relpath(workspace.source, signpost.parent))
    try:
        with signpost.open("xb") as file:
            file.write(way)
    except FileExistsError:
        other = _read(signpost)
        if not replace and other and other != workspace.source and other.is_dir():
            raise NameTaken(f"{workspace.path} belongs to a workspace of {other}") from None
        write_atomically(signpost, way)


def pull(workspace: Workspace) -> None:
    signpost = _signpost(workspace.path)
    if signpost.exists() and _read(signpost) in (workspace.source, None):
        signpost.unlink()


def clear(root: Path) -> None:
    """Remove the side folder if nothing is left in it."""
    for folder in (root / SIDE_FOLDER / "sources", root / SIDE_FOLDER):
        with suppress(OSError):
            folder.rmdir()


def _signpost(folder: Path) -> Path:
    return folder.parent / SIDE_FOLDER / "sources" / folder.name


def _read(signpost: Path) -> Path | None:
    with suppress(OSError):
        # One that somebody else wrote, in /tmp say, must not choose our repository.
        is_ours = os.name == "nt" or signpost.stat().st_uid == os.getuid()
        if is_ours and (way := os.fsdecode(signpost.read_bytes())):
            return Path(os.path.normpath(signpost.parent / way))
    return None
