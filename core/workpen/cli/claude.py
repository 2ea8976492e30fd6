"""The commands for Claude Code. Each imports the adapter itself, to keep other commands quick."""

import os
import sys
from pathlib import Path

import click

from workpen.cli.group import cli
from workpen.cli.output import say, show_path

settings_option = click.option(
    "--settings",
    "file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Change only FILE, for use with `claude --settings FILE`.",
)


@cli.group()
def claude() -> None:
    """Serve Claude Code's worktrees, on any backend."""


@claude.command()
@settings_option
@click.option("--no-plugin", is_flag=True, help="Only the hooks; take the plugin out if it is in.")
def install(file: Path | None, no_plugin: bool) -> None:
    """Add the hooks and the plugin to your user settings."""
    from workpen.claude import doctor, entries, installation, settings

    argv, target = entries.command(), file or settings.user_file()
    installation.add_hooks(target, argv)
    say(f"the hooks are in {target}")
    if no_plugin:
        if not file:
            installation.remove_plugin()
    elif not file and installation.add_plugin(argv):
        say(f"the plugin is in {installation.plugin_folder()}")
    else:
        obstacle = "" if file else f"{installation.plugin_folder()} is not workpen's; "
        say(f"{obstacle}to load the plugin, start with: {installation.plugin_line()}")
    for problem in [] if file else doctor.examine(None, None, None)[1]:
        say(problem)


@claude.command()
@settings_option
def uninstall(file: Path | None) -> None:
    """Take the hooks and the plugin out again. Workspaces stay as they are."""
    from workpen.claude import installation, settings

    target = file or settings.user_file()
    had_hooks = installation.remove_hooks(target)
    say(f"removed the hooks from {target}" if had_hooks else f"{target} has no hook of workpen's")
    if not file and installation.remove_plugin():
        say(f"removed the plugin from {installation.plugin_folder()}")


@claude.command()
def hook() -> None:
    """Answer one event, given as JSON on stdin. Claude Code runs this."""
    from workpen.claude import events, hooks

    event = events.Event.read(sys.stdin.buffer)
    os.chdir(os.sep)  # the client starts us in the workspace, which we may have to remove
    if answer := hooks.answer(event):
        show_path(answer)
