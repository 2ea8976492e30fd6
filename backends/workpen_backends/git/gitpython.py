"""The diff, through GitPython. That is slow to import, so it is loaded on first use."""

import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress

from workpen import Result, Watchdog, failure, stop, traced
from workpen_backends.git import layout
from workpen_backends.git.runner import Git


def diff(git: Git, old: str, new: str, paths: Sequence[str], large: Collection[str]) -> bytes:
    """As `git diff` shows it. To encode a file, or to look for its rename, git would load it."""
    # A cache of converted text would be a ref to objects that we are about to throw away.
    caches = (key for key in git.config if key.endswith(".cachetextconv"))
    git = git.configured(dict.fromkeys(caches, "false"))
    command = ("diff-tree", "-r", "--patch", old, new)
    wanted = [f":(literal){path}" for path in paths]
    excluded = (f":(exclude,literal){path}" for path in large)
    options = ("--binary", "--textconv", "--find-renames")
    patch = _run(git, *command, *options, "--", *wanted, *excluded)
    named = [it for it in large if not paths or any(f"{it}/".startswith(f"{p}/") for p in paths)]
    if named:
        patch += _run(git, *command, "--no-renames", "--", *(f":(literal){it}" for it in named))
    return patch


def _run(git: Git, *args: str) -> bytes:
    """Only GitPython's command layer is used. Its object layer breaks on reftable and SHA-256."""
    from git import Git as Command

    argv, variables = git.invocation(args)
    assert git.git_dir
    # GitPython cannot unset the variables that we inherit in a git hook, so we set each.
    env = {name: value or "0" for name, value in variables.items()}
    env |= {"GIT_COMMON_DIR": str(layout.common_dir(git.folder))}
    env |= {"GIT_INDEX_FILE": str(git.git_dir / "index")}
    with traced(["git", *args]):
        running = Command(git.folder).execute(
            argv, env=env, as_process=True, start_new_session=True
        )
        child, watchdog = running.proc, Watchdog("git diff", None)
        assert child
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    stdout, stderr = child.communicate(timeout=0.1)
                    break
                watchdog.check(None)
        except BaseException:
            stop(child)
            raise
    if child.returncode:
        raise failure("git diff", Result(child.returncode, b"", stderr.decode(errors="replace")))
    return bytes(stdout)
