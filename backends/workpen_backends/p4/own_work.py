"""A workspace's work with its content, ready to be shown or merged."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from workpen import Scope, Work, Workspace, checkpoint, copy_file
from workpen_backends.p4 import changes, filetypes, settings
from workpen_backends.p4.changes import Change
from workpen_backends.p4.combine import Item
from workpen_backends.p4.content import Content, Scratch, is_file
from workpen_backends.p4.create import config_values
from workpen_backends.p4.depot import Depot
from workpen_backends.p4.ledger import Ledger
from workpen_backends.p4.repository import own_files, stored
from workpen_backends.p4.trees import Tree
from workpen_backends.p4.work import Inspect


class OwnWork:
    def __init__(self, backend: Inspect, workspace: Workspace, scope: Scope) -> None:
        self.backend, self.workspace, self.scope = backend, workspace, scope
        self.client, self.found = backend.client(workspace), backend.scan(workspace)
        self.depot = Depot(self.client, Scratch(scope.scratch))
        self.changes = {it.path: it for it in changes.collect(self.found, workspace, scope.skip)}

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.workspace)

    @cached_property
    def items(self) -> list[Item]:
        return [self.item(it) for it in self.changes.values() if it.how.action != "move/delete"]

    def items_for(self, tree: Tree) -> list[Item]:
        return [self.ledger.advance(tree, item) for item in self.items]

    def item(self, change: Change) -> Item:
        """Unless only reading, it has a copy of the file, so the agent may go on writing."""
        filetype, revision, content = change.how.type, change.base, None
        if not change.is_removal:
            file = self.client.root / change.path
            if not self.scope.only_reads:
                copy_file(file, file := self.depot.scratch.name())
            mode = filetypes.mode(filetype) if filetype else filetypes.mode_on_disk(file)
            content = Content.of(file, mode)
            content.is_binary = filetypes.split(filetype)[0] == "binary"
        if revision and not (content and filetypes.differ_beyond_mode(filetype, revision.type)):
            filetype = ""
        base = revision and self.depot.content(revision)
        return Item(change.origin, revision, change.path, content, filetype, change.origin, base)

    def base(self, path: str) -> Content | None:
        revision = changes.started_from(self.found.have, self.found.opened, path)
        return revision and self.depot.content(revision)

    def content(self, path: str) -> Content | None:
        """The base with the work applied, and without what stays behind."""
        return self.item(self.changes[path]).content if path in self.changes else self.base(path)

    def delivered(self) -> list[Work]:
        """What a delivery covers, in the form that it has afterwards."""
        paths, now = self.found.paths - set(self.scope.skip), self.backend.inspect(self.workspace)
        return [
            it
            for it in now.work
            if (it in self.scope.work if it.kind == "staged" else it.subject in paths)
        ]

    def copy_client(self, root: Path, paths: Iterable[str], folder: Path) -> None:
        """Make a folder for `check`, in which `p4` finds no client to act on."""
        folder.mkdir()
        for path in sorted(set(paths) - own_files(self.workspace)):
            checkpoint()
            if is_file(root, path):
                Content.of(root / path, filetypes.mode_on_disk(root / path)).write(folder / path)
        values = config_values(self.workspace) | {"P4CLIENT": settings.NO_CLIENT}
        settings.write(folder / stored(self.workspace)["config"], values)
