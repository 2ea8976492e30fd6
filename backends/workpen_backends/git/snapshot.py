"""All of a checkout's uncommitted work, staged in an index of our own."""

import shutil
from collections.abc import Collection
from pathlib import Path

from workpen import LARGE_FILE
from workpen_backends.git import status
from workpen_backends.git.runner import PATHS_FROM_INPUT, Git, lines

_STREAMING = {
    "core.bigFileThreshold": str(LARGE_FILE),
    "core.packedGitLimit": "32m",
    "core.packedGitWindowSize": "8m",
}
"""With these, git neither loads nor maps a large file whole."""


def take(git: Git, index: Path, scratch: Path, skip: Collection[str]) -> Git:
    """Return git with a copy of `index` that has every file but `skip` and nested repositories."""
    git = git.with_index(Path(shutil.copy2(index, scratch))).configured(_STREAMING)
    found = status.read(git)
    # `git add` fails if even an excluded path is an ignored one.
    seen = (path for code, path, _ in found if code != "!!")
    left_out = [path for path in seen if path in skip or path.endswith("/")]
    left_out += status.falsely_modified(git, found)
    pathspecs = [".", *(f":(exclude,literal){path}" for path in left_out)]
    git("add", "--all", "--sparse", *PATHS_FROM_INPUT, input=lines(pathspecs, "\0"))
    unstage(git, [path for code, path, _ in found if path in skip and code[0] not in "?!"], "HEAD")
    return git


def unstage(git: Git, paths: Collection[str], commit: str) -> None:
    """Give these paths the entries that they have in `commit`."""
    if paths:
        pathspecs = lines((f":(literal){path}" for path in paths), "\0")
        git("reset", "--quiet", "--no-refresh", commit, *PATHS_FROM_INPUT, input=pathspecs)
