"""`Workspaces`: the one manager behind the command line, the async API and the hooks."""

import logging
import os
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from workpen.backend.diff import Diff
from workpen.config import parsers as values
from workpen.config import trust
from workpen.delivery import commands as delivery
from workpen.errors import NotFound, Refused, UsageError, WorkpenError, os_errors
from workpen.lifecycle import create as creation
from workpen.lifecycle import recovery, trash
from workpen.lifecycle import remove as removal
from workpen.maintenance import janitor, sweep
from workpen.model import Progress, Status, Trashed, Workspace
from workpen.safety import in_use as usage
from workpen.spares import pool as spares
from workpen.store.folder_mark import is_ours, require_folder
from workpen.store.project import Repository
from workpen.store.records import Record
from workpen.system.cancel import cancelled_by, in_parallel

log = logging.getLogger("workpen")
kept_log = log.getChild("kept")


class Workspaces:
    """The workspaces of the repository around `path`. Safe to share between threads.

    Any setting may be given as a keyword, and wins over variables and files: `backend="hg"`,
    `trash_keep="1d"`, `command={"create": ...}`. Methods take a workspace or its name.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        *,
        progress: Callable[[Progress], None] | None = None,
        **settings: Any,
    ) -> None:
        with os_errors():
            self._repository = Repository(Path(path).resolve(), settings, progress)

    @property
    def source(self) -> Path:
        """The main checkout."""
        return self._repository.source

    @property
    def backend(self) -> str:
        """The backend for new workspaces."""
        return self._repository.backend_name

    @contextmanager
    def _operation(self) -> Iterator[Repository]:
        with os_errors():
            self._repository.store.prepare()
            recovery.recover(self._repository)
            yield self._repository

    def create(
        self,
        name: str | None = None,
        *,
        base: str | None = None,
        sparse: Sequence[str] | None = None,
        symlink: Sequence[str] | None = None,
        ephemeral: bool = False,
        owner_pid: int | None = None,
        reuse: bool = False,
    ) -> Workspace:
        """Make a complete, isolated checkout, or fail and leave nothing.

        `name` may be `#12` or a request's URL. `base` is "fresh", "head" or a revision. A sweep
        may take an `ephemeral` workspace once it is old, clean and unused. It counts as in use
        while `owner_pid` lives. With `reuse`, an existing workspace is returned as it stands.
        """
        return self._create(name, base, sparse, symlink, ephemeral, owner_pid, reuse)[0]

    def _create(
        self,
        name: str | None,
        base: str | None = None,
        sparse: Sequence[str] | None = None,
        symlink: Sequence[str] | None = None,
        ephemeral: bool = False,
        owner_pid: int | None = None,
        reuse: bool = False,
    ) -> tuple[Workspace, bool]:
        settings = self._repository.settings
        name, base = creation.name_and_base(name, base, settings["base"])
        order = creation.Order(
            base=base,
            sparse=settings["sparse"] if sparse is None else _read(values.folders, sparse),
            symlink=settings["symlink"] if symlink is None else _read(values.folders, symlink),
            ephemeral=ephemeral,
            owner=None if owner_pid is None else usage.identify(owner_pid),
            reuse=reuse,
        )
        with self._operation() as repository:
            outcome = creation.create(repository, name, order)
        janitor.after_command(repository)
        return outcome

    @contextmanager
    def temporary(self, name: str | None = None, **options: Any) -> Iterator[Workspace]:
        """Hold a workspace for a block, then remove it unless it holds work or was `reuse`d.

        Takes the options of `create`. Afterwards `workspace in workspaces` tells if it was kept.
        """
        options = {"ephemeral": True, "owner_pid": os.getpid(), **options}
        workspace, is_new = self._create(name, **options)
        try:
            yield workspace
        finally:
            with cancelled_by(None):
                self._let_go(workspace, remove=is_new)

    def _let_go(self, workspace: Workspace, *, remove: bool) -> None:
        try:
            self.release(workspace)
            if remove:
                self.remove(workspace)
        except NotFound:
            pass
        except WorkpenError as error:
            logger = kept_log if isinstance(error, Refused) else log
            logger.warning("kept %s\n%s", workspace.path, error)

    def _withdraw(self, workspace: Workspace, is_new: bool) -> None:
        """Take back a create that its caller gave up on, and so never saw."""
        if is_new:
            with self._operation() as repository, recovery.claimed(repository, workspace) as record:
                record.finished = False
                record.save("creating")
                with repository.backend(record) as backend:
                    removal.undo_create(repository, backend, record)

    def release(self, workspace: Workspace | str) -> None:
        """End the hold that `owner_pid` began."""
        with self._operation() as repository, recovery.claimed(repository, workspace) as record:
            creation.set_owner(repository, record, None)

    def get(self, workspace: Workspace | str) -> Workspace:
        """Raises `NotFound` unless the workspace and its folder are there."""
        with self._operation() as repository:
            record = repository.find(workspace)
            with repository.backend(record) as backend:
                require_folder(record, backend)
            return record.workspace

    def __iter__(self) -> Iterator[Workspace]:
        """Oldest first. Includes those whose folder was deleted by hand, until they are removed."""
        return iter([record.workspace for record in self._records()])

    def __contains__(self, workspace: Workspace | str) -> bool:
        return any(workspace in (other, other.name) for other in self)

    def _records(self) -> list[Record]:
        def is_usurped(record: Record) -> bool:
            if not os.path.lexists(record.workspace.path):
                return False
            with self._repository.backend(record, checked=False) as backend:
                return not is_ours(record, backend)

        with self._operation() as repository:
            return [record for record in repository.live() if not is_usurped(record)]

    def status(self, workspace: Workspace | str) -> Status:
        """What the workspace holds, and who uses it, read now."""
        with self._operation() as repository:
            return self._status(repository.find(workspace), usage.Census())

    def survey(self) -> dict[Workspace, Status]:
        """The status of every workspace, read in parallel."""
        records, census = self._records(), usage.Census()
        statuses = in_parallel(lambda record: self._status(record, census), records)
        return {record.workspace: status for record, status in zip(records, statuses, strict=True)}

    def _status(self, record: Record, census: usage.Census) -> Status:
        with self._repository.backend(record, checked=False) as backend:
            return removal.status_of(record, backend, census)

    def remove(
        self,
        workspace: Workspace | str,
        *,
        force: bool = False,
        keep_branch: bool = False,
        disregard: Container[int] = (),
    ) -> None:
        """Move the workspace to the trash. Unless forced, raises `WouldLoseWork` or `InUse`.

        The caller, its ancestors and the process ids in `disregard` do not count as users.
        """
        with self._operation() as repository, recovery.claimed(repository, workspace) as record:
            removal.remove(repository, record, force, keep_branch, disregard)
        janitor.after_command(repository, trashed=True)

    def restore(self, workspace: Workspace | str) -> Workspace:
        """Bring back the latest removal of that name, or the one with that id."""
        with self._operation() as repository:
            return trash.restore(repository, workspace)

    def trash(self) -> list[Trashed]:
        """What can be restored, newest first."""
        with self._operation() as repository:
            return trash.entries(repository)

    def empty_trash(self) -> None:
        """Delete all that is in the trash, for good."""
        with self._operation() as repository:
            trash.expire(repository, keep=float("-inf"))
            repository.store.empty_garbage()

    def sweep(
        self,
        *,
        older_than: str | float | timedelta | None = None,
        merged: bool = False,
        dry_run: bool = False,
    ) -> list[Workspace]:
        """Remove, and return, the ephemeral workspaces that are old, unused and hold no work.

        `older_than` is a time such as "2h", or seconds. `merged` adds, whatever their age, the
        unused ones whose work has all landed.
        """
        age = self._repository.settings["sweep_after"] if older_than is None else older_than
        age = age if isinstance(age, int | float) else _read(values.duration, age)
        with self._operation() as repository:
            swept = sweep.sweep(repository, age, merged=merged, dry_run=dry_run)
            if not dry_run:
                sweep.tidy_server(repository)
                sweep.tend(repository)
            return swept

    def warm(self, count: int = 1) -> int:
        """Prepare spares until `count` are ready, and return how many are."""
        count = _read(values.spares, count)
        with self._operation() as repository:
            if repository.settings["spares"] == 0:
                raise UsageError("spares are turned off by the setting spares = 0")
            spares.expire(repository)
            return spares.warm(repository, count)

    def diff(self, workspace: Workspace | str) -> Diff:
        """Everything since the base, committed or not."""
        with self._operation() as repository:
            return delivery.diff(repository, repository.find(workspace))

    def merge(
        self, workspace: Workspace | str, *, message: str | None = None, squash: bool = False
    ) -> str:
        """Bring the work into the main checkout, or raise `Conflict` and change nothing.

        Where that takes a commit, uncommitted work needs a `message`. Returns what was done.
        """
        with self._operation() as repository, recovery.claimed(repository, workspace) as record:
            return delivery.merge(repository, record, message, squash)

    def publish(self, workspace: Workspace | str, *, message: str | None = None) -> str:
        """Put the work on the server, where it disturbs nobody. Returns what was done."""
        with self._operation() as repository, recovery.claimed(repository, workspace) as record:
            return delivery.publish(repository, record, message)

    def trust(self) -> dict[str, Any]:
        """Approve, and return, the commands in the repository's file as they read now."""
        repository = self._repository
        with os_errors():
            trust.grant(repository.source, repository.settings)
        return trust.needed(repository.source, repository.settings)


def _read(parse: Callable[[object], Any], value: object) -> Any:
    try:
        return parse(value)
    except ValueError as error:
        raise UsageError(f"{value!r}: {error}") from error
