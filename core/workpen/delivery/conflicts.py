"""What stands in the way of a merge, told ahead of time without changing anything."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from itertools import combinations
from typing import NamedTuple

from workpen.backend.delivery import Changes, Trial
from workpen.backend.diff import overlapping
from workpen.delivery.changes import opened
from workpen.errors import warning_on_failure
from workpen.model import Workspace
from workpen.results import Clash
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.cancel import in_parallel
from workpen.system.fingerprints import Snapshot


class Obstacles(NamedTuple):
    conflicts: set[str]
    edited: set[str]
    """The uncommitted edits in the target that are in the way."""

    @classmethod
    def of(cls, project: Project, changes: Changes, trial: Trial) -> "Obstacles":
        conflicts = set(trial.conflicts)
        edited = overlapping(trial.edited, {*trial.paths, *conflicts})
        if edited and trial.revision is None:
            earlier = merged_files(project, changes.scope.into)
            edited = {path for path in edited if path in conflicts or not earlier.unchanged(path)}
        return cls(conflicts, edited)


def merged_files(project: Project, into: Workspace | None) -> Snapshot:
    """Files as merges left them, uncommitted. They are not the user's edits, so more may land."""
    root, home = (into.path, into.home) if into else (project.source, project.store.folder)
    return Snapshot(root, home / "merged-files.json")


def with_target(project: Project, changes: Changes) -> list[str]:
    if not changes.paths:
        return []
    if changes.incoming is not None and not overlapping(changes.incoming, set(changes.paths)):
        return []
    return sorted(set().union(*Obstacles.of(project, changes, changes.forecast())))


class _Candidate(NamedTuple):
    changes: Changes
    with_target: Collection[str]


def find(project: Project, records: Sequence[Record], into: Record | None = None) -> list[Clash]:
    """Each workspace's conflicts with the target, then each pair's."""
    stacks = {record: ExitStack() for record in records}

    def read(record: Record) -> _Candidate | None:
        with warning_on_failure(f"{record.workspace.name} is left out"):
            source = stacks[record].enter_context(opened(project, record, "forecast conflicts"))
            source.require_ready()
            changes = stacks[record].enter_context(source.reading(into))
            return _Candidate(changes, with_target(project, changes))
        return None

    with ExitStack() as everything:
        for stack in stacks.values():
            everything.enter_context(stack)
        found = [it for it in in_parallel(read, records) if it]
        clashes = [Clash(it.changes.workspace.name, None, sorted(it.with_target)) for it in found]
        clashes += (_between(*pair) for pair in combinations(found, 2))
    return [clash for clash in clashes if clash.files]


def _between(one: _Candidate, other: _Candidate) -> Clash:
    ours, theirs = one.changes, other.changes
    files: set[str] = set()
    if type(ours) is type(theirs) and overlapping(ours.paths, set(theirs.paths)):
        files.update(ours.conflicts_with(theirs))
        # A newer workspace has the target's commits. Conflicts with those are reported apart.
        files -= set(one.with_target) - set(theirs.paths)
        files -= set(other.with_target) - set(ours.paths)
    return Clash(ours.workspace.name, theirs.workspace.name, sorted(files))
