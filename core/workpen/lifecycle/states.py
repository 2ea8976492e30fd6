"""The workspace's state machine. A record is saved in a state before that state's action runs."""

import time
from collections.abc import Callable
from typing import NamedTuple

from workpen.backend.base import IsolationBackend
from workpen.lifecycle import provision, steps
from workpen.store.folder_mark import require_mounted
from workpen.store.project import Project
from workpen.store.records import Record, State
from workpen.system.cancel import cancelled_by

Remedy = Callable[[Project, IsolationBackend, Record], State | None]
"""Returns the state to go on from, or None if the record stays in the one that it has."""


class Step(NamedTuple):
    action: Callable[[Project, IsolationBackend, Record], None]
    then: State | None
    if_it_fails: Remedy | None
    after_a_crash: Remedy | None


# A workspace rests in "ready", and in the trash. `create`, `remove` and `restore` start it off in
# "creating", "removing" and "restoring".
STEPS: dict[State, Step] = {
    #                 action           then         if it fails      after a crash
    "creating":  Step(provision.build, "ready",     steps.delete,    steps.abandon),
    "removing":  Step(steps.save,      "detaching", steps.call_off,  steps.call_off),
    "detaching": Step(steps.detach,    "trashed",   steps.turn_back, steps.call_off_or_go_on),
    "trashed":   Step(steps.file_away, None,        None,            None),
    "restoring": Step(steps.put_back,  "ready",     None,            steps.keep_later_edits),
}  # fmt: skip


def advance(project: Project, backend: IsolationBackend, record: Record) -> None:
    """Take steps until the workspace is at rest. The caller holds the claim on its name."""
    while step := STEPS.get(record.state):
        try:
            step.action(project, backend, record)
            if step.then is None:
                return
            enter(record, step.then)
        except BaseException:
            with cancelled_by(None):
                state = step.if_it_fails and step.if_it_fails(project, backend, record)
                if state and STEPS.get(state) is not step:  # a step is retried only by recovery
                    enter(record, state)
                    advance(project, backend, record)
            raise


def resume(project: Project, backend: IsolationBackend, record: Record) -> None:
    """Finish or undo the step in which a process died."""
    require_mounted(record)
    remedy = STEPS[record.state].after_a_crash
    with cancelled_by(None):
        if remedy and (state := remedy(project, backend, record)):
            enter(record, state)
        advance(project, backend, record)


def enter(record: Record, state: State) -> None:
    if state == "ready":
        record.finished, record.used = True, time.time()
        record.forced = record.workspace.branch_state.keep = False
    record.save(state)
