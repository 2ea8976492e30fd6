"""Where things lie in a git repository, as gitrepository-layout(5) describes it."""

import os
from contextlib import suppress
from pathlib import Path

from workpen import WorkpenError, Workspace
from workpen_backends.git.runner import Git

ENTRY_PREFIX = "workpen-"


def git_dir(folder: Path) -> Path | None:
    """The git directory of a checkout or a bare repository that begins exactly at `folder`."""
    for candidate in (read_link(folder) or folder / ".git", folder):
        holds_objects = (candidate / "objects").is_dir() and (candidate / "refs").is_dir()
        if (holds_objects or (candidate / "commondir").is_file()) and (candidate / "HEAD").exists():
            return candidate
    return None


def read_link(folder: Path) -> Path | None:
    """Where the `.git` file in `folder` points."""
    with suppress(OSError):
        if (folder / ".git").is_file():
            text = os.fsdecode((folder / ".git").read_bytes()).rstrip("\r\n")
            return (folder / text.removeprefix("gitdir: ")).resolve()
    return None


def common_dir(folder: Path) -> Path:
    own = git_dir(folder)
    if own is None:
        raise WorkpenError(f"{folder} is no longer a git repository")
    if (own / "commondir").is_file():
        own /= os.fsdecode((own / "commondir").read_bytes()).rstrip("\r\n")
    return own.resolve()


def main_checkout(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if (own := git_dir(folder)) and not _is_copied_workspace(folder, own):
            common = common_dir(folder)
            if own.resolve() == common and own != folder:
                return folder
            for candidate in (common.parent, *folder.parents):
                found = git_dir(candidate)
                if found and found != candidate and found.resolve() == common:
                    return candidate
            # A submodule's git directory names its checkout. A bare repository has none.
            named = Git(common)("config", "--file", "config", "core.worktree", ok=(0, 1)).text
            return (common / named).resolve()
    return None


def _is_copied_workspace(folder: Path, entry: Path) -> bool:
    """In a copy of a repository, the workspaces still point at the original."""
    copies = (git_dir(outer) for outer in folder.parents) if is_workspace(folder) else ()
    theirs = (copy / "worktrees" / entry.name for copy in copies if copy)
    return any(twin.is_dir() and twin.resolve() != entry for twin in theirs)


def is_workspace(folder: Path) -> bool:
    link = read_link(folder)
    return link is not None and link.name.startswith(ENTRY_PREFIX)


def link(workspace: Workspace, entry: Path, registered: Path) -> None:
    """Link the folder and its entry, which is now at `entry` and will be at `registered`."""
    write_line(entry / "gitdir", workspace.path / ".git")
    if workspace.path.is_dir() and read_link(workspace.path) != registered:
        write_line(workspace.path / ".git", f"gitdir: {registered}", workspace.id)


def write_line(path: Path, line: str | Path, tag: str = "tmp") -> None:
    """Atomic, for callers that hold a lock; a retry clears the temporary file of a crash.

    A checkout may hold a file or link of any name, so there `tag` must be the workspace's id.
    """
    temporary = path.with_name(f"{path.name}.{tag}")
    temporary.write_bytes(os.fsencode(line) + b"\n")
    temporary.replace(path)
