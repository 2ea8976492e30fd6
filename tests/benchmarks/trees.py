"""The trees that the benchmarks run on, and repositories made of them."""

import os
import random
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path


def sh(*argv, cwd=None, **options):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{argv}: {done.stdout}{done.stderr}")
    return done.stdout.strip()


def generate(folder, count, size=2000):
    """Source-like files, fifteen to a folder."""
    rng = random.Random(count)
    for number in range(count):
        file = folder / f"part{number // 1500}" / f"module{number // 15}" / f"file{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(rng.randbytes(rng.randrange(size)).hex("\n", 30))
    return folder


def sample(tree, folder, count):
    """Copy the first `count` files of a real tree, or all if `count` is None."""
    copied = 0
    for parent, folders, files in os.walk(tree):
        folders[:] = sorted(set(folders) - {".git"})
        target = folder / os.path.relpath(parent, tree)
        target.mkdir(parents=True, exist_ok=True)
        for name in sorted(files):
            shutil.copy2(Path(parent, name), target / name, follow_symlinks=False)
            copied += 1
            if copied == count:
                return folder
    return folder


@contextmanager
def git(folder):
    """With a remote, so that a default create pays for its `fresh`."""
    # Debian's kernel tree ignores everything at its top level.
    (folder / ".gitignore").write_text("*.o\nnode_modules/\n.env\n")
    remote = folder.with_suffix(".git")
    sh("git", "init", "-qb", "main", cwd=folder)
    sh("git", "add", "-Af", cwd=folder)
    sh("git", "-c", "gc.auto=0", "commit", "-qm", "Tree", cwd=folder)
    sh("git", "gc", "-q", cwd=folder)
    sh("git", "clone", "-q", "--bare", folder, remote)
    sh("git", "remote", "add", "origin", remote, cwd=folder)
    sh("git", "fetch", "-q", cwd=folder)
    yield folder


@contextmanager
def hg(folder):
    remote = folder.with_suffix(".hg")
    sh("hg", "init", cwd=folder)
    sh("hg", "commit", "-qAm", "Tree", cwd=folder)
    sh("hg", "clone", "-U", folder, remote)
    sh("hg", "phase", "--public", ".", cwd=folder)
    (folder / ".hg/hgrc").write_text(f"[paths]\ndefault = {remote}\n")
    yield folder


@contextmanager
def svn(folder):
    """Served by svnserve on loopback."""
    store = folder.with_suffix(".svn")
    sh("svnadmin", "create", store)
    (store / "conf/svnserve.conf").write_text("[general]\nanon-access = write\n")
    sh("svn", "import", "-qm", "Tree", "--no-ignore", folder, f"{store.as_uri()}/trunk")
    shutil.rmtree(folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    listen = ("--listen-host=127.0.0.1", f"--listen-port={port}")
    with subprocess.Popen(["svnserve", "-d", "--foreground", "-r", store, *listen]) as server:
        try:
            time.sleep(1)
            sh("svn", "checkout", "-q", f"svn://127.0.0.1:{port}/trunk", folder)
            yield folder
        finally:
            server.terminate()
