"""Rewriting the files that a power cut has emptied, because neither svn nor we flush them."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from workpen import Damage, Workspace, delete_tree, replace_with_copy, write_json
from workpen_backends.svn import database, guard
from workpen_backends.svn.checkout import check_out
from workpen_backends.svn.draft import share_pristines
from workpen_backends.svn.position import Position
from workpen_backends.svn.remote import Bases
from workpen_backends.svn.repository import ID_FILE, START_FILE, own_branch, started_at, stored


class Repair(Bases):
    def damage(self, workspace: Workspace) -> Iterator[Damage]:
        root = workspace.path
        if not (root / ".svn").is_dir() or "origin" not in stored(workspace):  # only half made
            return
        if _is_lost(file := root / ".svn/wc.db"):
            yield Damage(file, partial(self._rebuild_database, workspace))
        if _is_lost(file := root / ID_FILE):
            yield Damage(file, partial(file.write_text, workspace.id))
        if _is_empty(file := workspace.home / START_FILE):
            yield Damage(file, partial(_rewrite_start, workspace))
        for file in filter(_is_empty, guard.files(workspace)):
            yield Damage(file, partial(guard.install, workspace))

    def _rebuild_database(self, workspace: Workspace) -> None:
        """What was scheduled is lost. The files are not touched, and show as changed or new."""
        root, fresh = workspace.path, workspace.home / "rebuilt"
        delete_tree(fresh)
        try:
            position = self._last_known(workspace)
            check_out(self.svn.at(fresh), position, workspace.source, workspace.sparse)
            with database.connect(fresh) as reader:
                share_pristines(
                    fresh, root, database.column(reader, "SELECT checksum FROM pristine")
                )
            (root / ".svn/wc.db-journal").unlink(missing_ok=True)
            replace_with_copy(fresh / ".svn/wc.db", root / ".svn/wc.db")
        finally:
            delete_tree(fresh)
        guard.install(workspace)

    def _last_known(self, workspace: Workspace) -> Position:
        if branch := own_branch(workspace):
            return self.start(f"^{branch.removeprefix(self.origin.repository)}").position
        oldest = re.findall(r"(\d+)(?::\d+)?$", workspace.base)[0]
        return started_at(workspace) or Position(stored(workspace)["origin"], int(oldest))


def _rewrite_start(workspace: Workspace) -> None:
    write_json(workspace.home / START_FILE, Position.of(workspace.path))


def _is_empty(file: Path) -> bool:
    return file.is_file() and file.stat().st_size == 0


def _is_lost(file: Path) -> bool:
    return _is_empty(file) or not os.path.lexists(file)
