"""Running the user's hooks for commits that git's own commands do not make."""

import os
from collections.abc import Mapping
from pathlib import Path

from workpen import CommandFailed, log
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import Git


class Hooks:
    def __init__(self, repository: GitRepository) -> None:
        self._repository = repository

    def exists(self, name: str) -> bool:
        config = self._repository.git.config
        is_set = any(key.startswith("hook.") and it == name for key, it in config.items())
        return is_set or os.access(self._repository.hooks / name, os.X_OK)

    def run(
        self, folder: Path, name: str, *args: str | Path, env: Mapping[str, str] | None = None
    ) -> None:
        if not self.exists(name):
            return
        git = Git(folder).configured(self._repository.hooks_in(folder))
        env = {**(env or {}), "GIT_EDITOR": ":"}
        command = ("hook", "run", "--ignore-missing", name, "--", *args)
        said = git(*command, env=env, theirs=True, ok=None)
        if said.status:
            why = said.stderr.strip() or f"exit status {said.status}"
            raise CommandFailed(f"the {name} hook failed: {why}", said.stderr)

    def notify(
        self, folder: Path, name: str, *args: str, env: Mapping[str, str] | None = None
    ) -> None:
        """For a hook that cannot change the outcome."""
        try:
            self.run(folder, name, *args, env=env)
        except CommandFailed as error:
            log.warning("%s", error)
