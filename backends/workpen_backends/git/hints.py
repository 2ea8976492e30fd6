"""For a person at a terminal: names to complete, their pager, and what makes `list` quick."""

import os
import shutil
from typing import TYPE_CHECKING

from workpen import LARGE_FILE, Workspace, ancestors
from workpen_backends.git.repository import GitRepository, stored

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

    def stamp(self, workspace: Workspace) -> str:
        """The branches that it follows count too: they decide which commits are its own."""
        entry, followed = self.entry(workspace), stored(workspace).get("bases", {}).values()
        names = ("HEAD", f"worktrees/{entry.name}/HEAD", "--remotes", *filter(None, followed))
        commits = self.git("rev-parse", "--revs-only", *names).text
        files = (entry / "index", self.main_git_dir / "index", self.common / "config")
        times = [file.stat().st_ctime_ns for file in files if file.exists()]
        return f"{commits} {self.context.last_known_tip} {times}"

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
