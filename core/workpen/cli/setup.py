"""The commands that prepare and check a repository."""

import sys
from pathlib import Path

import click

from workpen.cli.group import cli, json_option, open_workspaces
from workpen.cli.output import say, show, show_json
from workpen.config import plugins
from workpen.config.settings import REPOSITORY_FILE
from workpen.errors import WorkpenError
from workpen.model import counted


@cli.command()
@json_option
def init(as_json: bool) -> None:
    """Write and trust a .workpen.toml that gives workspaces the project's dependencies."""
    from workpen.config import starter

    source = open_workspaces().source
    file, proposal = source / REPOSITORY_FILE, starter.propose(source)
    if written := _write_new(file, proposal.text):
        # What is trusted is what was read on opening, so the file is compared after that.
        workspaces = open_workspaces()
        if workspaces.source != source or file.read_bytes() != proposal.text.encode():
            raise WorkpenError(f"{file} changed meanwhile; read it, and then run: workpen trust")
        workspaces.trust()

    if as_json:
        show_json({"file": file, "written": written, **proposal._asdict(), "text": proposal.text})
        return
    found = f" for {', '.join(proposal.tools)}" if proposal.tools else ""
    if written:
        say(f"wrote and trusted {file}{found}:")
    else:
        say(f"{file} exists, and is left as it is; a new one{found} would read:")
    show(proposal.text.rstrip())
    for note in proposal.notes:
        say(note)


def _write_new(file: Path, text: str) -> bool:
    """False if anything is there, even a link that leads nowhere."""
    try:
        stream = file.open("xb")
    except FileExistsError:
        return False
    try:
        with stream:
            stream.write(text.encode())
    except BaseException:
        file.unlink()
        raise
    return True


@cli.command()
@click.argument("count", metavar="[N]", type=click.IntRange(0, 99), default=1)
def warm(count: int) -> None:
    """Prepare N spare checkouts (default 1) for the next creates."""
    say(f"{counted(open_workspaces(progress=True).warm(count), 'spare')} ready")


@cli.command()
def trust() -> None:
    """Approve the commands in .workpen.toml, as they read now."""
    approved = open_workspaces().trust()
    shown = "".join(f"\n  {key} = {value!r}" for key, value in approved.items())
    say(f"approved:{shown}" if approved else f"nothing in {REPOSITORY_FILE} needs approval")


@cli.command()
@click.option("--repair", is_flag=True, help="Mend the files that a power cut has left empty.")
@json_option
def doctor(repair: bool, as_json: bool) -> None:
    """Show the backend, the settings, and what is missing."""
    from workpen.claude.doctor import examine as examine_claude

    status = 1
    try:
        report = open_workspaces().doctor(repair=repair)
    except WorkpenError as error:
        report, status = {"problems": [str(error)]}, error.exit_status
    report["backends"] = plugins.lacking()
    source, root = (Path(report[key]) if report.get(key) else None for key in ("source", "root"))
    report["claude_code"], problems = examine_claude(source, root, report.get("backend"))
    report["problems"] += problems

    if as_json:
        show_json(report)
    else:
        if "source" in report:
            show(f"repository   {report['source']}")
            show(f"backend      {report['backend']} ({report['why']})")
            show(f"workspaces   {report['root']}")
            show(f"records      {report['state']}")
            show(f"janitor log  {report['janitor_log']}")
            show(f"your config  {report['user_config']}")
            show(f"spares       {report['spares']}\n\nsettings")
            for key, setting in report["settings"].items():
                show(f"  {key} = {setting['value']!r}  ({setting['origin']})")
        show("\nbackends")
        for name, lacking in report["backends"].items():
            show(f"  {name:<9}{lacking or 'ready'}")
        show("\n  ".join(["\nClaude Code", *report["claude_code"]]))
        show("\n" + ("\n".join(f"problem: {p}" for p in report["problems"]) or "no problems found"))
    sys.exit(status if report["problems"] else 0)
