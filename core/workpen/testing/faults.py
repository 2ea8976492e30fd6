"""The contract's tests of crashes: an operation is interrupted at each of its steps in turn.

A step is a change to the disk or a command, as Python's audit hooks report them.
"""

import errno
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import pytest

from workpen.errors import WorkpenError
from workpen.manager import Workspaces
from workpen.system.files import delete_tree
from workpen.testing.checkout import (
    FILES,
    Checkout,
    Fixtures,
    assert_nothing_left,
    need,
    readme_with,
    write,
)

_STEPS = {"os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.setxattr"}
_STEPS |= {"subprocess.Popen", "workpen.command"}
_COMPLETED, _INTERRUPTED, _CRASHED = 0, 10, 11


def steps(operation: Callable[[], object], fault: str) -> Iterator[int]:
    """Yield after each interrupted run of `operation`, and after the one that completes."""
    for step in count():
        was_interrupted = interrupt(operation, step, fault)
        yield step
        if not was_interrupted:
            assert step > 10, "the faults were not injected"
            return


def interrupt(operation: Callable[[], object], step: int, fault: str) -> bool:
    """Run `operation` in a child, with a fault before its `step`th step. False if it has fewer."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            signal.alarm(120)
            os._exit(_run(operation, step, fault))
        finally:
            traceback.print_exc()
            os._exit(_CRASHED)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (_COMPLETED, _INTERRUPTED, -signal.SIGKILL), f"{fault} at step {step}"
    return status != _COMPLETED


def _run(operation: Callable[[], object], step: int, fault: str) -> int:
    seen, last = 0, ""

    def inject(event: str, arguments: tuple[Any, ...]) -> None:
        nonlocal seen, last
        writes = event == "open" and arguments[2] & os.O_CREAT and not isinstance(arguments[0], int)
        if not (writes or event in _STEPS) or (event == "os.mkdir" and os.path.isdir(arguments[0])):
            return
        if event in ("os.remove", "os.rmdir") and arguments[1] != -1:  # deep in one `rmtree`
            return
        if event == "os.rename" and not os.path.lexists(arguments[0]):  # `can_rename` is asking
            return
        last, before = event, last
        if (before, event) == ("workpen.command", "subprocess.Popen"):  # one command, told twice
            return
        seen += 1
        if fault == "full disk" and seen > step and event in ("os.mkdir", "open"):  # and stays so
            if not os.path.lexists(arguments[0]):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), arguments[0])
        elif seen == step + 1 and fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        elif seen == step + 1 and fault == "ctrl-c":
            raise KeyboardInterrupt

    sys.addaudithook(inject)
    try:
        operation()
    except (KeyboardInterrupt, WorkpenError):
        if seen <= step:
            raise
    return _INTERRUPTED if seen > step else _COMPLETED


class FaultTests(Fixtures):
    @pytest.fixture(params=["kill", "ctrl-c", "full disk"])
    def fault(self, request: pytest.FixtureRequest) -> str:
        return str(request.param)

    def test_a_fault_in_create_leaves_all_or_nothing(
        self, checkout: Checkout, fault: str, blind: bool, unchanged_main: None
    ) -> None:
        database = checkout.path.with_name("database")
        scripts = {"setup": f"touch '{database}'", "teardown": f"rm -f '{database}'"}
        workspaces = checkout.open(**checkout.publishing, **scripts, base="head")
        for step in steps(lambda: workspaces.create("job"), fault):
            checkout.assert_usable()
            for workspace in workspaces:
                assert checkout.files(workspace.path) == checkout.files(checkout.path), step
                workspaces.remove(workspace, force=blind)
            assert not database.exists(), step
            assert_nothing_left(checkout, workspaces)

    @pytest.mark.parametrize("operation", ["remove", "restore"])
    def test_a_fault_in_remove_or_restore_loses_nothing(
        self, checkout: Checkout, fault: str, operation: str
    ) -> None:
        workspaces = checkout.open(**checkout.publishing)
        workspace = workspaces.create("job")
        path = workspace.path
        checkout.commit(workspace, {"committed.txt": "committed\n"})
        checkout.stage(path, {"README": "staged\n"})
        for name in ("README", checkout.ignored or "notes.db"):
            (path / name).write_text("edited\n")

        def look() -> object:
            checkout.assert_usable()
            if "job" not in workspaces:
                workspaces.restore("job")
            assert workspaces.trash() == []
            found = checkout.files(path), set(workspaces.status("job").work), checkout.leftovers()
            if operation == "restore":
                remove("job")
            return found

        remove = partial(workspaces.remove, force=True)
        before, act = look(), remove if operation == "remove" else workspaces.restore
        for step in steps(partial(act, "job"), fault):
            assert look() == before, step

    @pytest.mark.parametrize("operation", ["merge", "sync"])
    def test_a_fault_in_merge_or_sync_leaves_all_or_nothing(
        self, checkout: Checkout, workspaces: Workspaces, operation: str
    ) -> None:
        """One run for each step, with the kinds of fault in turn. `CONTRACT_SEED` shifts them."""
        need(workspaces, "changes")
        kinds, shift = ("kill", "ctrl-c", "kill", "full disk"), os.environ.get("CONTRACT_SEED", "0")
        scene = None
        for step in count():
            scene = scene or _Scene(checkout, workspaces, operation)
            was_interrupted = interrupt(scene.act, step, kinds[(step + int(shift)) % len(kinds)])
            assert scene.workspace in workspaces  # as any command does, this recovers
            checkout.assert_usable()
            assert workspaces.doctor()["problems"] == [], step
            if scene.is_as_before() and was_interrupted:
                continue
            if checkout.files(scene.written) != scene.after:
                assert checkout.files(scene.written) == scene.before, step
                scene.act()
            scene.assert_done()
            scene = None
            if not was_interrupted:
                assert step > 10, "the faults were not injected"
                return


class _Scene:
    """Both sides have changed, one file on both, and the checkout that is written has edits."""

    def __init__(self, checkout: Checkout, workspaces: Workspaces, operation: str) -> None:
        self._checkout, self._workspaces, self._operation = checkout, workspaces, operation
        write(checkout.path, FILES | {"old/file": "old\n"})
        # The same name each time: where steps grow with the history's files, they would never end.
        delete_tree(checkout.path / "new")
        checkout.commit_main()
        self.workspace = workspaces.create("job", base="head")
        agent, user = self.workspace.path, checkout.path
        self.written, other = (user, agent) if operation == "merge" else (agent, user)
        for folder, line in ((agent, 2), (user, 19)):
            write(folder, readme_with({line: "changed"}))
        write(other, {"new/file": "new\n", "src/app.txt": "changed\n"})
        (other / "old/file").unlink()
        checkout.commit_main()
        write(self.written, {"docs/guide.txt": "uncommitted\n"})
        self.before, self._state = checkout.files(self.written), self._look()
        both = readme_with({2: "changed", 19: "changed"}) | {"docs/guide.txt": "uncommitted\n"}
        self.after = checkout.files(other) | {k: (v.encode(), False) for k, v in both.items()}

    def act(self) -> None:
        if self._operation == "merge":
            self._workspaces.merge(self.workspace, message="Land")
        else:
            self._workspaces.sync(self.workspace)

    def _look(self) -> object:
        return self._checkout.state(), set(self._workspaces.status(self.workspace).work)

    def is_as_before(self) -> bool:
        return (self._checkout.files(self.written), self._look()) == (self.before, self._state)

    def assert_done(self) -> None:
        """Doing it again changes nothing, and the VCS agrees with the files."""
        self.act()
        assert self._checkout.files(self.written) == self.after
        if self._operation == "sync":
            shown = [it.path for it in self._workspaces.diff(self.workspace).files]
            assert sorted(shown) == ["README", "docs/guide.txt"]
        self._workspaces.remove(self.workspace, force=self._operation == "sync")
