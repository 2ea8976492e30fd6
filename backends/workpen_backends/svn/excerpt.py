"""Reading a few paths of another revision. They are checked out, so no text is held in memory."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from workpen import batches
from workpen_backends.svn.position import Position
from workpen_backends.svn.runner import Svn, target


def excerpt(
    svn: Svn, scratch: Path, at: Position, alone: Iterable[str] = (), whole: Iterable[str] = ()
) -> Svn:
    """A new working copy of the paths `alone`, and of those in `whole` with all below them."""
    svn = svn.at(Path(tempfile.mkdtemp(dir=scratch)))
    svn.online("checkout", "--depth=empty", "--ignore-externals", at.address, ".")
    options = ("--parents", "--ignore-externals", f"--revision={at.revision}")
    for depth, chosen in (("--depth=empty", alone), ("--set-depth=infinity", whole)):
        for batch in batches(map(target, sorted(chosen))):
            svn.online("update", depth, *options, *batch)
    return svn
