"""A workspace's uncommitted work: listing it, committing it, and trying it out elsewhere."""

import os
from collections.abc import Collection
from pathlib import Path

from workpen import Refused, Workspace, ancestors, copy_file, delete_tree, is_folder
from workpen_backends.hg import layout, work
from workpen_backends.hg.runner import Hg, literal


def paths(hg: Hg, skip: Collection[str]) -> list[str]:
    """Nested repositories are left out, since hg cannot track them."""
    found = (work.subject for work in work.file_work(hg))
    return [path for path in found if path not in skip and not layout.is_checkout(hg.root / path)]


def to_commit(
    hg: Hg, workspace: Workspace, skip: Collection[str], message: str | None
) -> list[str]:
    pending = paths(hg, skip)
    if pending and not message:
        raise Refused(f"{workspace.name} has uncommitted work; commit it, or pass -m MESSAGE")
    return pending


def commit(hg: Hg, pending: Collection[str], message: str) -> str:
    """Commit exactly `pending`. What the agent has told hg to forget stays forgotten."""
    codes = hg.status()
    _track(hg, {path for path in pending if codes.get(path, "?") in "?!"})
    others = codes.keys() - set(pending)
    left_out = [f"--exclude=path:{path}" for path in others if codes[path] != "?"]
    hg("commit", "--subrepos", f"--message={message}", *left_out, ok=(0, 1))
    return hg.parents()[0]


def replicate(hg: Hg, scratch: Hg, pending: Collection[str]) -> None:
    """Put a scratch clone on the same commit into the state from which `commit` would commit."""
    codes = hg.status()  # in full: asked for missing files alone, hg looks through links
    present = {path for path in pending if codes.get(path) not in ("R", "!")}
    for path in pending:
        _clear(scratch.root, path)
    for path in present:
        (scratch.root / path).parent.mkdir(parents=True, exist_ok=True)
        copy_file(hg.root / path, scratch.root / path)
        os.utime(scratch.root / path, (0, 0), follow_symlinks=False)  # so that hg compares it
    copies = hg("status", "--added", "--copies", "--template", r"{path}\0{source}\0").fields
    for path, source in zip(copies[::2], copies[1::2], strict=True):
        if source and path in present:
            verb = "copy" if os.path.lexists(scratch.root / source) else "rename"
            scratch(verb, "--after", f"./{source}", f"./{path}", ok=None)
    _track(scratch, set(pending))


def _track(hg: Hg, paths: set[str]) -> None:
    """Schedule new files to be added, and missing ones to be removed."""
    # Told of a file whose folder has become a link, hg would look for it through the link.
    outermost = [path for path in paths if paths.isdisjoint(ancestors(path))]
    if outermost:
        hg("addremove", "--subrepos", "--similarity=100", *literal(outermost), ok=(0, 1))


def _clear(root: Path, path: str) -> None:
    """Delete `path`, or the file or link that stands where one of its folders belongs."""
    steps = (root / folder for folder in reversed(Path(path).parents[:-1]))
    delete_tree(next((step for step in steps if not is_folder(step)), root / path))
