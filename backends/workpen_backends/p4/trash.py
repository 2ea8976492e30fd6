"""Taking a client off the server, and bringing it back. A shelf is never deleted."""

import logging
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from workpen import CommandFailed, Workspace, is_folder, read_json, write_json
from workpen_backends.p4 import create as checkout
from workpen_backends.p4 import open_files as opening
from workpen_backends.p4 import settings
from workpen_backends.p4.client import Client, Open, Pending
from workpen_backends.p4.errors import Rejected

log = logging.getLogger("workpen")

_IDLE = 86400
"""Seconds for which a client without a record must have lain unused before it goes."""


def save(client: Client, workspace: Workspace) -> None:
    if not client.exists():
        return
    opened = client.opened()
    have = {path: str(revision) for path, revision in client.have().items() if path not in opened}
    have |= {path: f"{f.depot_file}#{f.revision}" for path, f in opened.items() if not f.is_new}
    state = {
        "form": client.form("client", "-o", client.name),
        "have": list(have.values()),
        "opened": opened,
        "pending": client.pending(),
    }
    write_json(_saved(workspace), state)


def discard(workspace: Workspace) -> None:
    _saved(workspace).unlink(missing_ok=True)


def _saved(workspace: Workspace) -> Path:
    return workspace.home / "p4-client.json"


def remove(client: Client, heir: str) -> None:
    """Shelves pass to the client `heir`, for a client that owns one cannot be deleted."""
    if not client.exists():
        return
    if client.opened():
        client.run("revert", "-k", "//...")
    for change in client.pending():
        if not change.shelved:
            _delete_change(client, change.number)
        elif _hand_over(client, change.number, heir):
            log.warning("the shelf in change %s now belongs to your client %s", change.number, heir)

    if held := client.opened():
        raise CommandFailed(
            f"the server keeps {len(held)} files open in {client.name};"
            f" to see whose they are, run: p4 opened -C {client.name}"
        )
    if left := client.pending():
        numbers = ", ".join(change.number for change in left)
        log.warning("the client %s stays for as long as it owns change %s", client.name, numbers)
    else:
        client.run("client", "-d", client.name)


def _delete_change(client: Client, number: str) -> None:
    for job in client.form("change", "-o", number).get("Jobs", ()):
        client.run("fix", "-d", "-c", number, job.split()[0])
    client.run("change", "-d", number)


def _hand_over(owner: Client, number: str, heir: str) -> bool:
    with suppress(Rejected):
        form = owner.form("change", "-o", number)
        is_idle = form["Status"] == "pending" and not form.get("Files")
        if is_idle and form["Client"] == owner.name and owner.run("clients", "-e", heir):
            form["Client"] = heir
            owner.run("change", "-i", form=form)
            return bool(owner.form("change", "-o", number)["Client"] == heir)
    return False


def restore(client: Client, workspace: Workspace) -> None:
    saved = read_json(_saved(workspace), None)
    if saved is None:  # the client was gone before the removal
        return
    form = {key: value for key, value in saved["form"].items() if key not in ("Update", "Access")}
    client.run("client", "-o", client.name)  # teaches P4Python this server's fields
    client.run("client", "-i", form=form | {"Root": str(client.root)})
    heir = Client(client.connection, workspace.data["main"], workspace.source)
    numbers: dict[str, str] = {}
    for change in (Pending(*fields) for fields in saved["pending"]):
        numbers[change.number] = _revive(client, heir, change, taken=numbers.values())
    if not is_folder(client.root):  # the have list must not claim files that are not there
        return

    opened = {path: Open(*fields) for path, fields in saved["opened"].items()}
    still_open = {f"{file.depot_file}#{file.revision}" for file in client.opened().values()}
    client.run_on((file for file in saved["have"] if file not in still_open), "sync", "-k")
    wanted = {p: f._replace(change=numbers.get(f.change, "default")) for p, f in opened.items()}
    if refusal := opening.arrange(client, wanted):
        log.warning("%s are back, but not opened: %s", ", ".join(refusal.paths), refusal.reason)
    if any(file.unresolved or file.action != file.plain_action for file in opened.values()):
        log.warning("the files of pending integrations and resolves are back as plain changes")


def _revive(client: Client, heir: Client, change: Pending, taken: Collection[str]) -> str:
    """Return the number that the change has from now on."""
    present = client.pending()
    if any(other.number == change.number for other in present):
        return change.number
    if change.shelved:
        if _hand_over(heir, change.number, client.name):
            return change.number
        log.warning("change %s was used or deleted since, and is left as it is", change.number)
        return "default"
    for other in present:  # made by a restore that was interrupted
        if other._replace(number=change.number) == change and other.number not in taken:
            return other.number
    return client.new_change(change.description)


def tidy(main: Client, known_ids: Collection[str]) -> None:
    """Delete the idle, empty clients made for this checkout that have neither record nor folder."""
    pattern = f"{settings.CLIENT_PREFIX}*"
    for row in main.run("clients", "-u", main.connection.user, "-e", pattern):
        client = Client(main.connection, row["client"], Path(row["Root"]))
        if (
            client.name.removeprefix(settings.CLIENT_PREFIX) in known_ids
            or time.time() - max(int(row["Access"]), int(row["Update"])) < _IDLE
            or os.path.lexists(client.root)
        ):
            continue
        description = main.form("client", "-o", client.name).get("Description", "")
        if checkout.origin(main) not in description.splitlines():
            continue
        if client.opened():
            log.warning(
                "the client %s has lost its workspace, but has open files. To release them, run:"
                " p4 -c %s revert -k //...",
                client.name,
                client.name,
            )
        elif not client.pending():
            client.run("client", "-d", client.name)
