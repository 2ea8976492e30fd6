"""A workspace in the trash. Its commits stay in the store, for we never strip."""

import filecmp
import logging
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from workpen import Bulk, Workspace, walk, write_atomically
from workpen_backends.hg import branches as bookmarks
from workpen_backends.hg import hidden_files as unlisted
from workpen_backends.hg import history, layout, shares
from workpen_backends.hg.repository import Repository
from workpen_backends.hg.runner import nodes

log = logging.getLogger("workpen")

_BUNDLE = "commits.hg"
_SHED_FROM = ".hg/workpen-shed"


def save(repository: Repository, workspace: Workspace) -> None:
    data = workspace.data
    data["tip"] = repository.owner.bookmarks().get(str(workspace.branch))
    data["pushed"] = data.get("pushed", {}) | history.pushed(workspace.path)
    if workspace.forced:
        _bundle(repository, workspace)


def _bundle(repository: Repository, workspace: Workspace) -> None:
    """Nameless heads invite `hg strip`, and the trash must outlast that."""
    tips, fork = {workspace.data["tip"], *history.visited(workspace.path)}, workspace.data["fork"]
    heads = repository.hg.log(f"heads(only({nodes(tips)}, id({fork})) - public())")
    if heads:
        base = f"--base=null + parents(roots(only({nodes(heads)}, id({fork})) - public()))"
        args = ("bundle", f"--rev={nodes(heads)}", base, str(workspace.home / _BUNDLE))
        repository.hg(*args, config={"experimental.bundle-phases": "true"})
        workspace.data["bundled"] = heads


def restore(repository: Repository, workspace: Workspace) -> None:
    heads, hg = workspace.data.get("bundled", []), repository.hg
    if heads and len(hg.log(nodes(heads))) < len(heads) and (workspace.home / _BUNDLE).exists():
        result = hg("unbundle", str(workspace.home / _BUNDLE), config=hg.hooks_off(), ok=None)
        if result.status:
            log.warning("stripped commits did not come back: %s", result.stderr.strip())
    bookmarks.bring_back(repository, workspace)


def discard(workspace: Workspace) -> None:
    (workspace.home / _BUNDLE).unlink(missing_ok=True)


def bulk(repository: Repository, workspace: Workspace) -> Bulk:
    if not layout.is_marked(workspace):
        return Bulk([], [])
    hg = repository.hg.at(workspace.path)
    tracked = hg("files", "--print0", ok=(0, 1)).fields
    occupied = {str(folder) for path in tracked for folder in PurePosixPath(path).parents}
    folders = [folder for folder in unlisted.survey(hg).ignored_folders if folder not in occupied]

    # Only a public commit is sure to be there still when the files are wanted back.
    node = layout.read(workspace.path / _SHED_FROM) or hg.node("::. and public()")
    if not node:
        return Bulk([], folders)
    layout.write(workspace.path / _SHED_FROM, node)
    with _exported(repository, node) as export:
        files = [path for path, entry in walk(export) if _same(entry, workspace.path / path)]
    return Bulk(files, folders)


def refill(repository: Repository, workspace: Workspace, files: Sequence[str]) -> None:
    if files:
        with _exported(repository, layout.read(workspace.path / _SHED_FROM)) as export:
            for path in files:
                (workspace.path / path).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(workspace.path / path, (export / path).read_bytes())
    (workspace.path / _SHED_FROM).unlink(missing_ok=True)


@contextmanager
def _exported(repository: Repository, node: str) -> Iterator[Path]:
    """A commit's files as the store has them, which no later setting can change."""
    with shares.scratch_folder(repository, "export") as folder:
        folder.mkdir()
        args = ("archive", "--type=files", "--no-decode", "--rev", node)
        destination = str(folder / "files").replace("%", "%%")
        repository.hg(*args, destination, config={"ui.archivemeta": "false"})
        yield folder / "files"


def _same(original: os.DirEntry[str], path: Path) -> bool:
    return (
        original.is_file(follow_symlinks=False)
        and os.path.lexists(path)
        and stat.S_ISREG(path.lstat().st_mode)
        and filecmp.cmp(original.path, path, shallow=False)
    )
