"""Keep or remove: the decisions, as pure functions."""

from workpen.backend.names import argument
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
        advice = status.next_steps(argument(name))
        return WouldLoseWork(f"{name} holds work:{reasons}\n{advice}", status)
    return None


def sweepable(status: Status, *, due: bool, merged: bool) -> bool:
    return (due or (merged and status.landed)) and not status.holds_work and not status.in_use
