"""Perforce clients for tests, on whichever server P4PORT names."""

import os
import re
import tempfile
from functools import cached_property
from pathlib import Path
from unittest import mock
from urllib.parse import unquote

import P4

from support.p4_standin_merge import Side, merge
from support.shell import write
from workpen.testing import FILES, Checkout
from workpen_backends.p4.encoding import decoded


def p4(folder, *args, form=None):
    """Run a command as the user would in `folder`, and return its records."""
    with P4.P4(cwd=str(folder), exception_level=1, encoding="raw").connect() as connection:
        if form:
            connection.input = form
        return decoded(connection.run(*(os.fsencode(str(arg)) for arg in args)))


def configure(folder, **settings):
    with (folder / ".p4config").open("a") as config:
        config.writelines(f"{name}={value}\n" for name, value in settings.items())


def change_client(folder, **fields):
    form = p4(folder, "client", "-o", P4.P4(cwd=str(folder)).client)[0]
    p4(folder, "client", "-i", form=form | fields)


def file(folder, path="..."):
    return f"//{P4.P4(cwd=str(folder)).client}/{path}"


def opened(folder):
    rows = p4(folder, "opened")
    return {row["clientFile"].split("/", 3)[3]: (row["action"], row["type"]) for row in rows}


def pending(folder):
    rows = p4(folder, "changes", "-l", "-s", "pending", "-c", file(folder).split("/")[2])
    return {row["change"]: row["desc"].strip() for row in rows}


def new_change(folder, description):
    """A pending change, with all the files of the default one."""
    form = p4(folder, "change", "-o")[0]
    form["Description"] = description
    return re.search(r"\d+", p4(folder, "change", "-i", form=form)[0])[0]


def edit(folder, files):
    """Open and write files; None deletes."""
    for path, text in files.items():
        if text is None:
            p4(folder, "delete", file(folder, path))
        elif (folder / path).exists():
            p4(folder, "edit", file(folder, path))
            write(folder, {path: text})
        else:
            write(folder, {path: text})
            p4(folder, "add", "-f", "-I", folder / path)


def move(folder, source, target):
    p4(folder, "edit", file(folder, source))
    p4(folder, "move", file(folder, source), file(folder, target))


def submit(folder, files):
    edit(folder, files)
    p4(folder, "submit", "-d", "Change")


def shelve(folder, files):
    """Leave these changes on a shelf, and nowhere else."""
    edit(folder, files)
    added = [path for path, (action, _) in opened(folder).items() if action == "add"]
    number = new_change(folder, "Shelved")
    p4(folder, "shelve", "-c", number)
    p4(folder, "revert", file(folder))
    for path in added:
        (folder / path).unlink()
    return number


def open_everything(folder):
    """As `p4 reconcile` does, and with the type that each file's mode calls for."""
    for path, (action, _) in opened(folder).items():
        is_there = os.path.lexists(folder / unquote(path, errors="surrogateescape"))
        if action in (("delete",) if is_there else ("add", "edit")):
            p4(folder, "revert", "-k", file(folder, path))
    rows = p4(folder, "fstat", "-Op", file(folder) + "#have")
    synced = {unquote(row["clientFile"].split("/", 3)[3]): row for row in rows}
    held = {unquote(path) for path in opened(folder)}
    rules = P4.P4(cwd=str(folder))
    for path in PerforceCheckout(folder).files(folder).keys() - synced.keys() - held:
        if not rules.is_ignored(str(folder / path)):
            p4(folder, "add", "-f", "-I", folder / path)
    unopened = {path: row for path, row in synced.items() if path not in held}
    states = {row["depotFile"]: row["status"] for row in p4(folder, "diff", "-sl", file(folder))}
    for path, row in unopened.items():
        state, filetype = states[row["depotFile"]], row["headType"]
        if state == "missing":
            p4(folder, "delete", "-k", row["clientFile"])
        elif os.lstat(folder / path).st_mode & 0o100 and filetype in ("text", "binary"):
            p4(folder, "edit", "-k", "-t", f"{filetype}+x", row["clientFile"])
        elif state == "diff":
            p4(folder, "edit", "-k", row["clientFile"])


def submit_everything(folder):
    open_everything(folder)
    for number in sorted({row["change"] for row in p4(folder, "opened")}):
        p4(folder, "submit", *(("-d", "Change") if number == "default" else ("-c", number)))


def make_client(root, depot, *, stream=False, **fields):
    name = f"user-{os.urandom(4).hex()}"
    write(root, {".p4config": f"P4CLIENT={name}\nP4IGNORE=.p4ignore\n"})
    form = p4(root, "client", "-o", name)[0]
    form.update(Root=str(root), View=[f"{depot}/... //{name}/..."], **fields)
    if stream:
        form["Stream"] = depot
    p4(root, "client", "-i", form=form)
    return name


