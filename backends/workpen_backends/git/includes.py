"""What git ignores in the main checkout and in a workspace, for includes and links."""

from collections.abc import Sequence

from workpen import ConfigError, Workspace
from workpen_backends.git import ignore
from workpen_backends.git.repository import GitRepository
from workpen_backends.git_common import ignores


class Includes(GitRepository):
    def ignored_entries(self) -> list[str]:
        return [] if self.is_bare else self.git(*ignores.LIST_IGNORED).fields

    def matching(self, patterns: str, paths: Sequence[str]) -> list[str]:
        return ignores.matching(self.git, patterns, paths)

    def ignored_in(self, workspace: Workspace, paths: Sequence[str]) -> list[str]:
        git = self.inside(workspace)
        if workspace.sparse:  # elsewhere a tracked file shows by being there
            tracked = set(git("ls-files", "-z").fields)
            paths = [path for path in paths if path not in tracked]
        return ignores.ignored(git, paths)

    def ignore_links(self, workspace: Workspace, paths: Sequence[str]) -> None:
        if not (seen := sorted(set(paths) - set(self.ignored_in(workspace, paths)))):
            return
        ignored = seen if self.is_bare else ignores.ignored(self.git, seen)
        ignore.hide_links(self, workspace, seen, set(seen) - set(ignored))
        if seen := sorted(set(seen) - set(self.ignored_in(workspace, seen))):
            raise ConfigError(
                f"symlink: {seen[0]} would get committed, because a `!` rule in .gitignore names it"
            )
