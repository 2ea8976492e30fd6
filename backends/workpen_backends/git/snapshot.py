"""All of a checkout's uncommitted work, staged in an index of our own."""

import os
import shutil
import stat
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


def large_edits(git: Git, paths: Collection[str], commit: str) -> list[str]:
    """Those of the files that are large, and whose size alone shows that `commit` differs."""
    sizes = {path: status.regular_size(f"{git.folder}/{path}") or 0 for path in paths}
    large = [path for path, size in sizes.items() if size > LARGE_FILE and path.isprintable()]
    if not (large and git.enabled("core.filemode")):
        return []
    # `git add` passes over flagged files, and those in nested repositories.
    seen = {path for code, path in status.changes(git) if code[1] in "?AMT"}
    filters = git("check-attr", "-z", "--stdin", "filter", input=lines(large, "\0")).fields[2::3]
    before = git.sizes([f"{commit}:{path}" for path in large])
    return [
        path
        for path, converter, size in zip(large, filters, before, strict=True)
        if path in seen and converter in ("unspecified", "unset") and size != sizes[path]
    ]


def stand_in(git: Git, paths: Collection[str]) -> None:
    """Stage these files with their modes, but with a few random bytes for their content."""
    blob = git("hash-object", "-w", "--stdin", input=os.urandom(16)).text
    modes = ("755" if (git.folder / it).stat().st_mode & stat.S_IXUSR else "644" for it in paths)
    entries = (f"100{mode} {blob}\t{path}" for mode, path in zip(modes, paths, strict=True))
    git("update-index", "-z", "--index-info", input=lines(entries, "\0"))
