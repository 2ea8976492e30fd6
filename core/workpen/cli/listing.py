"""The table of `list`. It is laid out by hand, because importing rich would slow it down."""

import os
import shutil
import textwrap
import time
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import click

from workpen.cli.output import COLOURS, Row, age, one_line
from workpen.model import FILE_KINDS, Status, Workspace, counted, summary

_GAP = "  "
_RIGHT_ALIGNED = ("BEHIND", "ACTIVE")
_GIVE_WAY = ("TASK", "REQUEST", "HOLDS", "BRANCH", "WHO", "ACTIVE", "BEHIND", "LINES")
"""The order in which columns leave a terminal that is too narrow for them."""


class _Cell(NamedTuple):
    text: str
    """Safe for a terminal, and perhaps in colour."""
    note: str = ""
    """What stands under the row instead, if the column does not fit."""


def table(survey: Mapping[Workspace, Status]) -> str:
    """In colour. Under each row stands what needs the user, and what had no room in a column."""
    if not survey:
        return ""
    rows, room = [_cells(*entry) for entry in survey.items()], shutil.get_terminal_size().columns
    widths = {
        heading: max(len(heading), *(_width(row[heading].text) for row in rows))
        for heading in rows[0]
        if any(row[heading].text for row in rows)
    }
    for heading in _GIVE_WAY:
        if sum(widths.values()) + len(_GAP) * (len(widths) - 1) > room:
            widths.pop(heading, None)

    lines = [click.style(_line({it: _Cell(it) for it in widths}, widths), bold=True)]
    for row, status in zip(rows, survey.values(), strict=True):
        lines.append(_line(row, widths))
        moved = (cell.note for heading, cell in row.items() if heading not in widths)
        lines += (click.style(it, fg="red") for it in _wrapped(_problems(status), room))
        lines += (click.style(it, dim=True) for it in _wrapped(list(filter(None, moved)), room))
    return "\n".join(lines)


def _cells(workspace: Workspace, status: Status) -> dict[str, _Cell]:
    added, removed = status.lines or (0, 0)
    counts = [click.style(f"+{added}", fg="green")] * bool(added)
    counts += [click.style(f"-{removed}", fg="red")] * bool(removed)
    lines, behind, who = " ".join(counts), str(status.behind or ""), one_line(_who(status))
    active, branch = age(time.time() - status.active), one_line(status.branch or "")
    is_usual = status.branch == workspace.branch and not workspace.branch_state.is_chosen
    request, task = one_line(status.request or ""), one_line(_task(workspace))
    holds = [one_line(it) for it in _holds(status)]
    # LINES tells of the files and commits, and an obstacle has a note of its own.
    told = ("operation", "unknown", *(it for it in holds if lines and it[0].isdigit()))
    untold = [it for it in holds if it not in told]
    return {
        "NAME": _Cell(one_line(workspace.name)),
        "STATE": _Cell(click.style(status.state, fg=COLOURS.get(status.state))),
        "LINES": _Cell(lines, click.unstyle(lines)),
        "HOLDS": _Cell(", ".join(holds), ", ".join(untold)),
        "BEHIND": _Cell(behind, behind and f"{behind} behind"),
        "WHO": _Cell(who, who and f"used by {who}"),
        "ACTIVE": _Cell(active),
        "BRANCH": _Cell(branch, "" if is_usual else branch and f"on {branch}"),
        "REQUEST": _Cell(request, request),
        "TASK": _Cell(task, task),
    }


def _who(status: Status) -> str:
    """The shell that has started us is the user's own."""
    others = [it.name for it in status.users if it == status.holder or it.pid != os.getppid()]
    more = f" +{len(others) - 1}" * (len(others) > 1)
    return ", ".join(["you"] * (len(others) < len(status.users)) + others[:1]) + more


def _problems(status: Status) -> list[str]:
    problems = ["its folder is gone"] * status.missing + status.obstacles
    return problems + [f"conflicts in {summary(status.conflicts, 3)}"] * bool(status.conflicts)


def _line(row: Mapping[str, _Cell], widths: Mapping[str, int]) -> str:
    cells = []
    for heading, width in widths.items():
        text = row[heading].text
        padding = " " * (width - _width(text))
        cells.append(padding + text if heading in _RIGHT_ALIGNED else text + padding)
    return _GAP.join(cells).rstrip()


def _wrapped(notes: list[str], room: int) -> list[str]:
    """A path or a link is never broken, so that it can be copied or clicked."""

    wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
    wrapper.initial_indent = wrapper.subsequent_indent = _GAP
    return wrapper.wrap(one_line("; ".join(notes)))


def _width(text: str) -> int:
    visible = (it for it in click.unstyle(text) if not unicodedata.combining(it))
    return sum(1 + (unicodedata.east_asian_width(it) in "WF") for it in visible)


def piped_rows(survey: Mapping[Workspace, Status]) -> list[Row]:
    """Programs read these fields by their position, so a new one can only go at the end."""
    return [
        (
            workspace.name,
            status.state,
            _detail(status),
            age(time.time() - workspace.created),
            workspace.base[:10],
            status.branch or "",
            _task(workspace),
        )
        for workspace, status in survey.items()
    ]


def _task(workspace: Workspace) -> str:
    task = textwrap.shorten(workspace.task, 60, placeholder="…")
    return ": ".join(filter(None, (task, workspace.outcome)))


def _holds(status: Status) -> list[str]:
    files = {work.subject for work in status.work if work.kind in FILE_KINDS}
    others = [work.kind for work in status.work if work.kind not in FILE_KINDS]
    parts = [counted(len(files), "file")] * bool(files)
    parts += [
        counted(others.count(kind), kind) if kind == "commit" else kind
        for kind in dict.fromkeys(others)
    ]
    if status.unmerged and "commit" not in others:
        parts.append(counted(status.unmerged, "commit"))
    return parts + [f"commits on {branch}" for branch in status.other_branches]


def _detail(status: Status) -> str:
    parts = ["folder gone"] * status.missing + [str(user) for user in status.users[:1]]
    parts += _holds(status)
    parts += [counted(len(status.conflicts), "conflict")] * bool(status.conflicts)
    parts += [f"{status.behind} behind"] * bool(status.behind)
    return ", ".join(parts)
