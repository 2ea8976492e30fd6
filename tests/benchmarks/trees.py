"""The files that the benchmarks run on."""

import os
import random
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from programs import USERS_ENVIRONMENT, sh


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


def sdist(requirement, folder):
    """The sources of a release on PyPI."""
    with tempfile.TemporaryDirectory() as scratch:
        options = ("--no-deps", "--no-binary", requirement.partition("==")[0], "-d", scratch)
        pip(venv(Path(scratch, "venv")), "download", *options, requirement)
        (archive,) = Path(scratch).glob("*.tar.gz")
        with tarfile.open(archive) as file:
            file.extractall(scratch, filter="data")
        shutil.move(str(archive).removesuffix(".tar.gz"), folder)


def venv(folder):
    sh(sys.executable, "-m", "venv", folder)
    return folder


def pip(environment, *arguments):
    sh(environment / "bin/python", "-m", "pip", *arguments, env=USERS_ENVIRONMENT)


def files(folder):
    """How many there are, without the VCS's own, as text."""
    total = 0
    for _, folders, names in os.walk(folder):
        folders[:] = set(folders) - {".git", ".hg", ".jj", ".svn"}
        total += len(names)
    return f"{total:,} files"
