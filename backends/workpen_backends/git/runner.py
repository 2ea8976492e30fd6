"""What only the git backend asks of git: scratch objects, blobs, settings and branches."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from workpen import CommandFailed, spawn, traced
from workpen_backends.git_common import runner
from workpen_backends.git_common.runner import ENVIRONMENT
from workpen_backends.git_common.runner import lines as lines

PATHS_FROM_INPUT = ("--pathspec-file-nul", "--pathspec-from-file=-")


class Git(runner.Git):
    def writing_to(self, objects: Path) -> "Git":
        """For `make_scratch_objects`. What goes there is not worth compressing."""
        settings = {"lfs.storage": str(objects / "lfs"), "pack.compression": "0"}
        variables = {**self.variables, "GIT_OBJECT_DIRECTORY": str(objects)}
        return replace(self.configured(settings), variables=variables)

    def also_reading(self, objects: Path) -> "Git":
        alternate = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{objects}"'}
        return replace(self, variables={**self.variables, **alternate})

    @contextmanager
    def reading_blobs(self) -> Iterator[Callable[[str, IO[bytes]], None]]:
        """Gives a function that copies a blob into a file, without holding all of it in memory."""
        argv = [*self._command(), "cat-file", "--batch"]
        with traced(argv), spawn(argv, env=ENVIRONMENT, stderr=subprocess.DEVNULL) as child:

            def copy(blob: str, file: IO[bytes]) -> None:
                assert child.stdin and child.stdout
                child.stdin.write(f"{blob}\n".encode())
                child.stdin.flush()
                header = child.stdout.readline().split()
                left = int(header[2]) if header[1:2] == [b"blob"] else -1
                while left > 0 and (block := child.stdout.read(min(left, 1 << 20))):
                    left -= file.write(block)
                if left or child.stdout.read(1) != b"\n":
                    raise CommandFailed(f"git cannot read the object {blob}; run: git fsck")

            yield copy

    def values(self, key: str) -> list[str]:
        """For a setting that may be given several times."""
        return self._values[key] if key in self.config else []

    def enabled(self, key: str) -> bool:
        return self.config.get(key, "").lower() in ("true", "yes", "on", "1")

    def current_branch(self) -> str | None:
        name = self("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).text
        return name.removeprefix("refs/heads/") or None

    def branch_named(self, revision: str) -> str | None:
        """The full name of the local or remote branch that `revision` names, if it names one."""
        options = ("--verify", "--quiet", "--symbolic-full-name", "--end-of-options")
        name = self("rev-parse", *options, revision, ok=None).text
        return name if name.startswith(("refs/heads/", "refs/remotes/")) else None
