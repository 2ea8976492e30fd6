"""A workspace in the trash. Its commits stay in the store, because we never strip."""

import filecmp
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from workpen import Bulk, Workspace, ancestors, log, read_json, walk, write_atomically, write_json
from workpen_backends.hg import hidden_files, history, layout, shares
from workpen_backends.hg.repository import PUBLISHED, HgRepository, stored
from workpen_backends.hg.runner import nodes

_BUNDLE = "commits.hg"
_SHED_FROM = ".hg/workpen-shed"


class Trash(HgRepository):
    def save(self, workspace: Workspace) -> None:
        """Bundle the commits that become heads without a name, because users strip those."""
        data = stored(workspace)
        data["pushed"] = data.get("pushed", {}) | history.pushed(workspace.path)
        tips, fork = set(filter(None, [workspace.branch_state.tip])), workspace.fork
        try:
            tips |= history.visited(workspace.path)
        except history.UnreadableJournal:
            tips.update(self.hg.log("head() and not public()"))
        if not history.History(self, workspace, self.owner.bookmarks()).at_risk(tips):
            return
        heads = self.hg.log(f"heads(only({nodes(tips)}, id({fork})) - public())")
        if heads:
            base = f"--base=null + parents(roots(only({nodes(heads)}, id({fork})) - public()))"
            args = ("bundle", f"--rev={nodes(heads)}", base, str(workspace.home / _BUNDLE))
            self.hg(*args, config={"experimental.bundle-phases": "true"})
            data["bundled"] = heads

    def remove(self, workspace: Workspace) -> None:
        """A bookmark that was pushed lives on at the remote, and `fresh` must go on avoiding it."""
        if workspace.branch_state.ours and workspace.branch in stored(workspace).get("pushed", {}):
            file = self.context.state / PUBLISHED
            with self.context.lock():
                write_json(file, read_json(file, {}) | {workspace.branch: workspace.fork})

    def restore(self, workspace: Workspace) -> None:
        heads, hg = stored(workspace).get("bundled", []), self.hg
        if heads and len(hg.log(nodes(heads))) < len(heads) and (workspace.home / _BUNDLE).exists():
            result = hg("unbundle", str(workspace.home / _BUNDLE), config=hg.hooks_off(), ok=None)
            if result.status:
                log.warning("stripped commits did not come back: %s", result.stderr.strip())

    def discard(self, workspace: Workspace) -> None:
        (workspace.home / _BUNDLE).unlink(missing_ok=True)

    def bulk(self, workspace: Workspace) -> Bulk:
        if not layout.is_marked(workspace):
            return Bulk([], [])
        hg = self.hg.at(workspace.path)
        tracked = hg("files", "--print0", ok=(0, 1)).fields
        occupied = {folder for path in tracked for folder in ancestors(path)}
        folders = sorted(set(hidden_files.scan(hg).ignored_folders) - occupied)

        # Only a public commit is sure to be there still when the files are wanted back.
        node = layout.read(workspace.path / _SHED_FROM) or hg.node("::. and public()")
        if not node:
            return Bulk([], folders)
        layout.write(workspace.path / _SHED_FROM, node)
        with self._exported(node) as export:
            files = [path for path, entry in walk(export) if _same(entry, workspace.path / path)]
        return Bulk(files, folders)

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        if files:
            with self._exported(layout.read(workspace.path / _SHED_FROM)) as export:
                for path in files:
                    (workspace.path / path).parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(workspace.path / path, (export / path).read_bytes())
        (workspace.path / _SHED_FROM).unlink(missing_ok=True)

    @contextmanager
    def _exported(self, node: str) -> Iterator[Path]:
        """A commit's files as the store has them, which no later setting can change."""
        with shares.scratch_folder(self, "export") as folder:
            folder.mkdir()
            args = ("archive", "--type=files", "--no-decode", "--rev", node)
            destination = str(folder / "files").replace("%", "%%")
            self.hg(*args, destination, config={"ui.archivemeta": "false"})
            yield folder / "files"


def _same(original: os.DirEntry[str], path: Path) -> bool:
    return (
        original.is_file(follow_symlinks=False)
        and os.path.lexists(path)
        and stat.S_ISREG(path.lstat().st_mode)
        and filecmp.cmp(original.path, path, shallow=False)
    )
