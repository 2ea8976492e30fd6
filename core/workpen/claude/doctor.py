"""What `workpen doctor` reports about Claude Code."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from workpen.claude import entries, installation, settings
from workpen.claude.session import git_checkout_around, misplaced
from workpen.claude.settings import Document
from workpen.errors import ConfigError

_ADVICE = "run: workpen claude install"


def examine(
    source: Path | None, root: Path | None, backend: str | None
) -> tuple[list[str], list[str]]:
    """Lines on the installation's state, and its problems. Without hooks, nothing is a problem."""
    try:
        settings.read(settings.user_file())
    except (ConfigError, OSError) as error:
        return [f"hooks: unknown: {error}"], []
    layers = settings.layers(source)
    hooks = settings.table(layers, "hooks")
    commands = {
        event: [entries.words(e) for e in entries.listed(hooks, event) if entries.is_ours(e)]
        for event in entries.EVENTS
    }
    layout = list(_layout_faults(root, backend))
    argv = next((found[0] for found in commands.values() if found), None)
    if argv is None:
        return [f"hooks: not installed; {_ADVICE}", *layout], []

    problems = list(_conflicts(layers, hooks))
    if missing := [event for event, found in commands.items() if not found]:
        problems.append(f"Claude Code has no workpen hook for {', '.join(missing)}; {_ADVICE}")
    programs = {words[0] for found in commands.values() for words in found}
    problems += [
        f"Claude Code's hooks call {program}, which cannot be run; {_ADVICE}"
        for program in sorted(programs)
        if not shutil.which(program)
    ]
    if installation.has_plugin() and not _plugin_is_current(argv):
        problems.append(f"the plugin for Claude Code is out of date; {_ADVICE}")
    return [f"hooks: installed, calling {argv[0]}", _plugin_state(layers)], problems + layout


def _layout_faults(root: Path | None, backend: str | None) -> Iterator[str]:
    # The user's own scripts may make git checkouts, so only the create hook can tell.
    if root and backend not in (None, "git", "command"):
        checkout = git_checkout_around(root / "any")
        if checkout:
            yield misplaced(root, checkout)


def _conflicts(layers: Sequence[Document], hooks: Document) -> Iterator[str]:
    for event in ("WorktreeCreate", "WorktreeRemove"):
        if not all(map(entries.is_ours, entries.listed(hooks, event))):
            yield f"Claude Code has another {event} hook, and would run both; take that one out"
    for switch in ("disableAllHooks", "allowManagedHooksOnly"):
        if next((layer[switch] for layer in reversed(layers) if switch in layer), False):
            yield f"Claude Code runs no hook of workpen's while its setting {switch} is on"


def _plugin_state(layers: Sequence[Document]) -> str:
    if not installation.has_plugin():
        return "plugin: not installed"
    if settings.table(layers, "enabledPlugins").get("workpen@skills-dir") is False:
        return "plugin: turned off in Claude Code's settings"
    return f"plugin: installed in {installation.plugin_folder()}"


def _plugin_is_current(argv: Sequence[str]) -> bool:
    folder = installation.plugin_folder()
    return all(
        (folder / name).is_file() and (folder / name).read_bytes() == content
        for name, content in installation.plugin_files(argv).items()
    )
