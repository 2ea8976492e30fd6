"""The commands that make and remove workspaces."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import click

from workpen.backend.names import argument
from workpen.cli.group import (
    base_option,
    branch_names,
    carry_option,
    cli,
    folder,
    json_option,
    open_named,
    open_workspaces,
    optional_name,
    optional_names,
    trashed_names,
)
from workpen.cli.output import Row, age, say, show, show_json, show_path, show_table
from workpen.errors import WorkpenError
from workpen.manager import Workspaces
from workpen.model import Trashed, Workspace, format_size


@cli.command()
@click.argument("name", required=False)
@base_option
@click.option(
    "--branch",
    metavar="BRANCH",
    shell_complete=branch_names,
    help="Use this branch: a local, remote or new one.",
)
@carry_option
@click.option("--backend", metavar="NAME", help="Use this backend, not the detected one.")
@click.option("--sparse", metavar="DIR", multiple=True, help="Check out only DIR; repeatable.")
@click.option("--ephemeral", is_flag=True, help="Let a sweep remove it once it is old and clean.")
@click.option("--owner-pid", metavar="PID", type=int, help="Count it as in use while PID lives.")
@click.option("--reuse", is_flag=True, help="If it exists, return it as it stands.")
@json_option
def create(
    name: str | None,
    base: str | None,
    branch: str | None,
    carry: bool,
    backend: str | None,
    sparse: Sequence[str],
    ephemeral: bool,
    owner_pid: int | None,
    reuse: bool,
    as_json: bool,
) -> None:
    """Make a workspace and print its path.

    Without NAME, one is made up. '#12', or a request's URL, checks out that request as pr-12.
    """
    workspace = open_workspaces(progress=True, backend=backend).create(
        name,
        base=base,
        branch=branch,
        carry=carry,
        sparse=sparse or None,
        ephemeral=ephemeral,
        owner_pid=owner_pid,
        reuse=reuse,
    )
    _show_workspace(workspace, as_json)


@cli.command(short_help="Take over worktrees that other tools have made.")
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--all", "everything", is_flag=True, help="Every one that the repository has.")
@json_option
def adopt(paths: Sequence[Path], everything: bool, as_json: bool) -> None:
    """Take over worktrees that git or another tool has made, where they stand."""
    if bool(paths) == everything:
        raise click.UsageError("give either paths or --all")
    places = [folder() / path for path in paths] or open_workspaces().adoptable()
    adopted, worst = [], 0
    for place in places:
        try:
            adopted.append(Workspaces(place).adopt(place))
            say(f"{adopted[-1].path} is the workspace {adopted[-1].name}")
        except WorkpenError as error:
            say(str(error))
            worst = max(worst, error.exit_status if len(places) == 1 else 1)
    if as_json:
        show_json([workspace.as_json() for workspace in adopted])
    elif not places:
        say("there is no worktree to adopt")
    sys.exit(worst)


@cli.command()
@optional_name
@json_option
def path(name: str | None, as_json: bool) -> None:
    """Print a workspace's path."""
    workspaces, (name,) = open_named(name)
    _show_workspace(workspaces.get(name), as_json)


def _show_workspace(workspace: Workspace, as_json: bool) -> None:
    if as_json:
        show_json(workspace.as_json())
    else:
        show_path(workspace.path)


@cli.command()
@optional_names
@click.option("-f", "--force", is_flag=True, help="Even if it holds work or is in use.")
@click.option("--keep-branch", is_flag=True, help="Leave its branch, and so its commits.")
def remove(names: Sequence[str], force: bool, keep_branch: bool) -> None:
    """Move workspaces to the trash, unless they hold work."""
    workspaces, names = open_named(*names or (None,), only_top=True)
    worst = 0
    for name in names:
        try:
            workspaces.remove(name, force=force, keep_branch=keep_branch)
            say(f"removed {name}; to undo, run: workpen restore {argument(name)}")
        except WorkpenError as error:
            say(str(error))
            worst = max(worst, error.exit_status)
    sys.exit(worst)


@cli.command()
@click.argument("name", required=False, shell_complete=trashed_names)
@json_option
def restore(name: str | None, as_json: bool) -> None:
    """Bring a workspace back from the trash and print its path.

    Of several with one NAME, the latest comes back; give an id from `workpen trash` for another.
    """
    workspaces = open_workspaces()
    if name is None:  # a shell that stood in the workspace has gone to the trash with it
        around = (it.id for it in workspaces.trash() if folder().resolve().is_relative_to(it.files))
        if not (name := next(around, None)):
            raise click.UsageError("give the NAME to restore; see: workpen trash")
    _show_workspace(workspaces.restore(name), as_json)


@cli.command()
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=trashed_names)
@click.option("--empty", is_flag=True, help="Delete the entries named, or all, permanently.")
@json_option
def trash(names: Sequence[str], empty: bool, as_json: bool) -> None:
    """Show what can be restored, and until when.

    CACHES is the time after which a full trash may empty node_modules, venvs and tagged caches.
    """
    if names and not empty:
        raise click.UsageError("a NAME goes only with --empty")
    workspaces = open_workspaces()
    if empty:
        workspaces.empty_trash(*names)
    entries = workspaces.trash()
    if as_json:
        show_json([entry.as_json() for entry in entries])
    elif not entries:
        say("the trash is empty")
    else:
        headings = ("NAME", "ID", "AGE", "EXPIRES", "HELD", "CACHES", "SIZE")
        show_table(headings, list(map(_trash_row, entries)))
    if empty and any(not names or {it.name, it.id} & set(names) for it in entries):
        sys.exit(1)


def _trash_row(entry: Trashed) -> Row:
    now, size = time.time(), "" if entry.size is None else format_size(entry.size)
    times = age(now - entry.removed), age(entry.expires - now)
    held = "; ".join(entry.reasons)
    return entry.name, entry.id, *times, held, age(entry.caches_expire - now), size


@cli.command()
@click.option("--older-than", metavar="TIME", help="Such as 30m or 1d; the default is sweep_after.")
@click.option("--merged", is_flag=True, help="Also remove any workspace whose work has landed.")
@click.option("--dry-run", is_flag=True, help="Only say which would go.")
@json_option
def sweep(older_than: str | None, merged: bool, dry_run: bool, as_json: bool) -> None:
    """Remove old ephemeral workspaces that are clean and unused."""
    swept = open_workspaces().sweep(older_than=older_than, merged=merged, dry_run=dry_run)
    if as_json:
        show_json([workspace.as_json() for workspace in swept])
        return
    for workspace in swept:
        show(f"{'would remove' if dry_run else 'removed'} {workspace.name}")
    if not swept:
        say("nothing to sweep")
