"""Showing a workspace's changes, and putting them on a new shelf."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from workpen import CommandFailed, Delivery, WorkpenError, Workspace, file_diff
from workpen_backends.p4 import changes, filetypes, open_files
from workpen_backends.p4.client import Client, Open, Pending
from workpen_backends.p4.work import Inspect, pending_work, scan


class Deliver(Inspect):
    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        client, sections = self.client(workspace), []
        for change in changes.collect(scan(client, workspace), workspace, skip):
            old = client.content(change.base) if change.base and not change.how.is_new else None
            new = None if change.is_removal else filetypes.read(client.root / change.path)
            texts = (content.data if content else None for content in (old, new))
            sections.append(file_diff(change.path, *texts))
        return b"".join(sections)

    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        client = self.client(workspace)
        found = scan(client, workspace)
        wanted = changes.collect(found, workspace, skip)
        if not wanted:
            return Delivery(f"{workspace.name} has nothing to shelve")
        # Replacing an earlier shelf could drop the only copy of something.
        number = client.new_change(message or f"Work of the workspace {workspace.name}")
        try:
            _shelve(client, {c.path: c.how._replace(change=number) for c in wanted}, number)
        except WorkpenError:
            with suppress(WorkpenError):
                _undo(client, found.opened, number)
            raise
        shelf = pending_work(Pending(number, "", shelved=True))
        return Delivery(
            f"shelved {workspace.name} in change {number}; to get it, run: p4 unshelve -s {number}",
            [*self.delivered(workspace, found, skip), shelf],
        )


def _shelve(client: Client, wanted: Mapping[str, Open], number: str) -> None:
    if refusal := open_files.arrange(client, wanted):
        raise CommandFailed(
            f"nothing was shelved: the server will not open {', '.join(refusal.paths[:5])}:"
            f" {refusal.reason}\nMove or ignore what does not belong in the depot, and try again"
        )
    client.run("shelve", "-a", "submitunchanged", "-c", number)
    opened, shelved = client.opened(), client.shelved_files(number)
    if left := [p for p in wanted if p not in opened or opened[p].depot_file not in shelved]:
        raise CommandFailed(
            f"the shelf in change {number} lacks {', '.join(left[:5])};"
            f" to see your permissions, run: p4 protects {client.file(left[0])}"
        )


def _undo(client: Client, before: Mapping[str, Open], number: str) -> None:
    now = client.opened()
    open_files.release(client, now, now.keys() - before.keys())
    open_files.arrange(client, before)
    client.run("change", "-d", number)  # refused if anything did reach the shelf
