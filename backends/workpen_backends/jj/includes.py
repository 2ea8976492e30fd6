"""What is ignored, for the include copier. jj follows git's rules, so git is asked."""

from collections.abc import Sequence
from dataclasses import replace

from workpen import Workspace
from workpen_backends.git_common import ignores
from workpen_backends.jj.repository import JjRepository


class Includes(JjRepository):
    def ignored_entries(self) -> list[str]:
        with self.trees.index_of(self.checkout(None).top.id) as index:
            found = self.git.with_index(index)(*ignores.LIST_IGNORED, "--exclude=/.jj").fields
        return [it for it in found if not it.startswith(".jj/")]

    def matching(self, patterns: str, paths: Sequence[str]) -> list[str]:
        return ignores.matching(self.git, patterns, paths)

    def ignored_in(self, workspace: Workspace, paths: Sequence[str]) -> list[str]:
        if workspace.sparse:  # elsewhere a tracked file shows by being there
            tracked = self.trees.files(self.checkout(workspace).top.id)
            paths = [path for path in paths if path not in tracked]
        return ignores.ignored(replace(self.git, folder=workspace.path), paths)
