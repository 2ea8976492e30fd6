"""Publishing, on a new shelf each time: replacing one could drop the only copy of something."""

import re
from contextlib import suppress

from workpen import CommandFailed, Pushed, WorkpenError
from workpen_backends.p4 import filetypes, open_files
from workpen_backends.p4.changes import Change
from workpen_backends.p4.client import Pending
from workpen_backends.p4.content import Content, same
from workpen_backends.p4.own_work import OwnWork
from workpen_backends.p4.work import pending_work

_KEYWORD = rb"\$(Id|Header|Date\w*|Change|File|Revision|Author):[^$\n]*\$"


class Shelf:
    def __init__(self, work: OwnWork, message: str | None) -> None:
        self._work, self._client = work, work.client
        self._number = work.client.new_change(
            message or f"Work of the workspace {work.workspace.name}"
        )

    def fill(self) -> Pushed:
        client, number = self._client, self._number
        wanted = {path: it.how._replace(change=number) for path, it in self._work.changes.items()}
        try:
            if refusal := open_files.arrange(client, wanted):
                raise CommandFailed(
                    f"nothing was shelved: the server will not open {', '.join(refusal.paths[:5])}:"
                    f" {refusal.reason}\n"
                    "Move or ignore what does not belong in the depot, and try again"
                )
            client.shelve(number, "-a", "submitunchanged")
            if left := self._lacking():
                raise CommandFailed(
                    f"the shelf in change {number} lacks {', '.join(left[:5])};"
                    f" to see your permissions, run: p4 protects {client.file(left[0])}"
                )
        except WorkpenError:
            with suppress(WorkpenError):
                if self._lacking():
                    self._undo()
            raise
        return self._pushed()

    def find(self) -> Pushed | None:
        return None if self._lacking() else self._pushed()

    def _lacking(self) -> list[str]:
        opened, shelved = self._client.opened(), self._client.shelved_files(self._number)
        paths = self._work.changes
        return [
            path for path in paths if path not in opened or opened[path].depot_file not in shelved
        ]

    def _undo(self) -> None:
        client, before, now = self._client, self._work.found.opened, self._client.opened()
        open_files.release(client, now, now.keys() - before.keys())
        open_files.arrange(client, before)
        client.run("change", "-d", self._number)  # refused if anything did reach the shelf

    def _pushed(self) -> Pushed:
        name, number = self._work.workspace.name, self._number
        return Pushed(
            f"shelved {name} in change {number}; to get it, run: p4 unshelve -s {number}",
            branch=number,
            delivered=[*self._work.delivered(), pending_work(Pending(number, "", shelved=True))],
        )


def holds(work: OwnWork, change: Change) -> bool:
    """Whether the shelf of the change that a file is opened in has that file as it is now."""
    file = work.found.opened[change.path]
    if not (content := work.content(change.path)):
        return file.acts_like(change.how)
    copy = Content.of(work.depot.shelved(file.depot_file, file.change), content.mode)
    if "k" not in filetypes.split(file.type)[1] or content.is_large:
        return same(copy, content)
    return len({re.sub(_KEYWORD, rb"$\1$", it.read()) for it in (copy, content)}) == 1
