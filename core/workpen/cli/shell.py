"""`cd`, and what it needs in the user's shell: a function named workpen, and completion.

No program can change its parent's directory. So the function in `shells/` runs `cd` with
`_WORKPEN_SHELL` set, and evaluates the one call that it prints.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import click

from workpen.cli.group import cli, folder, open_named, open_workspaces, optional_name
from workpen.cli.output import say, show_path
from workpen.errors import UsageError, log

_START_UP = {
    "bash": 'add to ~/.bashrc: eval "$(workpen shell-init bash)"',
    "zsh": 'add to ~/.zshrc: eval "$(workpen shell-init zsh)"',
    "fish": "add to ~/.config/fish/config.fish: workpen shell-init fish | source",
}
_SHELLS_OWN = ("PWD", "OLDPWD", "_")


@cli.command()
@optional_name
def cd(name: str | None) -> None:
    """Go into a workspace, with its environment. Without NAME, go back to the main checkout.

    This needs the function that shell-init gives your shell.
    """
    if (shell := os.environ.get("_WORKPEN_SHELL")) not in _START_UP:
        advice = _START_UP.get(Path(os.environ.get("SHELL", "")).name, _START_UP["bash"])
        raise UsageError(f"cd needs a function in your shell; {advice}")
    if name is None:
        words = [str(open_workspaces().source), ""]
        if inherited := os.environ.get("WORKPEN_NAME"):
            say(f"this shell was started with the environment of {inherited}, which it keeps")
    else:
        workspaces, (found,) = open_named(name)
        workspace, place = workspaces.get(found), (folder() / name).resolve()
        is_folder_inside = found != name and place.is_relative_to(workspace.path) and place.is_dir()
        words = [str(place if is_folder_inside else workspace.path), str(workspace.path)]
        for variable, value in workspace.env.items():
            if re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII) and variable not in _SHELLS_OWN:
                words += (variable, value)
    show_path(f"_workpen_go {_quoted(words, shell)}")


def _quoted(words: Sequence[str], shell: str) -> str:
    if shell == "fish":  # in which a backslash is special even between single quotes
        return " ".join("'" + re.sub(r"['\\]", r"\\\g<0>", word) + "'" for word in words)
    return " ".join("'" + word.replace("'", "'\\''") + "'" for word in words)


@cli.command("shell-init", short_help="Set up `cd` and completion.")
@click.argument("shell", type=click.Choice(list(_START_UP)))
def shell_init(shell: str) -> None:
    """Print what gives a shell `workpen cd` and completion.

    \b
    ~/.bashrc                    eval "$(workpen shell-init bash)"
    ~/.zshrc                     eval "$(workpen shell-init zsh)"
    ~/.config/fish/config.fish   workpen shell-init fish | source
    """
    from workpen.claude.entries import program

    parts = ["init.fish"] if shell == "fish" else ["common.sh", f"init.{shell}"]
    script = "\n".join((Path(__file__).with_name("shells") / it).read_text() for it in parts)
    # By its full path, because `cd` takes the main checkout's venv off PATH.
    script = script.replace("@SHELL@", shell).replace("@PROGRAM@", _quoted(program(), shell))
    show_path(script)


@cli.command("_complete", hidden=True)
@click.argument("words", nargs=-1, required=True)
def complete(words: Sequence[str]) -> None:
    """Print what may stand for the last word: "files", "folders", or "words" and one a line."""
    from click.shell_completion import ShellComplete

    log.disabled = True  # a notice would land in the middle of the line that is being typed
    *before, start = words
    if "--" in before:
        click.echo("files")
        return
    option = start[: start.find("=") + 1] if start.startswith("--") else ""
    found = ShellComplete(cli, {}, "workpen", "").get_completions(before, start)
    kinds = {it.type for it in found}
    if kinds & {"file", "dir"} or (not found and start.startswith((".", "/", "~"))):
        click.echo("files" if "file" in kinds else "folders")
    else:
        lines = (f"{option}{it.value}\t{it.help or ''}".rstrip("\t") for it in found)
        click.echo("\n".join(["words", *lines]))
