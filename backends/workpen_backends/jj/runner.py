"""Running jj in exactly the workspace that is meant, and git on jj's store."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from workpen import Result, run
from workpen_backends.git_common import runner

ROOT = "0" * 40
"""The commit below all others, which git does not have."""
SCRATCH_NAME = "workpen scratch"
"""jj's operation log names the workspace that each command ran in. Ours begin with this."""

_SETTINGS = (
    # Looking at a workspace must not add a file to its commit, or take one off the disk.
    "snapshot.auto-track=none()",
    "snapshot.auto-update-stale=false",
    "git.abandon-unreachable-commits=false",
    "experimental-advance-branches.enabled-branches=[]",
    "fsmonitor.backend=none",
    "ui.log-word-wrap=false",
)
_COMMIT_FIELDS = (
    "commit_id",
    "change_id",
    "parents.map(|it| it.commit_id())",
    "description",
    "empty",
    "conflicted_files.map(|it| it.path())",
    "local_bookmarks.map(|it| it.name())",
    "working_copies.map(|it| it.name())",
    "divergent",
)


class Commit(NamedTuple):
    id: str
    change: str
    parents: list[str]
    description: str
    is_empty: bool
    conflicts: list[str]
    bookmarks: list[str]
    workspaces: list[str]
    is_divergent: bool

    @property
    def subject(self) -> str:
        return self.description.partition("\n")[0] or "(no description)"

    @property
    def has_content(self) -> bool:
        """jj calls a merge empty if nothing was resolved or added in it."""
        return not self.is_empty or (bool(self.description) and len(self.parents) == 1)

    def __str__(self) -> str:
        return f"{self.change[:12]} {self.subject}"


@dataclass(frozen=True)
class Jj:
    folder: Path
    options: Sequence[str] = ()
    turn: Callable[[], AbstractContextManager[object]] = nullcontext
    """Held around each command, if that may add an operation to the shared log."""

    def with_options(self, *options: str) -> "Jj":
        return replace(self, options=(*self.options, *options))

    @property
    def without_snapshot(self) -> "Jj":
        """It waits for no turn, so in the shared log it is only for questions."""
        option = "--ignore-working-copy"
        return Jj(self.folder, self.options if option in self.options else (*self.options, option))

    def __call__(self, *args: str | Path, **options: Any) -> Result:
        with self.turn():
            return self._run([f"--config={it}" for it in _SETTINGS], args, **options)

    def _run(self, settings: list[str], args: Sequence[str | Path], **options: Any) -> Result:
        """A jj that is stopped halfway leaves its workspace stale, so it always runs to its end."""
        argv = ["jj", "-R.", "--color=never", "--no-pager", *settings, *self.options, *args]
        label, shown = f"jj {args[0]}", ["jj", *args]
        return run(argv, cwd=self.folder, label=label, shown=shown, finish=True, **options)

    def setting(self, name: str) -> str:
        """As the user has it. Empty if it is not set."""
        return self._run([], ["config", "get", name], ok=(0, 1)).text

    def repository_settings(self) -> list[str]:
        """As options, for a fork: jj would take one that had them by itself for a copy."""
        file = self("config", "path", "--repo").text
        return [f"--config-file={file}"] if Path(file).is_file() else []

    def rows(self, fields: Iterable[str], *args: str) -> list[list[Any]]:
        """Run a command that takes a template, and give these fields of each entry."""
        row = ' ++ "," ++ '.join(f"json({field})" for field in fields)
        output = self(*args, "--no-graph", f'--template="[" ++ {row} ++ "]\\n"').stdout
        return [json.loads(line) for line in output.splitlines()]

    def newest_operation(self) -> str:
        return str(self.rows(["id"], "operation", "log", "--limit=1")[0][0])

    def log(self, revisions: str) -> list[Commit]:
        """Children come before their parents."""
        return [Commit(*row) for row in self.rows(_COMMIT_FIELDS, "log", f"-r={revisions}")]

    def ids(self, revisions: str) -> list[str]:
        return [row[0] for row in self.rows(["commit_id"], "log", f"-r={revisions}")]


@dataclass
class Git(runner.Git):
    """Without an `index`, git sees an empty one: the user's is never read or written."""

    git_dir: Path

    def __post_init__(self) -> None:
        self.index = self.index or self.git_dir / "workpen-no-index"


def quoted(text: str) -> str:
    """A string in a revset or a fileset."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def exact(name: str) -> str:
    return f"exact:{quoted(name)}"


def versions(changes: Iterable[str]) -> str:
    """The visible commits with these change ids."""
    return union(f"change_id({it})" for it in changes)


def fileset(paths: Iterable[str]) -> str:
    return union(f"root-file:{quoted(path)}" for path in paths)


def union(parts: Iterable[str]) -> str:
    return f"({' | '.join(parts) or 'none()'})"
