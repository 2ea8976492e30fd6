"""Jujutsu: a jj workspace. Where jj and git are colocated, this backend is chosen."""

import shutil
from pathlib import Path

from workpen import IsolationBackend
from workpen_backends.jj import layout


class JujutsuBackend(IsolationBackend):
    priority = 1
    title = "Jujutsu"
    commit_advice = (
        "Commit with `jj commit -m MESSAGE`. Do not run git, `jj undo` or `jj git push`."
        " To open a pull request, give `workpen publish` --pr or --draft."
    )

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        folder = layout.checkout_around(start)
        return folder and layout.repository_of(folder).parents[1]

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        """Where jj keeps git inside, `jj git colocation` moves that folder to `.git` and back."""
        inner = root / ".jj/repo/store/git"
        return next((it for it in (inner, root / ".jj") if it.is_dir()), None)

    @classmethod
    def missing(cls) -> str | None:
        if not shutil.which("jj"):
            return (
                "jj is not on PATH; install Jujutsu 0.40 or newer. If you no longer use it in a"
                ' repository that has a .git too, set backend = "git"'
            )
        return None if shutil.which("git") else "git is not on PATH; jj needs git 2.41 or newer"

    @classmethod
    def forget_branch(cls, root: Path, name: str) -> None:
        """When jj finds that git has deleted a branch, it abandons the commits that were on it.

        That takes them out from under the user's working copy, which jj does not count as a holder.
        """
        if layout.checkout_around(root) == root:
            from workpen_backends.jj.colocation import Colocation

            cls.require()
            Colocation(root).forget_branch(name)

    @classmethod
    def implementation(cls) -> type[IsolationBackend]:
        from workpen_backends.jj.backend import Backend

        return Backend
