"""Giving a session in a workspace the user's untracked setup from the main checkout."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from workpen.claude import settings
from workpen.manager import Workspaces
from workpen.model import Workspace
from workpen.system.files import VCS_FOLDERS, children, walk

_LOCAL_MEMORY = "CLAUDE.local.md"
_LOCAL_SETTINGS = ".claude/settings.local.json"
_FILES = ("CLAUDE.md", ".mcp.json", ".claude/CLAUDE.md", ".claude/settings.json")
_FOLDERS = ("hooks", "output-styles", "rules")
_FOLDERS_OFF_GIT = ("agents", "commands", "skills")
"""In a git worktree the client reads these, and the local settings, from the main checkout."""
_LONGEST_KEY = 200


def provide(workspaces: Workspaces, workspace: Workspace) -> None:
    is_git = (workspace.path / ".git").exists()
    folders = _FOLDERS if is_git else _FOLDERS + _FOLDERS_OFF_GIT
    paths = [*_FILES, *(path for name in folders for path in _files_in(workspace.source, name))]
    # git's ignore rules are shared: one for a copy would hide the user's own file too.
    workspaces.provide(workspace, paths, only_ignored=is_git)
    workspaces.provide(workspace, [_LOCAL_MEMORY])
    if not is_git:
        workspaces.provide(workspace, [_LOCAL_SETTINGS], link=True)  # the client writes to it
        _share_memory(workspace)


def _files_in(source: Path, name: str) -> Iterator[str]:
    """A skill is often a link to a folder elsewhere, or a clone."""
    for entry in children(source / ".claude" / name):
        top = entry.relative_to(source).as_posix()
        if entry.is_dir():
            inside = walk(entry, lambda folder: os.path.basename(folder) not in VCS_FOLDERS)
            yield from (
                f"{top}/{it}" for it, _ in inside if os.path.basename(it) not in VCS_FOLDERS
            )
        else:
            yield top


def _share_memory(workspace: Workspace) -> None:
    """The client keeps its automatic memory by folder, and shares it only among git's worktrees."""
    keys = [re.sub(r"[^A-Za-z0-9]", "-", str(it)) for it in (workspace.source, workspace.path)]
    main, own = (settings.user_folder() / "projects" / key / "memory" for key in keys)
    if max(map(len, keys)) <= _LONGEST_KEY and not os.path.lexists(own):  # it hashes longer ones
        main.mkdir(mode=0o700, parents=True, exist_ok=True)
        own.parent.mkdir(mode=0o700, exist_ok=True)
        own.symlink_to(main, target_is_directory=True)
