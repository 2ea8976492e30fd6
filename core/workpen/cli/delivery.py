"""The commands that get work out of a workspace, and other people's work into it."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from workpen.cli.group import (
    base_names,
    cli,
    folder,
    json_option,
    live_names,
    open_named,
    open_workspaces,
    optional_name,
    optional_names,
)
from workpen.cli.output import plain, say, show, show_json, show_table, wants_colour
from workpen.errors import CheckFailed, Refused
from workpen.manager import Workspaces
from workpen.model import counted, summary
from workpen.results import Checked, Merged, Synced

R = TypeVar("R", Merged, Synced)

message_option = click.option(
    "-m", "--message", metavar="TEXT", help="Describe the work; uncommitted work is committed."
)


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

    def collect_usage_pieces(self, context: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(context), "[-- PATH...]"]


@cli.command(cls=_TakesPaths)
@optional_name
@click.option("--against", metavar="OTHER", shell_complete=live_names, help="Another workspace.")
@click.option("--stat", is_flag=True, help="Only count the changed lines of each file.")
@click.option(
    "--color",
    "colour",
    type=click.Choice(["auto", "always", "never"]),
    default="auto",
    help="By default, only on a terminal.",
)
@click.option("--no-pager", is_flag=True, help="Write straight to the terminal.")
@json_option
def diff(
    name: str | None,
    against: str | None,
    stat: bool,
    colour: str,
    no_pager: bool,
    as_json: bool,
    paths: Sequence[str],
) -> None:
    """Show the work that a merge would bring, committed or not.

    After `--`, paths limit it to those files and folders.
    """
    from workpen.cli import patches

    workspaces, (name, *other) = open_named(name, *filter(None, [against]), only_top=True)
    paths = [_from_the_top(workspaces, path) for path in paths]
    found = workspaces.diff(name, against=other[0] if other else against, paths=paths)
    is_terminal = sys.stdout.isatty()
    is_coloured = wants_colour() if colour == "auto" else colour == "always"
    if as_json:
        show_json(found.as_json())
    elif stat and not (is_terminal or is_coloured):
        rows = [(f.path, "binary" if f.binary else f"+{f.added} -{f.removed}") for f in found.files]
        show_table(("FILE", "LINES"), rows)
        say(f"{counted(len(rows), 'file')} changed")
    elif not (is_terminal or is_coloured):
        click.echo(found.patch, nl=False)
    elif not found:
        say("no differences" if against else f"{name} has no changes{' there' * bool(paths)}")
    else:
        text = patches.stat(found) if stat else patches.readable(found)
        text = text if is_coloured else click.unstyle(text)
        if no_pager or not is_terminal or not patches.page(text, workspaces.hints().pager()):
            click.echo(text, nl=False, color=True)


def _from_the_top(workspaces: Workspaces, path: str) -> str:
    """A typed path starts at the current folder, whichever checkout that is in."""
    place = Path(os.path.normpath(folder().resolve() / path))
    workspace = Workspaces.around(place.parent) or Workspaces.around(place)
    return os.path.relpath(place, workspace.path if workspace else workspaces.source)


@cli.command(short_help="Run the `check` command on the merged result.")
@optional_name
@json_option
def check(name: str | None, as_json: bool) -> None:
    """Run the `check` command on the work merged with the main checkout."""
    workspaces, (name,) = open_named(name)
    try:
        result = workspaces.check(name)
    except CheckFailed as error:
        result = Checked(str(error).partition("\n")[0], name, False, error.output)
    if as_json:
        show_json(result.as_json())
    else:
        click.echo(plain(result.output.replace("\r\n", "\n")), nl=False)
        say(result)
    sys.exit(0 if result.passed else 1)


@cli.command(short_help="Show which workspaces would conflict.")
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


@cli.command(short_help="Bring work into the main checkout.")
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
    workspaces, names = open_named(*names or (None,), *filter(None, [into]), only_top=remove)
    results = workspaces.merge_each(
        names[:-1] if into else names,
        message=message,
        squash=squash,
        rebase=rebase,
        into=names[-1] if into else into,
        dry_run=dry_run,
        remove=remove,
        report=None if as_json else say,
    )
    _finish(results, "INTO", lambda it: it.into, as_json)


@cli.command(short_help="Bring workspaces up to the main checkout's revision.")
@optional_names
@click.option("--all", "everything", is_flag=True, help="Every workspace.")
@click.option(
    "--onto", metavar="fresh|REV", shell_complete=base_names, help="The remote's tip or a revision."
)
@click.option("--leave-conflicts", is_flag=True, help="Leave markers, for the agent to resolve.")
@json_option
def sync(
    names: Sequence[str], everything: bool, onto: str | None, leave_conflicts: bool, as_json: bool
) -> None:
    """Bring workspaces up to the main checkout's revision, with their uncommitted work."""
    if names and everything:
        raise click.UsageError("give either names or --all")
    workspaces, names = open_named(*() if everything else names or (None,))
    results = workspaces.sync_each(
        list(workspaces) if everything else names,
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
@click.option("--pr", is_flag=True, help="Then open a pull request, and print its URL.")
@click.option("--draft", is_flag=True, help="The same, as a draft.")
@json_option
def publish(name: str | None, message: str | None, pr: bool, draft: bool, as_json: bool) -> None:
    """Put the work on the server, on a branch or shelf of its own."""
    workspaces, (name,) = open_named(name)
    try:
        result = workspaces.publish(name, message=message, pr=pr, draft=draft)
    except CheckFailed as error:
        if as_json:
            show_json(Checked(str(error), name, False, error.output).as_json())
        raise
    if as_json:
        show_json(result.as_json())
    else:
        say(result)
        if result.url:
            show(result.url)
