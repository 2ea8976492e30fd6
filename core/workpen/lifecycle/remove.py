"""Deciding on a removal, and starting it. The caller holds the claim on the workspace's name."""

from collections.abc import Container
from dataclasses import replace

from workpen.backend.base import IsolationBackend
from workpen.backend.branches import Branching
from workpen.errors import WouldLoseWork, log
from workpen.lifecycle import provision, states, steps
from workpen.model import Status, summary
from workpen.safety import in_use, policy, work
from workpen.store import slots
from workpen.store.project import Project
from workpen.store.records import Record
from workpen.system.cancel import cancelled_by


def remove(
    project: Project, record: Record, force: bool, keep_branch: bool, disregard: Container[int]
) -> None:
    record.workspace.branch_state.keep = keep_branch  # then commits on that branch are not work
    with project.backend(record) as backend:
        status = work.status(record, backend)
        callers = in_use.lineage() if status.users else set()
        others = [u for u in status.users if u.pid not in callers and u.pid not in disregard]
        refusal = policy.refusal(record.workspace.name, replace(status, users=others))
        if refusal and not force:
            raise refusal
        carry_out(project, backend, record, status, force=force)


def carry_out(
    project: Project, backend: IsolationBackend, record: Record, status: Status, force: bool = False
) -> None:
    workspace = record.workspace
    if not force and (inner := slots.names_inside(project.store, workspace.path)):
        raise WouldLoseWork(
            f"{workspace.name} has the workspace {inner[0]} in it; remove that first"
        )
    steps.make_readable(backend, record)
    script = project.trusted("teardown") or record.teardown
    provision.tear_down(record, backend, script, force=force)
    record.forced, record.reasons = force, status.reasons
    with cancelled_by(None):
        states.enter(record, "removing")
        states.advance(project, backend, record)
    if status.other_branches:
        log.warning("%s leaves commits on: %s", workspace.name, summary(status.other_branches))
    if status.branch and status.branch != workspace.branch and isinstance(backend, Branching):
        stays = ", which stays" if backend.branch_tip(workspace, status.branch) else ""
        log.warning("%s was on the branch %s%s", workspace.name, status.branch, stays)


def withdraw(project: Project, record: Record) -> None:
    """Undo a create as if it had failed. A workspace that may hold work goes to the trash."""
    with project.backend(record) as backend:
        status = work.inspect(record, backend)
        if status.holds_work or status.missing:
            carry_out(project, backend, record, status, force=True)
        else:
            record.finished = False
            states.enter(record, "creating")
            steps.delete(project, backend, record)
