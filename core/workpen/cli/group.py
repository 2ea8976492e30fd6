"""The top-level command, and the options that its subcommands share."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from workpen.backend import names
from workpen.cli.output import progress_display
from workpen.errors import UsageError, WorkpenError, log
from workpen.manager import Workspaces
from workpen.model import Workspace

_LOADED_ON_DEMAND = ("delivery", "showing", "shell", "running", "claude", "setup")
"""The modules that add commands, apart from `lifecycle`."""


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


class _Commands(click.Group):
    """Imports only as many modules as it takes to find the command, so that it starts sooner."""

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        for module in _LOADED_ON_DEMAND:
            if name not in self.commands:
                import_module(f"workpen.cli.{module}")
        return self.commands.get(name)

    def list_commands(self, context: click.Context) -> list[str]:
        self.get_command(context, "")
        return sorted(self.commands)

    def add_command(self, command: click.Command, name: str | None = None) -> None:
        super().add_command(verbose_option(command), name)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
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

    A NAME may be a path, and inside a workspace it may be left out.

    Exit status: 0 done, 1 failed, 2 wrong usage or configuration, 3 refused to protect work.
    """


def folder(context: click.Context | None = None) -> Path:
    return Path((context or click.get_current_context()).find_root().params.get("folder") or ".")


def open_workspaces(*, progress: bool = False, **settings: Any) -> Workspaces:
    context = click.get_current_context()
    report = context.with_resource(progress_display()) if progress else None
    return Workspaces(folder(), progress=report, **settings)


def open_named(
    *words: str | None, only_top: bool = False, progress: bool = False
) -> tuple[Workspaces, list[str]]:
    """The workspaces' repository and their names. A word is a name, a path, or None for this one.

    With `only_top`, a path other than `.` must be the workspace's own folder.
    """
    found = [_by_place(word, only_top, must_exist=len(words) == 1) for word in words]
    given = [it.name if it else str(word) for it, word in zip(found, words, strict=True)]
    sources = {it.source for it in found if it}
    if all(found) and len(sources) == 1 and (source := sources.pop()) != _source_here():
        report = click.get_current_context().with_resource(progress_display()) if progress else None
        return Workspaces(source, progress=report), given
    workspaces = open_workspaces(progress=progress)
    if sources - {workspaces.source}:
        raise UsageError("those workspaces belong to different repositories")
    return workspaces, given


def _source_here() -> Path | None:
    with suppress(UsageError):
        return Workspaces(folder()).source
    return None


def _by_place(word: str | None, only_top: bool, must_exist: bool) -> Workspace | None:
    """A word that could be a name is one, unless it is only the path of a workspace's folder."""
    if word is None:
        if workspace := Workspaces.around(folder()):
            return workspace
        raise click.UsageError("NAME can be left out only inside a workspace; see: workpen list")
    place, is_name = folder() / word, names.is_valid(word.replace("+", "/"))
    is_path = os.path.isabs(word) or word.startswith(("./", "../")) or os.path.exists(place)
    if not word or not is_path or (is_name and _source_here() and _is_taken(word)):
        return None
    workspace = Workspaces.around(place)
    if workspace and (place.resolve() == workspace.path or word == "."):
        return workspace
    if is_name:
        return None
    if workspace and not os.path.lexists(place):  # `./other`, say, typed for `../other`
        raise UsageError(f"{word} does not exist; see: workpen list")
    if workspace and only_top:
        raise UsageError(f"{word} is only a part of the workspace {workspace.name}; give its name")
    if not workspace and must_exist:
        raise UsageError(f"{word} is in no workspace; see: workpen list")
    return workspace


def _is_taken(name: str) -> bool:
    return any(names.key(it.name) == names.key(name) for it in open_workspaces())


def _completing(
    read: Callable[[Workspaces], Iterable[str]],
) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _: click.Parameter, start: str) -> list[str]:
        with suppress(WorkpenError, OSError):
            found = dict.fromkeys(read(Workspaces(folder(context))))
            return [it for it in found if it.startswith(start) and it.isprintable()]
        return []

    return complete


live_names = _completing(lambda workspaces: (it.name for it in workspaces))
trashed_names = _completing(lambda workspaces: (it.name for it in workspaces.trash()))
base_names = _completing(lambda workspaces: workspaces.hints().bases())
branch_names = _completing(lambda workspaces: workspaces.hints().branches())

optional_name = click.argument("name", required=False, shell_complete=live_names)
optional_names = click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=live_names)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
base_option = click.option(
    "--base",
    metavar="fresh|head|REV",
    shell_complete=base_names,
    help="Start from the remote's tip (the default), this checkout, a revision or a workspace.",
)
carry_option = click.option(
    "--carry", is_flag=True, help="Bring a copy of the uncommitted work from where you stand."
)
