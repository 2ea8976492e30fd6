"""GitPython, for diff, merge and publish. It is slow to import, so it is loaded on first use."""

from collections.abc import Collection, Mapping
from pathlib import Path

from workpen import Result, failure, redact, traced
from workpen_backends.git.repository import GitRepository
from workpen_backends.git.runner import ENVIRONMENT, SETTINGS, flags


class Plumbing:
    """GitPython's command layer on one checkout. Its object layer breaks on reftable and SHA-256.

    What can run a hook, sign or reach a server goes through `Git`, which allows no prompt.
    """

    def __init__(self, repository: GitRepository, folder: Path, git_dir: Path, index: Path) -> None:
        import git

        self._git = git.Git(folder)
        self._prefix = ["git", "-C", str(folder)]
        # GitPython cannot unset the variables that we inherit in a git hook, so we set each.
        self._env = {name: value or "0" for name, value in ENVIRONMENT.items()} | {
            "GIT_DIR": str(git_dir),
            "GIT_COMMON_DIR": str(repository.common),
            "GIT_OBJECT_DIRECTORY": str(repository.common / "objects"),
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": str(index),
        }

    def write_objects_to(self, folder: Path) -> None:
        self._env["GIT_OBJECT_DIRECTORY"] = str(folder)
        self._prefix += flags({"lfs.storage": str(folder / "lfs")})

    def __call__(
        self, *args: str, ok: Collection[int] = (0,), config: Mapping[str, str] | None = None
    ) -> Result:
        with traced(["git", *args]):
            status, stdout, stderr = self._git.execute(
                [*self._prefix, *flags({**SETTINGS, **(config or {})}), *args],
                env=self._env,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        result = Result(status, stdout, redact(stderr))
        if status not in ok:
            raise failure(f"git {args[0]}", result)
        return result
