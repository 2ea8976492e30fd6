"""Carrying a finished draft over to its checkout: first the files, then the database.

The database changes in one transaction, which is the point of no return. Until then svn knows of
nothing, and the core only has to put the files back. The databases of externals come last.
"""

import os
import shutil
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from workpen import Conflict, Trial, ancestors, copy_file, delete_tree, link_or_copy, refusals
from workpen_backends.svn import database, rows
from workpen_backends.svn.draft import FOLDER, Draft, share_pristines, signature

if TYPE_CHECKING:
    from sqlite3 import Connection

_FILES_WRITTEN = "files-written"
_PARTIAL = ".svn/tmp/workpen"
"""Not beside the file, where a kill would leave it for the user to find."""


class Note(TypedDict):
    draft: str
    """The name of its folder in the scratch folder."""
    states: dict[str, str]
    """Of each database, before the landing."""
    paths: list[str]
    schedule: str
    """A digest of what svn knew of `paths` before the landing."""


class DraftTrial(Trial):
    @property
    @abstractmethod
    def draft(self) -> Draft: ...

    def stage(self, folder: Path) -> None:
        for path in self.paths:
            if signature(self.draft.svn.folder, path) not in (None, FOLDER):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                link_or_copy(self.draft.svn.folder / path, folder / path)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        draft, paths = self.draft, sorted(self.draft.changed)
        known = rows.digest(map(draft.schedule.get, paths))
        self.note = Note(
            draft=draft.svn.folder.name, states=draft.states, paths=paths, schedule=known
        )

    def land(self, staged: Path) -> None:
        draft, root = self.draft, self.draft.original
        # The open transaction keeps other svn commands out while the files are written.
        with database.connect(root, "rw", flush=True) as writer:
            if draft.states != {top: rows.state(root / top) for top in draft.states}:
                raise Conflict(f"nothing was changed: svn was used in {root} meanwhile; try again")
            self._write_files(root, self._require_unchanged)
            draft.svn.folder.with_name(_FILES_WRITTEN).touch()
            _take_over(writer, draft.svn.folder, root)
        _finish_externals(draft.svn.folder, root, draft.states)

    def carry_to(self, copy: Path) -> None:
        """Land in a duplicate of the checkout, which nobody else uses."""
        self._write_files(copy, lambda path: None)
        for top in self.draft.states:
            with database.connect(copy / top, "rw") as writer:
                _take_over(writer, self.draft.svn.folder / top, copy / top)

    def _require_unchanged(self, path: str) -> None:
        draft, now = self.draft, signature(self.draft.original, path)
        is_made_anyway = now == FOLDER == signature(draft.svn.folder, path)
        if now != draft.seen.get(path) and not is_made_anyway:
            raise refusals.edited([path])

    def _write_files(self, root: Path, check: Callable[[str], None]) -> None:
        source = self.draft.svn.folder
        written = sorted(self.draft.written.intersection(self.paths))
        for path in written:
            check(path)
        for path in reversed(written):
            old, new, place = signature(root, path), signature(source, path), root / path
            if old == FOLDER != new:
                if not os.listdir(place):  # ignored files keep their folder
                    place.rmdir()
            elif old not in (None, FOLDER) and new in (None, FOLDER):
                check(path)
                place.unlink()
        partial = root / _PARTIAL
        for path in written:
            if (new := signature(source, path)) == FOLDER:
                (root / path).mkdir(exist_ok=True)
            elif new:
                partial.unlink(missing_ok=True)
                copy_file(source / path, partial)
                if os.path.lexists(root / path):
                    check(path)
                partial.replace(root / path)


def recover(root: Path, note: Note, scratch: Path) -> bool | None:
    """If svn sees the paths as it did before, the landing has not reached the database."""
    for top in note["states"]:
        if (root / top / ".svn/wc.db").exists():
            with database.connect(root / top, "rw"):  # only a writer rolls a dead transaction back
                pass
    (root / _PARTIAL).unlink(missing_ok=True)
    if rows.digest(map(rows.schedule(root).get, note["paths"])) == note["schedule"]:
        return False
    if not (scratch / _FILES_WRITTEN).exists():
        return None
    _finish_externals(scratch / note["draft"], root, note["states"])
    return True


def _take_over(writer: "Connection", draft: Path, root: Path) -> None:
    share_pristines(draft, root, rows.take_over(writer, draft))


def _finish_externals(draft: Path, root: Path, states: dict[str, str]) -> None:
    """It may be run again."""
    wanted = [top for top in database.working_copies(draft) if top]
    for top in wanted:
        if not (root / top / ".svn").exists():
            delete_tree(partial := root / f"{_PARTIAL}-external")
            shutil.copytree(draft / top / ".svn", partial)
            partial.rename(root / top / ".svn")
        elif top in states:
            with database.connect(root / top, "rw", flush=True) as writer:
                if rows.state_of(writer) == states[top]:
                    _take_over(writer, draft / top, root / top)
    for top in sorted(states.keys() - {"", *wanted}, reverse=True):
        delete_tree(root / top / ".svn")
        for folder in (it for it in (top, *ancestors(top)) if not (draft / it).exists()):
            with suppress(OSError):  # it holds ignored files
                (root / folder).rmdir()
