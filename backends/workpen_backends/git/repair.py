"""Rewriting the files that a power cut has emptied, because git does not flush them."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from workpen import Cone, Damage, Workspace
from workpen_backends.git import layout
from workpen_backends.git.entry import sparse_folders
from workpen_backends.git.repository import GitRepository, stored
from workpen_backends.git.runner import Git, lines


class Repair(GitRepository):
    def damage(self, workspace: Workspace) -> Iterator[Damage]:
        entry, branch = self.entry(workspace), f"refs/heads/{workspace.branch}"
        if _is_empty(ref := self.common / stored(workspace)["trash_ref"]):
            yield Damage(ref, ref.unlink)
        if not entry.is_dir():
            return
        head = f"ref: {branch}" if workspace.branch else workspace.base
        position = layout.HEAD_ELSEWHERE if (entry / "reftable").is_dir() else head
        contents = {entry / "commondir": "../..", entry / "HEAD": position}
        links = (entry / "gitdir", workspace.path / ".git")
        if workspace.path.is_dir() and any(map(_is_lost, links)):
            is_relative = self.links_relatively(entry)
            texts = layout.link_lines(workspace.path, entry, is_relative=is_relative)
            contents |= dict(zip(links, texts, strict=True))
        for file, line in contents.items():
            if _is_lost(file):
                yield Damage(file, partial(layout.write_line, file, line, workspace.id))
        if _is_empty(ref := self.common / branch):
            yield Damage(ref, partial(self._rewrite_branch, workspace, branch))
        if _is_lost(entry / "index") and workspace.path.is_dir():
            yield Damage(entry / "index", partial(self.rewrite_index, workspace))

    def _rewrite_branch(self, workspace: Workspace, branch: str) -> None:
        """Point it at the last commit in its reflog that can still be read."""
        log = self.common / "logs" / branch
        entries = log.read_text("ascii", "replace").split("\n") if log.exists() else []
        logged = [words[1] for words in map(str.split, reversed(entries)) if len(words) > 1]
        tip = next(filter(None, self.git.commits(*logged)), None) if logged else None
        layout.write_line(self.common / branch, tip or workspace.base, "lock")

    def rewrite_index(self, workspace: Workspace) -> None:
        """What was staged is lost, but the files are not touched."""
        git = Git(workspace.path, git_dir := self.git_dir(workspace))
        (git_dir / "index").unlink(missing_ok=True)
        git("read-tree", git.commit("HEAD") or workspace.branch_state.tip or workspace.base)
        if workspace.sparse:
            cone = Cone.of(sparse_folders(self, workspace))
            absent = (it for it in git("ls-files", "--deleted", "-z").fields if not cone.holds(it))
            git("update-index", "--skip-worktree", "-z", "--stdin", input=lines(absent, "\0"))
        git("update-index", "-q", "--refresh", ok=None)


def _is_empty(file: Path) -> bool:
    return file.is_file() and file.stat().st_size == 0


def _is_lost(file: Path) -> bool:
    return _is_empty(file) or not os.path.lexists(file)
