"""Where any one checkout stands, and what it has not committed."""

from collections.abc import Mapping
from pathlib import Path

from workpen import EditState, Standing
from workpen_backends.hg import layout
from workpen_backends.hg.repository import HgRepository

_STATES: dict[str, EditState] = {"M": "modified", "A": "added", "?": "untracked"}


class Edits(HgRepository):
    def standing(self, root: Path) -> Standing:
        return Standing(
            revision=self.hg.at(root).checked_out()[:12],
            branch=layout.line_name(root),
            target=layout.line_name(self.context.source),
        )

    def edits(self, root: Path) -> Mapping[str, EditState]:
        codes = self.hg.at(root).status()
        return {path: _STATES.get(code, "deleted") for path, code in codes.items()}

    def committed(self, root: Path, path: str) -> bytes | None:
        inside = max(
            (it for it in layout.repositories(root) if path.startswith(f"{it}/")), default=""
        )
        return self.hg.at(root / inside).content(".", path.removeprefix(f"{inside}/"))
