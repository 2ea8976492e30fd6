"""Running a command in a workspace that is held meanwhile: once for `run`, often for `batch`."""

import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workpen.errors import Cancelled, NotFound, UsageError, WorkpenError, log, os_errors
from workpen.manager import Workspaces
from workpen.model import Workspace
from workpen.system.cancel import cancelled_by, checkpoint
from workpen.system.files import read_user_text
from workpen.system.process import environment

MAX_TASKS = 10_000


@dataclass
class Job:
    """One command and what became of it."""

    argv: Sequence[str]
    name: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """For `Workspaces.temporary`."""
    task: str = ""
    log: Path | None = None
    """Where the output goes. Without it the command has our terminal."""

    workspace: Workspace | None = None
    exit_status: int | None = None
    error: str = ""
    kept: bool = False
    changes: Sequence[str] = ()
    seconds: float = 0.0

    _child: subprocess.Popen[bytes] | None = None
    _cancel: threading.Event = field(default_factory=threading.Event)

    def run(self, workspaces: Workspaces) -> None:
        started = time.monotonic()
        with cancelled_by(self._cancel), os_errors():
            checkpoint()
            with workspaces.temporary(self.name, **self.options) as self.workspace:
                checkpoint()
                self._execute(self.workspace)
        self.seconds = time.monotonic() - started
        with suppress(NotFound):
            self.changes, self.kept = workspaces.status(self.workspace).reasons, True

    def _execute(self, workspace: Workspace) -> None:
        program, path = self.argv[0], workspace.env.get("PATH")
        if "/" not in program and path and not shutil.which(program, path=path):
            raise WorkpenError(
                f"{program} is not on the PATH of {workspace.name}, which leaves out the main"
                " checkout's folders; install it there, with the `setup` setting for example"
            )
        with ExitStack() as stack:
            output = stack.enter_context(self.log.open("wb")) if self.log else None
            self._child = subprocess.Popen(
                self.argv,
                cwd=workspace.path,
                env=environment(workspace.env),
                stdin=subprocess.DEVNULL if output else None,
                stdout=output,
                stderr=output,
            )
            if self._cancel.is_set():
                self._child.terminate()
            status = self._child.wait()
        self.exit_status = status if status >= 0 else 128 - status

    def stop(self, number: int | None) -> None:
        """Pass a signal on to the command, or cancel the job if that has not started."""
        if self._child is None:
            self._cancel.set()
        elif number is not None:
            self._child.send_signal(number)

    @property
    def outcome(self) -> str:
        if self.exit_status is None:
            return "failed" if self.error else "not run"
        return "ok" if self.exit_status == 0 else f"exit {self.exit_status}"

    def as_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "outcome": self.outcome,
            "exit_status": self.exit_status,
            "error": self.error,
            "workspace": self.workspace.as_json() if self.workspace else None,
            "kept": self.kept,
            "changes": self.changes,
            "log": str(self.log),
            "seconds": round(self.seconds, 3),
        }


def require_program(argv: Sequence[str]) -> None:
    """Fail before any checkout. A path is looked up later, in the workspace."""
    if "/" not in argv[0] and "{}" not in argv[0] and not shutil.which(argv[0]):
        raise UsageError(f"{argv[0]}: no such command")


def read_tasks(path: Path) -> list[str]:
    """The lines that are not blank."""
    if not path.exists() or path.is_dir():
        raise UsageError(f"{path} is not a file")
    tasks = [line.strip() for line in read_user_text(path).split("\n") if line.strip()]
    if not 0 < len(tasks) <= MAX_TASKS:
        raise UsageError(f"{path} has {len(tasks):,} tasks; a batch takes 1 to {MAX_TASKS:,}")
    return tasks


def for_tasks(tasks: Sequence[str], argv: Sequence[str], logs: Path, **options: Any) -> list[Job]:
    """One job for each task, which takes the place of `{}` in the arguments."""
    if not any("{}" in argument for argument in argv):
        log.warning("the command has no {}, so it is the same for every task")
    return [
        Job(
            [argument.replace("{}", task) for argument in argv],
            name=f"{logs.name}-{number}",
            options=options,
            task=task,
            log=logs / f"{number}.log",
        )
        for number, task in enumerate(tasks, 1)
    ]


def run_all(
    workspaces: Workspaces, jobs: Sequence[Job], at_once: int, done: Callable[[Job], None]
) -> None:
    """One job's failure is recorded in it, and does not stop the others."""
    from concurrent.futures import ThreadPoolExecutor

    def run(job: Job) -> None:
        try:
            job.run(workspaces)
        except Cancelled:
            pass
        except UsageError:  # about a setting or the base, so every job would fail
            for other in jobs:
                other.stop(None)
            raise
        except WorkpenError as error:
            job.error = str(error)
        done(job)

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(run, jobs))
