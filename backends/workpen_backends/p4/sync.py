"""Syncing: the files are written first, and then the server is told what the client has.

`p4 sync` and `p4 resolve` can neither be foretold in full nor undone.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from workpen import Snapshot, in_parallel, log, platform, summary, write_atomically
from workpen_backends.p4 import changes, combine, content, open_files, trees
from workpen_backends.p4.client import Client, Open
from workpen_backends.p4.combine import Item, Outcome
from workpen_backends.p4.content import is_file, same
from workpen_backends.p4.landing import FileTrial, refuse_integrations, require_unchanged
from workpen_backends.p4.own_work import OwnWork
from workpen_backends.p4.repository import own_files, stored
from workpen_backends.p4.revisions import Revisions
from workpen_backends.p4.trees import Tree
from workpen_backends.p4.work import note_synced

_WRITTEN = "written"


class Note(TypedDict):
    revisions: Mapping[str, tuple[str | None, str | None]]
    """Each file's old and new revision."""
    release: list[str]
    opens: Mapping[str, Any]
    resolve: list[str]
    """These stay open at their old revision, so that a real sync schedules a resolve."""


class Sync(FileTrial):
    def __init__(self, work: OwnWork, wanted: Revisions, base: str, into: str) -> None:
        self._work, self._base, self.into, self.root = work, base, into, work.client.root
        found, tree = work.found, Tree(work.depot, wanted)
        self._tree, self._marked, self._resolve = tree, list[str](), list[str]()
        self._old = {
            path: revision
            for path in {*found.have, *found.opened}
            if (revision := changes.started_from(found.have, found.opened, path))
        }
        everything = {*self._old, *wanted}
        self._incoming = {p for p in everything if str(self._old.get(p)) != str(wanted.get(p))}
        self.is_empty = not self._incoming
        self.seen = Snapshot(self.root)
        self.seen.add(self._incoming | work.changes.keys())

        items = [it for it in work.items_for(tree) if self._incoming & {it.origin, it.path}]
        outcome = self._outcome = combine.combine(tree, items)
        self.conflicts = {item.path for item in outcome.clashes}
        for item in outcome.clashes:
            self._leave(item, outcome)
        own = {path for item in items for path in (item.origin, item.path)}
        paths = (self._incoming | own) - own_files(work.workspace)
        self.files = {path: tree.content(path) for path in paths} | outcome.files
        self.paths = self.files.keys()
        self.edited = self._in_the_way(paths)
        self._release = sorted(own.union(self.paths) & found.opened.keys())
        refuse_integrations(work.workspace.name, [found.opened[p] for p in self._release], "sync")
        self.advice = "Where both edited a file, mend it and run there: p4 resolve -ay FILE"
        if rest := summary(sorted(self.conflicts - {*self._resolve})):
            self.advice += f"\nThe workspace's add, move or delete stands until you undo it: {rest}"

    def _in_the_way(self, paths: set[str]) -> set[str]:
        """Ignored files, folders, and edits that were made since the work was read."""
        work, old = self._work, self._old
        unknown = {p for p in self.paths if p not in old and p not in work.changes}
        synced = {p: old[p] for p in sorted(paths - unknown - work.changes.keys())}
        ignored = {path for path in unknown if is_file(self.root, path)}
        return {*ignored, *work.client.differing(synced), *trees.in_the_way(self.root, self.files)}

    def _is_submitted(self, path: str) -> bool:
        """Whether the workspace had changed this file, and the depot now has all of that."""
        item, merged = self._outcome.items[path], self._outcome.files[path]
        is_work = item.path != item.origin or not same(item.content, self._work.base(item.origin))
        return (
            is_work and item.path not in self.conflicts and same(merged, self._tree.content(path))
        )

    def _leave(self, item: Item, outcome: Outcome) -> None:
        """Mark a conflict in text. Otherwise the workspace's version stands."""
        tree = self._tree
        source = tree.locate(item.origin, item.revision)
        path = item.path if item.path != item.origin or not item.content else source
        if not tree.content(source) or tree.content(path) or not item.content:
            source = path
        theirs, marked = tree.content(source), None
        if theirs and item.content:
            marked = content.with_markers(item.base, theirs, item.content, tree.depot.scratch)
            if item.origin == path and item.revision and item.revision.precedes(tree.have[source]):
                self._resolve.append(path)
        if marked:
            self._marked.append(path)
        outcome.put(item, source, path, marked or item.content)

    def _opens(self) -> dict[str, Open]:
        """What was opened is opened again, unless the depot now has that very work."""
        tree, outcome, opens = self._tree, self._outcome, {}
        for path, how in combine.opens(tree, outcome).items():
            item = outcome.items[path]
            was = self._work.found.opened.get(item.path)
            if not how or not (was or item.path in self.conflicts):
                continue
            if not self._is_submitted(path) or how.type != tree.type(path):
                opens[path] = how._replace(change=was.change, locked=was.locked) if was else how
        return opens

    def prepare(self, checkout: Callable[[], Path]) -> None:
        stored(self._work.workspace)["marked"] = self._marked
        sides = self._old, self._tree.have
        self.note = Note(
            revisions={p: (_name(sides[0], p), _name(sides[1], p)) for p in sorted(self._incoming)},
            release=[path for path in self._release if path not in self._resolve],
            opens=self._opens(),
            resolve=self._resolve,
        )

    def land(self, staged: Path) -> None:
        work, client = self._work, self._work.client
        have, opened = client.have(), client.opened()
        require_unchanged(
            path
            for path in self.paths
            if (have.get(path), opened.get(path))
            != (work.found.have.get(path), work.found.opened.get(path))
        )
        self.write(staged, work.backend.context.start)
        written = [path for path, it in self.files.items() if it and it.mode != "link"]
        in_parallel(platform.flush, [str(self.root / path) for path in written])
        write_atomically(work.scope.scratch / _WRITTEN, b"", flush=True)
        _tell_server(client, self.note)
        work.workspace.base = self._base
        if any(map(self._is_submitted, self._outcome.files)):
            stored(work.workspace)["landed"] = True
        plain = {
            path: self._tree.have[path]
            for path in written
            if path not in self._outcome.files
            and (self.root / path).stat().st_mtime_ns == (staged / path).stat().st_mtime_ns
        }
        note_synced(work.workspace, plain, work.scope.scratch / _WRITTEN)


