"""File operations that are atomic or bounded, and never follow a link."""

import errno
import json
import os
import shutil
import stat
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from workpen.errors import ConfigError, WorkpenError
from workpen.system import platform
from workpen.system.cancel import in_parallel

USER_FILE_LIMIT = 1_000_000

VCS_FOLDERS = frozenset({".git", ".hg", ".svn", ".jj", ".sl", ".bzr"})
"""Folders, such as `.git`, that mark a checkout."""

_CACHE_TAG = b"Signature: 8a477f597d28d172789f06886806bc55"  # https://bford.info/cachedir/


def read_user_text(path: Path) -> str:
    with path.open("rb") as file:
        return user_text(file, path)


def user_text(file: IO[bytes], path: Path | str) -> str:
    """Read what a person wrote, with or without a byte-order mark and CRLF."""
    data = file.read(USER_FILE_LIMIT + 1)
    if len(data) > USER_FILE_LIMIT:
        raise ConfigError(f"{path} is larger than the limit of 1 MB")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8")


def write_atomically(path: Path, data: bytes, mode: int = 0o600, *, flush: bool = False) -> None:
    """With `flush`, the data is on the disk before the file has its name."""
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def write_json(path: Path, value: object, *, flush: bool = False) -> None:
    write_atomically(path, json.dumps(value).encode(), flush=flush)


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


def _is_link(path: Path) -> bool:
    return path.is_symlink() or platform.is_junction(path)


def is_folder(path: Path) -> bool:
    """A real folder, not a link to one."""
    return not _is_link(path) and path.is_dir()


def can_enter(folder: str | Path) -> bool:
    """Whether we may list a folder, and reach what is in it."""
    return os.access(folder, os.R_OK | os.X_OK)


def is_repository(folder: Path) -> bool:
    """Whether a checkout of any VCS, or a bare git repository, begins at `folder`."""
    names = set(os.listdir(folder)) if is_folder(folder) else set()
    return bool(names & VCS_FOLDERS) or {"HEAD", "objects", "refs"} <= names


def is_cache(folder: Path) -> bool:
    """Being ignored is not enough: people keep their data and notes in ignored folders."""
    if (tag := folder / "CACHEDIR.TAG").is_file():
        with tag.open("rb") as file:
            if file.read(len(_CACHE_TAG)) == _CACHE_TAG:
                return True
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").is_file()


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
    """Whether a folder on the way from `root` to `relative` is a link."""
    return any(_is_link(root / parent) for parent in Path(relative).parents[:-1])


def walk(
    root: Path, enter: Callable[[str], bool] = lambda folder: True, *, missing_ok: bool = False
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that lies below `root`, by `/`-separated relative path. Links are not followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            entries = os.scandir(f"{root}/{prefix}")
        except FileNotFoundError:
            if missing_ok:
                continue
            raise
        with entries:
            for entry in entries:
                path = prefix + entry.name
                yield path, entry
                is_inside = entry.is_dir(follow_symlinks=False) and not platform.is_junction(entry)
                if is_inside and enter(path):
                    pending.append(path + "/")


def disk_usage(root: Path) -> int:
    if not is_folder(root):
        return 0
    readable = walk(root, lambda folder: can_enter(root / folder))
    return sum(platform.allocated_bytes(it.stat(follow_symlinks=False)) for _, it in readable)


def changed_since(root: Path, moment: float) -> bool:
    """Whether anything in a checkout was written after `moment`, apart from the VCS's own files."""
    entries = walk(root, lambda folder: os.path.basename(folder) not in VCS_FOLDERS)
    own = (entry for _, entry in entries if entry.name not in VCS_FOLDERS)
    # A new hard link moves only the change time, and an unpacked file may be dated in the future.
    infos = (entry.stat(follow_symlinks=False) for entry in own)
    return any(min(it.st_mtime_ns, platform.change_time(it)) / 1e9 > moment for it in infos)


def rename_folder(folder: Path, target: Path) -> None:
    """A folder has to be writable to move to another parent, so a read-only one briefly is."""
    if os.access(folder, os.W_OK):
        folder.rename(target)
        return
    mode = stat.S_IMODE(folder.stat().st_mode)
    folder.chmod(mode | stat.S_IWUSR)
    try:
        folder = folder.rename(target)
    finally:
        folder.chmod(mode)


def mounts_in(folder: Path) -> list[str]:
    """Mount points at or below `folder`. `os.path.ismount` would miss bind mounts."""
    import psutil

    real = folder.resolve()
    points = (partition.mountpoint for partition in psutil.disk_partitions(all=True))
    return [point for point in points if Path(point).is_relative_to(real)]


def mount_around(folder: Path) -> Path:
    while folder.parent != folder and can_rename(folder, folder.parent):
        folder = folder.parent
    return folder


def mount_id(path: Path) -> str:
    """Tells the mount that holds `path`, or would hold it, from another one at the same place."""
    mount = mount_around(nearest_existing(path))
    return f"{mount} {mount.stat().st_ino}"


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
    from workpen.system.copy_worker import clone_file

    kind = os.lstat(source).st_mode
    if stat.S_ISLNK(kind):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(kind):
        private = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with open(private, "wb") as writer, open(source, "rb") as reader:
            if not clone_file(reader.fileno(), private):
                shutil.copyfileobj(reader, writer)
        shutil.copystat(source, target)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """For a file that is replaced but never written into. `target` appears whole, or not at all."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (FileExistsError, FileNotFoundError):
        raise
    except OSError:
        replace_with_copy(Path(source), Path(target))


def replace_with_copy(source: Path, target: Path) -> None:
    """Atomic. A second attempt clears the temporary file that a crash has left."""
    partial = target.with_name(f".{zlib.crc32(os.fsencode(target.name)):x}.workpen.tmp")
    partial.unlink(missing_ok=True)
    try:
        copy_file(source, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def move_file(source: Path, target: Path) -> None:
    if can_rename(source.parent, target.parent):
        source.replace(target)
    else:
        replace_with_copy(source, target)
        source.unlink()


def flush_tree(root: Path) -> None:
    flush_files(entry.path for _, entry in walk(root) if entry.is_file(follow_symlinks=False))


def flush_files(paths: Iterable[str | Path]) -> None:
    """On many threads, because a filesystem commits concurrent flushes together."""
    in_parallel(platform.flush, map(str, paths), workers=32)


def mirror(source: Path, target: Path, paths: Collection[str]) -> None:
    """Make these files, links and folders in `target` as they are in `source`, or absent.

    What lies in a folder has to be named too.
    """
    for path in sorted(paths, reverse=True):
        stays = is_folder(source / path) and is_folder(target / path)
        if not (stays or through_link(target, path)) and os.path.lexists(target / path):
            delete_tree(target / path)
    for path in sorted(paths):
        if os.path.lexists(source / path) and not through_link(source, path):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            if is_folder(source / path):
                (target / path).mkdir(exist_ok=True)
            else:
                copy_file(source / path, target / path)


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
