"""Running a command in a workspace that is held meanwhile: once for `run`, often for `batch`."""

import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workpen.errors import Cancelled, Conflict, NotFound, UsageError, WorkpenError, log, os_errors
from workpen.manager import Workspaces
from workpen.model import Workspace, counted
from workpen.system.cancel import cancelled_by, checkpoint
from workpen.system.files import read_user_text, user_text
from workpen.system.platform import command_line, end_tree
from workpen.system.process import environment

MAX_TASKS = 10_000
_MARK = "WORKPEN_TASK_OF"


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
    subfolder: Path = Path()
    """Where in the workspace the command starts, if the workspace has that folder."""
    timeout: float | None = None
    then: str | None = None
    """How to deliver the work if the command succeeds: merge, publish or draft."""

    workspace: Workspace | None = None
    exit_status: int | None = None
    error: str = ""
    kept: bool = False
    changes: Sequence[str] = ()
    branch: str | None = None
    delivery: str = ""
    """What became of `then`: merged, published, nothing, conflict or not delivered."""
    url: str | None = None
    timed_out: bool = False
    started: float | None = None
    seconds: float = 0.0

    _child: subprocess.Popen[bytes] | None = None
    _cancel: threading.Event = field(default_factory=threading.Event)

    def run(self, workspaces: Workspaces) -> None:
        self.started = time.monotonic()
        with cancelled_by(self._cancel), os_errors():
            checkpoint()
            with workspaces.temporary(self.name, task=self.task, **self.options) as self.workspace:
                checkpoint()
                if self.workspace.is_new and not self.log:
                    log.warning("made %s at %s", self.workspace.name, self.workspace.path)
                self._execute(self.workspace)
                if self.task:
                    self._conclude(workspaces, self.workspace)
        self.seconds = time.monotonic() - self.started
        self.kept = self.workspace in workspaces

    def _conclude(self, workspaces: Workspaces, workspace: Workspace) -> None:
        with suppress(NotFound):  # the command may have removed its own workspace
            status = workspaces.status(workspace)
            if self.then and self.outcome == "ok" and not self._cancel.is_set():
                self.delivery = "nothing"
                if status.holds_work or status.unmerged:
                    self._deliver(workspaces, workspace)
                    status = workspaces.status(workspace)
            self.branch, self.changes = self.branch or status.branch, status.reasons
            if status.unmerged and not any(work.kind == "commit" for work in status.work):
                self.changes = [*self.changes, counted(status.unmerged, "commit")]
            self.changes = [*self.changes, *(f"commits on {it}" for it in status.other_branches)]
            workspaces.note_outcome(workspace, self.outcome)

    def _deliver(self, workspaces: Workspaces, workspace: Workspace) -> None:
        try:
            if self.then == "merge":
                self.delivery = workspaces.merge(workspace, message=self.task).outcome
            else:
                is_draft = self.then == "draft"
                published = workspaces.publish(workspace, message=self.task, draft=is_draft)
                self.delivery, self.branch, self.url = "published", published.branch, published.url
        except Cancelled:
            self.delivery = "not delivered"
        except WorkpenError as error:
            self.delivery = "conflict" if isinstance(error, Conflict) else "not delivered"
            self.error = str(error)

    def _execute(self, workspace: Workspace) -> None:
        program, path = self.argv[0], workspace.env.get("PATH")
        if "/" not in program and path and not shutil.which(program, path=path):
            raise WorkpenError(
                f"{program} is not on the PATH of {workspace.name}, which leaves out the main"
                " checkout's folders; install it there, with the `setup` setting for example"
            )
        start = workspace.path / self.subfolder
        start = start if start.is_dir() else workspace.path
        with ExitStack() as stack:
            output = stack.enter_context(self.log.open("wb")) if self.log else None
            self._child = subprocess.Popen(
                command_line(self.argv),
                cwd=start,
                env=environment(workspace.env | {"PWD": str(start), _MARK: workspace.id}),
                stdin=subprocess.DEVNULL if output else None,
                stdout=output,
                stderr=output,
            )
            if self._cancel.is_set():
                self._child.terminate()
            try:
                status = self._child.wait(self.timeout)
            except subprocess.TimeoutExpired:
                self.timed_out = True
                end_tree(self._child.pid, (_MARK, workspace.id))
                status = self._child.wait()
        self.exit_status = status if status >= 0 else 128 - status

    def stop(self, number: int | None) -> None:
        """Pass a signal on to the command, or if that is not running, cancel the job."""
        if self._child is None or self.exit_status is not None:
            self._cancel.set()
        elif number is not None:
            self._child.send_signal(number)

    @property
    def outcome(self) -> str:
        if self.exit_status is None:
            return "failed" if self.error else "not run"
        if self.timed_out:
            return "timed out"
        return self.delivery or ("ok" if self.exit_status == 0 else f"exit {self.exit_status}")

    @property
    def succeeded(self) -> bool:
        return self.outcome in ("ok", "merged", "published", "nothing")

    def as_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "outcome": self.outcome,
            "exit_status": self.exit_status,
            "error": self.error,
            "workspace": self.workspace.as_json() if self.workspace else None,
            "kept": self.kept,
            "changes": self.changes,
            "branch": self.branch,
            "url": self.url,
            "log": str(self.log),
            "seconds": round(self.seconds, 3),
        }


def require_program(argv: Sequence[str]) -> None:
    """Fail before any checkout. A path is looked up later, in the workspace."""
    if "/" not in argv[0] and "{}" not in argv[0] and not shutil.which(argv[0]):
        raise UsageError(f"{argv[0]}: no such command")


def read_tasks(path: Path | None) -> list[str]:
    """The lines that are not blank, from a file or else from stdin."""
    if path and (not path.exists() or path.is_dir()):
        raise UsageError(f"{path} is not a file")
    text = read_user_text(path) if path else user_text(sys.stdin.buffer, "the input")
    tasks = [line.strip() for line in text.split("\n") if line.strip()]
    if not 0 < len(tasks) <= MAX_TASKS:
        where = path or "the input"
        raise UsageError(f"{where} has {len(tasks):,} tasks; a batch takes 1 to {MAX_TASKS:,}")
    return tasks


def subfolder(workspaces: Workspaces, folder: Path) -> Path:
    """The path of `folder` in the checkout around it."""
    folder, around = folder.resolve(), Workspaces.around(folder)
    top = around.path if around else workspaces.source
    return folder.relative_to(top) if folder.is_relative_to(top) else Path()


def for_tasks(tasks: Sequence[str], argv: Sequence[str], logs: Path, **fields: Any) -> list[Job]:
    """One job for each task, which takes the place of `{}` in the arguments."""
    if not any("{}" in argument for argument in argv):
        log.warning("the command has no {}, so it is the same for every task")
    return [
        Job(
            [argument.replace("{}", task) for argument in argv],
            name=f"{logs.name}-{number}",
            task=task,
            log=logs / f"{number}.log",
            **fields,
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
