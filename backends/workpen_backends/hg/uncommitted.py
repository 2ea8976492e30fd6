"""A workspace's uncommitted work: listing it, committing it, and trying it out elsewhere."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from workpen import Work, ancestors, copy_file, delete_tree, is_folder, overlapping
from workpen_backends.hg import hidden_files, layout
from workpen_backends.hg.runner import Config, Hg, literal

NORMAL_FILES = {"largefiles.minsize": "1e9", "largefiles.patterns": "", "lfs.track": "none()"}
"""With these settings, no extension takes over a new file."""


def paths(root: Path, work: Iterable[Work], skip: Collection[str]) -> set[str]:
    """Nested repositories are left out, since hg cannot track them."""
    found = (it.subject for it in work if it.kind in ("changed", "untracked"))
    return {path for path in found if path not in skip and not layout.is_checkout(root / path)}


def in_subrepositories(root: Path, files: Iterable[str]) -> set[str]:
    prefixes = tuple(
        f"{path}/" for path in layout.parse_substate(layout.read(root / ".hgsubstate"))
    )
    return {path for path in files if path.startswith(prefixes)}


def is_file(root: Path, path: str) -> bool:
    """Whether a file or a link is there, and not behind a link."""
    return _first_file(root, path) == path


def copies(hg: Hg, pending: Collection[str]) -> dict[str, str]:
    """Those that were copied or renamed, with their sources."""
    return hg.copies(*literal(pending)) if pending else {}


def in_the_way(hg: Hg, touched: Collection[str], *, sources: bool = True) -> set[str]:
    """The edits and untracked files at, above or below `touched`, found without a whole scan.

    With `sources`, also each file that has an uncommitted copy, which an update would merge into.
    """
    if not touched:
        return set()
    asked = literal({_first_file(hg.root, path) or path for path in touched})
    found = set(hg.status("-mardui", *asked))
    found.update(hg.copies().values() if sources else ())
    return overlapping(found, set(touched))


def commit(hg: Hg, pending: Collection[str], message: str) -> None:
    """Commit exactly `pending`. What the agent has told hg to forget stays forgotten."""
    track_loose(hg, pending)
    others = hg.status("-mard").keys() - set(pending)
    hg.commit(message, *(f"--exclude=path:{path}" for path in others))


def track_loose(hg: Hg, files: Collection[str]) -> None:
    if not files:
        return
    if beyond := hidden_files.beyond_sparse(hg, set(files) - in_subrepositories(hg.root, files)):
        hg("debugsparse", "--force", *(f"--include={it}" for it in literal(beyond)))
    codes = hg.status()
    _track(hg, {path for path in files if codes.get(path, "?") in "?!"})


def replicate(
    hg: Hg, scratch: Hg, pending: Collection[str], *, as_normal_files: bool = False
) -> None:
    """Put a scratch clone on the same commit into the state from which `commit` would commit."""
    if not pending:
        return
    codes = hg.status()  # in full: asked for missing files alone, hg looks through links
    present = {it for it in pending if codes.get(it) != "R" and is_file(hg.root, it)}
    for path in pending:
        delete_tree(scratch.root / (_first_file(scratch.root, path) or path))
    for path in present:
        (scratch.root / path).parent.mkdir(parents=True, exist_ok=True)
        copy_file(hg.root / path, scratch.root / path)
        os.utime(scratch.root / path, (0, 0), follow_symlinks=False)  # so that hg compares it
    config = scratch.hooks_off() | (NORMAL_FILES if as_normal_files else {})
    for path, source in copies(hg, present).items():
        verb = "copy" if os.path.lexists(scratch.root / source) else "rename"
        scratch(verb, "--after", f"./{source}", f"./{path}", config=config, ok=None)
    added = [path for path in present if codes.get(path) == "A"]
    if large := [path for path in added if (hg.root / ".hglf" / path).exists()]:
        scratch(
            "add", *["--large"] * (not as_normal_files), *literal(large), config=config, ok=None
        )
    _track(scratch, set(pending), config)


def _track(hg: Hg, paths: set[str], config: Config | None = None) -> None:
    """Schedule new files to be added, and missing ones to be removed."""
    # Told of a file whose folder has become a link, hg would look for it through the link.
    outermost = literal(path for path in paths if paths.isdisjoint(ancestors(path)))
    if outermost:
        hg("addremove", "--subrepos", "--similarity=100", *outermost, config=config, ok=(0, 1))


def _first_file(root: Path, path: str) -> str | None:
    """`path`, or the file or link that stands where one of its folders belongs."""
    steps = (*(folder.as_posix() for folder in reversed(Path(path).parents[:-1])), path)
    found = next((step for step in steps if not is_folder(root / step)), None)
    return found if found and os.path.lexists(root / found) else None
