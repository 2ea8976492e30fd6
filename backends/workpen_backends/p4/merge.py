"""Merging: the work arrives in the user's client as one pending change.

Only files that the user has not changed are ever written, so a kill loses nothing of theirs.
Files that are already merged are skipped, so running a killed merge again finishes it.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from workpen import (
    ConfigError,
    Conflict,
    Delivery,
    Unsupported,
    Workspace,
    checkpoint,
    is_folder,
    merge_text,
    write_atomically,
)
from workpen_backends.p4 import changes, filetypes, open_files
from workpen_backends.p4.changes import Change
from workpen_backends.p4.client import Client, Open
from workpen_backends.p4.filetypes import Content
from workpen_backends.p4.work import Inspect, scan


class _Step(NamedTuple):
    path: str
    how: Open
    before: Content | None
    after: Content | None


class _Clash(Exception):
    """This file cannot be merged."""


class Merge(Inspect):
    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        main, client = self.main, self.client(workspace)
        if main.connection.port != client.connection.port:
            raise ConfigError(
                f"{workspace.name} is on {client.connection.port}, but P4PORT is now"
                f" {main.connection.port}; set it back to merge"
            )
        found = scan(client, workspace)
        if any(file.action != file.plain_action for file in found.opened.values()):
            raise Unsupported(
                f"a merge would drop the integration history that is pending in {workspace.name};"
                f" a shelf keeps it. Run: workpen publish {workspace.name}"
            )
        steps = _Planner(main, client, changes.collect(found, workspace, skip)).steps()
        summary = f"{main.name} already has all the unsubmitted work of {workspace.name}"
        if steps:
            checkpoint()
            description = message or f"Work of the workspace {workspace.name}"
            number = _apply(main, client, found.opened, steps, description)
            summary = f"merged {workspace.name} into the pending change {number} of {main.name}"
        return Delivery(summary, self.delivered(workspace, found, skip))


class _Planner:
    """Works out every file's outcome, changing nothing."""

    def __init__(self, main: Client, client: Client, work: Sequence[Change]) -> None:
        self._main, self._client, self._work = main, client, work
        self._have = main.have(change.path for change in work)
        self._opened = main.opened()
        unopened = {path: rev for path, rev in self._have.items() if path not in self._opened}
        on_disk = {path: rev for path, rev in unopened.items() if os.path.lexists(main.root / path)}
        self._clean = on_disk.keys() - main.differing(on_disk)

    def steps(self) -> list[_Step]:
        steps, clashes = [], []
        for change in self._work:
            try:
                if step := self._step(change):
                    steps.append(step)
            except _Clash:
                clashes.append(change.path)
        if clashes:
            raise Conflict(
                "nothing was merged. Submit or shelve your own edits, run `p4 sync` here and in"
                " the workspace, and resolve there; these files are in the way",
                clashes,
            )
        return steps

    def _step(self, change: Change) -> _Step | None:
        """None if the user's client is already as the change would leave it."""
        path, how = change.path, change.how
        if _is_blocked(self._main.root, path):
            raise _Clash
        before, after = filetypes.read(self._main.root / path), self._outcome(change)
        if change.base and how.type == change.base.type:
            how = how._replace(type=self._have[change.origin].type)
        file, have = self._opened.get(path), self._have.get(path)
        is_untouched = not file and (path in self._clean if have else before is None)

        if before != after and not is_untouched:
            raise _Clash
        if file:
            if not file.acts_like(how) or how.type not in ("", file.type):
                raise _Clash
            return None
        if have and is_untouched and before == after and not how.partner:
            return None if how.type in ("", have.type) else _Step(path, how, before, after)
        if have and how.is_new:  # somebody has submitted another file by that name
            raise _Clash
        return _Step(path, how, before, after)

    def _outcome(self, change: Change) -> Content | None:
        theirs = None if change.is_removal else filetypes.read(self._client.root / change.path)
        if change.base is None:
            return theirs
        ours = self._have.get(change.origin)
        if ours is None or ours.depot_file != change.base.depot_file:
            raise _Clash
        if ours.number == change.base.number:
            return theirs
        if change.how.action == "move/delete":  # its content is merged at the other end
            return None
        if len({change.base.type, ours.type, change.how.type or ours.type}) == 3:  # both retyped
            raise _Clash
        return _three_way(self._client.content(change.base), self._main.content(ours), theirs)


def _three_way(base: Content, ours: Content, theirs: Content | None) -> Content | None:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if theirs is None or base.is_link or ours.is_link or theirs.is_link:
        raise _Clash
    data = merge_text(base.data, ours.data, theirs.data)
    if data is None:
        raise _Clash
    changed_mode = theirs if theirs.is_executable != base.is_executable else ours
    return changed_mode._replace(data=data)


def _is_blocked(root: Path, path: str) -> bool:
    """Whether something other than a file is at `path`, or other than a folder above it."""
    target = root / path
    above = (root / parent for parent in Path(path).parents[:-1])
    if any(os.path.lexists(folder) and not is_folder(folder) for folder in above):
        return True
    return target.exists() and not (target.is_symlink() or target.is_file())


def _apply(
    main: Client, client: Client, held: Mapping[str, Open], steps: Sequence[_Step], text: str
) -> str:
    with ExitStack() as undo:
        # Only one client at a time can have such a file open.
        if exclusive := [path for path, file in held.items() if filetypes.is_exclusive(file.type)]:
            undo.callback(open_files.arrange, client, held)
            open_files.release(client, held, exclusive)
        number = main.new_change(text)
        undo.callback(main.run, "change", "-d", number)
        undo.callback(main.run, "revert", "-k", "-c", number, "//...")
        for step in steps:
            _carry_out(main.root, step, undo)
        wanted = {step.path: step.how._replace(change=number) for step in steps}
        if refusal := open_files.arrange(main, wanted):
            raise Conflict(
                f"nothing was merged ({refusal.reason}); the server will not open", refusal.paths
            )
        undo.pop_all()
    return number


def _carry_out(root: Path, step: _Step, undo: ExitStack) -> None:
    target = root / step.path
    if filetypes.read(target) != step.before:
        raise Conflict("nothing was merged. Try again; this changed during the merge", [step.path])
    if step.before is None and step.after is None:
        return
    for parent in reversed(Path(step.path).parents[:-1]):
        if not (root / parent).exists():
            (root / parent).mkdir()
            undo.callback(_remove_if_empty, root / parent)
    mode = target.lstat().st_mode & 0o777 if step.before else 0
    _put(target, step.after, 0o777 if step.after and step.after.is_executable else 0o666)
    undo.callback(_put_back, target, step, mode)


def _put_back(target: Path, step: _Step, mode: int) -> None:
    if filetypes.read(target) == step.after:  # or else the user has edited it since
        _put(target, step.before, mode)


def _put(target: Path, content: Content | None, mode: int) -> None:
    if content and not content.is_link:
        write_atomically(target, content.data, mode)
        return
    target.unlink(missing_ok=True)
    if content:
        target.symlink_to(os.fsdecode(content.data))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
