"""The revisions on the server: their content, and what became of them."""

from functools import cache, partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from workpen import CommandFailed, checkpoint
from workpen_backends.p4 import filetypes
from workpen_backends.p4.client import DELETIONS, Client, Revision
from workpen_backends.p4.content import Content, Scratch, is_file


class Step(NamedTuple):
    """One revision in a file's history."""

    revision: Revision
    is_deletion: bool
    moved_to: str
    """The depot file that it was then moved to, if any."""


class Depot:
    def __init__(self, client: Client, scratch: Scratch) -> None:
        self._client, self.scratch = client, scratch
        self.content = cache(self._content)
        self.history = cache(self._history)

    def shelved(self, depot_file: str, change: str) -> Path:
        return self._print(f"{depot_file}@={change}")

    def was_deleted_after(self, revision: Revision) -> bool:
        later = self.history(revision.depot_file, int(revision.number) + 1)
        return any(step.is_deletion for step in later)

    def later_names(self, revision: Revision) -> list[str]:
        """The depot files that it was moved to, in turn."""
        names, steps = list[str](), self.history(revision.depot_file, int(revision.number))
        while name := next((it.moved_to for it in steps if it.moved_to not in ("", *names)), ""):
            names.append(name)
            steps = self.history(name, 1)
        return names

    def _content(self, revision: Revision) -> Content:
        """As a sync would write it: line ends, character set and keywords."""
        return Content(partial(self._print, str(revision)), filetypes.mode(revision.type), revision)

    def _history(self, depot_file: str, first: int) -> list[Step]:
        """From the revision numbered `first`, oldest first."""
        steps = []
        for row in self._client.run("filelog", depot_file):
            columns = (row.get(key, ()) for key in ("rev", "action", "type", "how", "file"))
            for number, action, filetype, hows, files in zip_longest(*columns):
                moved_to = dict(zip(hows or (), files or (), strict=True)).get("moved into", "")
                if row["depotFile"] == depot_file and int(number) >= first:
                    revision = Revision(depot_file, number, filetype)
                    steps.append(Step(revision, action in DELETIONS, moved_to))
        return steps[::-1]

    def _print(self, revision: str) -> Path:
        checkpoint()
        file = self.scratch.name()
        self._client.run("print", "-q", "-o", str(file), revision)
        if not is_file(file.parent, file.name):
            raise CommandFailed(f"p4 print gave nothing for {revision}")
        return file
