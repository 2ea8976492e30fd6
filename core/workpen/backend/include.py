"""The include copier: brings ignored files that `.worktreeinclude` names into a workspace."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from workpen.backend.protocols import IncludeMatcher
from workpen.backend.sparse import ancestors
from workpen.errors import ConfigError, log
from workpen.model import Workspace, summary
from workpen.system.cancel import checkpoint
from workpen.system.files import copy_file, is_folder, is_repository, read_user_text, walk

INCLUDE_FILE = ".worktreeinclude"
_IGNORE_FILE = ".gitignore"
MAX_FILES = 1_000_000
MAX_BYTES = 20 * 10**9


def select_includes(workspace: Workspace, matcher: IncludeMatcher) -> list[str]:
    """The main checkout's files that match a pattern and are ignored."""
    patterns = read_user_text(workspace.source / INCLUDE_FILE)
    entries = matcher.ignored_entries()
    folders = [entry for entry in entries if entry.endswith("/")]
    candidates = {entry for entry in entries if not entry.endswith("/")}
    named = set(matcher.matching(patterns, folders))
    lines = [line.rstrip() for line in patterns.split("\n") if not line.startswith(("#", "!"))]
    for folder in folders:
        if folder in named or any(_reaches_into(line, folder) for line in lines):
            for path in _files_in(workspace, folder):
                candidates.add(path)
                if len(candidates) > MAX_FILES:
                    raise ConfigError(f"{INCLUDE_FILE} names more than {MAX_FILES:,} files")
    return matcher.matching(patterns, sorted(candidates))


def copy_includes(workspace: Workspace, matcher: IncludeMatcher, paths: Sequence[str]) -> list[str]:
    """Copy those of `paths` that replace nothing and cannot get committed; return them."""

    @cache
    def is_plain(folder: str) -> bool:
        target = workspace.path / folder
        taken = os.path.lexists(target) and not is_folder(target)
        return not folder or (is_plain(os.path.dirname(folder)) and not taken)

    free = [path for path in paths if not os.path.lexists(f"{workspace.path}/{path}")]
    safe = [p for p in free if is_plain(os.path.dirname(p)) and not _leads_out(workspace.source, p)]
    chosen = matcher.ignored_in(workspace, safe)
    if rules := _copy_own_rules(workspace, matcher, set(safe) - set(chosen)):
        chosen = matcher.ignored_in(workspace, [path for path in safe if path not in rules])
    _notice(set(free) - set(safe), "a symlink or a file is in the way, or leads outside")
    _notice(set(safe) - {*chosen, *rules}, "it is not ignored at the base revision")

    if sum(os.lstat(f"{workspace.source}/{path}").st_size for path in chosen) > MAX_BYTES:
        raise ConfigError(f"{INCLUDE_FILE} names more than 20 GB; share big folders with `symlink`")
    _copy(workspace, chosen)
    return [*rules, *chosen]


def _copy_own_rules(workspace: Workspace, matcher: IncludeMatcher, paths: set[str]) -> list[str]:
    """A folder such as `.venv` ignores itself, by a file that the workspace does not have yet.

    Copy the ignore files above `paths` that are ignored themselves, and return them.
    """
    folders = {folder for path in paths for folder in ancestors(path)}
    files = sorted(posixpath.join(folder, _IGNORE_FILE) for folder in folders)
    absent = (file for file in files if not os.path.lexists(workspace.path / file))
    rules = [file for file in absent if os.path.isfile(workspace.source / file)]
    while rules:
        made = _copy(workspace, rules)
        ignored = matcher.ignored_in(workspace, rules)
        if len(ignored) == len(rules):
            break
        # Those that are left may have been ignored only by one that goes, so try them again.
        for file in rules:
            (workspace.path / file).unlink()
        for folder in reversed(made):
            folder.rmdir()
        rules = ignored
    return rules


def _copy(workspace: Workspace, paths: Sequence[str]) -> list[Path]:
    """Return the folders that had to be made, outermost first."""
    made: list[Path] = []

    @cache
    def make(folder: str) -> None:
        if not (workspace.path / folder).exists():
            make(os.path.dirname(folder))
            (workspace.path / folder).mkdir((workspace.source / folder).stat().st_mode | 0o700)
            made.append(workspace.path / folder)

    for path in paths:
        checkpoint()
        make(os.path.dirname(path))
        copy_file(f"{workspace.source}/{path}", f"{workspace.path}/{path}")
    return made


def _reaches_into(pattern: str, folder: str) -> bool:
    """Whether a pattern has a path that leads into `folder`. `.env` and `**/.env` have none."""
    steps = pattern.strip("/").split("/")
    parts = folder.rstrip("/").split("/")
    if len(steps) < 2:
        return False
    if steps[0] == "**":
        return len(steps) > 2 and any(fnmatchcase(part, steps[1]) for part in parts)
    for step, part in zip(steps, parts, strict=False):
        if step == "**":
            return True
        if not fnmatchcase(part, step):
            return False
    return True


def _files_in(workspace: Workspace, folder: str) -> Iterator[str]:
    top = workspace.source / folder

    def enter(path: str) -> bool:
        return not is_repository(top / path) and top / path != workspace.path.parent

    if enter(""):
        for path, entry in walk(top, enter):
            if entry.is_symlink() or entry.is_file():
                yield folder + path


def _leads_out(source: Path, path: str) -> bool:
    """A copied link must point into the workspace, or writes would land in somebody's files."""
    if not os.path.islink(f"{source}/{path}"):
        return False
    target = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(source / path)))
    return os.path.isabs(target) or Path(target).parts[:1] == ("..",)


def _notice(paths: set[str], why: str) -> None:
    if paths:
        log.warning("not copied, because %s: %s", why, summary(sorted(paths)))
