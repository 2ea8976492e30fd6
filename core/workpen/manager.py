"""`Workspaces`: the one manager behind the command line, the async API and the hooks."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workpen.backend.base import IsolationBackend
from workpen.backend.diff import Diff
from workpen.backend.names import request_number
from workpen.config import parsers, trust
from workpen.delivery import changes, conflicts, edits, journal, merge, publish, sync
from workpen.errors import (
    NotFound,
    Refused,
    UsageError,
    WorkpenError,
    log,
    os_errors,
    warning_on_failure,
)
from workpen.lifecycle import adopt, create, recovery, remove, restore, trash
from workpen.maintenance import doctor, janitor, sweep
from workpen.model import DiskUsage, Edit, Progress, Standing, Status, Trashed, Workspace
from workpen.results import Checked, Clash, Merged, Published, Synced, each
from workpen.safety import in_use, provided
from workpen.spares import pool
from workpen.store.folder_mark import is_ours, require_folder, require_link
from workpen.store.project import Project, workspace_around
from workpen.store.records import Record
from workpen.system.cancel import cancelled_by
from workpen.system.files import read_json
from workpen.system.variables import is_paths, workspace_variables

if TYPE_CHECKING:
    from workpen.store.hints import Hints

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
            self._project = Project(_resolved(path), settings, progress)

    @property
    def source(self) -> Path:
        """The main checkout."""
        return self._project.source

    @property
    def backend(self) -> str:
        """The backend for new workspaces."""
        return self._project.backend_name

    @staticmethod
    def around(path: str | os.PathLike[str]) -> Workspace | None:
        """The workspace that holds `path`, even if its folder is gone. This writes nothing."""
        with os_errors():
            workspace = workspace_around(_resolved(path))
            return workspace and _with_env(workspace)

    @staticmethod
    def repositories() -> list[Path]:
        """The main checkouts in which workpen has changed something for this user."""
        from workpen.store import register

        with os_errors():
            return register.sources()

    def _register(self) -> None:
        receipt = self._project.store.folder / "registered.json"
        if read_json(receipt, "") != str(self.source):
            from workpen.store import register

            register.add(self._project, receipt)

    @contextmanager
    def _operation(self, *, only_reads: bool = False) -> Iterator[Project]:
        with os_errors():
            if not only_reads:
                self._project.store.prepare()
                self._register()
            if self._project.store.folder.exists():
                recovery.recover(self._project, only_reads=only_reads)
                journal.recover(self._project)
            yield self._project

    def create(
        self,
        name: str | None = None,
        *,
        base: str | None = None,
        branch: str | None = None,
        carry: bool = False,
        task: str = "",
        sparse: Sequence[str] | None = None,
        symlink: Sequence[str] | None = None,
        ephemeral: bool = False,
        owner_pid: int | None = None,
        owner_name: str = "",
        reuse: bool = False,
    ) -> Workspace:
        """Make a complete, isolated checkout, or fail and leave nothing.

        `name` may be `#12` or a request's URL. `base` is "fresh", "head", a revision or another
        workspace. `branch` is used as it is, or made. `carry` copies the uncommitted work. A sweep
        may take an `ephemeral` workspace once it is old, clean and unused. It counts as in use
        while `owner_pid` lives, which is shown as `owner_name`. With `reuse`, an existing workspace
        is returned as it stands.
        """
        settings = self._project.settings
        request = name if name and request_number(name) is not None else None
        name, base = create.name_and_base(name, base, branch)
        options = create.Options(
            base=base,
            branch=branch,
            carry=carry,
            task=task,
            sparse=settings["sparse"] if sparse is None else _read(parsers.folders, sparse),
            symlink=settings["symlink"] if symlink is None else _read(parsers.folders, symlink),
            ephemeral=ephemeral,
            owner=None if owner_pid is None else in_use.identify(owner_pid, owner_name),
            reuse=reuse,
        )
        with self._operation() as project:
            workspace = create.create(project, name, options)
        if request and (workspace.branch_state.reused or not workspace.is_new):
            with warning_on_failure(f"{workspace.name} is not at the request's newest head"):
                self.sync(workspace, onto=request)
        janitor.after_command(project)
        return _with_env(workspace)

    def adopt(self, path: str | os.PathLike[str]) -> Workspace:
        """Take over the worktree around `path`, where it stands. `setup` is not run."""
        with self._operation() as project:
            return _with_env(adopt.adopt(project, _resolved(path)))

    def adoptable(self) -> list[Path]:
        """The worktrees of this repository that are no workspaces yet."""
        with self._operation(only_reads=True) as project:
            return adopt.adoptable(project)

    def provide(
        self,
        workspace: Workspace | str,
        paths: Sequence[str],
        *,
        link: bool = False,
        only_ignored: bool = False,
    ) -> None:
        """Copy, or `link`, those of the main checkout's files that the workspace lacks.

        Like included files, they are never delivered, and are work only once they are edited.
        """
        paths = _read(parsers.paths, paths)
        with (
            self._operation() as project,
            recovery.claimed(project, workspace) as record,
            project.backend(record) as backend,
        ):
            require_folder(record, backend)
            provided.provide(record, backend, paths, link, only_ignored)

    def note_outcome(self, workspace: Workspace | str, outcome: str) -> None:
        """Say what became of the workspace's `task`, for `list` and `status` to show."""
        with self._operation() as project, recovery.claimed(project, workspace) as record:
            record.workspace.outcome = outcome
            record.save()

    @contextmanager
    def temporary(self, name: str | None = None, **options: Any) -> Iterator[Workspace]:
        """Hold a workspace for a block, then remove it unless it holds work or was `reuse`d.

        Takes the options of `create`. Afterwards `workspace in workspaces` tells if it was kept.
        """
        options = {"ephemeral": True, "owner_pid": os.getpid(), **options}
        workspace = self.create(name, **options)
        try:
            yield workspace
        finally:
            with cancelled_by(None):
                self._end_hold(workspace)

    def _end_hold(self, workspace: Workspace) -> None:
        try:
            self.release(workspace)
            if workspace.is_new:
                self.remove(workspace)
        except NotFound:
            pass
        except WorkpenError as error:
            logger = kept_log if isinstance(error, Refused) else log
            logger.warning("kept %s\n%s", workspace.path, error)

    def withdraw(self, workspace: Workspace) -> None:
        """Undo the `create` that returned `workspace`, when its result turns out to be of no use.

        As after a failed create, nothing is left. One that may hold work goes to the trash instead,
        and one that was reused stays as it is.
        """
        if workspace.is_new:
            with self._operation() as project, recovery.claimed(project, workspace) as record:
                remove.withdraw(project, record)

    def release(self, workspace: Workspace | str, *, owner_pid: int | None = None) -> None:
        """End the hold on a workspace. With `owner_pid`, only if it is that process's."""
        with self._operation() as project, recovery.claimed(project, workspace) as record:
            if owner_pid is None or (record.owner and record.owner["pid"] == owner_pid):
                create.set_owner(project, record, None)

    def get(self, workspace: Workspace | str) -> Workspace:
        """Raises `NotFound` if it, its folder or its link to the repository is missing."""
        with self._operation(only_reads=True) as project:
            record = project.store.find(workspace)
            with project.backend(record) as backend:
                require_folder(record, backend)
                require_link(record, backend)
            return _with_env(record.workspace)

    def __iter__(self) -> Iterator[Workspace]:
        """Oldest first. Includes those whose folder was deleted by hand, until they are removed."""
        return iter([_with_env(record.workspace) for record in self._records()])

    def __contains__(self, workspace: Workspace | str) -> bool:
        return any(workspace in (it.workspace, it.workspace.name) for it in self._records())

    def _records(self) -> list[Record]:
        def is_replaced(record: Record) -> bool:
            if not os.path.lexists(record.workspace.path):
                return False
            with self._project.backend(record, checked=False) as backend:
                return not is_ours(record, backend)

        with self._operation(only_reads=True) as project:
            return [record for record in project.store.ready() if not is_replaced(record)]

    def status(self, workspace: Workspace | str, *, count_lines: bool = False) -> Status:
        """What the workspace holds, who uses it, and how it stands to the main checkout."""
        from workpen.delivery import overview

        with self._operation(only_reads=True) as project:
            return overview.one(project, project.store.find(workspace), count_lines)

    def survey(self, *, count_lines: bool = False) -> dict[Workspace, Status]:
        """The status of every workspace, read in parallel."""
        from workpen.delivery import overview

        statuses = overview.of_all(self._project, records := self._records(), count_lines)
        return dict(zip((_with_env(it.workspace) for it in records), statuses, strict=True))

    def disk_usage(self) -> DiskUsage:
        """What the workspaces, the spares and the trash take. This walks all their files."""
        from workpen.maintenance import disk

        with self._operation(only_reads=True) as project:
            return disk.measure(project.store)

    def hints(self) -> "Hints":
        """Names to complete, and the user's pager. Each is read when it is asked for."""
        from workpen.store.hints import Hints

        return Hints(self._project)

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
        with self._operation() as project, recovery.claimed(project, workspace) as record:
            journal.settle(project, record.workspace)
            remove.remove(project, record, force, keep_branch, disregard)
        trash.warn_if_over_limit(project)
        janitor.after_command(project, trashed=True)

    def restore(self, workspace: Workspace | str) -> Workspace:
        """Bring back the latest removal of that name, or the one with that id."""
        with self._operation() as project:
            return _with_env(restore.restore(project, workspace))

    def trash(self) -> list[Trashed]:
        """What can be restored, newest first."""
        with self._operation(only_reads=True) as project:
            trash.warn_if_over_limit(project)
            return trash.entries(project)

    def empty_trash(self, *which: Workspace | str) -> None:
        """Delete permanently the entries with these names or ids, or without any, all."""
        with self._operation() as project:
            trash.empty(project, which)
            project.store.empty_garbage()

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
        age = self._project.settings["sweep_after"] if older_than is None else older_than
        age = age if isinstance(age, int | float) else _read(parsers.duration, age)
        with self._operation() as project:
            swept = sweep.sweep(project, age, merged=merged, dry_run=dry_run)
            if not dry_run:
                sweep.tidy_server(project)
                sweep.free_disk(project)
            return swept

    def warm(self, count: int = 1) -> int:
        """Prepare spares until `count` are ready, and return how many are."""
        count = _read(parsers.spares, count)
        with self._operation() as project:
            if project.settings["spares"] == 0:
                raise UsageError("spares are turned off by the setting spares = 0")
            pool.expire(project)
            return pool.warm(project, count)

    def diff(
        self,
        workspace: Workspace | str,
        *,
        against: Workspace | str | None = None,
        paths: Sequence[str] = (),
    ) -> Diff:
        """The work that a merge would bring, committed or not, or how it differs from another's.

        `paths` limits it to files and folders, given from the top of the checkout.
        """
        paths = _read(parsers.paths, paths)
        with self._operation(only_reads=True) as project:
            other = None if against is None else project.store.find(against)
            return changes.diff(project, project.store.find(workspace), other, paths)

    def standing(self, workspace: Workspace | str | None = None) -> Standing:
        """The revision and branch of a workspace, or of the main checkout. Not on git."""
        with self._checkout(workspace) as (backend, found):
            return backend.standing(found.path if found else self.source)

    def edits(
        self,
        workspace: Workspace | str | None = None,
        *,
        paths: Sequence[str] = (),
        patches: bool = False,
    ) -> list[Edit]:
        """The uncommitted files of a workspace, or of the main checkout. Not on git."""
        with self._checkout(workspace) as (backend, found):
            return edits.read(backend, found, _read(parsers.paths, paths), patches)

    @contextmanager
    def _checkout(
        self, workspace: Workspace | str | None
    ) -> Iterator[tuple[IsolationBackend, Workspace | None]]:
        with self._operation(only_reads=True) as project:
            record = None if workspace is None else project.store.find(workspace)
            with project.backend(record) as backend:
                yield backend, record.workspace if record else None

    def conflicts(self) -> list[Clash]:
        """Which workspaces would conflict with the main checkout, and with each other."""
        records = [it for it in self._records() if it.workspace.path.exists()]
        with os_errors():
            return conflicts.find(self._project, records)

    def check(self, workspace: Workspace | str) -> Checked:
        """Run `check` on the work merged with the main checkout. Raises `CheckFailed`."""
        with self._operation() as project:
            return merge.check(project, project.store.find(workspace))

    def merge(
        self,
        workspace: Workspace | str,
        *,
        message: str | None = None,
        squash: bool = False,
        rebase: bool = False,
        into: Workspace | str | None = None,
        dry_run: bool = False,
        remove: bool = False,
    ) -> Merged:
        """Bring the work into the main checkout or `into` another workspace, or change nothing.

        Where that takes a commit, uncommitted work needs a `message`.
        """
        options = merge.Options.of(message, squash, rebase)
        with self._operation(only_reads=dry_run) as project:
            if dry_run:
                target = None if into is None else project.store.find(into)
                return merge.dry_run(project, project.store.find(workspace), target, options)
            claims = recovery.claimed_pair(project, workspace, into)
            with ExitStack() as later, claims as (record, target):
                merged = merge.merge(project, record, target, options, later)
        return self._removed(merged) if remove else merged

    def _removed(self, merged: Merged) -> Merged:
        """The merge stands, so a refusal to remove is part of the result."""
        try:
            self.remove(merged.name)
        except WorkpenError as error:
            return replace(merged, message=f"{merged}\nnot removed: {error}", error=error)
        return replace(merged, message=f"{merged}\n  and removed it")

    def merge_each(
        self,
        workspaces: Iterable[Workspace | str],
        /,
        *,
        report: Callable[[Merged], None] | None = None,
        **options: Any,
    ) -> list[Merged]:
        """`merge` in order. A failure is a result, and stops no other. `report` gets each one."""
        merge.Options.of(None, options.get("squash", False), options.get("rebase", False))
        earlier: list[str] = []

        def one(workspace: Workspace | str) -> Merged:
            merged = self.merge(workspace, **options)
            if options.get("dry_run") and merged.outcome == "merged":
                merge.foresee(self._project, [*earlier, merged.name], options.get("into"))
                earlier.append(merged.name)
            return merged

        return each(workspaces, one, Merged.failure, report)

    def sync(
        self, workspace: Workspace | str, *, onto: str | None = None, leave_conflicts: bool = False
    ) -> Synced:
        """Bring the workspace up to the main checkout's revision, or `onto` "fresh" or a revision.

        On a conflict it raises `Conflict` and changes nothing, unless told to `leave_conflicts`.
        """
        if onto is not None:
            create.require_revision(onto)
        with (
            self._operation() as project,
            ExitStack() as later,
            recovery.claimed(project, workspace) as record,
        ):
            return sync.sync(project, record, onto, leave_conflicts, later)

    def sync_each(
        self,
        workspaces: Iterable[Workspace | str],
        /,
        *,
        report: Callable[[Synced], None] | None = None,
        **options: Any,
    ) -> list[Synced]:
        """As `merge_each`, for `sync`."""
        return each(workspaces, partial(self.sync, **options), Synced.failure, report)

    def publish(
        self,
        workspace: Workspace | str,
        *,
        message: str | None = None,
        pr: bool = False,
        draft: bool = False,
    ) -> Published:
        """Put the work on the server, where it disturbs nobody. `pr` or `draft` opens a request."""
        from workpen.delivery import overview

        with self._operation() as project, recovery.claimed(project, workspace) as record:
            published = publish.publish(project, record, message, pr, draft)
            overview.note_request(record.workspace, published)
            return published

    def trust(self) -> dict[str, Any]:
        """Approve, and return, the commands in the repository's file as they read now."""
        project = self._project
        with os_errors():
            trust.grant(project.source, project.settings)
        return trust.needed(project.source, project.settings) | trust.lowered(project.settings)

    def doctor(self, *, repair: bool = False) -> dict[str, Any]:
        """The backend, the folders, each setting with its origin, and the problems found.

        With `repair`, it first mends the files that a power cut has left empty.
        """
        if repair:
            with self._operation() as project:
                doctor.mend_all(project)
        with os_errors():
            return doctor.examine(self._project)

    def new_log_folder(self) -> Path:
        """A private folder for the logs of a batch. It is deleted after `trash.keep`."""
        with self._operation() as project:
            folder = project.store.logs / f"batch-{os.urandom(3).hex()}"
            folder.mkdir(parents=True)
            return folder


def _resolved(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).resolve()
    except FileNotFoundError as error:
        raise UsageError("the current folder has been deleted; go to another") from error


def _with_env(workspace: Workspace) -> Workspace:
    """Only part of `env` is stored. The rest depends on the caller's own environment."""
    env = workspace_variables(workspace)
    inherited = env.keys() - workspace.env.keys()
    return replace(workspace, env=env, unlisted={it for it in inherited if not is_paths(env[it])})


def _read(parse: Callable[[object], Any], value: object) -> Any:
    try:
        return parse(value)
    except ValueError as error:
        raise UsageError(f"{value!r}: {error}") from error
