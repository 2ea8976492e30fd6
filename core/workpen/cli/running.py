"""The commands that run programs in workspaces."""

import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workpen.cli.group import (
    base_option,
    carry_option,
    cli,
    folder,
    json_option,
    live_names,
    open_named,
    open_workspaces,
)
from workpen.cli.output import Row, age, live_table, say, show_json, show_table
from workpen.config import parsers
from workpen.errors import Cancelled
from workpen.manager import kept_log
from workpen.model import counted
from workpen.system.platform import in_foreground

if TYPE_CHECKING:
    from workpen.batch import Job


class _TakesCommand(click.Command):
    """All that follows `--` is the command, untouched, however many arguments came before."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        if not args[cut + 1 :] and not ({"-h", "--help"} & set(args) or ctx.resilient_parsing):
            raise click.UsageError("give the command to run after --", ctx)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["command"] = args[cut + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


@cli.command(cls=_TakesCommand)
@click.argument("name", required=False, shell_complete=live_names)
@base_option
@carry_option
def run(name: str | None, base: str | None, carry: bool, command: Sequence[str]) -> None:
    """Run COMMAND in a workspace, which is made or reused.

    One that was made for it is removed afterwards, unless it holds work.
    """
    from workpen import batch

    batch.require_program(command)
    workspaces, names = open_named(*[] if name is None else [name], progress=True)
    name = names[0] if names else None
    options = {"base": base, "carry": carry, "reuse": True, "ephemeral": name is None}
    job = batch.Job(command, name, options, subfolder=batch.subfolder(workspaces, folder()))
    with _passing_signals([job]) as received, suppress(Cancelled):
        job.run(workspaces)
    sys.exit(128 + received[0] if job.exit_status is None else job.exit_status)


@cli.command("batch", cls=_TakesCommand, short_help="Run COMMAND in a new workspace for each task.")
@click.argument("taskfile", default="-", type=click.Path(readable=False, path_type=Path))
@click.option(
    "-j",
    "--jobs",
    "at_once",
    metavar="N",
    type=click.IntRange(1, 256),
    default=4,
    help="Run N tasks at a time (default 4).",
)
@base_option
@carry_option
@click.option(
    "--then",
    type=click.Choice(["merge", "publish", "draft"]),
    help="Deliver each task that succeeds. draft opens a draft pull request.",
)
@click.option(
    "--timeout", metavar="TIME", type=parsers.timeout, help="Stop a task after, say, 30m."
)
@json_option
def batch_(
    taskfile: Path,
    at_once: int,
    base: str | None,
    carry: bool,
    then: str | None,
    timeout: float | None,
    as_json: bool,
    command: Sequence[str],
) -> None:
    """Run COMMAND in a new workspace for each line of TASKFILE, or of stdin.

    {} in an argument stands for the line. Clean workspaces go; the others stay.
    """
    from workpen import batch

    batch.require_program(command)
    workspaces, is_piped = open_workspaces(), str(taskfile) == "-"
    if is_piped and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("give a TASKFILE, or pipe the tasks in")
    tasks = batch.read_tasks(None if is_piped else folder() / taskfile)
    logs = workspaces.new_log_folder()
    jobs = batch.for_tasks(
        tasks,
        command,
        logs,
        options={"base": base, "carry": carry},
        subfolder=batch.subfolder(workspaces, folder()),
        timeout=timeout,
        then=then,
    )
    kept_log.disabled = True  # the closing table shows what was kept
    finished: set[int] = set()

    def done(job: "Job") -> None:
        finished.add(id(job))
        if job.error:
            say(f"{job.task}: {job.error}")

    def running() -> tuple[str, list[Row]]:
        rows = [_live_row(job) for job in jobs if job.started and id(job) not in finished]
        return f"{len(finished)} of {counted(len(jobs), 'task')} done", rows

    with _passing_signals(jobs) as received, live_table(("TASK", "TIME", "LAST LINE"), running):
        batch.run_all(workspaces, jobs, at_once, done)

    if as_json:
        show_json([job.as_json() for job in jobs])
    else:
        headings = ("TASK", "OUTCOME", "KEPT AS", "CHANGES", "BRANCH", "REQUEST")
        show_table(headings, list(map(_final_row, jobs)))
        say(f"the logs are in {logs}")
    sys.exit(128 + received[0] if received else not all(job.succeeded for job in jobs))


def _live_row(job: "Job") -> Row:
    last = ""
    with suppress(OSError), open(str(job.log), "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 400))
        last = "".join(file.read().decode(errors="replace").strip().splitlines()[-1:])
    return job.task, age(time.monotonic() - (job.started or 0)), last


def _final_row(job: "Job") -> Row:
    kept = job.name if job.kept and job.name else ""
    branch = job.branch if job.changes or job.delivery == "published" else None
    return job.task, job.outcome, kept, "; ".join(job.changes), branch or "", job.url or ""


@contextmanager
def _passing_signals(jobs: "Sequence[Job]") -> Iterator[list[int]]:
    """Pass signals on to the commands, and stay alive to clean up. Yields those received."""
    received: list[int] = []

    def handle(number: int, _frame: object) -> None:
        received.append(number)
        typed = signal.Signals(number).name in ("SIGINT", "SIGQUIT") and in_foreground()
        for job in jobs:
            job.stop(None if typed else number)  # the terminal sends a typed one to them too

    names = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {n: signal.signal(n, handle) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
