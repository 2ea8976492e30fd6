"""Giving a session in a workspace the user's untracked setup from the main checkout."""

import os
import re
from functools import partial
from pathlib import Path

from workpen.claude import settings
from workpen.manager import Workspaces
from workpen.model import Workspace
from workpen.system.files import children

_LOCAL_MEMORY = "CLAUDE.local.md"
_FILES = ("CLAUDE.md", ".mcp.json", ".claude/CLAUDE.md", ".claude/settings.json")
_FOLDERS = ("hooks", "output-styles")
# In a git worktree, the client reads these from the main checkout by itself.
_FILES_OFF_GIT = (".claude/settings.local.json",)
_FOLDERS_OFF_GIT = ("agents", "commands", "skills")
_LONGEST_KEY = 200


def provide(workspaces: Workspaces, workspace: Workspace) -> None:
    """Agents and skills are linked one by one, so that a new one stays in the workspace."""
    source, is_git = workspace.source, (workspace.path / ".git").exists()
    # git's ignore rules are shared: one for a link would hide the user's own file too.
    add = partial(workspaces.provide, workspace, only_ignored=is_git)
    links = [*_FILES, *_entries(source, _FOLDERS)]
    if not is_git:
        links += [*_FILES_OFF_GIT, *_entries(source, _FOLDERS_OFF_GIT)]
        _share_memory(workspace)
    add(links)
    add([_LOCAL_MEMORY], only_ignored=False)
    rules = (it for it in (source / ".claude/rules").rglob("*.md") if it.is_file())
    add([it.relative_to(source).as_posix() for it in rules], copy=True)  # it skips linked ones


def _entries(source: Path, folders: tuple[str, ...]) -> list[str]:
    found = (entry for folder in folders for entry in children(source / ".claude" / folder))
    return [entry.relative_to(source).as_posix() for entry in found]


def _share_memory(workspace: Workspace) -> None:
    """The client keeps its automatic memory by folder, and knows only git's worktrees to be one."""
    keys = [re.sub(r"[^A-Za-z0-9]", "-", str(it)) for it in (workspace.source, workspace.path)]
    main, own = (settings.user_folder() / "projects" / key / "memory" for key in keys)
    if max(map(len, keys)) <= _LONGEST_KEY and not os.path.lexists(own):  # it hashes longer ones
        main.mkdir(mode=0o700, parents=True, exist_ok=True)
        own.parent.mkdir(mode=0o700, exist_ok=True)
        own.symlink_to(main, target_is_directory=True)
