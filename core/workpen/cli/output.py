"""Writing to the terminal. Names of files and commits are users' text, and must stay text."""

import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

from workpen.model import Progress

if TYPE_CHECKING:
    import rich.progress
    from rich.table import Table

Row = Sequence[str]

_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_bars = ExitStack()


def plain(text: str) -> str:
    """Escape the control characters that a terminal would act on."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def wants_colour() -> bool:
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not is_refused


def one_line(text: str) -> str:
    """As `plain`, for a cell of a table."""
    return re.sub(r"[\t\n]", " ", plain(text))


def say(message: str) -> None:
    print(f"workpen: {plain(message)}", file=sys.stderr, flush=True)


def show(text: str) -> None:
    end_progress()
    click.echo(plain(text))


def show_path(path: object) -> None:
    end_progress()
    click.echo(os.fsencode(str(path)))


def show_json(value: object) -> None:
    end_progress()
    click.echo(json.dumps(value, indent=2, default=str))


def show_table(headings: Row, rows: Sequence[Row]) -> None:
    """A table on a terminal; in a pipe, one line of tab-separated fields for each row."""
    end_progress()
    if not sys.stdout.isatty():
        for row in rows:
            click.echo("\t".join(map(one_line, row)))
    elif rows:
        from rich.console import Console

        Console().print(table(headings, rows))


COLOURS = {
    "in use": "cyan",
    "has work": "yellow",
    "landed": "green",
    "published": "blue",
    "committed": "blue",
    "ok": "green",
    "merged": "green",
    "synced": "green",
    "conflict": "red",
    "failed": "red",
}


_LEAST_NEEDED = ("AGE", "CACHES", "ID")
_WRAPS_AT = 24


def table(headings: Row, rows: Sequence[Row]) -> "Table":
    """What does not fit is wrapped or left out, but never cut."""
    from shutil import get_terminal_size

    from rich.table import Table
    from rich.text import Text

    widths = {
        column: max(len(plain(row[column])) for row in (headings, *rows))
        for column in range(len(headings))
        if any(row[column] for row in rows)
    }
    wrapping = {it for it in widths if widths[it] > _WRAPS_AT and headings[it] != "NAME"}

    def fits() -> bool:
        least = sum(2 + (_WRAPS_AT if it in wrapping else widths[it]) for it in widths)
        return least - 2 <= get_terminal_size().columns

    for heading in _LEAST_NEEDED if headings[0] == "NAME" else ():
        if heading in headings and not fits():
            widths.pop(headings.index(heading), None)
    result, used = Table(box=None, pad_edge=False, header_style="bold"), list(widths)
    for column in used:
        is_whole = column not in wrapping and (fits() or column == used[0])
        result.add_column(headings[column], no_wrap=is_whole, overflow="fold")
    for row in rows:
        result.add_row(*(Text(plain(row[it]), style=COLOURS.get(row[it], "")) for it in used))
    return result


@contextmanager
def live_table(headings: Row, read: Callable[[], tuple[str, Sequence[Row]]]) -> Iterator[None]:
    """On a terminal, keep showing what `read` returns: a line of text, and rows under it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)

    def render() -> Group:
        title, rows = read()
        width = console.width // len(headings)
        cut = [[cell[:width] for cell in row] for row in rows[: max(console.height - 4, 1)]]
        return Group(Text(title), table(headings, cut))

    with Live(console=console, get_renderable=render, transient=True, redirect_stdout=False):
        yield


def age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{round(seconds / length)}{unit}"
    return f"{max(seconds, 0):.0f}s"


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None] | None]:
    """A bar on a terminal, from the first report that has something to count."""

    @cache
    def bar() -> "rich.progress.Progress":
        import rich.progress
        from rich.console import Console

        display = rich.progress.Progress(
            "{task.description}",
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        display.add_task("")
        return _bars.enter_context(display)

    def report(progress: Progress) -> None:
        if progress.total is not None:
            stage, done, total = progress
            bar().update(bar().task_ids[0], description=stage, completed=done, total=total)
            bar().start()
        elif bar.cache_info().currsize:
            bar().stop()  # what comes next, `setup` say, may write to the terminal

    with _bars:
        yield report if sys.stderr.isatty() else None


def end_progress() -> None:
    _bars.close()
