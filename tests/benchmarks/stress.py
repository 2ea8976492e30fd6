"""Many processes at once on one git repository, beside a user who commits and fetches.

Usage: python tests/benchmarks/stress.py [OPERATIONS [PROCESSES]]
"""

import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from workpen import Workspaces, WouldLoseWork

IDENTITY = ("-c", "user.name=Stress", "-c", "user.email=stress@example.invalid")


def git(folder, *args):
    done = subprocess.run(["git", *IDENTITY, "-C", folder, *args], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"git {args[0]}: {done.stderr}")
    return done.stdout


def agent(source, number, operations):
    """Return a count of what was done, and the failures."""
    rng, workspaces = random.Random(number), Workspaces(source, background=False)
    live, removed, written = [], [], {}
    done, failures = Counter(), []

    def create():
        live.append(workspaces.create(f"agent-{number}-{done.total()}"))

    def commit():
        workspace = rng.choice(live)
        written[workspace] = f"{number} {done.total()}"
        (workspace.path / "work").write_text(written[workspace])
        git(workspace.path, "add", "work")
        git(workspace.path, "commit", "-qm", written[workspace])

    def remove():
        workspace = live.pop(rng.randrange(len(live)))
        try:
            workspaces.remove(workspace)
            assert workspace not in written, "work was removed without force"
        except WouldLoseWork:
            assert workspace in written, "a clean workspace was refused"
            workspaces.remove(workspace, force=True)
        removed.append(workspace)

    def restore():
        live.append(workspaces.restore(removed.pop()))
        if live[-1] in written:
            assert git(live[-1].path, "show", "HEAD:work") == written[live[-1]]

    def status():
        workspace = rng.choice(live)
        assert workspaces.status(workspace).holds_work == (workspace in written)

    def sweep():
        assert workspaces.sweep(older_than="0s") == []

    for _ in range(operations):
        possible = [create, create, sweep] + [commit, remove, remove, remove, status] * bool(live)
        operation = rng.choice(possible + [restore] * bool(removed))
        done[operation.__name__] += 1
        try:
            operation()
        except Exception as error:
            failures.append(f"{operation.__name__}: {error!r}")
    for workspace in live:
        workspaces.remove(workspace, force=True)
    return done, failures


def user(source, other, stop, done, failures):
    while not stop.is_set():
        try:
            git(other, "commit", "-q", "--allow-empty", "-m", "Elsewhere")
            git(other, "push", "-q", "origin", "main")
            git(source, "commit", "-q", "--allow-empty", "-m", "The user's")
            git(source, "fetch", "-q")
            done["the user's commit and fetch"] += 1
        except RuntimeError as error:
            failures.append(f"the user: {error}")


def stress(folder, operations, processes):
    source, other = folder / "source", folder / "other"
    git(folder, "init", "-q", "-b", "main", "source")
    for number in range(50):
        (source / f"file-{number}").write_text(f"{number}\n")
    git(source, "add", ".")
    git(source, "commit", "-qm", "Begin")
    git(folder, "clone", "-q", "--bare", "source", "remote.git")
    git(folder, "clone", "-q", "remote.git", "other")
    git(source, "remote", "add", "origin", folder / "remote.git")

    done, failures, stop = Counter(), [], threading.Event()
    beside = threading.Thread(target=user, args=(source, other, stop, done, failures))
    beside.start()
    shares = [len(range(number, operations, processes)) for number in range(processes)]
    try:
        with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
            for theirs, failed in pool.map(agent, [source] * processes, range(processes), shares):
                done.update(theirs)
                failures += failed
    finally:
        stop.set()
        beside.join()

    Workspaces(source, background=False).empty_trash()
    git(source, "fsck")
    refs = git(source, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/workpen").split()
    strays = [ref for ref in refs if ref not in ("refs/heads/main", "refs/workpen/fresh")]
    for pattern in ("../source.worktrees/*", ".git/worktrees/*", ".git/workpen/live/*"):
        strays += map(str, source.glob(pattern))
    return done, failures, strays


def main(operations=1000, processes=32):
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        done, failures, strays = stress(Path(folder).resolve(), operations, processes)
    print(
        f"{operations} operations from {processes} processes in {time.monotonic() - started:.0f} s"
    )
    print(
        dict(done), f"{len(failures)} failures, {len(strays)} strays", *failures, *strays, sep="\n"
    )
    return bool(failures or strays)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
