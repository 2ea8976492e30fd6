"""The commands that show how workspaces stand."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import click

from workpen.backend.names import argument, key
from workpen.cli import listing
from workpen.cli.group import cli, folder, json_option, open_named, open_workspaces, optional_name
from workpen.cli.output import age, plain, say, show, show_json, show_table, wants_colour
from workpen.errors import UsageError, WorkpenError
from workpen.manager import Workspaces
from workpen.model import DiskUsage, Status, Workspace, counted, format_size, summary

_LISTED = (
    *("branch", "state", "behind", "conflicts", "holder", "users"),
    *("holds_work", "reasons", "unmerged", "missing", "lines", "active", "request"),
)


@cli.command("list")
@click.option("--all", "everything", is_flag=True, help="In every repository, with the disk used.")
@click.option("--watch", is_flag=True, help="Keep the table live until Ctrl-C.")
@json_option
def list_(everything: bool, watch: bool, as_json: bool) -> None:
    """Show the workspaces, and which of them need you."""
    is_terminal = sys.stdout.isatty()
    if watch and (everything or as_json or not is_terminal):
        raise click.UsageError("--watch needs a terminal, and does not go with --json or --all")
    if everything:
        sys.exit(_list_all(as_json, is_terminal))
    workspaces = open_workspaces()
    _step_outside(workspaces.source)
    if watch:
        _watch(lambda: listing.table(workspaces.survey(count_lines=True)) or "no workspaces")
    elif as_json:
        show_json(_as_json(workspaces.survey(count_lines=True)))
    elif not is_terminal:
        show_table((), listing.piped_rows(workspaces.survey()))
    elif table := listing.table(workspaces.survey(count_lines=True)):
        click.echo(table, color=wants_colour())
    else:
        say("no workspaces; make one with: workpen create")
    if not as_json and (strays := workspaces.adoptable()):
        found = f"{counted(len(strays), 'other worktree')}: {summary(list(map(str, strays)), 3)}"
        say(f"not managed, {found}\nTo take them over, run: workpen adopt --all")


def _step_outside(place: Path) -> None:
    """Leave the current folder, so that this process is not reported as a workspace's user."""
    os.chdir(place)


def _as_json(survey: Mapping[Workspace, Status]) -> list[dict[str, object]]:
    return [
        workspace.as_json()
        | {name: value for name, value in status.as_json().items() if name in _LISTED}
        | {"task": workspace.task, "outcome": workspace.outcome}
        for workspace, status in survey.items()
    ]


def _watch(read: Callable[[], str]) -> None:
    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False) as live:
        try:
            while True:
                started = time.monotonic()
                live.update(Text.from_ansi(read()), refresh=True)
                time.sleep(max(1, 2 * (time.monotonic() - started)))  # keeps the load low
        except KeyboardInterrupt:
            pass


class _Repository(NamedTuple):
    source: Path
    backend: str
    survey: Mapping[Workspace, Status]
    disk: DiskUsage


def _list_all(as_json: bool, is_terminal: bool) -> int:
    """Each is shown as soon as it is read. One that cannot be read stops no other."""
    sources, found, worst = set(Workspaces.repositories()), list[_Repository](), 0
    try:
        sources.add(Workspaces(folder()).source)
    except UsageError:
        if not folder().is_dir():
            raise
    _step_outside(Path(os.sep))
    for source in sorted(sources):
        try:
            workspaces = Workspaces(source)
            survey = workspaces.survey(count_lines=as_json or is_terminal)
            repository = _Repository(source, workspaces.backend, survey, workspaces.disk_usage())
        except WorkpenError as error:
            say(f"{source} is left out: {error}")
            worst = 1
            continue
        if survey or any(repository.disk):
            found.append(repository)
            if not as_json:
                _show_repository(repository, is_terminal)
    if as_json:
        show_json(list(map(_repository_as_json, found)))
    elif not found:
        say("no workspaces in any repository")
    elif is_terminal:
        total = DiskUsage(*map(sum, zip(*(it.disk for it in found), strict=True)))
        show(f"in all, {format_size(sum(total))}: {_sizes(total)}")
    return worst


def _show_repository(repository: _Repository, is_terminal: bool) -> None:
    source, backend, survey, disk = repository
    if not is_terminal:
        show_table((), [(str(source), *row) for row in listing.piped_rows(survey)])
        say(f"{source}: {_sizes(disk)}")
        return
    place = "~" / source.relative_to(Path.home()) if source.is_relative_to(Path.home()) else source
    title = click.style(f"{plain(str(place))} ({backend})", bold=True, underline=True)
    lines = (title, listing.table(survey), click.style(f"on disk: {_sizes(disk)}", dim=True))
    click.echo("\n".join(filter(None, lines)) + "\n", color=wants_colour())


def _repository_as_json(repository: _Repository) -> dict[str, object]:
    source, backend, survey, disk = repository
    facts = {"source": str(source), "backend": backend}
    return facts | {"workspaces": _as_json(survey), "disk": disk._asdict()}


def _sizes(disk: DiskUsage) -> str:
    return ", ".join(f"{part} {format_size(size)}" for part, size in disk._asdict().items() if size)


@cli.command()
@optional_name
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show what a workspace holds, and who uses it."""
    workspaces, (name,) = open_named(name)
    _step_outside(workspaces.source)
    found = workspaces.status(name, count_lines=True)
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
    lines += [f"request: {found.request}"] * bool(found.request)
    lines += found.reasons
    if found.lines and any(found.lines):
        lines.append(f"lines changed: +{found.lines.added} -{found.lines.removed}")
    if found.behind:
        lines.append(f"behind the main checkout by {counted(found.behind, 'revision')}")
    if found.conflicts:
        lines.append(f"conflicts with the main checkout: {summary(found.conflicts)}")
    if sys.stdout.isatty():
        lines.append(f"last active {age(time.time() - found.active)} ago")
    show("\n  ".join([f"{name}: {found.state}", *lines]))
    if found.holds_work:
        show(found.next_steps(argument(name)))
