"""Putting a workspace's work on the server."""

from contextlib import suppress

from workpen.backend import branches
from workpen.backend.delivery import Changes, Pushed
from workpen.delivery import journal
from workpen.delivery.changes import Source, opened
from workpen.delivery.check import Checker
from workpen.errors import CommandFailed, Unreachable, UsageError
from workpen.results import Published
from workpen.store.project import Project
from workpen.store.records import Record


def publish(
    project: Project, record: Record, message: str | None, request: bool, draft: bool
) -> Published:
    workspace = record.workspace
    with (
        journal.holding(project, workspace) as delivery,
        opened(project, record, "publish") as source,
    ):
        source.require_ready()
        changes = source.changes(delivery.folder, only_reads=False)
        source.refuse_stranded(changes, "published")
        source.refuse_included(changes)
        source.require_message(changes, message)
        changes.require_pushable(message)
        if request or draft:
            changes.require_proposable()
            if not changes.paths:
                raise UsageError(f"{workspace.name} has no changes to open a request for")
        changes = _checked(source, Checker(project, delivery, changes), changes, message)

        branch = project.settings["branch_prefix"] + workspace.path.name
        backend, skip = source.backend, changes.scope.skip
        branches.make_for_publish(backend, workspace, branch, skip, message, record.save)
        pushed = _push(changes, message)
        branches.note_published(backend, workspace)
        source.note_delivered(pushed.delivered)
        source.tell_what_stays()
        url = changes.propose(message, is_draft=draft) if request or draft else pushed.url
    return Published(pushed.summary, workspace.name, pushed.branch, pushed.revision, url)


def _checked(source: Source, checker: Checker, changes: Changes, message: str | None) -> Changes:
    """Check before the commit, so that a failure leaves none, and again if that differs."""
    checker.check_alone(changes)
    if changes.needs_commit:
        changes = changes.commit(str(changes.message or message))
        source.refuse_included(changes)
        checker.check_alone(changes)
    elif checker.script and changes.pushes_files:
        source.refuse_rewritten()
    return changes


def _push(changes: Changes, message: str | None) -> Pushed:
    """A connection can break after the server has taken the work."""
    try:
        return changes.push(message)
    except (Unreachable, CommandFailed):
        with suppress(Unreachable, CommandFailed):
            if pushed := changes.find_pushed():
                return pushed
        raise