class PerforceCheckout(Checkout):
    metadata = (".p4config",)
    ignored = "notes.db"
    sparse = True

    @classmethod
    def make(cls, parent, *, stream=False):
        """Make `parent/repo`, the root of a client for a new part of the depot."""
        checkout = cls(parent / "repo")
        checkout.stream = stream
        checkout.depot = f"//{'streams' if stream else 'depot'}/{os.urandom(4).hex()}"
        if stream:
            for kind, flavour, name in (
                ("depot", "stream", "streams"),
                ("stream", "mainline", checkout.depot),
            ):
                p4(parent, kind, "-i", form=p4(parent, kind, "-o", "-t", flavour, name)[0])
        checkout.client = make_client(checkout.path, checkout.depot, stream=stream)
        submit(checkout.path, FILES | {".p4ignore": "*.db\nbuild/\n"})
        return checkout

    def state(self):
        form = p4(self.path, "client", "-o", self.client)[0]
        have = p4(self.path, "fstat", "-T", "depotFile,haveRev", f"{file(self.path)}#have")
        config = (self.path / ".p4config").read_text()
        return form["View"], form["Options"], have, p4(self.path, "opened"), config

    def leftovers(self):
        rows = p4(self.path, "clients", "-e", "workpen-*")
        return [row["client"] for row in rows if str(self.path) in row["Description"]]

    def other_work(self):
        def locked(path):
            edit(path, {"README": "locked\n"})
            p4(path, "lock", file(path, "README"))

        def numbered(path):
            edit(path, {"README": "edited\n", "docs/guide.txt": None, "a@b.txt": "added\n"})
            new_change(path, "Half done\n\nand more")

        return {
            "opened only": lambda ws: edit(ws.path, {"README": FILES["README"]}),
            "ignored add": lambda ws: edit(ws.path, {"rows.db": "rows\n"}),
            "moved": lambda ws: move(ws.path, "src/app.txt", "lib/app.txt"),
            "executable": lambda ws: (ws.path / "README").chmod(0o755),
            "locked": lambda ws: locked(ws.path),
            "numbered": lambda ws: numbered(ws.path),
            "empty change": lambda ws: new_change(ws.path, "Planned"),
            "shelf": lambda ws: shelve(ws.path, {"README": "shelved\n"}),
        }

    def commit(self, workspace, files):
        """A submit goes to the team, so an agent's work stays in its open files."""
        with mock.patch.dict(os.environ, workspace.env):
            edit(workspace.path, files)

    def commit_main(self):
        submit_everything(self.path)

    def revert_merge(self):
        p4(self.path, "revert", file(self.path))

    def rename(self, folder, old, new):
        move(folder, old, new)

    def resolve(self, workspace):
        p4(workspace.path, "resolve", "-ay", file(workspace.path))

    def merge_natively(self, base, edit, folder):
        """By a STAND-IN for `p4 sync` and `p4 resolve -am`."""
        make_client(folder, self.depot, stream=self.stream)
        p4(folder, "sync", f"{file(folder)}@{base}")
        before, theirs = self.files(folder), self.files(self.path)
        edit(folder)
        rows = p4(folder, "fstat", "-Ro", file(folder))
        own = {it["depotFile"]: it["movedFile"] for it in rows if it["action"] == "move/delete"}
        p4(folder, "revert", "-k", file(folder))
        submitted = {}
        for path in before.keys() - theirs.keys():
            (log,) = p4(folder, "filelog", f"{self.depot}/{path}")
            for hows, files in zip(log.get("how", ()), log.get("file", ()), strict=True):
                if "moved into" in (hows or ()):
                    submitted[log["depotFile"]] = files[hows.index("moved into")]
        return merge(
            before,
            Side(self.files(folder), self._paths(own)),
            Side(theirs, self._paths(submitted)),
            folder,
        )

    def _paths(self, moves):
        start = len(self.depot) + 1
        return {source[start:]: target[start:] for source, target in moves.items()}

    def update(self, workspace):
        with mock.patch.dict(os.environ, workspace.env):
            p4(workspace.path, "sync", file(workspace.path))

    def twin(self, folder):
        return self.make(folder)

    def land(self, files, message):
        """A merge opens the files in a new change, and submits nothing."""
        edit(self.path, files)
        new_change(self.path, message)

    @cached_property
    def _colleague(self):
        return self.colleague()

    def everyday(self):
        seen = []
        # The colleague goes last, so that the server is ahead of the user afterwards.
        for name, folder in (("user", self.path), ("colleague", self._colleague)):
            write(folder, {"litter": ""})
            everything = file(folder)
            for command in (("reconcile", "-n"), ("clean",), ("sync",)):
                rows = [row for row in p4(folder, *command, everything) if isinstance(row, dict)]
                seen.append(sorted(row["depotFile"].removeprefix(self.depot) for row in rows))
            log = [row["desc"] for row in p4(folder, "changes", "-s", "submitted", everything)]
            submit(folder, {f"{name}-{len(log)}": ""})
            # A published shelf passes to the user's client once its workspace is removed.
            shelves = {row["change"] for row in p4(folder, "changes", "-s", "shelved")}
            changes = [text for number, text in pending(folder).items() if number not in shelves]
            seen += log, opened(folder), changes, self.files(folder)
        return seen

    def stage(self, folder, files):
        edit(folder, files)

    def colleague(self):
        """The root of another client, synced."""
        root = Path(tempfile.mkdtemp(dir=self.path.parent))
        make_client(root, self.depot, stream=self.stream)
        p4(root, "sync", file(root))
        return root

    def advance(self, files):
        submit(self.colleague(), files)

    def shelved(self, number, path):
        target = Path(tempfile.mkdtemp(dir=self.path.parent), "printed")
        p4(self.path, "print", "-q", "-o", target, f"{self.depot}/{path}@={number}")
        return target.read_text()

    def published(self, workspace, path):
        owners = (self.client, workspace.env["P4CLIENT"])
        rows = [r for name in owners for r in p4(self.path, "changes", "-s", "shelved", "-c", name)]
        return self.shelved(max(int(row["change"]) for row in rows), path)
