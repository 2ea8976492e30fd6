"""Bringing a workspace up to a newer revision, with its uncommitted work."""

from contextlib import ExitStack

from workpen.backend.diff import overlapping
from workpen.backend.names import argument
from workpen.delivery import journal
from workpen.delivery.changes import opened
from workpen.errors import Conflict
from workpen.model import summary
from workpen.results import Synced
from workpen.safety import in_use, provided
from workpen.store.project import Project
from workpen.store.records import Record


def sync(
    project: Project, record: Record, onto: str | None, leave_conflicts: bool, later: ExitStack
) -> Synced:
    """What workpen has provided gives way to a file that is now tracked."""
    try:
        return _sync(project, record, onto, leave_conflicts, later)
    except _Obstructed as obstacle:
        with (
            project.backend(record) as backend,
            provided.set_aside(record, backend, obstacle.files),
        ):
            return sync(project, record, onto, leave_conflicts, later)


class _Obstructed(Exception):
    def __init__(self, files: set[str]) -> None:
        self.files = files


def _sync(
    project: Project, record: Record, onto: str | None, leave_conflicts: bool, later: ExitStack
) -> Synced:
    workspace, name = record.workspace, record.workspace.name
    with journal.holding(project, workspace) as delivery, opened(project, record, "sync") as source:
        source.require_ready()
        changes = source.changes(delivery.folder, only_reads=False)
        trial = changes.sync_trial(onto, leave_conflicts)
        if trial.is_empty:
            return Synced(f"{name} is up to date with {trial.into}", name, "nothing", trial.into)
        in_use.require_no_other_agent(record, project.start)
        if files := provided.in_the_way(record, {*trial.paths, *trial.conflicts}):
            raise _Obstructed(files)
        if trial.conflicts and not leave_conflicts:
            option = f"--onto {argument(onto)} " if onto else ""
            raise Conflict(
                f"nothing was changed, because {name} conflicts with {trial.into} in",
                trial.conflicts,
                f"To resolve that there, run: workpen sync --leave-conflicts {option}"
                + argument(name),
                trial.into,
            )
        if edited := overlapping(trial.edited, trial.paths):
            raise Conflict(
                f"nothing was changed, because {name} has files that a sync would overwrite",
                edited,
                "Commit them, revert them or move them away, then sync again",
            )
        trial.prepare(lambda: workspace.path)
        record.save()
        delivery.land(trial, workspace.backend, f"the sync of {name}")
        later.callback(trial.announce)
        record.save()
    if conflicts := sorted(trial.conflicts):
        message = f"left conflicts with {trial.into} in {name}: {summary(conflicts, 20)}"
        message += f"\n{trial.advice}" * bool(trial.advice)
        return Synced(message, name, "conflict", trial.into, trial.revision, conflicts)
    message = f"synced {name} with {trial.into}"
    return Synced(message, name, "synced", trial.into, trial.revision, sorted(trial.paths))
