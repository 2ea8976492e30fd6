"""File operations with the care that this product needs: atomic, bounded, never through a link."""

import json
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from workpen.errors import ConfigError, WorkpenError

USER_FILE_LIMIT = 1_000_000

_FICLONE = 0x40049409  # ioctl_ficlone(2)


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
    if not is_folder(root):
        return 0
    readable = walk(root, lambda folder: os.access(root / folder, os.R_OK | os.X_OK))
    return sum(entry.stat(follow_symlinks=False).st_size for _, entry in readable)


def mounts_in(folder: Path) -> list[str]:
    """Mount points at or below `folder`. `os.path.ismount` would miss bind mounts."""
    import psutil

    real = folder.resolve()
    points = (partition.mountpoint for partition in psutil.disk_partitions(all=True))
    return [point for point in points if Path(point).is_relative_to(real)]


def delete_tree(path: Path) -> None:
    """Delete what is ours, read-only parts too, but never through a link or a mount point."""
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    if mounts := mounts_in(path):
        raise WorkpenError(f"{path} was not deleted: unmount {mounts[0]} first")
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for _, entry in walk(path):
            # Only Windows minds a file's own mode, and elsewhere the file may be a hard link.
            if entry.is_dir(follow_symlinks=False) or sys.platform == "win32":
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
            if not _clone(reader.fileno(), private):
                shutil.copyfileobj(reader, writer)
        shutil.copystat(source, target)


def _clone(source: int, target: int) -> bool:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.ioctl(target, _FICLONE, source)
            return True
    return False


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
