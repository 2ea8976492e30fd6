"""The diff between two trees, as `git diff` shows it."""

import subprocess
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress

from workpen import LARGE_FILE, FileMode, Result, Watchdog, failure, file_diff, stop, traced
from workpen_backends.git import layout
from workpen_backends.git.runner import Git

_MODES: dict[str, FileMode] = {"100755": "executable", "120000": "link"}


def between(
    git: Git, old: str, new: str, paths: Sequence[str], unread: Container[str] = ()
) -> bytes:
    """The `unread` files are large, and `new` has only stand-ins for them."""
    pathspecs = [f":(literal){path}" for path in paths]
    large = dict(_large_files(git, old, new, pathspecs, unread))
    # As a literal, the name would also leave out a folder that the file has replaced.
    pathspecs += (":(exclude,glob)" + "".join(f"\\{it}" for it in path) for path in large)
    # A cache of converted text would be a ref to objects that we are about to throw away.
    caches = (key for key in git.config if key.endswith(".cachetextconv"))
    git = git.configured(dict.fromkeys(caches, "false"))
    options = ("-r", "--patch", "--binary", "--textconv", "--find-renames")
    return _run(git, "diff-tree", *options, old, new, "--", *pathspecs) + b"".join(large.values())


def _large_files(
    git: Git, old: str, new: str, pathspecs: list[str], unread: Container[str]
) -> Iterator[tuple[str, bytes]]:
    """Each with its part of the diff. Even to call a new file binary, git would load it."""
    raw = git("diff-tree", "-r", "-z", "--no-renames", old, new, "--", *pathspecs).fields
    entries = {path: facts[1:].split() for facts, path in zip(raw[::2], raw[1::2], strict=True)}
    blobs = [blob for facts in entries.values() for blob in facts[2:4]]
    sizes = zip(blobs, git.sizes(blobs), strict=True)
    large = {blob for blob, size in sizes if (size or 0) > LARGE_FILE}
    for path, (*modes, old_blob, new_blob, _) in entries.items():
        if path in unread or large & {old_blob, new_blob}:
            sides = (None if mode == "000000" else b"" for mode in modes)
            was, now = (_MODES.get(mode, "file") for mode in modes)
            yield (
                path,
                file_diff(path, *sides, old_mode=was, new_mode=now, large=old_blob != new_blob),
            )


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
