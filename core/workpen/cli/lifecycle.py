"""The commands that make, show and remove workspaces."""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten

import click

from workpen.backend.names import argument, key
from workpen.cli.group import (
    base_option,
    carry_option,
    cli,
    folder,
    json_option,
    live_names,
    name_argument,
    open_workspaces,
    trashed_names,
)
from workpen.cli.output import Row, age, say, show, show_json, show_path, show_table, table
from workpen.errors import WorkpenError
from workpen.manager import Workspaces
from workpen.model import FILE_KINDS, Status, Trashed, Workspace, counted, format_size, summary

_HEADINGS = ("NAME", "STATE", "DETAIL", "AGE", "BASE", "BRANCH", "TASK")


@cli.command()
@click.argument("name", required=False)
@base_option
@click.option("--branch", metavar="BRANCH", help="Use this branch: a local, remote or new one.")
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


@cli.command()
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
@name_argument
@json_option
def path(name: str, as_json: bool) -> None:
    """Print a workspace's path."""
    _show_workspace(open_workspaces().get(name), as_json)


def _show_workspace(workspace: Workspace, as_json: bool) -> None:
    if as_json:
        show_json(workspace.as_json())
    else:
        show_path(workspace.path)


@cli.command("list")
@click.option("--watch", is_flag=True, help="Keep the table live until Ctrl-C.")
@json_option
def list_(watch: bool, as_json: bool) -> None:
    """Show the workspaces, and which of them hold work or are in use."""
    if watch and (as_json or not sys.stdout.isatty()):
        raise click.UsageError("--watch needs a terminal, and does not go with --json")
    workspaces = _open_from_outside()
    if watch:
        _watch(workspaces)
    elif as_json:
        show_json([_listed(*entry) for entry in workspaces.survey().items()])
    elif rows := _rows(workspaces.survey()):
        show_table(_HEADINGS, rows)
    elif sys.stdout.isatty():
        say("no workspaces; make one with: workpen create")
    if not as_json and (strays := workspaces.adoptable()):
        found = f"{counted(len(strays), 'other worktree')}: {summary(list(map(str, strays)), 3)}"
        say(f"not managed, {found}\nTo take them over, run: workpen adopt --all")


def _listed(workspace: Workspace, status: Status) -> dict[str, object]:
    now = {key: getattr(status, key) for key in ("branch", "state", "behind", "conflicts")}
    now["holder"] = status.holder and status.holder._asdict()
    return workspace.as_json() | now | {"task": workspace.task, "outcome": workspace.outcome}


def _open_from_outside() -> Workspaces:
    """Leave the current folder, so that this process is not reported as a workspace's user."""
    workspaces = open_workspaces()
    os.chdir(workspaces.source)
    return workspaces


def _watch(workspaces: Workspaces) -> None:
    from rich.live import Live

    with Live(auto_refresh=False) as live:
        try:
            while True:
                started = time.monotonic()
                live.update(table(_HEADINGS, _rows(workspaces.survey())), refresh=True)
                time.sleep(max(1, 2 * (time.monotonic() - started)))  # keeps the load low
        except KeyboardInterrupt:
            pass


def _rows(survey: Mapping[Workspace, Status]) -> list[Row]:
    return [
        (
            w.name,
            status.state,
            _detail(status),
            age(time.time() - w.created),
            w.base[:10],
            status.branch or "",
            _task(w),
        )
        for w, status in survey.items()
    ]


def _task(workspace: Workspace) -> str:
    task = shorten(workspace.task, 60, placeholder="…")
    return ": ".join(filter(None, (task, workspace.outcome)))


def _detail(status: Status) -> str:
    files = {work.subject for work in status.work if work.kind in FILE_KINDS}
    others = [work.kind for work in status.work if work.kind not in FILE_KINDS]
    parts = ["folder gone"] * status.missing + [str(user) for user in status.users[:1]]
    parts += [counted(len(files), "file")] * bool(files)
    parts += [
        counted(others.count(kind), kind) if kind == "commit" else kind
        for kind in dict.fromkeys(others)
    ]
    if status.unmerged and "commit" not in others:
        parts.append(counted(status.unmerged, "commit"))
    parts += [f"commits on {branch}" for branch in status.other_branches]
    parts += [counted(len(status.conflicts), "conflict")] * bool(status.conflicts)
    parts += [f"{status.behind} behind"] * bool(status.behind)
    return ", ".join(parts)


@cli.command()
@name_argument
@json_option
def status(name: str, as_json: bool) -> None:
    """Show what a workspace holds, and who uses it."""
    workspaces = _open_from_outside()
    found = workspaces.status(name)
    workspace = next((it for it in workspaces if key(it.name) == key(name)), None)
    task, outcome = (workspace.task, workspace.outcome) if workspace else ("", "")
    if as_json:
        show_json(found.as_json() | {"task": task, "outcome": outcome})
        return
    lines = ["its folder is gone"] * found.missing + [f"used by {user}" for user in found.users]
    lines += [f"task: {task}"] * bool(task) + [f"outcome: {outcome}"] * bool(outcome)
    if found.branch:
        unmerged = f", with {counted(found.unmerged, 'commit')} not merged" * bool(found.unmerged)
        lines.append(f"on the branch {found.branch}{unmerged}")
    lines += [f"has left commits on the branch {branch}" for branch in found.other_branches]
    lines += found.reasons
    if found.behind:
        lines.append(f"behind the main checkout by {counted(found.behind, 'revision')}")
    if found.conflicts:
        lines.append(f"conflicts with the main checkout: {summary(found.conflicts)}")
    show("\n  ".join([f"{name}: {found.state}", *lines]))
    if found.holds_work:
        show(found.next_steps(argument(name)))


@cli.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=live_names)
@click.option("-f", "--force", is_flag=True, help="Even if it holds work or is in use.")
@click.option("--keep-branch", is_flag=True, help="Leave its branch, and so its commits.")
def remove(names: Sequence[str], force: bool, keep_branch: bool) -> None:
    """Move workspaces to the trash, unless they hold work."""
    workspaces, worst = open_workspaces(), 0
    for name in names:
        try:
            workspaces.remove(name, force=force, keep_branch=keep_branch)
            say(f"removed {name}; to undo, run: workpen restore {argument(name)}")
        except WorkpenError as error:
            say(str(error))
            worst = max(worst, error.exit_status)
    sys.exit(worst)


@cli.command()
@click.argument("name", shell_complete=trashed_names)
@json_option
def restore(name: str, as_json: bool) -> None:
    """Bring a workspace back from the trash and print its path.

    Of several with one NAME, the latest comes back; give an id from `workpen trash` for another.
    """
    _show_workspace(open_workspaces().restore(name), as_json)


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
