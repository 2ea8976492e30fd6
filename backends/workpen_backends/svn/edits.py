"""Where any one working copy stands, and what it has not committed."""

from collections.abc import Mapping
from pathlib import Path

from workpen import EditState, Standing
from workpen_backends.svn import paths
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import SvnRepository
from workpen_backends.svn.runner import target
from workpen_backends.svn.scan import Scan


class Edits(SvnRepository):
    def standing(self, root: Path) -> Standing:
        here, top = Position.newest_in(root), f"{self.origin.repository}/"
        return Standing(
            revision=str(here.revision),
            branch=here.url.removeprefix(top) if here.url.startswith(top) else None,
            target=self.origin.url.removeprefix(top) if self.origin.url.startswith(top) else None,
        )

    def edits(self, root: Path) -> Mapping[str, EditState]:
        """`svn status` names only the top of a folder that was deleted or copied."""
        scan = Scan(self.svn.at(root))
        states: dict[str, EditState] = dict.fromkeys(scan.untracked, "untracked")
        if edited := {it.path for it in scan.entries if it.edited}:
            before, now, missing = scan.tree.base, scan.tree.versioned, scan.missing
            for path, row in (before | now).items():
                if row.is_folder:
                    continue
                if path not in now or paths.within(path, missing):
                    states[path] = "deleted"
                elif path not in before:
                    states[path] = "added"
                elif path in edited:
                    states[path] = "modified"
        return states

    def committed(self, root: Path, path: str) -> bytes | None:
        found = self.svn.at(root)("cat", "--revision=BASE", target(path), ok=None)
        return None if found.status else found.stdout
