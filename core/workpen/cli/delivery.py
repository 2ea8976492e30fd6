"""The commands that get work out of a workspace, and other people's work into it."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from workpen.cli.group import cli, folder, json_option, live_names, open_workspaces
from workpen.cli.output import plain, say, show, show_json, show_table
from workpen.errors import CheckFailed, Refused
from workpen.manager import Workspaces
from workpen.model import counted, summary
from workpen.results import Checked, Merged, Synced

R = TypeVar("R", Merged, Synced)

message_option = click.option(
    "-m", "--message", metavar="TEXT", help="Describe the work; uncommitted work is committed."
)
optional_name = click.argument("name", required=False, shell_complete=live_names)
optional_names = click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=live_names)


def _or_this_one(name: str | None) -> str:
    if name is not None:
        return name
    if workspace := Workspaces.around(folder()):
        return workspace.name
    raise click.UsageError("NAME can be left out only inside a workspace; see: workpen list")


class _TakesPaths(click.Command):
    """In a workspace, `diff -- PATH` has no NAME. click itself does not tell where `--` stood."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(context, args[:split])
        paths = args[split + 1 :]
        if context.params["name"] is None and paths and not Workspaces.around(folder(context)):
            context.params["name"] = paths.pop(0)  # a NAME that begins with a dash
        context.params["paths"] = paths
        return rest


@cli.command(cls=_TakesPaths)
@optional_name
@click.option("--against", metavar="OTHER", shell_complete=live_names, help="Another workspace.")
@click.option("--stat", is_flag=True, help="Only count the changed lines of each file.")
@json_option
def diff(
    name: str | None, against: str | None, stat: bool, as_json: bool, paths: Sequence[str]
) -> None:
    """Show the work that a merge would bring, committed or not.

    After `--`, paths limit it to those files and folders.
    """
    workspaces = open_workspaces()
    paths = [_from_the_top(workspaces, path) for path in paths]
    found = workspaces.diff(_or_this_one(name), against=against, paths=paths)
    if as_json:
        show_json(found.as_json())
    elif stat:
        rows = [(f.path, "binary" if f.binary else f"+{f.added} -{f.removed}") for f in found.files]
        show_table(("FILE", "LINES"), rows)
        say(f"{counted(len(rows), 'file')} changed")
    elif not sys.stdout.isatty():
        click.echo(found.patch, nl=False)
    elif found:
        show(str(found).replace("\r\n", "\n").rstrip("\n"))


def _from_the_top(workspaces: Workspaces, path: str) -> str:
    """A typed path starts at the current folder, whichever checkout that is in."""
    place = Path(os.path.normpath(folder().resolve() / path))
    workspace = Workspaces.around(place.parent) or Workspaces.around(place)
    return os.path.relpath(place, workspace.path if workspace else workspaces.source)


@cli.command()
@optional_name
@json_option
def check(name: str | None, as_json: bool) -> None:
    """Run the `check` command on the work merged with the main checkout."""
    name = _or_this_one(name)
    try:
        result = open_workspaces().check(name)
    except CheckFailed as error:
        result = Checked(str(error).partition("\n")[0], name, False, error.output)
    if as_json:
        show_json(result.as_json())
    else:
        click.echo(plain(result.output.replace("\r\n", "\n")), nl=False)
        say(result)
    sys.exit(0 if result.passed else 1)


@cli.command()
@json_option
def conflicts(as_json: bool) -> None:
    """Show which workspaces would conflict with the main checkout, and with each other."""
    clashes = open_workspaces().conflicts()
    if as_json:
        show_json([clash.as_json() for clash in clashes])
    elif clashes:
        rows = [(it.name, it.other or "(main checkout)", summary(it.files, 20)) for it in clashes]
        show_table(("NAME", "WITH", "FILES"), rows)
    else:
        say("no conflicts")


@cli.command()
@optional_names
@message_option
@click.option("--squash", is_flag=True, help="As one commit.")
@click.option("--rebase", is_flag=True, help="As copies of its commits, with no merge commit.")
@click.option("--into", metavar="WORKSPACE", shell_complete=live_names, help="Another target.")
@click.option("--dry-run", is_flag=True, help="Only say what would happen.")
@click.option("--remove", is_flag=True, help="Then remove the workspace.")
@json_option
def merge(
    names: Sequence[str],
    message: str | None,
    squash: bool,
    rebase: bool,
    into: str | None,
    dry_run: bool,
    remove: bool,
    as_json: bool,
) -> None:
    """Bring work into the main checkout: in order, and each all or nothing."""
    results = open_workspaces().merge_each(
        names or [_or_this_one(None)],
        message=message,
        squash=squash,
        rebase=rebase,
        into=into,
        dry_run=dry_run,
        remove=remove,
        report=None if as_json else say,
    )
    _finish(results, "INTO", lambda it: it.into, as_json)


@cli.command()
@optional_names
@click.option("--all", "everything", is_flag=True, help="Every workspace.")
@click.option("--onto", metavar="fresh|REV", help="The remote's tip or a revision.")
@click.option("--leave-conflicts", is_flag=True, help="Leave markers, for the agent to resolve.")
@json_option
def sync(
    names: Sequence[str], everything: bool, onto: str | None, leave_conflicts: bool, as_json: bool
) -> None:
    """Bring workspaces up to the main checkout's revision, with their uncommitted work."""
    if names and everything:
        raise click.UsageError("give either names or --all")
    workspaces = open_workspaces()
    results = workspaces.sync_each(
        list(workspaces) if everything else names or [_or_this_one(None)],
        onto=onto,
        leave_conflicts=leave_conflicts,
        report=None if as_json else say,
    )
    _finish(results, "ONTO", lambda it: it.onto, as_json)


def _finish(
    results: Sequence[R], heading: str, target: Callable[[R], str | None], as_json: bool
) -> None:
    if as_json:
        show_json([result.as_json() for result in results])
    elif len(results) > 1:
        rows = [(it.name, it.outcome, target(it) or "", summary(it.files, 3)) for it in results]
        show_table(("NAME", "OUTCOME", heading, "FILES"), rows)
    statuses = {it.error.exit_status for it in results if it.error}
    statuses |= {Refused.exit_status for it in results if it.outcome == "conflict"}
    if len(results) > 1 and statuses and Refused.exit_status not in statuses:
        sys.exit(1)
    sys.exit(max(statuses, default=0))


@cli.command()
@optional_name
@message_option
@json_option
def publish(name: str | None, message: str | None, as_json: bool) -> None:
    """Put the work on the server, on a branch or shelf of its own."""
    name = _or_this_one(name)
    try:
        result = open_workspaces().publish(name, message=message)
    except CheckFailed as error:
        if as_json:
            show_json(Checked(str(error), name, False, error.output).as_json())
        raise
    if as_json:
        show_json(result.as_json())
    else:
        say(result)
