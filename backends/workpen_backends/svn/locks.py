"""Locks on the server. A working copy holds one by having its token."""

import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from workpen import CommandFailed, Unreachable
from workpen_backends.svn import database, paths
from workpen_backends.svn.runner import Svn
from workpen_backends.svn.tree import Tree

_HELD = """
    SELECT lock_token, root, repos_relpath, lock_owner, lock_comment, lock_date
    FROM lock JOIN repository ON repos_id = id
"""
_HOLD = """
    INSERT OR REPLACE INTO lock (
        lock_token, repos_id, repos_relpath, lock_owner, lock_comment, lock_date
    ) VALUES (?, (SELECT id FROM repository WHERE root = ?), ?, ?, ?, ?)
"""


class Lock(NamedTuple):
    token: str
    repository: str
    place: str
    owner: str | None
    comment: str | None
    date: int | None

    @property
    def url(self) -> str:
        return paths.url(self.repository, self.place)


def held(root: Path) -> Iterator[Lock]:
    for top in database.working_copies(root):
        with database.connect(root / top) as reader:
            rows = reader.execute(_HELD).fetchall()
        yield from map(Lock._make, rows)


def not_passed_on(root: Path, targets: Iterable[Path]) -> list[Lock]:
    """A lock is the target's from the moment that a merge has given it the token."""
    own = list(held(root))
    passed = {lock.token for target in targets for lock in held(target)} if own else set()
    return [lock for lock in own if lock.token not in passed]


def by_path(tree: Tree, chosen: Iterable[Lock]) -> dict[str, Lock]:
    """Those that are on a file of `tree`."""
    places = {(lock.repository, lock.place): lock for lock in chosen}
    rows = tree.base.items() if places else ()
    return {
        path: lock
        for path, row in rows
        if (lock := places.get((row.repository or "", row.place or "")))
    }


def give(root: Path, top: str, path: str, lock: Lock) -> None:
    """Do in a working copy what `svn lock` does there."""
    with database.connect(root / top, "rw") as writer:
        writer.execute(_HOLD, lock)
    if (file := root / path).is_file() and not file.is_symlink():
        file.chmod(file.stat().st_mode | stat.S_IWUSR)


def live(svn: Svn, chosen: list[Lock]) -> list[Lock]:
    """Without an answer from the server, all count."""
    with suppress(Unreachable, CommandFailed):
        return [lock for lock in chosen if is_live(svn, lock.token, lock.url)]
    return chosen


def is_live(svn: Svn, token: str, url: str) -> bool:
    """False for a lock that was released or broken since: the user may now hold the path."""
    info = svn.ask("info", f"{url}@HEAD")
    return info is not None and info.findtext("entry/lock/token") == token
