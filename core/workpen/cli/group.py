"""The top-level command, and the options that its subcommands share."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from workpen.cli.output import progress_display
from workpen.errors import WorkpenError, log
from workpen.manager import Workspaces


def _be_verbose(_context: click.Context, _parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        log.setLevel("DEBUG")


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_be_verbose,
    help="Show each program that is run, and its time.",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    default=".",
    type=click.Path(readable=False, path_type=Path),
    help="Act as if started in DIR.",
)
@verbose_option
@click.version_option(package_name="workpen")
def cli(folder: Path) -> None:
    """Give each coding agent its own working directory, and take it away without losing work.

    Exit status: 0 done, 1 failed, 2 wrong usage or configuration, 3 refused to protect work.
    """


def folder(context: click.Context | None = None) -> Path:
    return Path((context or click.get_current_context()).find_root().params.get("folder") or ".")


def open_workspaces(*, progress: bool = False, **settings: Any) -> Workspaces:
    context = click.get_current_context()
    report = context.with_resource(progress_display()) if progress else None
    return Workspaces(folder(), progress=report, **settings)


def live_names(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    with suppress(WorkpenError):
        return [w.name for w in Workspaces(folder(context)) if w.name.startswith(start)]
    return []


def trashed_names(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    with suppress(WorkpenError):
        return [w.name for w in Workspaces(folder(context)).trash() if w.name.startswith(start)]
    return []


name_argument = click.argument("name", shell_complete=live_names)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
base_option = click.option(
    "--base",
    metavar="fresh|head|REV",
    help="Start from the remote's tip (the default), this checkout, a revision or a workspace.",
)
carry_option = click.option(
    "--carry", is_flag=True, help="Bring a copy of the uncommitted work from where you stand."
)
