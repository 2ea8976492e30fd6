"""git's own matching for the include copier: no library agrees with it on every pattern."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from workpen import ConfigError, Workspace
from workpen_backends.git import ignore
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import Git, lines


class Includes(GitRepository):
    def ignored_entries(self) -> list[str]:
        if self.is_bare:
            return []
        command = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return self.git(*command).fields

    def matching(self, patterns: str, paths: Sequence[str]) -> list[str]:
        """Ask an empty repository, in which `patterns` are the only rules."""
        if not paths:
            return []
        with tempfile.TemporaryDirectory() as scratch:
            git_dir, tree = Path(scratch, "git"), Path(scratch, "tree")
            for folder in (tree, git_dir / "objects", git_dir / "refs"):
                folder.mkdir(parents=True)
            (git_dir / "HEAD").write_text("ref: refs/heads/main\n")
            (git_dir / "patterns").write_text(patterns, "utf-8")
            # git tells a folder from a file by looking, and would let `a/*` match the name `a/`.
            for path in paths:
                if path.endswith("/"):
                    (tree / path).mkdir(parents=True, exist_ok=True)
            config = {
                "core.excludesFile": str(git_dir / "patterns"),
                "core.ignoreCase": str(self.git.enabled("core.ignorecase")),
            }
            found = set(_ignored(Git(tree, git_dir), [path.rstrip("/") for path in paths], config))
        return [path for path in paths if path.rstrip("/") in found]

    def ignored_in(self, workspace: Workspace, paths: Sequence[str]) -> list[str]:
        git = self.inside(workspace)
        if workspace.sparse:  # elsewhere a tracked file shows by being there
            tracked = set(git("ls-files", "-z").fields)
            paths = [path for path in paths if path not in tracked]
        return _ignored(git, paths, {}) if paths else []

    def ignore_links(self, workspace: Workspace, paths: Sequence[str]) -> None:
        if not (seen := sorted(set(paths) - set(self.ignored_in(workspace, paths)))):
            return
        ignored = seen if self.is_bare else _ignored(self.git, seen, {})
        ignore.hide_links(self, workspace, seen, set(seen) - set(ignored))
        if seen := sorted(set(seen) - set(self.ignored_in(workspace, seen))):
            raise ConfigError(
                f"symlink: {seen[0]} would get committed, because a `!` rule in .gitignore names it"
            )


def _ignored(git: Git, paths: Sequence[str], config: dict[str, str]) -> list[str]:
    # With `./` in front, a name such as `:(x)` is not taken for pathspec magic.
    found = git(
        *("check-ignore", "--no-index", "-z", "--stdin"),
        input=lines((f"./{path}" for path in paths), "\0"),
        config=config,
        env={"GIT_FLUSH": "0"},
        ok=(0, 1),
    )
    return [path.removeprefix("./") for path in found.fields]
