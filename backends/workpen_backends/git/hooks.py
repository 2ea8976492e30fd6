"""The user's hooks: giving them to a workspace, and running them where git does not."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from workpen import (
    CommandFailed,
    Workspace,
    children,
    copy_includes,
    log,
    run,
    workspace_variables,
)
from workpen_backends.git import entry
from workpen_backends.git.includes import Includes
from workpen_backends.git.repository import GitRepository, stored
from workpen_backends.git.runner import Git


class SharedHooks(Includes):
    def share_hooks(self, workspace: Workspace) -> Sequence[str]:
        """git looks for a relative `core.hooksPath` in each checkout, and skips what it lacks.

        Ignored files there are copied: husky's run the scripts of the checkout that they lie in.
        """
        folder = os.path.expanduser(self.git.config.get("core.hookspath", self.hooks))

        def lacking() -> list[Path]:
            own = workspace.path / folder
            return [it for it in children(self.hooks) if not os.path.exists(own / it.name)]

        if os.path.isabs(folder) or not lacking():
            return []
        copied, listing = [], ("ls-files", "-z", f":(literal){self.hooks_inside}")
        if has_files := self.hooks_inside and not self.is_bare:
            ignored = self.git(*listing, "--others", "--ignored", "--exclude-standard").fields
            copied = copy_includes(workspace, self, [it for it in ignored if it[-1] != "/"])
        hooks = {it for it in lacking() if _is_program(it) and it.suffix != ".sample"}
        if hooks and has_files:  # a tracked hook may need files that the base does not have yet
            hooks -= {self.context.source / it for it in self.git(*listing).fields}
        if hooks:
            borrow_hooks(self, workspace)
        return copied


def borrow_hooks(repository: GitRepository, workspace: Workspace) -> None:
    """For hooks of which a copy could get committed, or that lie outside the checkout."""
    stored(workspace)["borrows_hooks"] = True
    entry.allow_own_settings(repository, git := repository.refs_of(workspace))
    git("config", "--worktree", "core.hooksPath", os.path.normpath(repository.hooks))


def _is_program(file: Path) -> bool:
    return file.is_file() and os.access(file, os.X_OK)


class Hooks:
    def __init__(self, repository: GitRepository) -> None:
        self._repository = repository

    def exists(self, name: str) -> bool:
        return bool(self._configured(name)) or _is_program(self._repository.hooks / name)

    def _configured(self, name: str) -> dict[str, str]:
        """The `hook.NAME.command` settings for an event. git 2.54 and newer runs those."""
        git = self._repository.git
        return {
            key: command
            for key, command in git.config.items()
            if (hook := re.fullmatch(r"(hook\..+)\.command", key))
            and name in git.values(f"{hook[1]}.event")
        }

    def after_create(self, workspace: Workspace) -> None:
        """Run post-checkout as `git worktree add` does: from the main checkout, without GIT_DIR."""
        name, env = "post-checkout", workspace_variables(workspace)
        arguments, label = ["0" * len(workspace.base), workspace.base, "1"], f"the {name} hook"
        if commands := self._configured(name):
            # git knows which of them are enabled, and their order, but it exports those variables.
            clean = "unset GIT_DIR GIT_WORK_TREE GIT_CONFIG_PARAMETERS; "
            settings = {key: clean + command for key, command in commands.items()}
            git = Git(workspace.path).configured(settings | {"core.hooksPath": os.devnull})
            _run(git, name, arguments, env)
        if _is_program(file := self._repository.hooks / name):
            argv = ["sh", "-c", '"$0" "$@"', str(file), *arguments]  # it may lack a #! line
            run(argv, cwd=workspace.path, env=env, label=label, theirs=True)

    def run(
        self, folder: Path, name: str, *args: str | Path, env: Mapping[str, str] | None = None
    ) -> None:
        if self.exists(name):
            git = Git(folder).configured(self._repository.hooks_in(folder))
            _run(git, name, args, {**(env or {}), "GIT_EDITOR": ":"})

    def notify(
        self, folder: Path, name: str, *args: str, env: Mapping[str, str] | None = None
    ) -> None:
        """For a hook that cannot change the outcome."""
        try:
            self.run(folder, name, *args, env=env)
        except CommandFailed as error:
            log.warning("%s", error)


def _run(git: Git, name: str, args: Sequence[str | Path], env: Mapping[str, str]) -> None:
    said = git("hook", "run", "--ignore-missing", name, "--", *args, env=env, theirs=True, ok=None)
    if said.status:
        why = said.stderr.strip() or f"exit status {said.status}"
        raise CommandFailed(f"the {name} hook failed: {why}", said.stderr)
