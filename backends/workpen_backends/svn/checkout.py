"""Making an unmodified working copy: from a local clone, or else from the server."""

from collections.abc import Sequence
from pathlib import Path

from workpen import Cone, delete_tree, log
from workpen_backends.svn import database, position
from workpen_backends.svn.position import Position
from workpen_backends.svn.runner import Svn, target


def check_out(svn: Svn, wanted: Position, source: Path, sparse: Sequence[str]) -> None:
    """Fill `svn.folder`, with as much as can be had from the working copy at `source`."""
    from workpen_backends.svn.clone import NotCloneable, clone

    wanted = wanted.narrowed(sparse, source)
    try:
        clone(source, svn, sparse)
    except NotCloneable as why:
        log.debug("checking out, since %s cannot be cloned: %s", source, why)
        delete_tree(svn.folder)
        _download(svn, wanted, sparse)
        if wanted.externals:  # only the position of a working copy has any
            _level_externals(svn, source)
    else:
        position.move(svn, Position.of(svn.folder), wanted)


def _download(svn: Svn, wanted: Position, sparse: Sequence[str]) -> None:
    svn.folder.mkdir()
    depth = "files" if sparse else "infinity"
    svn.online("checkout", f"--depth={depth}", wanted.address, ".")
    whole, above = Cone.of(sparse)
    for folder in sorted({*above, *whole} - {""}):
        depth = "files" if folder in above else "infinity"
        svn.online("update", f"--set-depth={depth}", f"-r{wanted.revision}", target(folder))
    position.set_pins(svn, wanted.pins)


def _level_externals(svn: Svn, source: Path) -> None:
    """A checkout brings the newest externals. Put them at the revisions that `source` has."""
    for top in database.working_copies(source):
        inner = svn.at(svn.folder / top)
        if not (inner.folder / ".svn").is_dir():
            continue
        now, wanted = Position.of(inner.folder), Position.of(source / top)
        if now.url != wanted.url:  # the user has changed its definition, and not committed that
            continue
        if top:
            position.move(inner, now, wanted)
        position.level_file_externals(inner, source / top)
