"""The commands that run programs in workspaces."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workpen.cli.group import base_option, cli, folder, json_option, live_names, open_workspaces
from workpen.cli.output import progress_display, say, show_json, show_table
from workpen.errors import Cancelled
from workpen.manager import kept_log
from workpen.model import Progress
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
def run(name: str | None, base: str | None, command: Sequence[str]) -> None:
    """Run COMMAND in a workspace, which is made or reused.

    One that was made for it is removed afterwards, unless it holds work.
    """
    from workpen import batch

    batch.require_program(command)
    job = batch.Job(command, name, {"base": base, "reuse": True, "ephemeral": name is None})
    with _passing_signals([job]) as received, suppress(Cancelled):
        job.run(open_workspaces(progress=True))
    sys.exit(128 + received[0] if job.exit_status is None else job.exit_status)


@cli.command("batch", cls=_TakesCommand)
@click.argument("taskfile", type=click.Path(readable=False, path_type=Path))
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
@json_option
def batch_(
    taskfile: Path, at_once: int, base: str | None, as_json: bool, command: Sequence[str]
) -> None:
    """Run COMMAND in a new workspace for each line of TASKFILE.

    {} in an argument stands for the line. Clean workspaces go; the others stay.
    """
    from workpen import batch

    batch.require_program(command)
    workspaces = open_workspaces()
    tasks = batch.read_tasks(folder() / taskfile)
    logs = workspaces.new_log_folder()
    jobs = batch.for_tasks(tasks, command, logs, base=base)
    kept_log.disabled = True  # the closing table shows what was kept
    finished: list[Job] = []
    with _passing_signals(jobs) as received, progress_display() as report:

        def done(job: "Job | None") -> None:
            finished.extend([job] if job else [])
            if report:
                report(Progress("running tasks", len(finished), len(jobs)))
            if job and job.error:
                say(f"{job.task}: {job.error}")

        done(None)
        batch.run_all(workspaces, jobs, at_once, done)

    if as_json:
        show_json([job.as_json() for job in jobs])
    else:
        rows = [
            (j.task, j.outcome, j.name if j.kept and j.name else "", "; ".join(j.changes))
            for j in jobs
        ]
        show_table(("TASK", "OUTCOME", "KEPT AS", "CHANGES"), rows)
        say(f"the logs are in {logs}")
    sys.exit(128 + received[0] if received else any(job.exit_status != 0 for job in jobs))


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
