"""Giving a workspace the submodules that the main checkout has, from the main checkout's copies.

Each keeps its repository in its own folder, so it goes to the trash and back with the files.
"""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from workpen import CommandFailed, argument, children, is_folder, log
from workpen_backends.git import layout
from workpen_backends.git.runner import Git

MODE = "160000"
_INHERITED = "workpen-inherited"
_LOCAL = {"protocol.file.allow": "always"}


def populate(git: Git, source: Path, timeout: float) -> None:
    if not (git.folder / ".gitmodules").exists():
        return
    for path, is_submodule, commit in tracked_folders(git):
        theirs = layout.git_dir(source / path) if is_submodule else None
        if theirs and is_folder(git.folder / path) and not children(git.folder / path):
            _clone(Git(source / path, theirs), git.folder / path, commit, timeout)


def _clone(theirs: Git, folder: Path, commit: str, timeout: float) -> None:
    assert theirs.git_dir
    Git(folder)(
        *("clone", "--quiet", "--no-checkout", "--origin=origin", "--", str(theirs.git_dir), "."),
        config=_LOCAL,
    )
    git = Git(folder, folder / ".git")
    if url := theirs.config.get("remote.origin.url"):
        tracking = "+refs/remotes/origin/*:refs/remotes/origin/*"
        git("symbolic-ref", "--delete", "refs/remotes/origin/HEAD", ok=None)
        git("fetch", "--quiet", "--prune", "--refmap=", "origin", tracking)
        git("remote", "set-url", "--", "origin", url)
    _check_out(git, theirs.folder, commit, timeout)
    layout.write_line(folder / ".git" / _INHERITED, git("rev-parse", "--all", "HEAD").text)
    populate(git, theirs.folder, timeout)


def _check_out(git: Git, nearby: Path, commit: str, timeout: float) -> None:
    if not git.commit(commit) and git.folder != nearby and layout.git_dir(nearby):
        git("fetch", "--quiet", "--", nearby, commit, config=_LOCAL, ok=None)
    if not git.commit(commit):
        git("fetch", "--progress", "origin", stall=timeout)
    if not git.commit(commit):
        git("fetch", "--progress", "origin", commit, stall=timeout)
    git("checkout", "--quiet", "--detach", commit)


def update(git: Git, source: Path, paths: Collection[str], timeout: float) -> None:
    """After HEAD has moved: bring these submodules along, if they are checked out or new."""
    for path in paths:
        try:
            _update(git, source, path, timeout)
        except CommandFailed as error:
            command = f"git submodule update --init --recursive {argument(path)}"
            log.warning("%s\nTo bring %s up to date, run: %s", error, path, command)


def _update(git: Git, source: Path, path: str, timeout: float) -> None:
    folder, commit = git.folder / path, git("rev-parse", f":0:{path}").text
    if git_dir := layout.git_dir(folder):
        inner, came_with = Git(folder, git_dir), inherited(Git(folder, git_dir))
        _check_out(inner, source / path, commit, timeout)
        if came_with:
            layout.write_line(git_dir / _INHERITED, "\n".join([*came_with, commit]))
        nested = [name for name, is_submodule, _ in tracked_folders(inner) if is_submodule]
        update(inner, source / path, [it for it in nested if children(folder / it)], timeout)
    elif git.folder != source:
        populate(git, source, timeout)
    elif git("rev-parse", "--quiet", "--verify", f"ORIG_HEAD:{path}", ok=None).status:
        options = ("--init", "--recursive", "--progress")
        git("submodule", "update", *options, "--", f":(literal){path}", stall=timeout)


def inherited(git: Git) -> list[str]:
    """The commits that a submodule came with."""
    assert git.git_dir
    note = git.git_dir / _INHERITED
    return list(filter(None, git.commits(*note.read_text().split()))) if note.exists() else []


def tracked_folders(git: Git) -> Iterator[tuple[str, bool, str]]:
    """Each folder in HEAD: its path, whether it is a submodule, and its object."""
    for field in git("ls-tree", "-r", "-d", "-z", "HEAD", ok=(0, 128)).fields:
        facts, _, path = field.partition("\t")
        yield path, facts.startswith(MODE), facts.rpartition(" ")[2]


def absorbed(git_dir: Path) -> Iterator[Path]:
    """The repositories that `git submodule` keeps in a git directory, checked out or not."""
    pending = children(git_dir / "modules")
    while pending:
        folder = pending.pop()
        if os.path.exists(folder / "HEAD"):
            yield folder
            pending += children(folder / "modules")
        else:
            pending += children(folder)
