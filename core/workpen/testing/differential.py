"""Seeded random edits on both sides, merged by workpen and by the VCS's own commands."""

import os
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

from workpen.errors import Conflict
from workpen.manager import Workspaces
from workpen.model import Workspace
from workpen.testing.checkout import Checkout, Files, Fixtures, need

_Edit = Callable[[Path], object]
_DEFAULTS = {"SEED": 1, "ROUNDS": 12}


class DifferentialTests(Fixtures):
    def test_merge_and_sync_agree_with_the_native_tool(
        self, checkout: Checkout, workspaces: Workspaces, tmp_path: Path
    ) -> None:
        need(workspaces, "changes")
        first, count = (int(os.environ.get(f"CONTRACT_{it}", n)) for it, n in _DEFAULTS.items())
        outcomes = set()
        for seed in range(first, first + count):
            editor = _Editor(checkout, seed)
            editor.lay_out()
            checkout.commit_main()
            merged, synced = (workspaces.create(f"{it}{seed}", base="head") for it in "ms")
            base, agent = checkout.files(checkout.path), editor.some_edits()
            editor.some_edits()(checkout.path)
            checkout.commit_main()
            expected = checkout.merge_natively(merged.base, agent, tmp_path / f"native{seed}")
            outcomes.add(expected is None)
            agent(merged.path)
            agent(synced.path)
            _compare_diff(checkout, workspaces, merged, base)
            _compare_sync(checkout, workspaces, synced, expected)
            workspaces.remove(synced, force=True)
            _compare_merge(checkout, workspaces, merged, expected)
            workspaces.remove(merged, force=True)
        assert outcomes == {True, False} or count < 8, "these seeds try only one outcome"


def _compare_diff(
    checkout: Checkout, workspaces: Workspaces, workspace: Workspace, base: Files
) -> None:
    now, diff = checkout.files(workspace.path), workspaces.diff(workspace)
    changed = {path for path in {*base, *now} if base.get(path) != now.get(path)}
    shown = {it.path for it in diff.files}
    renamed = {path for path in changed - shown if f"\nrename from {path}\n" in str(diff)}
    assert shown | renamed == changed, workspace.name


def _compare_sync(
    checkout: Checkout, workspaces: Workspaces, workspace: Workspace, expected: Files | None
) -> None:
    before = checkout.files(workspace.path)
    if expected is None:
        with pytest.raises(Conflict):
            workspaces.sync(workspace)
    else:
        workspaces.sync(workspace)
    assert checkout.files(workspace.path) == (expected or before), workspace.name


def _compare_merge(
    checkout: Checkout, workspaces: Workspaces, workspace: Workspace, expected: Files | None
) -> None:
    before = checkout.files(checkout.path)
    forecast = [path for clash in workspaces.conflicts() for path in clash.files]
    (dry,) = workspaces.merge_each([workspace], dry_run=True)
    (done,) = workspaces.merge_each([workspace], message="Land")
    after = checkout.files(checkout.path)
    assert after == (expected or before), (workspace.name, done)
    assert (dry.outcome, dry.files) == (done.outcome, done.files), workspace.name
    if expected is None:
        assert (done.outcome, done.files) == ("conflict", forecast), workspace.name
    else:
        assert (done.error, forecast) == (None, []), workspace.name
        assert {it for it in {*before, *after} if before.get(it) != after.get(it)} <= {*done.files}


class _Editor:
    def __init__(self, checkout: Checkout, seed: int) -> None:
        self._checkout, self._random, self._top = checkout, random.Random(seed), f"round{seed}"
        texts = {name: [f"{name} {n}" for n in range(40)] for name in ("a", "b", "sub/c", "sub/d")}
        texts["table"] = ["0,0,0", "1,1,1"] * 150
        self._start = {name: "\n".join([*lines, ""]).encode() for name, lines in texts.items()}
        self._start["image"] = b"\0" + self._random.randbytes(300)

    def lay_out(self) -> None:
        for name, content in self._start.items():
            self._put(name, content, self._checkout.path)

    def some_edits(self) -> Callable[[Path], None]:
        edits = [self._edit(name) for name in self._random.sample(sorted(self._start), 3)]
        if self._random.random() < 0.5:
            name, text = self._random.choice(["new", "sub/new", "more/new"]), self._line()
            edits.append(partial(self._put, name, text))

        def apply(folder: Path) -> None:
            for edit in edits:
                edit(folder)

        return apply

    def _edit(self, name: str) -> _Edit:
        path = f"{self._top}/{name}"
        kind = self._random.choices(["text", "rename", "delete", "mode"], [8, 1, 1, 1])[0]
        if kind == "rename":
            new = f"{self._top}/renamed-{self._random.randrange(3)}-{name.replace('/', '-')}"
            return lambda folder: self._checkout.rename(folder, path, new)
        if kind == "delete":
            return lambda folder: (folder / path).unlink()
        if kind == "mode":
            return lambda folder: self._checkout.make_executable(folder, path)
        lines = self._start[name].splitlines(keepends=True)
        for _ in range(self._random.randint(1, 3)):
            at = self._random.randrange(len(lines) + 1)
            removed, added = self._random.choice([(1, 1), (1, 1), (0, 1), (2, 0)])
            lines[at : at + removed] = [self._line()] * added
        return partial(self._put, name, (b"\0" if name == "image" else b"") + b"".join(lines))

    def _line(self) -> bytes:
        return b"edit %d\n" % self._random.getrandbits(32)

    def _put(self, name: str, content: bytes, folder: Path) -> None:
        file = folder / self._top / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(content)