def _name(revisions: Revisions, path: str) -> str | None:
    return str(revisions[path]) if path in revisions else None


def recover(client: Client, note: Note, scratch: Path) -> bool:
    """The server hears nothing until all files are written, and from then on the sync stands."""
    if stands := (scratch / _WRITTEN).exists():
        _tell_server(client, note)
    return stands


def _tell_server(client: Client, note: Note) -> None:
    """This may be repeated. A file that somebody has since synced elsewhere is left alone."""
    revisions, opened = note["revisions"], client.opened()
    have = client.have(revisions)
    due = {path: new for path, (old, new) in revisions.items() if _name(have, path) == old}
    if due.keys() - note["resolve"]:
        open_files.release(client, opened, (path for path in note["release"] if path in opened))
    flushed = (
        new or f"{client.file(p)}#none" for p, new in due.items() if p not in note["resolve"]
    )
    client.run_on(flushed, "sync", "-k")
    wanted = {path: Open(*fields) for path, fields in note["opens"].items()}
    unopened = refusal.paths if (refusal := open_files.arrange(client, wanted)) else []
    if refusal:
        log.warning(
            "%s keep their edits, but are not opened: %s", summary(unopened), refusal.reason
        )
    open_files.lock(client, wanted)
    for path in due.keys() & note["resolve"]:
        open_files.attempt(client, "sync", *["-k"] * (path in unopened), str(due[path]))
