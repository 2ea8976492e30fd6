"""git: a linked worktree on a branch of its own."""

import shutil
from pathlib import Path

from workpen import IsolationBackend
from workpen_backends.git import layout


class GitBackend(IsolationBackend):
    commit_advice = (
        "Commit with `git commit`. To open a pull request, give `workpen publish` --pr or --draft."
    )
    fallback_root = ".claude/worktrees"

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        return layout.main_checkout(start)

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        return layout.common_dir(root) if layout.git_dir(root) else None

    @classmethod
    def missing(cls) -> str | None:
        return None if shutil.which("git") else "git is not on PATH; install git 2.39 or newer"

    @classmethod
    def implementation(cls) -> type[IsolationBackend]:
        from workpen_backends.git.backend import Backend

        return Backend
