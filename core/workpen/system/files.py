"""File operations that are atomic or bounded, and never follow a link."""

import errno
import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from workpen.errors import ConfigError, WorkpenError
from workpen.system import platform

USER_FILE_LIMIT = 1_000_000

VCS_FOLDERS = frozenset({".git", ".hg", ".svn", ".jj", ".sl", ".bzr"})
"""The names that make the folder around them a checkout."""


def read_user_text(path: Path) -> str:
    """Read a file that a person wrote, with or without a byte-order mark and CRLF."""
    with path.open("rb") as file:
        data = file.read(USER_FILE_LIMIT + 1)
    if len(data) > USER_FILE_LIMIT:
        raise ConfigError(f"{path} is larger than the limit of 1 MB")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8")


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        os.replace(temporary, path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value).encode())


def read_json(path: Path, default: Any) -> Any:
    """Read a file of ours whose loss is harmless."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return default
    return value if default is None or isinstance(value, type(default)) else default


def children(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except (FileNotFoundError, NotADirectoryError):
        return []


def is_folder(path: Path) -> bool:
    """A real folder, not a link to one."""
    return not path.is_symlink() and path.is_dir()


def is_repository(folder: Path) -> bool:
    """Whether a checkout of any VCS, or a bare git repository, begins at `folder`."""
    names = set(os.listdir(folder)) if is_folder(folder) else set()
    return bool(names & VCS_FOLDERS) or {"HEAD", "objects", "refs"} <= names


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.exists())


def can_rename(one: Path, other: Path) -> bool:
    """Whether a file can be renamed from one folder into the other."""
    if one.stat().st_dev != other.stat().st_dev:
        return False
    # Two bind mounts of one device do not allow it either. Linux reports that before it looks
    # for the file, so a name that does not exist will do.
    name = os.urandom(8).hex()
    try:
        os.rename(one / name, other / name)
    except OSError as error:
        return error.errno != errno.EXDEV
    return True


def through_link(root: Path, relative: str) -> bool:
    """Whether a folder on the way from `root` to `relative` is a symlink."""
    return any((root / parent).is_symlink() for parent in Path(relative).parents[:-1])


def walk(
    root: Path, enter: Callable[[str], bool] = lambda folder: True
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that lies below `root`, by `/`-separated relative path. Links are not followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                path = prefix + entry.name
                yield path, entry
                if entry.is_dir(follow_symlinks=False) and enter(path):
                    pending.append(path + "/")


def tree_size(root: Path) -> int:
    """In bytes. A file with several hard links counts only its share towards each."""
    if not is_folder(root):
        return 0
    readable = walk(root, lambda folder: os.access(root / folder, os.R_OK | os.X_OK))
    found = (entry.stat(follow_symlinks=False) for _, entry in readable)
    return sum(it.st_size // max(it.st_nlink, 1) for it in found)


def mounts_in(folder: Path) -> list[str]:
    """Mount points at or below `folder`. `os.path.ismount` would miss bind mounts."""
    import psutil

    real = folder.resolve()
    points = (partition.mountpoint for partition in psutil.disk_partitions(all=True))
    return [point for point in points if Path(point).is_relative_to(real)]


def delete_tree(path: Path) -> None:
    """Delete a file or a tree, read-only parts too, but never through a link or a mount point."""
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    if mounts := mounts_in(path):
        raise WorkpenError(f"{path} was not deleted: unmount {mounts[0]} first")
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for _, entry in walk(path):
            # A file's mode is left alone where possible, because it may be a hard link.
            if entry.is_dir(follow_symlinks=False) or not platform.HAS_FILE_MODES:
                os.chmod(entry, 0o700)
        shutil.rmtree(path)


def copy_file(source: str | Path, target: str | Path) -> None:
    """Copy a file or a link with its mode and times, sharing blocks where the filesystem can."""
    kind = os.lstat(source).st_mode
    if stat.S_ISLNK(kind):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(kind):
        private = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with open(private, "wb") as writer, open(source, "rb") as reader:
            if not platform.clone_file(reader.fileno(), private):
                shutil.copyfileobj(reader, writer)
        shutil.copystat(source, target)


def copy_over(source: Path, target: Path) -> None:
    """Copy a tree onto another, replacing whatever is in the way."""
    target.mkdir(exist_ok=True)
    for path, entry in walk(source):
        copy = target / path
        if not entry.is_dir(follow_symlinks=False):
            delete_tree(copy)
            copy_file(entry.path, copy)
        elif not is_folder(copy):
            copy.unlink(missing_ok=True)
            copy.mkdir(entry.stat().st_mode & 0o777 | 0o700)
