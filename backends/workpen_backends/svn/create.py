"""Filling a workspace's folder: from a spare, from a local clone, or from the server."""

import logging
from collections.abc import Sequence

from workpen import (
    CommandFailed,
    StaleSpare,
    Unreachable,
    Workspace,
    delete_tree,
    read_json,
    write_json,
)
from workpen_backends.svn import position
from workpen_backends.svn.bases import Start
from workpen_backends.svn.position import Position
from workpen_backends.svn.runner import Svn, target

log = logging.getLogger("workpen")

_START_FILE = "start.json"


def make(svn: Svn, start: Start, sparse: Sequence[str]) -> None:
    """Make a working copy at `svn.folder`."""
    from workpen_backends.svn.clone import NotCloneable, clone

    wanted = start.position.narrowed(sparse, start.donor)
    try:
        clone(start.donor, svn, sparse)
    except NotCloneable as why:
        log.debug("checking out, since %s cannot be cloned: %s", start.donor, why)
        delete_tree(svn.folder)
        _download(svn, wanted, sparse)
    else:
        position.move(svn, Position.of(svn.folder), wanted)


def _download(svn: Svn, wanted: Position, sparse: Sequence[str]) -> None:
    svn.folder.mkdir()
    depth = "files" if sparse else "infinity"
    svn.online("checkout", f"--depth={depth}", f"{wanted.url}@{wanted.revision}", ".")
    trunk = position.way_to(sparse)
    for folder in sorted({*trunk, *sparse} - {""}):
        depth = "files" if folder in trunk else "infinity"
        svn.online("update", f"--set-depth={depth}", f"-r{wanted.revision}", target(folder))
    position.set_pins(svn, wanted.pins)


def prepare(svn: Svn, start: Start, spare: Workspace) -> list[str]:
    """Return the pristine stores, whose files show a change whenever another clone links them."""
    from workpen_backends.svn import database, paths

    make(svn, start, spare.sparse)
    spare.data["position"] = Position.of(spare.path)
    return [paths.join(top, ".svn/pristine") for top in database.working_copies(spare.path)]


def adopt(svn: Svn, start: Start, spare: Workspace) -> None:
    now = Position.from_json(spare.data["position"])
    wanted = start.position.narrowed(spare.sparse, start.donor)
    if now != wanted and (start.offline or (start.local and wanted.externals)):
        raise StaleSpare("only a clone can reproduce the checkout's own state")
    spare.path.rename(svn.folder)
    try:
        position.move(svn, now, wanted)
    except (Unreachable, CommandFailed) as error:
        if start.local:
            raise StaleSpare(f"a clone does without the server: {error}") from error
        raise


def note_start(workspace: Workspace, start: Position) -> None:
    """Remember what `diff` and `merge` count the workspace's commits from."""
    write_json(workspace.home / _START_FILE, start)


def started_at(workspace: Workspace) -> Position | None:
    noted = read_json(workspace.home / _START_FILE, None)
    return Position.from_json(noted) if noted else None
