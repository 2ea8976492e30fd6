"""Where any one checkout stands, and what it has not committed."""

import os
from collections.abc import Mapping
from pathlib import Path

from workpen import EditState, Standing
from workpen_backends.jj.repository import JjRepository
from workpen_backends.jj.runner import Commit, Jj, fileset


class Edits(JjRepository):
    def standing(self, root: Path) -> Standing:
        below, main = self._below(root), self._below(self.context.source)
        own = (it.branch for it in self.context.live() if it.path == root)
        return Standing(
            revision=below.id[:12],
            branch=next(own, None) or next(iter(below.bookmarks), None),
            target=next(iter(main.bookmarks), None),
        )

    def _below(self, root: Path) -> Commit:
        head = self.checkout(None).head if root == self.context.source else "@-"
        return Jj(root).without_snapshot.log(head)[0]

    def edits(self, root: Path) -> Mapping[str, EditState]:
        checkout, found = self.checkout_at(root), dict[str, EditState]()
        committed = self.trees.files(checkout.head)
        for path in checkout.changed:
            state: EditState = "modified" if os.path.lexists(root / path) else "deleted"
            found[path] = state if path in committed else "added"
        return found | dict.fromkeys(checkout.untracked(), "untracked")

    def committed(self, root: Path, path: str) -> bytes | None:
        shown = self.reader("file", "show", "-r", self._below(root).id, fileset([path]), ok=(0, 1))
        return None if shown.status else shown.stdout
