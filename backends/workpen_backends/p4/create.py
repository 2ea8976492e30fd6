"""Making a workspace: fixing the base, making its client, and syncing."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

from workpen import (
    CommandFailed,
    Cone,
    ConfigError,
    Progress,
    UsageError,
    WorkpenError,
    Workspace,
    request_number,
    write_atomically,
)
from workpen_backends.p4 import encoding, errors, settings, work
from workpen_backends.p4.client import Client
from workpen_backends.p4.errors import Rejected
from workpen_backends.p4.repository import P4Repository, Stored, stored

_BASES = "give fresh, head, a submitted changelist, a label or '#N' for a shelf"
_NO_LABEL = re.compile(r"^$|^-|[@#*%,\s]|\.\.\.")

# Files are writable, because agents do not run `p4 edit`. A sync never overwrites an edit.
_OPTIONS = {
    "noallwrite": "allwrite",
    "clobber": "noclobber",
    "locked": "unlocked",
    "normdir": "rmdir",
    "altsync": "noaltsync",
}


class Create(P4Repository):
    @property
    def _here(self) -> Client:
        """The client that the operation was started in."""
        inside = self.context.inside
        return self.client(inside) if inside and inside.backend == "p4" else self.main

    def resolve(self, base: str) -> str:
        """A changelist's number, or a label."""
        main = self.main
        if (shelf := request_number(base)) is not None:
            if not (base.startswith("#") and _status(main, str(shelf)) == "pending"):
                raise UsageError(f"{base!r} is no pending changelist; {_BASES}")
            if not main.shelved_files(str(shelf)):
                raise UsageError(f"change {shelf} has no shelved files; run: p4 shelve -c {shelf}")
            base = "fresh"
        if base in ("fresh", "head"):
            client, limit = (main, "") if base == "fresh" else (self._here, "#have")
            latest = client.latest_change(client.everything + limit)
            if not latest:
                step = "sync" if limit else "submit"
                raise UsageError(f"the client {client.name} has no files yet; first run: p4 {step}")
            return str(latest)
        name = base.removeprefix("@")
        if re.fullmatch("[0-9]+", name):
            exists = _status(main, name) == "submitted"
        else:
            exists = not _NO_LABEL.search(name) and bool(main.run("labels", "-e", name))
        if exists:
            return name
        raise UsageError(f"{base!r} is no submitted changelist or label; {_BASES}")

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        main = self.main
        if workspace.path.is_relative_to(main.root):
            raise ConfigError(
                f"{workspace.path.parent} is inside the root of your client {main.name}, where"
                f" `p4 clean` would delete workspaces; set `root` to a folder outside {main.root}"
            )
        name = settings.CLIENT_PREFIX + workspace.id
        port, user = main.connection.port, main.connection.user
        config = settings.require_config_name()
        workspace.branch = None
        # A have list can mix revisions, which no changelist's number expresses.
        revision = self._here.name if workspace.requested == "head" else workspace.base
        workspace.data |= Stored(
            client=name,
            port=port,
            user=user,
            config=config,
            main=main.name,
            revision=revision,
            since=main.latest_change(),
        )
        workspace.env |= _identity(workspace) | {
            "P4CONFIG": config,
            "PWD": str(workspace.path),  # p4 looks for its P4CONFIG file from here
            settings.MAIN_CLIENT: main.name,
        }

    def create(self, workspace: Workspace) -> None:
        context, client = self.context, self.client(workspace)
        workspace.path.mkdir()
        make_client(self.main, client, workspace)
        revision, config = stored(workspace)["revision"], stored(workspace)["config"]
        files = [f"{pattern}@{revision}" for pattern in selection(client, workspace.sparse)]
        done = count(1)
        _sync(
            client,
            files,
            context.options["threads"],
            lambda: context.progress(Progress("checking out", next(done))),
        )
        have = client.have()
        absent = [path for path in have if not os.path.lexists(client.root / path)]
        due = (row["depotFile"] for row in client.run("sync", "-n", *files))
        if left := absent or [it for it in due if not settings.is_settings_file(it, config)]:
            raise CommandFailed(f"p4 sync left out {len(left)} files, such as {left[0]}; try again")
        _write_config(workspace, list(have))
        work.note_synced(workspace, have, workspace.path / config)
        if (shelf := request_number(workspace.requested)) is not None:
            _unshelve(client, str(shelf))
            _write_config(workspace, list(client.opened()))
            work.note_unshelved(client, workspace)

    def ignore_links(self, workspace: Workspace, paths: Sequence[str]) -> None:
        """Our file comes first in P4IGNORE, so that no `!` rule of the user's overrides it."""
        stored(workspace)["links"] = list(paths)
        rules = "".join(f"/{path}\n" for path in (settings.LINKS_FILE, *paths))
        write_atomically(workspace.path / settings.LINKS_FILE, os.fsencode(rules))
        files = filter(None, (settings.LINKS_FILE, self.main.connection.ignore_files))
        config = workspace.path / stored(workspace)["config"]
        settings.write(config, settings.read(config) | {"P4IGNORE": ";".join(files)})


