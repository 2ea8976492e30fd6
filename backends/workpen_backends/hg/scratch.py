"""Trying things out in a throwaway clone, in which only the files that matter are checked out."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from workpen import Conflict, ancestors, failure, walk
from workpen_backends.hg import layout, settings, store, work
from workpen_backends.hg.runner import Config, Hg

MERGING = {
    "experimental.merge.checkpathconflicts": "true",
    "merge.on-failure": "continue",
    "ui.origbackuppath": ".hg/origbackups",
}

# With nobody to ask, hg takes a default answer to each of these and calls the file resolved.
_PROMPTS = re.compile(
    r"(?m)^ ?(?:largefile (.*) has a merge conflict"
    r"|remote turned local (?:normal file|largefile) (.*) into a (?:largefile|normal file)"
    r"|subrepository (.*) diverged \(|subrepository sources for (.*) differ"
    r"|(?:local|remote).* changed subrepository (.*) which "
    r"|warning: cannot merge flags for (.*) without common ancestor)"
)


def make(origin: Hg, folder: Path, settings_from: Hg, *, commits: bool = True) -> Hg:
    """A clone without bookmarks or files. If it is to get no `commits`, it borrows the store."""
    for inner in layout.repositories(origin.root):
        (store.link if commits else store.borrow)(origin.root / inner, folder / inner)
        source = settings_from if inner == "." else origin.at(inner)
        settings.configure(source, folder / inner, secret=True)
    return origin.at(folder)


def narrow(scratch: Hg, files: Collection[str], settings_from: Hg) -> None:
    """Before its first update. Files whose names begin with `.hg` are always checked out."""
    # A file where the other side has a folder must be there too, for the clash to show.
    above = {folder for path in files for folder in ancestors(path) if folder}
    endings = dict.fromkeys(above, "$") | dict.fromkeys((".hgsub", *files), "(?:/|$)")
    patterns = [rf"re:(?:\.hglf/)?{re.escape(path)}{end}" for path, end in endings.items()]
    settings.narrow(scratch.root, patterns)
    settings.configure(settings_from, scratch.root, secret=True)


def go_to(scratch: Hg, node: str) -> None:
    scratch("update", "--quiet", "--clean", "--rev", node, config=scratch.hooks_off())


def combine(scratch: Hg, *command: str, hooks: Config | None = None) -> None:
    """Run a command that merges files, and raise `Conflict` if it needs a person."""
    config = MERGING | dict(scratch.hooks_off() if hooks is None else hooks)
    result = scratch(*command, "--tool=:merge", config=config, ok=None)
    prompts = _PROMPTS.finditer(f"{result.text}\n{result.stderr}")
    conflicts = [next(filter(None, prompt.groups())) for prompt in prompts]
    conflicts += work.unresolved(scratch)
    for path in layout.subrepositories(scratch.root):
        conflicts += (f"{path}/{file}" for file in work.unresolved(scratch.at(path)))
    if conflicts:
        raise Conflict("these files conflict", map(layout.without_standin, conflicts))
    if result.status:
        raise failure(f"hg {command[0]}", result)


def commit(scratch: Hg, message: str, hooks: Config | None = None) -> str:
    """Return the new commit, or the old one if nothing has changed."""
    config = scratch.hooks_off() if hooks is None else hooks
    scratch.commit(message, config=config)
    return scratch.checked_out()


@contextmanager
def noting_changes(root: Path, changed: set[str]) -> Iterator[None]:
    """Add to `changed` each file that is made, written or deleted, and each moved subrepository."""
    for entry in _files(root).values():
        os.utime(entry, (0, 0), follow_symlinks=False)  # a write within one tick would not show
    before = _fingerprints(root)
    try:
        yield
    finally:
        changed.update(path for path, _ in before ^ _fingerprints(root))


def _files(root: Path) -> dict[str, os.DirEntry[str]]:
    entries = walk(root, lambda folder: os.path.basename(folder) not in (".hg", ".git", ".svn"))
    return {path: entry for path, entry in entries if not entry.is_dir(follow_symlinks=False)}


def _fingerprints(root: Path) -> set[tuple[str, object]]:
    infos = ((path, entry.stat(follow_symlinks=False)) for path, entry in _files(root).items())
    files = ((path, (info.st_mtime_ns, info.st_mode)) for path, info in infos)
    return {*files, *layout.subrepositories(root).items()}
