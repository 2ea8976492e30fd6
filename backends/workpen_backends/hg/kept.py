"""Branches that outlive their workspace. Each is a clone without files in the state folder."""

from pathlib import Path
from urllib.parse import quote

from workpen import Context, children, delete_tree
from workpen_backends.hg import clones, layout
from workpen_backends.hg.runner import Hg

_TIP = ".hg/workpen-tip"


def folder(context: Context, branch: str) -> Path:
    return context.state / "kept" / quote(branch, safe="")


def branches(context: Context) -> list[Path]:
    return [path for path in children(context.state / "kept") if tip(path)]


def tip(path: Path) -> str | None:
    return layout.read(path / _TIP) or None


def keep(context: Context, main: Hg, holder: Hg, branch: str, node: str) -> None:
    """Make or replace a kept branch. If this is interrupted, `holder` still has its commits."""
    with clones.scratch_folder(context, "keeping") as new:
        clones.copy_of(holder, new / "new", main)
        layout.write(new / "new" / _TIP, node)
        place = folder(context, branch)
        if place.exists():
            place.rename(new / "old")
        move(new / "new", place)


def move(source: Path, target: Path) -> None:
    delete_tree(target)
    target.parent.mkdir(exist_ok=True)
    source.rename(target)
