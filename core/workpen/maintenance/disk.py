"""How much of the disk a repository's workspaces, spares and trash take."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from workpen.model import DiskUsage
from workpen.store.folders import Store
from workpen.system import platform
from workpen.system.cancel import checkpoint


def measure(store: Store) -> DiskUsage:
    """Each hard link to a file counts as its share of it."""
    seen: set[str] = set()

    def size(*areas: Path) -> int:
        records = [it for area in areas for it in store.records(area, quiet=True)]
        outside = [it.tree for it in records if it.outside_tree]
        live = [it.workspace.path for it in records if it.home.parent == store.live]
        homes = (home for area in areas for home in area.glob("*"))
        return sum(_size(folder, seen) for folder in (*live, *homes, *outside))

    return DiskUsage(size(store.live), size(store.spares), size(store.trash, store.garbage))


def _size(top: Path, seen: set[str]) -> int:
    """Agents and the janitor delete files meanwhile, so what cannot be read counts as nothing."""
    total, pending = 0, [str(top)]
    while pending:
        with suppress(OSError):
            info = os.lstat(path := pending.pop())
            if stat.S_ISDIR(info.st_mode) and not platform.is_junction(path):
                if path in seen:  # an adopted workspace may lie inside another
                    continue
                seen.add(path)
                checkpoint()
                pending += [f"{path}{os.sep}{name}" for name in os.listdir(path)]
            total += platform.allocated_bytes(info)
    return total
