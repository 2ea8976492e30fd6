"""Taking a client off the server, and bringing it back. A shelf is never deleted."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from workpen import CommandFailed, Workspace, argument, is_folder, log, read_json, write_json
from workpen_backends.p4 import create, encoding, open_files, settings
from workpen_backends.p4.client import Client, Open, Pending
from workpen_backends.p4.content import is_file
from workpen_backends.p4.errors import Rejected
from workpen_backends.p4.repository import P4Repository, stored

_IDLE = 86400
"""Seconds for which a client without a record must have been unused before it is deleted."""


class Trash(P4Repository):
    def save(self, workspace: Workspace) -> None:
        client = self.client(workspace)
        if not client.exists():
            return
        opened, stream = client.open_state()
        stream_shelf = _shelve_stream(client, workspace) if stream else ""
        have = {path: str(it) for path, it in client.have().items() if path not in opened}
        have |= {path: f"{f.depot_file}#{f.revision}" for path, f in opened.items() if not f.is_new}
        state = {
            "form": client.form("client", "-o", client.name),
            "have": list(have.values()),
            "opened": opened,
            "pending": client.pending(),
            "stream shelf": stream_shelf,
        }
        write_json(saved_file(workspace), state, flush=True)

    def remove(self, workspace: Workspace) -> None:
        """Shelves pass to the user's client, because a client that owns one cannot be deleted."""
        client, main = self.client(workspace), stored(workspace)["main"]
        if not client.exists():
            return
        opened = client.open_state()
        if opened.files:
            client.run("revert", "-k", "//...")
        if opened.stream:
            client.run("revert", "-So")
        for change in client.pending():
            if not change.shelved:
                _delete_change(client, change.number)
            elif _transfer(client, change.number, main):
                log.warning("the shelf in change %s is now in your client %s", change.number, main)

        if held := client.opened():
            raise CommandFailed(
                f"the server keeps {len(held)} files open in {client.name};"
                f" to see whose they are, run: p4 opened -C {client.name}"
            )
        if left := client.pending():
            numbers = ", ".join(change.number for change in left)
            log.warning("the client %s stays while it owns change %s", client.name, numbers)
        else:
            client.run("client", "-d", client.name)

    def restore(self, workspace: Workspace) -> None:
        client, saved = self.client(workspace), read_json(saved_file(workspace), {})
        if not saved:  # the client was gone before the removal, or the file is damaged
            if is_folder(client.root) and not client.exists():
                _rebuild(self.main, client, workspace)
            return
        form = {key: it for key, it in saved["form"].items() if key not in ("Update", "Access")}
        client.run("client", "-o", client.name)  # teaches P4Python this server's fields
        client.run("client", "-i", form=form | {"Root": str(client.root)})
        main = Client(client.connection, stored(workspace)["main"], workspace.source)
        numbers: dict[str, str] = {}
        for change in (Pending(*fields) for fields in saved["pending"]):
            numbers[change.number] = _restore_change(client, main, change, taken=numbers.values())
        shelf = saved.get("stream shelf")
        if numbers.get(shelf, "default") != "default" and not client.open_state().stream:
            client.run("unshelve", "-s", shelf, "-As")
        if not is_folder(client.root):  # the have list must not claim files that are not there
            return

        opened = {path: Open(*fields) for path, fields in saved["opened"].items()}
        still_open = {f"{file.depot_file}#{file.revision}" for file in client.opened().values()}
        client.run_on((file for file in saved["have"] if file not in still_open), "sync", "-k")
        wanted = {p: f._replace(change=numbers.get(f.change, "default")) for p, f in opened.items()}
        if refusal := open_files.arrange(client, wanted):
            log.warning("%s are back, but not opened: %s", ", ".join(refusal.paths), refusal.reason)
        if any(file.unresolved or file.action != file.plain_action for file in opened.values()):
            log.warning("the files of pending integrations and resolves are back as plain changes")

    def discard(self, workspace: Workspace) -> None:
        saved_file(workspace).unlink(missing_ok=True)

    def tidy(self, known_ids: Collection[str]) -> None:
        """Delete this checkout's idle, empty clients that have neither record nor folder."""
        main, pattern = self.main, f"{settings.CLIENT_PREFIX}*"
        for row in main.run("clients", "-u", main.connection.user, "-e", pattern):
            client = Client(main.connection, row["client"], Path(row["Root"]))
            if (
                client.name.removeprefix(settings.CLIENT_PREFIX) in known_ids
                or time.time() - max(int(row["Access"]), int(row["Update"])) < _IDLE
                or os.path.lexists(client.root)
            ):
                continue
            description = main.form("client", "-o", client.name).get("Description", "")
            if create.origin(main) not in description.splitlines():
                continue
            if client.opened():
                log.warning(
                    "the client %s has open files, but no workspace. To release them, run:"
                    " p4 -c %s revert -k //...",
                    client.name,
                    client.name,
                )
            elif not (client.pending() or client.open_state().stream):
                client.run("client", "-d", client.name)


def saved_file(workspace: Workspace) -> Path:
    return workspace.home / "p4-client.json"


def _rebuild(main: Client, client: Client, workspace: Workspace) -> None:
    """Claim only files that prove to be as in the base, so no merge can undo others' changes."""
    create.make_client(main, client, workspace)
    patterns = create.selection(client, workspace.sparse)
    client.run_on((f"{pattern}@{workspace.base}" for pattern in patterns), "sync", "-k")
    have = client.have()
    present = {path: it for path, it in have.items() if is_file(client.root, path)}
    unproven = sorted((have.keys() - present.keys()) | client.differing(present))
    client.run_on((f"{client.file(path)}#none" for path in unproven), "sync", "-k")
    log.warning(
        "the revisions and open files of %s are not known, so each file that differs from %s"
        " counts as new. To compare them with the depot, run: workpen sync --leave-conflicts %s",
        workspace.name,
        workspace.base,
        argument(workspace.name),
    )


def _shelve_stream(client: Client, workspace: Workspace) -> str:
    """Only a shelf keeps an edit of a stream's spec with the version that it started from."""
    number = client.new_change(f"The stream's spec, as the workspace {workspace.name} edited it")
    client.run("reopen", "-c", number, "-So")
    client.shelve(number, "-As")
    return number


def _delete_change(client: Client, number: str) -> None:
    for job in client.form("change", "-o", number).get("Jobs", ()):
        client.run("fix", "-d", "-c", number, job.split()[0])
    client.run("change", "-d", number)


def _transfer(owner: Client, number: str, to: str) -> bool:
    with suppress(Rejected):
        form = owner.form("change", "-o", number)
        is_idle = form["Status"] == "pending" and not form.get("Files")
        can_pass = is_idle and form["Client"] == owner.name and encoding.is_intact(*form.values())
        if can_pass and owner.run("clients", "-e", to):
            form["Client"] = to
            owner.run("change", "-i", form=form)
            return bool(owner.form("change", "-o", number)["Client"] == to)
    return False


def _restore_change(client: Client, main: Client, change: Pending, taken: Collection[str]) -> str:
    """Return the number that the change has from now on."""
    present = client.pending()
    if any(other.number == change.number for other in present):
        return change.number
    if change.shelved:
        if _transfer(main, change.number, client.name):
            return change.number
        log.warning("change %s was used or deleted since, and is left as it is", change.number)
        return "default"
    for other in present:  # made by a restore that was interrupted
        if other._replace(number=change.number) == change and other.number not in taken:
            return other.number
    return client.new_change(change.description)
