"""What the core asks of Perforce for diff, check, conflicts, merge, sync and publish."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from workpen import (
    Changes,
    ConfigError,
    Conflict,
    Method,
    Pushed,
    Scope,
    Trial,
    UsageError,
    Work,
    Workspace,
    overlapping,
    request_number,
)
from workpen_backends.p4 import combine, content, merge_recovery, revisions, settings, shelf, sync
from workpen_backends.p4.content import Content
from workpen_backends.p4.landing import refuse_integrations
from workpen_backends.p4.merge import Merge
from workpen_backends.p4.own_work import OwnWork
from workpen_backends.p4.repository import stored
from workpen_backends.p4.trees import Disk, Recorded
from workpen_backends.p4.work import Inspect


class Deliver(Inspect):
    def changes(self, workspace: Workspace, scope: Scope) -> Changes:
        return P4Changes(OwnWork(self, workspace, scope))

    def recover(self, workspace: Workspace | None, note: Any, scratch: Path) -> bool | None:
        target = self.target(workspace)
        if "source" not in note:
            return sync.recover(target, note, scratch)
        source = next((it for it in self.context.live() if it.id == note["source"]), None)
        client = self.client(source) if source else None
        return merge_recovery.recover(target, client, note, scratch)

    def behind(self, workspace: Workspace) -> int | None:
        if not self.shares_server(workspace):
            return None
        return revisions.count_behind(self.main, workspace, self.scan(workspace).have)

    def undelivered(self, workspace: Workspace, delivered: Sequence[Work]) -> Collection[Work]:
        files = [it for it in delivered if it.kind in ("changed", "untracked", "lock")]
        with tempfile.TemporaryDirectory(prefix="workpen-") as folder:
            work = OwnWork(self, workspace, Scope(None, (), (), Path(folder), only_reads=True))
            missing = self._missing(work, {it.subject for it in files} & work.changes.keys())
        return [it for it in files if it.subject in missing]

    def _missing(self, work: OwnWork, paths: set[str]) -> set[str]:
        """Those of `paths` whose work is in no target of a merge, and on no shelf."""
        ids = stored(work.workspace).get("targets", ())
        targets = (
            [(Disk, self.client(it)) for it in self.context.live() if it.id in ids] if ids else []
        )
        if self.shares_server(work.workspace):
            targets.append((Recorded, self.main))
        for kind, client in targets:
            if paths:
                tree = kind(work.depot, client, paths)
                paths = {p for p in paths if not combine.holds(tree, work.item(work.changes[p]))}
        opened = {path: work.found.opened[path] for path in paths if path in work.found.opened}
        shelved = cache(work.client.shelved_files)
        return paths - {
            path
            for path, file in opened.items()
            if file.change != "default"
            and file.depot_file in shelved(file.change)
            and shelf.holds(work, work.changes[path])
        }


class P4Changes(Changes):
    pushes_files = True

    def __init__(self, work: OwnWork) -> None:
        super().__init__(work.workspace, work.scope)
        self.work, self._backend = work, work.backend
        self._shelf: shelf.Shelf | None = None

    @property
    def paths(self) -> Collection[str]:
        return self.work.changes.keys()

    @property
    def check_variables(self) -> Mapping[str, str]:
        return {"P4CLIENT": settings.NO_CLIENT}

    def ignored(self) -> Collection[str]:
        return self.work.found.ignored

    def diff(self, paths: Sequence[str], against: Self | None) -> bytes:
        work, old = self.work, against.work.content if against else self._in_common
        touched = {*work.changes, *(against.work.changes if against else ())}
        if paths and "." not in paths:
            touched = {it for it in touched if f"{it}/".startswith(tuple(f"{p}/" for p in paths))}
        return b"".join(content.diff(it, old(it), work.content(it)) for it in sorted(touched))

    def _in_common(self, path: str) -> Content | None:
        """The file as an earlier merge left it, if the target still has that; else its base."""
        return self._merged[path] if path in self._merged else self.work.base(path)

    @cached_property
    def _merged(self) -> dict[str, Content | None]:
        work, found = self.work, dict[str, Content | None]()
        if work.ledger.file.exists() and self._backend.shares_server(self.workspace):
            tree = Disk(work.depot, self._backend.target(self.scope.into), set(work.changes))
            for item, advanced in zip(work.items, work.items_for(tree), strict=True):
                if advanced is not item:
                    found |= {item.origin: None, advanced.base_path: advanced.base}
        return found

    def trial(self, method: Method, message: str | None) -> Trial:
        """There are no commits, so all methods are the same."""
        name = self.workspace.name
        refuse_integrations(name, self.work.found.opened.values(), "merge")
        merge = self._merge(message)
        if merge.unsynced:
            update = f"workpen sync --onto fresh {merge.into}" if self.scope.into else "p4 sync"
            raise Conflict(
                f"nothing was merged, because {name} has newer files than {merge.into}, and"
                " conflicts with it in",
                merge.conflicts,
                f"Run `{update}` in {merge.root}, then merge again",
            )
        return merge

    def forecast(self) -> Trial:
        return self._merge(None)

    def _merge(self, message: str | None) -> Merge:
        self._require_same_server()
        return Merge(self.work, message)

    def conflicts_with(self, other: Self) -> Collection[str]:
        work, shared = self.work, overlapping(self.paths, other.paths)
        tree = Disk(work.depot, other.work.client, shared)
        items = [it for it in work.items_for(tree) if shared & {it.origin, it.path}]
        return {it.path for it in combine.combine(tree, items).clashes} | (shared - {*other.paths})

    def sync_trial(self, onto: str | None, leave_conflicts: bool) -> Trial:
        self._require_same_server()
        # What stays behind in a merge is still an edit that a sync has to keep.
        work = OwnWork(self._backend, self.workspace, self.scope._replace(skip=()))
        main, have = self._backend.main, work.found.have
        if onto is None or onto == "head":
            wanted, level = revisions.following(main, self.workspace, have)
            return sync.Sync(work, wanted, str(level), main.name)
        if request_number(onto) is not None:
            raise UsageError(f"a shelf is no base to sync to; run there: p4 unshelve -s {onto[1:]}")
        base, is_chosen = self._backend.resolve(onto), revisions.selector(self.workspace, have)
        wanted = {path: it for path, it in work.client.files_at(base).items() if is_chosen(path)}
        return sync.Sync(work, wanted, base, f"@{base}")

    def check_out(self, folder: Path) -> None:
        work = self.work
        others = work.found.paths - work.changes.keys()
        work.copy_client(work.client.root, {*work.found.have, *work.changes} - others, folder)
        for path in others:
            if base := work.base(path):
                base.write(folder / path)

    def push(self, message: str | None) -> Pushed:
        if not self.work.changes:
            return Pushed(f"{self.workspace.name} has nothing to shelve")
        self._shelf = shelf.Shelf(self.work, message)
        return self._shelf.fill()

    def find_pushed(self) -> Pushed | None:
        return self._shelf.find() if self._shelf else None

    def _require_same_server(self) -> None:
        if not self._backend.shares_server(self.workspace):
            raise ConfigError(
                f"{self.workspace.name} is on {self.work.client.connection.port}, but P4PORT is"
                f" now {self._backend.main.connection.port}; set it back, and try again"
            )
