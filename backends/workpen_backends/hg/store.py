"""Copying a repository's history by hard links. hg breaks a link before it writes to the file.

`hg clone` would not do: it stops linking once the source has a secret or hidden commit, may turn
drafts public, runs the source's hooks, and cannot bring an older copy up to date.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from workpen import WorkpenError, checkpoint, delete_tree, link_or_copy, platform
from workpen_backends.hg import layout

LINKED = (".hg/store", ".hg/cache", ".hg/largefiles")
"""The folders whose files are shared with other repositories."""

_LEFT_OUT = re.compile(r"lock.*|journal.*|undo.*|.*\.pending|00changelog\.i\.a|storehash")
"""What only the source has a use for. `storehash` holds the remote's URL, with its password."""

_OF_THE_CHECKOUT = ("dirstate-", "exp-dirstate-", "exp-sparse")

_PATIENCE = 600.0
"""How long hg itself waits for another hg."""


def link(origin: Path, root: Path) -> None:
    """Give `root` exactly `origin`'s history. If `root` is a checkout, its files stay.

    This takes no time where neither store has changed since the last call, as for a new spare.
    """
    source, target = layout.store_owner(origin) / ".hg", root / ".hg"
    note, stores = target / "workpen-linked", (source / "store", target / "store")
    if not (note.exists() and layout.read(note) == repr([*map(_version, stores)])):
        note.unlink(missing_ok=True)
        version = _mirror_between_transactions(*stores)
        layout.write(note, repr([version, _version(target / "store")]))
    with suppress(FileNotFoundError):  # hg checks its caches, and can do without them
        _mirror(str(source / "cache"), str(target / "cache"), is_top=True)
    _start_using(origin, root)


def borrow(origin: Path, root: Path) -> None:
    """Have a new, short-lived `root` read `origin`'s very store, which takes no time at all."""
    (root / ".hg").mkdir(parents=True)
    (root / ".hg/store").symlink_to(layout.store_owner(origin) / ".hg/store")
    _start_using(origin, root)


def _start_using(origin: Path, root: Path) -> None:
    target = root / ".hg"
    if patterns := layout.read(target / "store/narrowspec"):
        layout.write(target / "narrowspec.dirstate", patterns)

    write_requirements(origin, root)  # only from now on does hg take the new store for this one's
    for name in ("sharedpath", "shared"):
        (target / name).unlink(missing_ok=True)
    link_large_files(origin, root)


def write_requirements(origin: Path, root: Path, *, sparse: bool = False) -> None:
    """Those of `origin`'s store, and those that `root` has for its checkout."""
    own = layout.requirements(root) or set(layout.requirements(origin)) - {"exp-sparse"}
    wanted = {
        name for name in (*own, *["exp-sparse"] * sparse) if name.startswith(_OF_THE_CHECKOUT)
    }
    theirs = layout.requirements(layout.store_owner(origin))
    wanted.update(name for name in theirs if not name.startswith(_OF_THE_CHECKOUT))
    layout.write(root / ".hg/requires", "".join(f"{name}\n" for name in sorted(wanted)))


def link_large_files(origin: Path, root: Path) -> None:
    """Add the content that the lfs and largefiles extensions keep outside the history."""
    source, target = layout.store_owner(origin) / ".hg", layout.store_owner(root) / ".hg"
    for file in (*source.glob("store/lfs/objects/??/*"), *source.glob("largefiles/" + "?" * 40)):
        copy = target / file.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(file, copy)


def _mirror_between_transactions(source: Path, target: Path) -> tuple[int, int]:
    """Try until nothing was written meanwhile. hg's lock would hold up the user, and ourselves."""
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        if before := _version(source):
            try:
                _mirror(str(source), str(target), is_top=True)
            except FileNotFoundError:
                if _version(source) == before:
                    raise
            if _version(source) == before:
                return before
        elif not is_held(source / "lock") and (source / "journal").exists():
            place = source.parent.parent
            raise WorkpenError(f"{place} has an interrupted transaction; run there: hg recover")
        checkpoint()
        time.sleep(0.05)
    raise WorkpenError(f"hg keeps writing to {source}; try again when it has finished")


def _version(store: Path) -> tuple[int, int] | None:
    """A value that each transaction changes by making its journal, or None during one."""
    changelog = store / "00changelog.i"
    version = store.stat().st_mtime_ns, changelog.stat().st_size if changelog.exists() else 0
    return None if (store / "journal").exists() else version


def is_held(lock: Path) -> bool:
    """The lock is a link to `HOST:PID`, or where there are no links, a file of that content."""
    with suppress(FileNotFoundError):
        pid = (os.readlink(lock) if lock.is_symlink() else lock.read_text()).rpartition(":")[2]
        return not (pid.isdigit() and platform.has_ended(int(pid)))
    return False


def _mirror(source: str, target: str, *, is_top: bool = False) -> None:
    """Listing a folder shows its inode numbers, so what is already linked costs next to nothing."""
    with os.scandir(source) as listing:
        wanted = [it for it in listing if not (is_top and _LEFT_OUT.fullmatch(it.name))]
    os.makedirs(target, exist_ok=True)
    with os.scandir(target) as listing:
        present = {entry.name: entry for entry in listing}
    is_one_device = bool(present) and os.stat(source).st_dev == os.stat(target).st_dev
    for entry in wanted:
        old, path = present.pop(entry.name, None), f"{target}/{entry.name}"
        if entry.is_dir():
            _mirror(entry.path, path)
        elif old is None:
            link_or_copy(entry.path, path)
        elif not ((is_one_device and entry.inode() == old.inode()) or _is_copy(entry, old)):
            delete_tree(Path(path))
            link_or_copy(entry.path, path)
    for extra in present.values():
        delete_tree(Path(extra))


def _is_copy(original: os.DirEntry[str], copy: os.DirEntry[str]) -> bool:
    one, other = original.stat(follow_symlinks=False), copy.stat(follow_symlinks=False)
    return (one.st_size, one.st_mtime_ns) == (other.st_size, other.st_mtime_ns)
