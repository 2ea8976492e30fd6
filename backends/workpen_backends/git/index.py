"""Replacing a checkout's index under git's own lock, in a way that a kill cannot block."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from workpen import Refused, platform

_MARK = b"workpen "


def draft(git_dir: Path) -> Path:
    """Where the next index is put together."""
    return git_dir / "workpen-index"


def lock(git_dir: Path) -> Path:
    """Keep every git from writing the index until `release`, and return `draft`."""
    path = git_dir / "index.lock"
    if (holder := holder_of(git_dir)) and platform.has_ended(holder):
        release(git_dir)
    try:
        file = path.open("xb", buffering=0)
    except FileExistsError:
        raise Refused(
            f"nothing was changed, because {path} exists; if no git is running, delete it"
        ) from None
    with file:
        try:
            file.write(_MARK + b"%d" % os.getpid())
        except OSError:
            path.unlink()
            raise
    return draft(git_dir)


def holder_of(git_dir: Path) -> int | None:
    """The process that has taken the lock, if that was one of ours."""
    with suppress(FileNotFoundError, ValueError), (git_dir / "index.lock").open("rb") as file:
        if (text := file.read(32)).startswith(_MARK):
            return int(text.removeprefix(_MARK))
    return None


def release(git_dir: Path) -> None:
    if holder_of(git_dir):
        for file in (draft(git_dir), draft(git_dir).with_suffix(".lock"), git_dir / "index.lock"):
            file.unlink(missing_ok=True)


def replace(git_dir: Path, new: Path) -> None:
    file = lock(git_dir)
    try:
        shutil.copy2(new, file)
        file.replace(git_dir / "index")
    finally:
        release(git_dir)
