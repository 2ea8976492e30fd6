"""A workspace in the trash. Its commits lie in its own folder, and go with it."""

import filecmp
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from workpen import Bulk, Workspace, ancestors, walk, write_atomically
from workpen_backends.hg import clones, hidden_files, kept, layout
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import Hg

_SHED_FROM = ".hg/workpen-shed"


class Trash(HgRepository):
    def save(self, workspace: Workspace) -> None:
        self.migrate()
        name = str(workspace.branch)
        if not layout.is_marked(workspace):
            return
        if name in layout.seen_on_remote(workspace.path, "bookmarks"):
            Remote(self).note_published(name, workspace.fork)
        clone = self.clone(workspace)
        tip = layout.bookmarks(clone.root).get(name)
        if workspace.branch_state.keep and tip and tip != kept.tip(self.kept_folder(name)):
            kept.keep(self.context, self.hg, clone, name, tip)
            stored(workspace)["kept"] = tip

    def remove(self, workspace: Workspace) -> None:
        """Nothing outside the folder knows of a clone."""

    def restore(self, workspace: Workspace) -> None:
        self.migrate()

    def discard(self, workspace: Workspace) -> None:
        self.migrate()  # while the trash can still show which commits are an agent's

    def bulk(self, workspace: Workspace) -> Bulk:
        if not layout.is_marked(workspace):
            return Bulk([], [])
        hg = self.clone(workspace)
        tracked = hg("files", "--print0", ok=(0, 1)).fields
        occupied = {folder for path in tracked for folder in ancestors(path)}
        folders = sorted(set(hidden_files.scan(hg).ignored_folders) - occupied)

        node = layout.read(workspace.path / _SHED_FROM) or hg.node("p1()")
        if not node:
            return Bulk([], folders)
        layout.write(workspace.path / _SHED_FROM, node)
        with self._exported(hg, node) as export:
            files = [path for path, entry in walk(export) if _same(entry, workspace.path / path)]
        return Bulk(files, folders)

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        if files:
            node = layout.read(workspace.path / _SHED_FROM)
            with self._exported(self.clone(workspace), node) as export:
                for path in files:
                    (workspace.path / path).parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(workspace.path / path, (export / path).read_bytes())
        (workspace.path / _SHED_FROM).unlink(missing_ok=True)

    @contextmanager
    def _exported(self, hg: Hg, node: str) -> Iterator[Path]:
        """A commit's files as the store has them, which no later setting can change."""
        with clones.scratch_folder(self.context, "export") as folder:
            folder.mkdir()
            args = ("archive", "--type=files", "--no-decode", "--rev", node)
            destination = str(folder / "files").replace("%", "%%")
            hg(*args, destination, config={"ui.archivemeta": "false"})
            yield folder / "files"


def _same(original: os.DirEntry[str], path: Path) -> bool:
    return (
        original.is_file(follow_symlinks=False)
        and os.path.lexists(path)
        and stat.S_ISREG(path.lstat().st_mode)
        and filecmp.cmp(original.path, path, shallow=False)
    )
