"""Merging: the work arrives in the target's client as open files in one pending change."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workpen import Conflict, Snapshot, WorkpenError, log, platform, summary
from workpen_backends.p4 import combine, encoding, filetypes, open_files, trees
from workpen_backends.p4.client import Client, Open
from workpen_backends.p4.content import same
from workpen_backends.p4.landing import FileTrial, require_unchanged
from workpen_backends.p4.merge_recovery import AFTER, BEFORE, Note, moved_on
from workpen_backends.p4.own_work import OwnWork
from workpen_backends.p4.repository import stored
from workpen_backends.p4.trees import Disk


class Merge(FileTrial):
    def __init__(self, work: OwnWork, message: str | None) -> None:
        self._work, self._target = work, work.backend.target(work.scope.into)
        self._description = message or f"Work of the workspace {work.workspace.name}"
        self.root = self._target.root
        self.into = work.scope.into.name if work.scope.into else self._target.name
        self.seen = Snapshot(self.root, work.scope.scratch / BEFORE)
        seen = None if work.scope.only_reads else self.seen
        tree = self._tree = Disk(work.depot, self._target, work.changes, seen)

        outcome = self._outcome = combine.combine(tree, work.items_for(tree))
        self.files = {p: it for p, it in outcome.files.items() if not same(tree.content(p), it)}
        opens = combine.opens(tree, outcome)
        self._opens = {p: how for p, how in opens.items() if self._is_needed(p, how)}
        self.paths = self._opens.keys()
        self.is_empty = not self.paths

        self.unsynced = {item.path for item in work.items if self._is_behind(item)}
        """The conflicts that a `p4 sync` of the target may mend."""
        self._find_obstacles()
        if self.is_empty and not self.conflicts and not work.scope.only_reads:
            self._conclude()

    def _find_obstacles(self) -> None:
        tree, blocked = self._tree, trees.in_the_way(self.root, self.files)
        clashes = {item.path for item in self._outcome.clashes}
        unresolved = {p for p in self.paths if p in tree.opened and tree.opened[p].unresolved}
        self.conflicts = {*clashes, *self.unsynced, *blocked, *unresolved}
        edited = {*tree.opened, *tree.loose} & {*self.files, *self.conflicts}
        self.edited = edited | {p for p in blocked if not any(map(tree.revision, blocked[p]))}

    def _is_needed(self, path: str, how: Open | None) -> bool:
        tree, file = self._tree, self._tree.opened.get(path)
        if path in self.files:
            return True
        if not how:
            return bool(file)
        is_retyped = how.type not in ("", tree.type(path))
        return is_retyped or (not file.acts_like(how) if file else path in tree.loose)

    def _is_behind(self, item: combine.Item) -> bool:
        tree, base = self._tree, item.revision
        if not base:
            return False
        if synced := tree.revision(item.origin):
            clashes = self._outcome.clashes
            return synced.precedes(base) and any(item.origin == it.origin for it in clashes)
        return not tree.depot.was_deleted_after(base)

    def check_out(self, folder: Path) -> None:
        paths = {*self._target.have(), *self._tree.opened}
        if into := self._work.scope.into:
            paths |= self._work.backend.scan(into).paths
        self._work.copy_client(self.root, paths - self.files.keys(), folder)
        self.stage(folder)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        work, tree = self._work, self._tree
        if into := work.scope.into:
            targets = stored(work.workspace).setdefault("targets", [])
            targets += [into.id] * (into.id not in targets)
        items = [item for path, item in self._outcome.items.items() if path in self.paths]
        own = {path for item in items for path in (item.origin, item.path)}
        self._held = {
            path: file
            for path, file in work.found.opened.items()
            if path in own and (file.locked or filetypes.is_exclusive(file.type))
        }
        # Files that share a change are submitted together, so no workspace lands by halves.
        shared = {tree.opened[path].change for path in self.paths if path in tree.opened}
        self.note = Note(
            source=work.workspace.id,
            ledger=str(work.ledger.file),
            token=os.urandom(8).hex(),
            held=self._held,
            have={path: str(tree.have.get(path)) for path in self.paths},
            opened={path: tree.opened[path] for path in self.paths if path in tree.opened},
            change=min(shared, key=lambda it: (len(it), it), default=""),
            description=self._description,
            pending=[change.number for change in self._target.pending()],
        )

    def land(self, staged: Path) -> None:
        work, target, note = self._work, self._target, self.note
        now, was = target.opened(), self._tree.opened
        require_unchanged(
            moved_on(target, note) | {p for p in self.paths if now.get(p) != was.get(p)}
        )
        after = Snapshot(staged, work.scope.scratch / AFTER)
        after.add(self.files)
        for name, snapshot in ((AFTER, after), (BEFORE, self.seen)):
            snapshot.save()
            platform.flush(str(work.scope.scratch / name))

        number = note["change"] or target.new_change(self._description)
        self.write(staged, work.backend.context.start)
        self._let_go()
        open_files.release(target, now, (p for p in now if p in self.paths and not self._opens[p]))
        wanted = {p: self._final(p, how, number) for p, how in self._opens.items() if how}
        if refusal := open_files.arrange(target, wanted):
            raise Conflict(
                f"nothing was merged ({refusal.reason}); the server will not open",
                refusal.paths,
                "To see who has them, run: p4 opened -a. If nobody does, run: p4 sync",
            )
        open_files.lock(target, wanted)
        work.ledger.record(work.items, note["token"])

        if number != "default":
            self.advice = f"To submit it, run: p4 submit -c {number}"
            if note["change"]:
                _describe(target, number, self._description)
        self._conclude()

    def _let_go(self) -> None:
        """Only one client at a time can lock a file, or open an exclusive one."""
        client, held = self._work.client, self._held
        client.run_on((client.file(path) for path in held if held[path].locked), "unlock")
        open_files.release(client, held, (p for p in held if filetypes.is_exclusive(held[p].type)))

    def _conclude(self) -> None:
        """An agent that reverts its files to begin another task must not take back the last."""
        work = self._work
        self.delivered = work.delivered()
        if left := sorted(set(work.ledger.withdrawn(work.changes)) & self._tree.opened.keys()):
            log.warning(
                "%s has dropped what it merged earlier in %s. That stays in %s, until you run"
                " `p4 revert` on those files there",
                work.workspace.name,
                summary(left),
                self.into,
            )

    def _final(self, path: str, how: Open, number: str) -> Open:
        item, own = self._outcome.items.get(path), self._tree.opened.get(path)
        holders = (own, item and self._held.get(item.path))
        return how._replace(change=number, locked=any(it and it.locked for it in holders))


def _describe(client: Client, number: str, more: str) -> None:
    with suppress(WorkpenError):  # the merge stands without it
        form = client.form("change", "-o", number)
        if encoding.is_intact(*form.values()) and more.strip() not in form["Description"]:
            form["Description"] = f"{form['Description'].rstrip()}\n\n{more}"
            client.run("change", "-i", form=form)
