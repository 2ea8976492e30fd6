"""Keep or remove: the decisions, as pure functions."""

import shlex

from workpen.errors import InUse, Refused, WouldLoseWork
from workpen.model import Status


def refusal(name: str, status: Status) -> Refused | None:
    """Why a removal without force must not happen, if it must not."""
    if status.in_use:
        users = ", ".join(map(str, status.users))
        force = f"workpen remove --force {argument(name)}"
        return InUse(f"{name} is in use by {users}\nWait for that to end, or run: {force}")
    if status.holds_work:
        reasons = "".join(f"\n  {reason}" for reason in status.reasons)
        return WouldLoseWork(f"{name} holds work:{reasons}\n{next_steps(name, status)}", status)
    return None


def next_steps(name: str, status: Status) -> str:
    steps = [f"To move it to the trash, run: workpen remove --force {argument(name)}"]
    if not status.missing and not unsettled(status):
        steps.insert(0, f"To bring it into the main checkout, run: workpen merge {argument(name)}")
    return "\n".join(steps)


def unsettled(status: Status) -> list[str]:
    """Why the work is in no state to be merged or published, if it is not."""
    return Status([work for work in status.work if work.kind in ("operation", "unknown")]).reasons


def due(*, ephemeral: bool, idle: float, older_than: float) -> bool:
    """Whether a sweep may take a workspace for its age. Named ones never grow too old."""
    return ephemeral and idle >= older_than


def sweepable(status: Status, *, due: bool, merged: bool) -> bool:
    return (due or (merged and status.landed)) and not status.holds_work and not status.in_use


def argument(name: str) -> str:
    """A name as it must be typed on the command line."""
    return f"-- {name}" if name.startswith("-") else shlex.quote(name)
