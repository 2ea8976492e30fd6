"""For a person at a terminal: names to complete, and their pager."""

from workpen_backends.hg import layout
from workpen_backends.hg.repository import HgRepository


class Hints(HgRepository):
    def branch_names(self) -> list[str]:
        root, kinds = self.hg.root, ("bookmarks", "branches")
        remote = [name for kind in kinds for name in layout.seen_on_remote(root, kind)]
        named = self.hg("branches", "--template", r"{branch}\0").fields
        return [*layout.bookmarks(root), *named, *remote]

    def revision_names(self) -> list[str]:
        return [*self.branch_names(), *self.hg("tags", "--template", r"{tag}\0").fields]

    def pager(self) -> str | None:
        return self.hg.config.get("pager.pager")
