"""Keeping what workpen puts into a checkout out of `git status`, and so out of commits."""

import os
from collections.abc import Container, Sequence
from pathlib import Path

from workpen import Workspace, children
from workpen_backends.git import layout
from workpen_backends.git.repository import GitRepository
from workpen_backends.git_common import ignores

_HEADER = ["# Written by workpen, so that its workspaces stay out of `git status`.", "/.gitignore*"]


def hide_workspace(repository: GitRepository, workspace: Workspace, hidden: bool = True) -> None:
    """The ignore file is our own and names only our folders: the user's files stay visible."""
    root, common = workspace.path.parent, repository.common
    is_nested = root.is_relative_to(workspace.source) and workspace.source != common
    # Beside the main checkout, the root may lie in another: a superproject, or a home folder.
    if (
        workspace.is_adopted
        or not root.is_dir()
        or not any(os.path.lexists(it / ".git") for it in root.parents)
    ):
        return
    header = _HEADER if is_nested else [*_HEADER, "/.workpen/"]
    file, line = root / ".gitignore", f"/{workspace.path.name}/"
    with repository.context.lock("ignore"):
        present = _read(file)
        if not os.path.lexists(file):  # `git clean -x` deletes it
            ours = (folder for folder in children(root) if layout.is_workspace(folder))
            present = [*header, *(f"/{folder.name}/" for folder in ours)]
        elif file.is_symlink() or present[:2] != _HEADER:  # the user's, perhaps tracked
            if not is_nested:
                return
            file = _exclude_file(common)
            present = _read(file)
            line = ignores.literal(workspace.path.relative_to(workspace.source).as_posix()) + "/"
        wanted = [other for other in present if other != line] + [line] * hidden
        layout.write_line(file, "\n".join(wanted), workspace.id)
        if wanted == header:
            file.unlink()


def hide_links(
    repository: GitRepository, workspace: Workspace, paths: Sequence[str], visible: Container[str]
) -> None:
    """`node_modules/` does not match a link, and git has no ignore file for just one worktree.

    If the real folder is `visible`, not ignored, in the main checkout, a `!` line keeps it so.
    """
    file, note = _exclude_file(repository.common), "# Linked into workspaces by workpen"
    with repository.context.lock("ignore"):
        present, added = _read(file), []
        for path in paths:
            if (line := ignores.literal(path)) not in present:
                added += [line, f"!{line}/"] if path in visible else [line]
        if added:
            layout.write_line(file, "\n".join([*present, note, *added]), workspace.id)


def _exclude_file(common: Path) -> Path:
    (common / "info").mkdir(exist_ok=True)
    return (common / "info" / "exclude").resolve()


def _read(file: Path) -> list[str]:
    return os.fsdecode(file.read_bytes()).removesuffix("\n").split("\n") if file.is_file() else []
