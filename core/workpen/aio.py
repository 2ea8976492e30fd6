"""`Workspaces` for asyncio. Each call runs the ordinary method on a thread."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from workpen import manager
from workpen.errors import WorkpenError
from workpen.model import Workspace
from workpen.system.cancel import cancelled_by

P = ParamSpec("P")
R = TypeVar("R")


async def _in_thread(call: Callable[[], R], undo: Callable[[R], object] | None = None) -> R:
    """When cancelled, stop the call, wait until it has cleaned up, and `undo` a late success."""
    signal = threading.Event()
    with cancelled_by(signal):
        task = asyncio.ensure_future(asyncio.to_thread(call))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        signal.set()
        with suppress(WorkpenError):
            result = await _to_the_end(task)
            if undo:
                await _to_the_end(asyncio.to_thread(undo, result))
        raise


async def _to_the_end(awaitable: Awaitable[R]) -> R:
    task = asyncio.ensure_future(awaitable)
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task])
    return task.result()


def _threaded(
    method: Callable[Concatenate[manager.Workspaces, P], R],
) -> Callable[Concatenate["Workspaces", P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def threaded(self: "Workspaces", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await _in_thread(partial(method, self._manager, *args, **kwargs))

    return threaded


class Workspaces:
    """The methods of `workpen.Workspaces`, to be awaited. `progress` is called on a thread."""

    def __init__(self, path: str | os.PathLike[str] = ".", **settings: Any) -> None:
        self._manager = manager.Workspaces(path, **settings)

    @property
    def source(self) -> Path:
        return self._manager.source

    @property
    def backend(self) -> str:
        return self._manager.backend

    async def create(self, name: str | None = None, **options: Any) -> Workspace:
        """As `workpen.Workspaces.create`. If it is cancelled, nothing is left."""
        create = partial(self._manager.create, name, **options)
        return await _in_thread(create, undo=self._manager.withdraw)

    @staticmethod
    async def around(path: str | os.PathLike[str]) -> Workspace | None:
        return await _in_thread(partial(manager.Workspaces.around, path))

    @staticmethod
    async def repositories() -> list[Path]:
        return await _in_thread(manager.Workspaces.repositories)

    @asynccontextmanager
    async def temporary(self, name: str | None = None, **options: Any) -> AsyncIterator[Workspace]:
        """As `workpen.Workspaces.temporary`."""
        block = self._manager.temporary(name, **options)
        leave = partial(block.__exit__, None, None, None)
        workspace = await _in_thread(block.__enter__, lambda _: leave())
        try:
            yield workspace
        finally:
            await _in_thread(leave)

    async def __aiter__(self) -> AsyncIterator[Workspace]:
        for workspace in await _in_thread(partial(iter, self._manager)):
            yield workspace

    adopt = _threaded(manager.Workspaces.adopt)
    adoptable = _threaded(manager.Workspaces.adoptable)
    check = _threaded(manager.Workspaces.check)
    conflicts = _threaded(manager.Workspaces.conflicts)
    diff = _threaded(manager.Workspaces.diff)
    disk_usage = _threaded(manager.Workspaces.disk_usage)
    doctor = _threaded(manager.Workspaces.doctor)
    edits = _threaded(manager.Workspaces.edits)
    empty_trash = _threaded(manager.Workspaces.empty_trash)
    get = _threaded(manager.Workspaces.get)
    hints = _threaded(manager.Workspaces.hints)
    merge = _threaded(manager.Workspaces.merge)
    merge_each = _threaded(manager.Workspaces.merge_each)
    new_log_folder = _threaded(manager.Workspaces.new_log_folder)
    note_outcome = _threaded(manager.Workspaces.note_outcome)
    provide = _threaded(manager.Workspaces.provide)
    publish = _threaded(manager.Workspaces.publish)
    release = _threaded(manager.Workspaces.release)
    remove = _threaded(manager.Workspaces.remove)
    restore = _threaded(manager.Workspaces.restore)
    standing = _threaded(manager.Workspaces.standing)
    status = _threaded(manager.Workspaces.status)
    survey = _threaded(manager.Workspaces.survey)
    sweep = _threaded(manager.Workspaces.sweep)
    sync = _threaded(manager.Workspaces.sync)
    sync_each = _threaded(manager.Workspaces.sync_each)
    trash = _threaded(manager.Workspaces.trash)
    trust = _threaded(manager.Workspaces.trust)
    warm = _threaded(manager.Workspaces.warm)
    withdraw = _threaded(manager.Workspaces.withdraw)
