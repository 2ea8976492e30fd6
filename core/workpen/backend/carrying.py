"""When a checkout's uncommitted work may be copied into a new workspace."""

from collections.abc import Sequence

from workpen.backend import refusals
from workpen.errors import UsageError
from workpen.model import Workspace


def require_carriable(
    workspace: Workspace, place: str, revision: str, unfinished: Sequence[str]
) -> None:
    """`place` is on `revision`, and in the middle of each of `unfinished`, such as "a merge"."""
    if unfinished:
        raise refusals.busy(place, unfinished[0])
    if revision != workspace.base:
        raise UsageError(f"the work in {place} is on another commit than the new workspace")
