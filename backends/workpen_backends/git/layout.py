"""Where things lie in a git repository, as gitrepository-layout(5) describes it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from workpen import WorkpenError, Workspace, children
from workpen_backends.git.runner import Git

ENTRY_PREFIX = "workpen-"
ADOPTED_MARK = "workpen-id"
MAIN_MARK = "workpen-main"
"""In the entry of a bare repository's main checkout, which stays that during a rebase, say."""
HEAD_ELSEWHERE = "ref: refs/heads/.invalid"
"""The HEAD file of a repository that does not keep its refs in files."""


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
        own /= _read_line(own / "commondir")
    return own.resolve()


def main_checkout(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if (own := git_dir(folder)) and not _is_copied_workspace(folder, own):
            common = common_dir(folder)
            if is_bare(common) and (checkout := _default_checkout(common)):
                return checkout
            if own.resolve() == common and own != folder:
                return folder
            for candidate in (common.parent, *folder.parents):
                found = git_dir(candidate)
                if found and found != candidate and found.resolve() == common:
                    return candidate
            return _named_checkout(common) or common
        if not own and (common_before := _pruned_from(folder)):
            return main_checkout(common_before)
    return None


def is_bare(folder: Path) -> bool:
    """For a git directory. Every command asks this, so it starts no git."""
    text = b"\n".join(file.read_bytes() for file in _config_files(folder))
    return bool(re.search(rb"(?im)^\s*bare\s*=\s*(true|yes|on|1)\s*([#;]|$)", text))


def _config_files(folder: Path) -> list[Path]:
    files = (folder / "config.worktree", folder / "config")
    return [file for file in files if os.access(file, os.R_OK)]


def _named_checkout(common: Path) -> Path | None:
    """A submodule's git directory names its checkout. A bare repository has none."""
    for file in _config_files(common):
        if named := Git(common)("config", "--file", file, "core.worktree", ok=(0, 1)).text:
            return (common / named).resolve()
    return None


def _default_checkout(common: Path) -> Path | None:
    """The user's checkout of a bare repository's default branch, or the last that had it."""
    entries = (it for it in children(common / "worktrees") if not _is_managed(it))
    checkouts = {entry: folder for entry in entries if (folder := checkout_of(entry))}
    if not checkouts:
        return None
    default = head(common)
    if current := [entry for entry in checkouts if head(entry) == default]:
        return checkouts[current[0]]
    marked = [entry for entry in checkouts if (entry / MAIN_MARK).exists()]
    last = max(marked, key=lambda entry: (entry / MAIN_MARK).stat().st_mtime, default=None)
    return last and checkouts[last]


def _is_managed(entry: Path) -> bool:
    return entry.name.startswith(ENTRY_PREFIX) or (entry / ADOPTED_MARK).exists()


def head(folder: Path) -> str:
    """For a git directory: the full name of the branch that it is on, if it is on one."""
    line = _read_line(folder / "HEAD")
    if line == HEAD_ELSEWHERE or (folder / "HEAD").is_symlink():
        return Git(folder, folder)("symbolic-ref", "--quiet", "HEAD", ok=None).text
    return line.removeprefix("ref: ")


def _pruned_from(folder: Path) -> Path | None:
    """The repository whose entry for the worktree in `folder` is gone."""
    entry = read_link(folder)
    is_gone = entry and entry.parent.name == "worktrees" and not entry.exists()
    return git_dir(entry.parent.parent) if entry and is_gone else None


def listed_folder(entry: str | Path) -> str:
    """Where an entry says that its worktree is. On strings, because it is asked of every one."""
    link = _read_line(f"{entry}/gitdir")
    return link and os.path.dirname(os.path.normpath(os.path.join(entry, link)))


def checkout_of(entry: Path) -> Path | None:
    """The entry's folder, if that exists and is linked to it."""
    folder = listed_folder(entry)
    return Path(folder).resolve() if folder and read_link(Path(folder)) == entry else None


def _is_copied_workspace(folder: Path, entry: Path) -> bool:
    """In a copy of a repository, the workspaces still point at the original."""
    copies = (git_dir(outer) for outer in folder.parents) if is_workspace(folder) else ()
    theirs = (copy / "worktrees" / entry.name for copy in copies if copy)
    return any(twin.is_dir() and twin.resolve() != entry for twin in theirs)


def is_workspace(folder: Path) -> bool:
    link = read_link(folder)
    return link is not None and link.name.startswith(ENTRY_PREFIX)


def link(workspace: Workspace, entry: Path, registered: Path, *, is_relative: bool = False) -> None:
    """Link the folder and its entry, which is now at `entry` and will be at `registered`."""
    back, forth = link_lines(workspace.path, registered, is_relative=is_relative)
    write_line(entry / "gitdir", back)
    if workspace.path.is_dir() and _read_line(workspace.path / ".git") != forth:
        write_line(workspace.path / ".git", forth, workspace.id)


def link_lines(folder: Path, entry: Path, *, is_relative: bool) -> tuple[str, str]:
    """What the entry's `gitdir` file says, and the folder's `.git` file."""
    if is_relative:
        return f"{os.path.relpath(folder, entry)}/.git", f"gitdir: {os.path.relpath(entry, folder)}"
    return f"{folder}/.git", f"gitdir: {entry}"


def has_relative_link(entry: Path) -> bool:
    return _read_line(entry / "gitdir").startswith(".")


def _read_line(file: str | Path) -> str:
    """Empty if there is no such file."""
    with suppress(OSError), open(file, "rb") as opened:
        return os.fsdecode(opened.read()).rstrip("\r\n")
    return ""


def write_line(path: Path, line: str | Path, tag: str = "tmp") -> None:
    """Atomic, for callers that hold a lock; a retry clears the temporary file of a crash.

    A checkout may hold a file or link of any name, so there `tag` must be the workspace's id.
    """
    temporary = path.with_name(f"{path.name}.{tag}")
    temporary.write_bytes(os.fsencode(line) + b"\n")
    temporary.replace(path)
