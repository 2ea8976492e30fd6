"""Where any one checkout stands, and what it has not committed."""

import os
from collections.abc import Mapping
from pathlib import Path

from workpen import EditState, Standing
from workpen_backends.jj.repository import JjRepository
from workpen_backends.jj.runner import Jj, fileset


class Edits(JjRepository):
    def standing(self, root: Path) -> Standing:
        below, main = (Jj(it).without_snapshot.log("@-")[0] for it in (root, self.context.source))
        own = (it.branch for it in self.context.live() if it.path == root)
        return Standing(
            revision=below.id[:12],
            branch=next(own, None) or next(iter(below.bookmarks), None),
            target=next(iter(main.bookmarks), None),
        )

    def edits(self, root: Path) -> Mapping[str, EditState]:
        checkout, found = self.checkout_at(root), dict[str, EditState]()
        for path, it in self.trees.differing(checkout.head, checkout.top.id).items():
            is_there = os.path.lexists(root / path)
            found[path] = "added" if it.is_added else "modified" if is_there else "deleted"
        return found | dict.fromkeys(checkout.untracked(), "untracked")

    def committed(self, root: Path, path: str) -> bytes | None:
        shown = Jj(root).without_snapshot("file", "show", "-r=@-", fileset([path]), ok=(0, 1))
        return None if shown.status else shown.stdout
