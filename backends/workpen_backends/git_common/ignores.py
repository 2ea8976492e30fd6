"""git's ignore rules. git itself matches them: no library agrees with it on every pattern."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from workpen_backends.git_common.runner import Git

LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


def literal(path: str) -> str:
    """The rule for exactly this path."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)


def matching(git: Git, patterns: str, paths: Sequence[str]) -> list[str]:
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
            "core.ignoreCase": git.config.get("core.ignorecase", "false"),
        }
        found = set(ignored(Git(tree, git_dir), [path.rstrip("/") for path in paths], config))
    return [path for path in paths if path.rstrip("/") in found]


def ignored(git: Git, paths: Sequence[str], config: Mapping[str, str] | None = None) -> list[str]:
    """Those of the paths that the rules of git's work tree ignore, tracked or not."""
    if not paths:
        return []
    found = git(
        *("check-ignore", "--no-index", "-z", "--stdin"),
        # With `./` in front, a name such as `:(x)` is not taken for pathspec magic.
        input=os.fsencode("".join(f"./{path}\0" for path in paths)),
        config=config,
        env={"GIT_FLUSH": "0"},
        ok=(0, 1),
    )
    return [path.removeprefix("./") for path in found.fields]
