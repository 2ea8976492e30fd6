"""For a person at a terminal: names to complete, their pager, and a quick count of lines."""

import os
import shutil
from typing import TYPE_CHECKING

from workpen import LARGE_FILE, ancestors
from workpen_backends.git.repository import GitRepository

if TYPE_CHECKING:
    from workpen_backends.git.changes import GitChanges

_MOST_PATHS = 200
"""They go on the command line, and git compares each with every file."""


class Hints(GitRepository):
    def branch_names(self) -> list[str]:
        return [*self._names(2, "refs/heads"), *self._names(3, "refs/remotes")]

    def revision_names(self) -> list[str]:
        return self._names(2, "refs/heads", "refs/remotes", "refs/tags")

    def _names(self, strip: int, *folders: str) -> list[str]:
        name = f"--format=%(if)%(symref)%(then)%(else)%(refname:lstrip={strip})%(end)"
        return list(filter(None, self.git("for-each-ref", name, *folders).text.split("\n")))

    def pager(self) -> str | None:
        return os.environ.get("GIT_PAGER", self.git.config.get("core.pager"))

    def count_lines(self, changes: "GitChanges") -> tuple[int, int] | None:
        """Only the changed files are read, so this needs no snapshot of the whole tree."""
        scope, paths = changes.scope, changes.paths
        if len(paths) > _MOST_PATHS or not set(scope.skip).isdisjoint(paths):
            return None
        git = changes.own.git.writing_to(scope.scratch / "objects")
        git = git.configured({"core.bigFileThreshold": str(LARGE_FILE)})
        new = [it.subject for it in scope.work if it.kind == "untracked" and it.subject in paths]
        places = {it for path in new for it in (path, *ancestors(path)[:-1])}
        if any(os.path.lexists(git.folder / it / ".git") for it in places):
            return None  # an inner repository's files stay behind
        if new:
            shutil.copy2(changes.own.git_dir / "index", scope.scratch / "counting")
            git = git.with_index(scope.scratch / "counting")
            git("add", "--intent-to-add", "--sparse", "--", *(f":(literal){it}" for it in new))
        options = ("--numstat", "--find-renames", changes.lineage.start)
        found = git("diff-index", *options, "--", *(f":(literal){path}" for path in paths))
        rows = [row.split("\t") for row in found.text.split("\n") if row[:1].isdigit()]
        return sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)