def _status(main: Client, change: str) -> str | None:
    try:
        return str(main.form("change", "-o", change)["Status"])
    except Rejected as error:
        if errors.UNKNOWN_CHANGE in error.ids:
            return None
        raise


def _identity(workspace: Workspace) -> dict[str, str]:
    data = stored(workspace)
    return {"P4CLIENT": data["client"], "P4PORT": data["port"], "P4USER": data["user"]}


def origin(main: Client) -> str:
    """The line in a client's description that says which checkout it was made for."""
    return f"Made by workpen for {main.connection.host}:{main.root}"


def make_client(main: Client, client: Client, workspace: Workspace) -> None:
    template = main.form("client", "-o", main.name)
    stream = template.get("Stream")
    form = main.form(
        "client", "-o", *(("-S", stream) if stream else ("-t", main.name)), client.name
    )
    for field in ("LineEnd", "SubmitOptions", "StreamAtChange" if stream else "ChangeView"):
        if field in template:
            form[field] = template[field]
    if "LimitView" in template:  # in depot syntax or in the client's
        old, new = (f"//{name}/" for name in (template["Client"], client.name))
        form["LimitView"] = [line.replace(old, new) for line in template["LimitView"]]
    # A stream's view is not taken from the form.
    views = ("LimitView",) if stream else ("View", "ChangeView", "LimitView")
    if not encoding.is_intact(*(form.get(field, []) for field in views)):
        raise ConfigError(
            f"the view of {main.name} cannot be copied, because it has a name that is not UTF-8;"
            f" to put a wildcard in that name's place, run: p4 client {main.name}"
        )
    # Without a host, an agent in a container can use it too.
    for field in ("Host", "AltRoots"):
        form.pop(field, None)
    if "Type" in form:
        form["Type"] = "writeable"
    form["Root"] = str(client.root)
    form["Description"] = f"{origin(main)}\nWorkspace {workspace.name}\n"
    form["Options"] = " ".join(_OPTIONS.get(word, word) for word in template["Options"].split())
    client.run("client", "-i", form=form)
    # A trigger may rewrite the form, and a sync must not write anywhere else.
    if (root := client.form("client", "-o", client.name)["Root"]) != str(client.root):
        raise WorkpenError(
            f"the server changed the new client's root to {root}; set `root` to a folder it accepts"
        )


def selection(client: Client, sparse: Sequence[str]) -> list[str]:
    """The chosen folders, and the files directly in each folder above them.

    The view stays whole: a stream's cannot be narrowed, and `p4 sync` can fetch more later.
    """
    if not sparse:
        return [client.everything]
    whole, above = Cone.of(sparse)
    shallow = [client.file(f"{folder}/".lstrip("/")) + "*" for folder in above]
    return shallow + [f"{client.file(folder)}/..." for folder in whole]


def _sync(client: Client, files: Sequence[str], threads: int, each: Callable[[], None]) -> None:
    """Settings files in the depot may be left out, as they are from the user's own sync."""
    run = partial(client.connection.run, client.name, "sync", each=each)
    if threads > 1 and client.connection.allows_threads:
        # Without a flag, the server may use a number of threads that it does allow.
        for flags in ([f"--parallel=threads={threads}"], []):
            try:
                run(*flags, *files)
                return
            except Rejected as error:
                if errors.PROTECTED in error.ids:  # that thread may have left other files too
                    break
                if not error.ids & errors.PARALLEL_REFUSED:
                    raise
    try:
        run("--parallel=0", *files)
    except Rejected as error:
        if error.ids != {errors.PROTECTED}:
            raise


def _write_config(workspace: Workspace, from_depot: Sequence[str]) -> None:
    """Have p4 use the new client anywhere in the workspace, with the user's other settings."""
    name = stored(workspace)["config"]
    for path in from_depot:
        if path.endswith(f"/{name}") and "P4CLIENT" in settings.read(workspace.path / path):
            raise ConfigError(
                f"{path} in the depot sets P4CLIENT, so p4 would use that client in the"
                " workspace; take the line out, or leave the file out of your client's view"
            )
    settings.write(workspace.path / name, config_values(workspace))


def config_values(workspace: Workspace) -> dict[str, str]:
    values = settings.inherited(workspace.source) | _identity(workspace)
    if values.get("P4CLIENTPATH", settings.variable("P4CLIENTPATH")):
        values["P4CLIENTPATH"] = str(workspace.path)
    return values


def _unshelve(client: Client, change: str) -> None:
    # A shelf may also hold an edit of the stream's spec, which would change the view.
    is_stream = "Stream" in client.form("client", "-o", client.name)
    only_files = ("-Af", client.everything) if is_stream else ()
    # `-f`, because all files are writable. None is edited yet.
    client.run("unshelve", "-s", change, "-f", *only_files)
    opened = {file.depot_file for file in client.opened().values()}
    if left := sorted(set(client.shelved_files(change)) - opened):
        raise CommandFailed(
            f"{len(left)} files of change {change}, such as {left[0]}, cannot be unshelved:"
            f" they are outside your view or held by somebody. See: p4 opened -a {left[0]}"
        )
