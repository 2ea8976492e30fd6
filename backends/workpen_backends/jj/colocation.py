"""The git side of the main checkout, which its user may be working with.

Any jj command there that records something also resets git's HEAD and index, and ends a paused
rebase. So what jj has to learn from git, it learns elsewhere.
"""

import tempfile
from pathlib import Path

from workpen import CommandFailed
from workpen_backends.git_common.operations import under_way
from workpen_backends.jj import layout
from workpen_backends.jj.runner import ROOT, SCRATCH_NAME, Git, Jj, exact


def git_operation(folder: Path) -> str | None:
    """What git is in the middle of in a checkout."""
    return next(iter(under_way(folder / ".git")), None)


class Colocation:
    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, layout.repository_of(root)
        self._reader, self._git = Jj(root).without_snapshot, Git(root, layout.git_dir(self._folder))

    @property
    def is_on(self) -> bool:
        return self._git.git_dir == (self._root / ".git").resolve()

    def moved_head(self, below: str) -> str | None:
        """Where git has put HEAD, if jj has yet to see that and still has `@` on `below`."""
        if not self.is_on or (git_operation(self._root) or "").startswith("rebase"):
            return None  # the commits of half a rebase may never be wanted
        head = self._git("rev-parse", "--verify", "--quiet", "HEAD", ok=(0, 1)).text
        return head if head not in ("", below) and head != self._seen_head() else None

    def _seen_head(self) -> str | None:
        try:
            found = self._reader.ids("git_head()")
        except CommandFailed:  # jj has deprecated it for this
            found = self._reader.ids("first_parent(@)")
        return next((it for it in found if it != ROOT), None)

    def import_refs(self) -> None:
        """jj takes note of HEAD too, and would then not follow it. So it is shown the old one."""
        self._import(self._folder, self._seen_head())

    def introduce(self, commit: str) -> None:
        """jj learns of a commit as a HEAD. Nobody sees that before the old HEAD is back."""
        with tempfile.TemporaryDirectory() as scratch:
            fork = layout.fork(self._folder, self._reader.newest_operation(), Path(scratch, "fork"))
            for head in (commit, self._seen_head()):
                self._import(fork, head)
            _stub(scratch, self._folder)("operation", "integrate", layout.operation_of(fork))

    def _import(self, repository: Path, head: str | None) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            view = layout.with_git_head(repository, head, Path(scratch, "repo"))
            _stub(scratch, view).with_options(*self._reader.repository_settings())("git", "import")

    def forget_branch(self, name: str) -> None:
        """Delete a branch of git's, and leave its commits in jj's view."""
        self.import_refs()
        with tempfile.TemporaryDirectory() as scratch:
            jj = _stub(scratch, self._folder)
            jj("bookmark", "forget", exact(name))
            jj("git", "export")


def _stub(folder: str, repository: Path) -> Jj:
    return Jj(layout.make_stub(Path(folder), repository, SCRATCH_NAME))
