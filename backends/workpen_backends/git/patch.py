"""The diff between two trees, as `git diff` shows it."""

import subprocess
from collections.abc import Container, Sequence
from contextlib import suppress

from workpen import Result, Watchdog, failure, stop, traced
from workpen_backends.git import layout
from workpen_backends.git.runner import Git
from workpen_backends.git_common import trees


def between(
    git: Git, old: str, new: str, paths: Sequence[str], unread: Container[str] = ()
) -> bytes:
    """The `unread` files are large, and `new` has only stand-ins for them."""
    pathspecs = [f":(literal){path}" for path in paths]
    large = trees.large_files(git, trees.differences(git, old, new, *pathspecs), unread)
    pathspecs += trees.excluding(large)
    # A cache of converted text would be a ref to objects that we are about to throw away.
    caches = (key for key in git.config if key.endswith(".cachetextconv"))
    git = git.configured(dict.fromkeys(caches, "false"))
    options = ("-r", "--patch", "--binary", "--textconv", "--find-renames")
    return _run(git, "diff-tree", *options, old, new, "--", *pathspecs) + b"".join(large.values())


def _run(git: Git, *args: str) -> bytes:
    """By GitPython's command layer; its object layer breaks on reftable and SHA-256."""
    from git import Git as Command  # slow to import

    argv, variables = git.invocation(args)
    assert git.git_dir
    # GitPython cannot unset the variables that we inherit in a git hook, so we set each.
    env = {name: value or "0" for name, value in variables.items()}
    env |= {"GIT_COMMON_DIR": str(layout.common_dir(git.git_dir))}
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
