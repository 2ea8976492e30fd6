"""Seeded random use, with kills, a tiny trash and emptied records. No written byte may be lost."""

import os
import random
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workpen.errors import NameTaken, NotFound, Refused, Unsupported
from workpen.model import Workspace
from workpen.testing.checkout import Checkout, Files, Fixtures, assert_nothing_left, can
from workpen.testing.faults import interrupt

_NAMES = ("one", "two")
_ROUNDS = 50


class RandomUseTests(Fixtures):
    def test_random_use_loses_nothing(self, checkout: Checkout) -> None:
        user = _User(checkout, int(os.environ.get("CONTRACT_SEED", "1")))
        actions = [user.create, user.edit, user.commit, user.merge, user.remove, user.restore]
        actions += [user.create, user.edit, user.sweep, user.warm, user.empty_a_record, user.sync]
        for _ in range(_ROUNDS):
            user.random.choice(actions)()
            user.check()
        assert user.expected, "nothing was made"

        workspaces = user.workspaces
        for workspace in workspaces:
            workspaces.remove(workspace, force=True)
        workspaces.sweep()
        for workspace, files in user.expected.items():
            assert checkout.files(workspaces.restore(workspace).path) == files
            workspaces.remove(workspace, force=True)
        assert_nothing_left(checkout, workspaces)


class _User:
    def __init__(self, checkout: Checkout, seed: int) -> None:
        self.checkout, self.random = checkout, random.Random(seed)
        self.workspaces = checkout.open(**checkout.publishing, trash_max_size="1B")
        self.expected: dict[Workspace, object] = {}

    def check(self) -> None:
        live = list(self.workspaces)
        for workspace in live:
            files = self.checkout.files(workspace.path)
            assert self.expected.setdefault(workspace, files) == files
        kept = {it.id for it in live} | {entry.id for entry in self.workspaces.trash()}
        assert {workspace.id for workspace in self.expected} <= kept

    def create(self) -> None:
        name, ephemeral = self.random.choice(_NAMES), self.random.random() < 0.5
        self._perhaps_killed(lambda: self.workspaces.create(name, ephemeral=ephemeral))

    def remove(self) -> None:
        name, force = self.random.choice(_NAMES), self.random.random() < 0.7
        self._perhaps_killed(lambda: self.workspaces.remove(name, force=force))

    def restore(self) -> None:
        if self.expected:
            workspace = self.random.choice(list(self.expected))
            self._perhaps_killed(lambda: self.workspaces.restore(workspace))

    def sweep(self) -> None:
        self._perhaps_killed(lambda: self.workspaces.sweep(older_than=0))

    def warm(self) -> None:
        self._perhaps_killed(self.workspaces.warm)

    def edit(self) -> None:
        name = self.random.choice([self._new_file(), self.checkout.ignored or "notes.db"])
        self._change(lambda it: (it.path / name).write_bytes(self.random.randbytes(99)))

    def commit(self) -> None:
        self._change(lambda it: self.checkout.commit(it, {self._new_file(): "committed\n"}))

    def merge(self) -> None:
        def merge(workspace: Workspace) -> None:
            before = self._visible(self.checkout.path)
            self._perhaps_killed(lambda: self.workspaces.merge(workspace, message="Land"))
            assert workspace in self.workspaces
            assert self._visible(self.checkout.path) in (
                before,
                before | self._visible(workspace.path),
            )

        self._change(merge)

    def sync(self) -> None:
        def sync(workspace: Workspace) -> None:
            self.checkout.commit_main()
            before = self.checkout.files(workspace.path)
            self._perhaps_killed(lambda: self.workspaces.sync(workspace))
            assert workspace in self.workspaces
            after = self._visible(self.checkout.path) | before
            assert self.checkout.files(workspace.path) in (before, after)

        if can(self.workspaces, "changes"):
            self._change(sync)

    def _visible(self, folder: Path) -> Files:
        files = self.checkout.files(folder)
        return {path: files[path] for path in files if path != self.checkout.ignored}

    def empty_a_record(self) -> None:
        self._change(lambda it: (it.home / "record.json").write_bytes(b""))

    def _new_file(self) -> str:
        return f"{self.random.getrandbits(32):x}.txt"

    def _change(self, action: Callable[[Workspace], object]) -> None:
        if live := list(self.workspaces):
            action(workspace := self.random.choice(live))
            self.expected[workspace] = self.checkout.files(workspace.path)

    def _perhaps_killed(self, operation: Callable[[], object]) -> None:
        def attempt() -> None:
            with suppress(NameTaken, NotFound, Refused, Unsupported):
                operation()

        interrupt(attempt, self.random.randrange(120), "kill")
