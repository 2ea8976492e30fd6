"""Publishing: all the work goes onto one new shelf."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from workpen import CommandFailed, Delivery, WorkpenError, Workspace
from workpen_backends.p4 import changes
from workpen_backends.p4 import open_files as opening
from workpen_backends.p4 import work as inspection
from workpen_backends.p4.client import Client, Open, Pending


def publish(
    client: Client, workspace: Workspace, skip: Collection[str], message: str | None
) -> Delivery:
    found = inspection.survey(client, workspace)
    work = changes.collect(found, workspace, skip)
    if not work:
        return Delivery(f"{workspace.name} has nothing to shelve")
    # Replacing an earlier shelf could drop the only copy of something.
    number = client.new_change(message or f"Work of the workspace {workspace.name}")
    try:
        _shelve(client, {c.path: c.how._replace(change=number) for c in work}, number)
    except WorkpenError:
        with suppress(WorkpenError):
            _take_back(client, found.opened, number)
        raise
    shelf = inspection.pending_work(Pending(number, "", shelved=True))
    return Delivery(
        f"shelved {workspace.name} in change {number}; to get it, run: p4 unshelve -s {number}",
        [*changes.delivered(client, workspace, found, skip), shelf],
    )


def _shelve(client: Client, wanted: Mapping[str, Open], number: str) -> None:
    if refusal := opening.arrange(client, wanted):
        raise CommandFailed(
            f"nothing was shelved, for the server will not open {', '.join(refusal.paths[:5])}:"
            f" {refusal.reason}\nMove or ignore what does not belong in the depot, and try again"
        )
    client.run("shelve", "-a", "submitunchanged", "-c", number)
    opened, shelved = client.opened(), client.shelved_files(number)
    if left := [p for p in wanted if p not in opened or opened[p].depot_file not in shelved]:
        raise CommandFailed(
            f"the shelf in change {number} lacks {', '.join(left[:5])};"
            f" to see your permissions, run: p4 protects {client.file(left[0])}"
        )


def _take_back(client: Client, before: Mapping[str, Open], number: str) -> None:
    now = client.opened()
    opening.release(client, now, now.keys() - before.keys())
    opening.arrange(client, before)
    client.run("change", "-d", number)  # refused if anything did reach the shelf
