"""Linked worktrees that `git worktree add` has made, for whichever tool."""

from collections.abc import Iterator
from pathlib import Path

from workpen import UsageError, Workspace, children, write_atomically
from workpen_backends.git import layout
from workpen_backends.git.create import Create
from workpen_backends.git.repository import stored
from workpen_backends.git.runner import Git


class Adoption(Create):
    def strays(self) -> Iterator[Path]:
        entries = children(self.common / "worktrees")
        foreign = [it for it in entries if not it.name.startswith(layout.ENTRY_PREFIX)]
        ours = {self.entry(it) for it in self.context.live()} if foreign else set()
        for entry in foreign:
            if entry not in (*ours, self.main_git_dir) and (folder := layout.checkout_of(entry)):
                yield folder

    def take_over(self, workspace: Workspace) -> None:
        """Its entry keeps its name, because submodules and running programs know that path."""
        entry = layout.read_link(workspace.path)
        assert entry
        git = Git(workspace.path, entry)
        if not (head := git.commit("HEAD")):
            raise UsageError(f"{workspace.path} has no commit yet; make one there, then adopt it")
        workspace.base = workspace.fork = self.fork_point(head) or head
        self.plan(workspace, reuse=False)
        facts = stored(workspace)
        facts["adopted"], facts["unused_branch"] = entry.name, str(workspace.branch)
        workspace.branch = git.current_branch()
        workspace.created = min(workspace.created, (entry / "commondir").stat().st_mtime)
        write_atomically(entry / layout.ADOPTED_MARK, workspace.id.encode(), flush=True)
