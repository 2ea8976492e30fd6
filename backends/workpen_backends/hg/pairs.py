"""Whether two workspaces would conflict with each other."""

from collections.abc import Callable
from functools import cache

from workpen import LARGE_FILE, Conflict, delete_tree, merge_text, overlapping
from workpen_backends.hg import commits, scratch, uncommitted
from workpen_backends.hg.ancestry import Ancestry
from workpen_backends.hg.merge import MergeTrial


class Side:
    """One of the two. `forecast` gives its merge with the target."""

    def __init__(self, past: Ancestry, paths: set[str], forecast: Callable[[], MergeTrial]) -> None:
        self.past, self.paths, self.forecast = past, paths, forecast
        self.edit = cache(self._read_edit)

    def conflicts_with(self, other: "Side") -> list[str]:
        """Twenty workspaces make 190 pairs, so hg is spared those that only edit the same texts."""
        if not set(self.past.new).isdisjoint(other.past.new):
            return self._merge_with(other)
        conflicts = []
        for path in overlapping(self.paths, other.paths):
            ours, theirs = self.edit(path), other.edit(path)
            if not (ours and theirs and ours[0] == theirs[0]):
                return self._merge_with(other)
            if merge_text(*ours, theirs[1]) is None:
                conflicts.append(path)
        return conflicts

    def _read_edit(self, path: str) -> tuple[bytes, bytes] | None:
        """An ordinary file's content before and after the work."""
        clone = self.past.clone
        file = clone.root / path
        if (
            path == ".hgsubstate"
            or not uncommitted.is_file(clone.root, path)
            or file.is_symlink()
            or file.stat().st_size > LARGE_FILE
            or (clone.root / ".hglf" / path).exists()
        ):
            return None
        return clone.content(self.past.start, path) or b"", file.read_bytes()

    def _merge_with(self, other: "Side") -> list[str]:
        ours, theirs = self.forecast(), other.forecast()
        one, two = ours.result_or_tip, theirs.result_or_tip
        folder = ours.tried.root.with_name("pair")
        delete_tree(folder)
        both = scratch.make(ours.tried, folder, self.past.target)
        commits.copy(theirs.tried, both, [two])
        common = both.node(f"ancestor({one}, {two})")
        if common in (one, two, None):
            return []
        files = {it for tip in (one, two) for it in both.status("--rev", str(common), "--rev", tip)}
        scratch.narrow(both, files, self.past.target)
        scratch.go_to(both, one)
        try:
            scratch.combine(both, "merge", "--rev", two)
        except Conflict as conflict:
            return conflict.files
        return []
