"""Writing to a checkout whole or not at all, whatever fails and whenever we are killed.

One delivery at a time has a checkout. Its folder in the store holds the backend's scratch files,
the new files, and from just before the first write, the old files and the journal.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from workpen.backend.delivery import Deliverable, Trial
from workpen.backend.sparse import ancestors
from workpen.errors import DamagedRecord, WorkpenError, log, warning_on_failure
from workpen.model import Workspace, summary
from workpen.store.project import Project
from workpen.system import files
from workpen.system.cancel import cancelled_by, checkpoint
from workpen.system.fingerprints import digest
from workpen.system.locks import Busy, lock

_MAIN = "main"
_JOURNAL = "journal.json"
_TRIAL_MARK = "+trial-"
_STATES = {True: "now complete", False: "now undone", None: "left as it is: you have gone on since"}


class Delivery:
    """The right to write to one checkout: `workspace`, or if that is None, the main one."""

    def __init__(self, project: Project, workspace: Workspace | None) -> None:
        self._project, self._workspace = project, workspace
        self.checkout = workspace.path if workspace else project.source
        self.folder = project.store.deliveries / (workspace.id if workspace else _MAIN)
        self._old, self._new = self.folder / "old", self.folder / "new"

    def stage(self, trial: Trial) -> Path:
        files.delete_tree(self._new)
        self._new.mkdir()
        trial.stage(self._new)
        return self._new

    def place_beside(self, workspace: Workspace) -> Path:
        """A path for a trial checkout, from which `..` leads where it does from the workspace."""
        name = f"{workspace.path.name}{_TRIAL_MARK}{os.urandom(4).hex()}"
        (self.folder / name).symlink_to(workspace.path.with_name(name))
        return workspace.path.with_name(name)

    def land(self, trial: Trial, backend: str, what: str) -> None:
        """`what` names the operation in the notice about its recovery."""
        paths = sorted(set(trial.paths) - {"."})
        self._require_writable(paths)
        self.stage(trial)
        self._old.mkdir()
        before = {path: _kind(self.checkout, path) for path in _with_folders(paths)}
        for number, (path, kind) in enumerate(before.items()):
            if kind == "file":
                files.link_or_copy(self.checkout / path, self._old / str(number))
        checkpoint()
        journal = {"what": what, "backend": backend, "note": trial.note, "before": before}
        files.write_json(self.folder / _JOURNAL, journal, flush=True)
        with cancelled_by(None):
            try:
                trial.land(self._new)
            except BaseException as error:
                if not (self._settle() and isinstance(error, WorkpenError | OSError)):
                    raise
                log.warning("%s has landed in spite of this: %s", what, error)
                return
        if self._workspace:  # its uncommitted work is in these files, and nowhere else from now on
            written = (self.checkout / path for path in paths if before[path] == "file")
            files.flush_files([it for it in written if it.is_file() and not it.is_symlink()])
        (self.folder / _JOURNAL).unlink()

    def _require_writable(self, paths: Sequence[str]) -> None:
        """Asked first, because git only warns of a file that it cannot delete."""
        for folder in sorted({os.path.dirname(path) for path in paths}):
            place = files.nearest_existing(self.checkout / folder)
            if place.is_dir() and not os.access(place, os.W_OK | os.X_OK):
                raise WorkpenError(f"nothing was changed, because {place} is not writable")

    def clear(self) -> None:
        """Finish or undo a landing that was interrupted, then delete the folder."""
        if (self.folder / _JOURNAL).exists():
            what = self._journal()["what"]
            log.warning("%s was interrupted, and is %s", what, _STATES[self._settle()])
        for link in files.children(self.folder):
            if link.is_symlink() and _TRIAL_MARK in link.name == link.readlink().name:
                files.delete_tree(link.readlink())
        files.delete_tree(self.folder)

    def _journal(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.folder / _JOURNAL).read_bytes()))
        except (ValueError, TypeError) as error:
            raise DamagedRecord(
                f"the journal of an interrupted merge or sync in {self.checkout} is damaged. Its"
                f" earlier files are in {self._old}; take what you need, then delete {self.folder}"
            ) from error

    def _settle(self) -> bool | None:
        """Return what `Deliverable.recover` returns."""
        journal = self._journal()
        with cancelled_by(None), self._project.backend(name=journal["backend"]) as backend:
            able, scratch = cast(Deliverable, backend), self.folder / "scratch"
            if (stands := able.recover(self._workspace, journal["note"], scratch)) is False:
                self._put_back(cast(dict[str, str], journal["before"]))
        (self.folder / _JOURNAL).unlink()
        return stands

    def _put_back(self, before: dict[str, str]) -> None:
        """By renaming, which a full disk allows. What somebody has edited since stays."""
        olds = {path: self._old / str(number) for number, path in enumerate(before)}
        kept = []
        for path, was in reversed(before.items()):
            place, now = self.checkout / path, _kind(self.checkout, path)
            if now == "folder" and was != "folder":
                with suppress(OSError):  # it holds something that is not ours
                    place.rmdir()
            elif now == "file" and (was != "file" or _differs(place, olds[path])):
                if _is_beginning_of(place, self._new / path):
                    place.unlink()
                else:
                    kept.append(path)
        for path, was in before.items():
            if _kind(self.checkout, path) == "absent":
                if was == "folder":
                    (self.checkout / path).mkdir()
                elif was == "file" and os.path.lexists(olds[path]):
                    files.move_file(olds[path], self.checkout / path)
        if kept:
            log.warning("edited since, and so left as they are: %s", summary(sorted(kept)))


@contextmanager
def holding(
    project: Project, workspace: Workspace | None, *, wait: bool = True
) -> Iterator[Delivery]:
    delivery = Delivery(project, workspace)
    project.store.deliveries.mkdir(exist_ok=True)
    with lock(lock_file := delivery.folder.with_suffix(".lock"), wait=wait):
        delivery.clear()
        try:
            delivery.folder.mkdir()
            yield delivery
        finally:
            if not (delivery.folder / _JOURNAL).exists():  # or else the next command tries again
                with warning_on_failure("some scratch files are left"):
                    delivery.clear()
                    lock_file.unlink()


def recover(project: Project) -> None:
    """Run before every operation, to deal with the deliveries that were killed."""
    for workspace in _left_over(project):
        failure = "an interrupted merge or sync will be dealt with later"
        with warning_on_failure(failure), suppress(Busy), holding(project, workspace, wait=False):
            pass


def settle(project: Project, workspace: Workspace) -> None:
    """Before a removal: wait for a delivery in the workspace, and fail if one is half done."""
    if (Delivery(project, workspace).folder / _JOURNAL).exists():
        with holding(project, workspace):
            pass


def half_done(project: Project) -> list[Path]:
    """The checkouts in which a landing has begun and not ended."""
    deliveries = (Delivery(project, workspace) for workspace in _left_over(project))
    return [it.checkout for it in deliveries if (it.folder / _JOURNAL).exists()]


def _left_over(project: Project) -> list[Workspace | None]:
    keys = {path.stem for path in files.children(project.store.deliveries)}
    store = project.store
    records = [*store.ready(), *store.records(store.trash, quiet=True)] if keys - {_MAIN} else []
    found: list[Workspace | None] = [it.workspace for it in records if it.workspace.id in keys]
    return found + [None] * (_MAIN in keys)


def _with_folders(paths: Sequence[str]) -> list[str]:
    """Each folder comes before what it holds."""
    return sorted({*paths, *(folder for path in paths for folder in ancestors(path))} - {""})


def _kind(root: Path, path: str) -> str:
    """A link counts as a file, and nothing lies below one."""
    if not os.path.lexists(root / path):
        return "absent"
    if files.through_link(root, path):
        return "behind a link"
    return "folder" if files.is_folder(root / path) else "file"


def _differs(place: Path, old: Path) -> bool:
    """If the old file is gone, an earlier attempt has put it back."""
    if not os.path.lexists(old) or os.path.samestat(place.lstat(), old.lstat()):
        return False
    return digest(str(place)) != digest(str(old))


def _is_beginning_of(place: Path, new: Path) -> bool:
    """Whether `place` is the new file, or as much of it as was written."""
    if place.is_symlink() or new.is_symlink() or not new.is_file():
        return digest(str(place)) == digest(str(new))
    with place.open("rb") as written, new.open("rb") as whole:
        blocks = iter(lambda: written.read(1 << 20), b"")
        return all(block == whole.read(len(block)) for block in blocks)
