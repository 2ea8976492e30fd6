"""Merging a workspace into the main checkout, or into another workspace."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from workpen.backend.delivery import Changes, Method, Trial
from workpen.backend.names import argument
from workpen.delivery import conflicts, journal
from workpen.delivery.changes import Source, opened
from workpen.delivery.check import Checker
from workpen.delivery.conflicts import Obstacles, merged_files
from workpen.errors import ConfigError, Conflict, UsageError, os_errors
from workpen.model import Workspace, counted, summary
from workpen.results import Checked, Merged
from workpen.safety import in_use
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.files import is_folder


class Options(NamedTuple):
    method: Method
    message: str | None

    @classmethod
    def of(cls, message: str | None, squash: bool, rebase: bool) -> "Options":
        if squash and rebase:
            raise UsageError("a merge can squash or rebase, but not both")
        return cls("squash" if squash else "rebase" if rebase else "merge", message)


def merge(
    project: Project, record: Record, target: Record | None, options: Options, later: ExitStack
) -> Merged:
    """The target's lock is held throughout, so that merges queue and each check stays true.

    `later` is closed once the caller holds no lock.
    """
    into = target.workspace if target else None
    with journal.holding(project, into) as delivery, opened(project, record, "merge") as source:
        source.require_ready()
        changes = source.changes(delivery.folder, into=target, only_reads=False)
        checker = Checker(project, delivery, changes)
        trial = _try(project, source, changes, options)
        if trial.is_empty:
            source.note_delivered(trial.delivered)
            source.tell_what_stays()
            return _result(source, trial)
        source.require_message(changes, options.message)
        if target:
            in_use.require_no_other_agent(target, project.start)

        checker.check_merged(trial)
        if changes.needs_commit:
            message = options.message if options.method == "squash" or changes.message else None
            changes = changes.commit(str(changes.message or options.message))
            trial = _try(project, source, changes, options._replace(message=message))
        trial.prepare(lambda: checker.check_out(trial))
        checker.check_merged(trial)  # a hook or the agent may have changed the files
        record.save()
        if target:
            in_use.require_no_other_agent(target, project.start)
        delivery.land(trial, record.workspace.backend, f"the merge of {source.name}")
        later.callback(trial.announce)

        if trial.revision is None:
            written = merged_files(project, into)
            written.add(it for it in trial.paths if not is_folder(written.root / it))
            written.save()
        source.note_delivered(trial.delivered)
        source.tell_what_stays()
        return _result(source, trial, checker.output)


def dry_run(project: Project, record: Record, target: Record | None, options: Options) -> Merged:
    with opened(project, record, "merge") as source:
        source.require_ready()
        with source.reading(target) as changes:
            result = _result(source, _try(project, source, changes, options), is_done=False)
            if changes.needs_commit and not (changes.message or options.message):
                return replace(result, message=f"{result}\n  its uncommitted work needs -m MESSAGE")
            return result


def foresee(project: Project, names: Sequence[str], into: Workspace | str | None) -> None:
    """In a dry run of several: raise if the last would conflict once the others have landed."""
    if len(names) == 1:
        return
    target = None if into is None else project.store.find(into)
    with os_errors():
        found = conflicts.find(project, list(map(project.store.find, names)), target)
    if clashes := [clash for clash in found if clash.other == names[-1]]:
        others = ", ".join(clash.name for clash in clashes)
        raise Conflict(
            f"{names[-1]} would conflict with {others} in",
            (path for clash in clashes for path in clash.files),
            f"Merge {others}, then run: workpen sync --leave-conflicts {argument(names[-1])}",
        )


def check(project: Project, record: Record) -> Checked:
    """Run `check` as a merge would, and land nothing."""
    if not project.trusted("check"):
        raise ConfigError('there is no check to run; set one, such as check = "pytest"')
    workspace = record.workspace
    with (
        journal.scratch(project, workspace) as delivery,
        opened(project, record, "check") as source,
    ):
        source.require_ready()
        changes = source.changes(delivery.folder, only_reads=False)
        trial, checker = changes.forecast(), Checker(project, delivery, changes)
        if trial.conflicts:
            _refuse_obstacles(project, changes, trial, "checked")
        checker.check_merged(trial)
    message = f"check passed on {workspace.name} merged with {trial.into}"
    return Checked(message, workspace.name, True, checker.output)


def _try(project: Project, source: Source, changes: Changes, options: Options) -> Trial:
    trial = changes.trial(options.method, options.message)
    source.refuse_included(trial)
    _refuse_obstacles(project, changes, trial, "merged")
    if trial.is_empty:
        source.refuse_stranded(changes, "merged")
    return trial


def _refuse_obstacles(project: Project, changes: Changes, trial: Trial, verb: str) -> None:
    name, into = changes.workspace.name, changes.scope.into
    clashing, edited = Obstacles.of(project, changes, trial)
    onto = f"--onto {argument(trial.onto)} " if trial.onto else ""
    resolve = f"workpen sync --leave-conflicts {onto}{argument(name)}"
    if into and not trial.onto and clashing:
        advice = f"Merge {into.name} into the main checkout and commit it, then run: {resolve}"
        raise Conflict(
            f"nothing was {verb}, because {name} conflicts with {into.name} in",
            edited | clashing,
            advice,
            trial.into,
        )
    if edited:
        place = into.name if into else "the main checkout"
        then = f"run: {resolve}" if clashing else "merge again"
        raise Conflict(
            f"nothing was {verb}, because {place} has uncommitted changes that are in the way"
            + " or conflict" * bool(clashing - edited),
            edited | clashing,
            f"Commit them or put them aside, then {then}",
            trial.into,
        )
    if clashing:
        raise Conflict(
            f"nothing was {verb}, because {name} conflicts with {trial.into} in",
            clashing,
            f"To resolve that in the workspace, run: {resolve}",
            trial.into,
        )


def _result(source: Source, trial: Trial, output: str = "", *, is_done: bool = True) -> Merged:
    name, into, files = source.name, trial.into, sorted(trial.paths)
    if trial.is_empty:
        return Merged(f"{name} has nothing to merge into {into}", name, "nothing", into)
    revision = trial.revision if is_done else None
    if not is_done:
        message = f"would merge {name} into {into}: {summary(files) or 'no file changes'}"
    elif revision:
        message = f"merged {name} into {into} as {revision[:12]}"
    else:
        message = f"merged {name} into {into}: {len(files)} changed, nothing committed"
    if trial.others:
        message += f"\n  with {counted(len(trial.others), 'other commit')}: {summary(trial.others)}"
    if trial.advice:
        message += f"\n{trial.advice}"
    return Merged(message, name, "merged", into, revision, files, list(trial.others), output)
