"""Giving a workspace the submodules that the main checkout has, from the main checkout's copies.

Each keeps its repository in its own folder, so it goes to the trash and back with the files.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from workpen import CommandFailed, argument, children, is_folder, link_or_copy, log
from workpen_backends.git import layout
from workpen_backends.git.runner import Git, lines

MODE = "160000"
_INHERITED = "workpen-inherited"
_LOCAL = {"protocol.file.allow": "always"}
_TRACKING = "+refs/heads/*:refs/remotes/origin/*"
_PARTS: dict[str, Callable[[str | Path, str | Path], object]] = {
    **dict.fromkeys(("objects", "lfs/objects"), link_or_copy),  # these files are never changed
    **dict.fromkeys(("config", "shallow", "hooks", "info/exclude", "info/attributes"), shutil.copy),
}
_NOT_COPIED = {"core.worktree", "core.sparsecheckout", "extensions.refstorage"}


def populate(git: Git, source: Path, timeout: float) -> None:
    if not (git.folder / ".gitmodules").exists():
        return
    for path, is_submodule, commit in tracked_folders(git):
        theirs = layout.git_dir(source / path) if is_submodule else None
        if theirs and is_folder(git.folder / path) and not children(git.folder / path):
            _clone(Git(source / path, theirs), git.folder / path, commit, timeout)


def _clone(theirs: Git, folder: Path, commit: str, timeout: float) -> None:
    git = Git(folder, folder / ".git")
    _copy_repository(theirs, folder / ".git")
    # With this in the reflog, `Reflog.is_untouched_clone` holds as it does after `git clone`.
    as_clone = {"GIT_REFLOG_ACTION": f"clone: from {theirs.folder}"}
    _check_out(replace(git, variables=as_clone), theirs.folder, commit, timeout)
    layout.write_line(folder / ".git" / _INHERITED, git("rev-parse", "--all", "HEAD").text)
    populate(git, theirs.folder, timeout)


def _copy_repository(theirs: Git, git_dir: Path) -> None:
    """Its objects, settings, hooks, tags and remote branches; not the user's own branches.

    `git clone` would leave out the settings that initialise inner submodules, or that say where a
    partial clone gets what it lacks. It also fails on one that is both partial and shallow.
    """
    source = layout.common_dir(theirs.folder)
    (git_dir / "refs").mkdir(parents=True)
    for name, copy in _PARTS.items():
        if (source / name).is_dir():
            shutil.copytree(
                source / name,
                git_dir / name,
                ignore=shutil.ignore_patterns("tmp_*", "*.lock"),
                copy_function=copy,
                ignore_dangling_symlinks=True,
            )
        elif (source / name).exists():
            (git_dir / name).parent.mkdir(exist_ok=True)
            copy(source / name, git_dir / name)
    if (alternates := git_dir / "objects/info/alternates").exists():
        paths = os.fsdecode(alternates.read_bytes()).splitlines()
        absolute = (os.path.normpath(source / "objects" / it) for it in paths if it[:1] not in "#")
        layout.write_line(alternates, "\n".join(absolute))

    def configure(*args: str) -> None:
        theirs("config", "--file", git_dir / "config", *args, ok=(0, 5))

    for key in _NOT_COPIED & theirs.config.keys():
        configure("--unset-all", key)
    if theirs.config.get("remote.origin.fetch", _TRACKING) != _TRACKING:
        configure("--replace-all", "remote.origin.fetch", _TRACKING)  # or pushes are not noted

    formatted = "--format=%(objectname) %(refname) %(symref)"
    listing = theirs("for-each-ref", formatted, "refs/remotes", "refs/tags").text
    refs = [line.split(" ") for line in listing.split("\n") if line]
    packed = lines(f"{commit} {ref}" for commit, ref, target in refs if not target)
    (git_dir / "packed-refs").write_bytes(packed)
    for _, ref, target in (it for it in refs if it[2]):
        (git_dir / ref).parent.mkdir(parents=True, exist_ok=True)
        layout.write_line(git_dir / ref, f"ref: {target}")
    layout.write_line(git_dir / "HEAD", "ref: refs/heads/main")  # only now is it a repository


def _check_out(git: Git, nearby: Path, commit: str, timeout: float) -> None:
    if not git.commit(commit) and git.folder != nearby and layout.git_dir(nearby):
        git("fetch", "--quiet", "--", nearby, commit, config=_LOCAL, ok=None)
    if not git.commit(commit):
        remotes = git("remote").text.split()
        remote = "origin" if "origin" in remotes or not remotes else remotes[0]
        git("fetch", "--progress", "--", remote, stall=timeout)
        if not git.commit(commit):
            git("fetch", "--progress", "--", remote, commit, stall=timeout)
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
