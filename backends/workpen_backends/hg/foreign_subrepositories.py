"""Work in git and Subversion subrepositories that `hg status --subrepos` does not show."""

import os
from collections.abc import Iterator
from pathlib import Path

from workpen import Work, run
from workpen_backends.hg import layout


def work(root: Path) -> Iterator[Work]:
    for outer in layout.repositories(root):
        for inner in layout.parse_substate(layout.read(root / outer / ".hgsubstate")):
            path = Path(outer, inner).as_posix()
            if (root / path / ".git").exists():
                yield from (Work("commit", f"{it} in {path}") for it in _unpushed(root / path))
            elif (root / path / ".svn").is_dir() and _has_changes(root / path):
                yield Work("unknown", f"changes in the Subversion subrepository {path}")


def _unpushed(folder: Path) -> list[str]:
    """Stashes included. A tag does not say whether it came from the remote."""
    options = ("--format=%h %s", "--no-show-signature", "--exclude=refs/tags/*", "--all")
    env = {name: None for name in os.environ if name.startswith("GIT_")}
    found = run(["git", "log", *options, "--not", "--remotes"], cwd=folder, env=env)
    return found.text.splitlines()


def _has_changes(folder: Path) -> bool:
    """An external has a line that begins with X, and one more that heads its own changes."""
    lines = run(["svn", "status"], cwd=folder, env={"LC_MESSAGES": "C", "LANGUAGE": None}).text
    return any(it[:7].strip(" X") and not it.startswith("Performing") for it in lines.splitlines())
