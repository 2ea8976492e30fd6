"""Repositories for the cases. A remote is built once and kept; each case gets a new clone of it."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import trees
from programs import USERS_ENVIRONMENT, end_background, sh
from results import Skipped

SMALL, MEDIUM, LARGE, LIBRARY = "networkx==3.6.1", "medium", "large", "click==8.1.8"
PACKAGES = ("django", "pandas", "scipy", "boto3", "pytest")


class Fixtures:
    def __init__(self, keep, options):
        self.keep, self.scratch = keep, keep / "benchmark-scratch"
        self.tree, self.rounds = options.tree, options.rounds
        self.worktrunk, self.warmtree = options.worktrunk, options.warmtree
        self._undo = ExitStack()

    @contextmanager
    def case(self):
        """An empty scratch folder. Afterwards nothing of the case runs, or is mounted."""
        self._clear()
        self.scratch.mkdir()
        try:
            with self._undo:
                try:
                    yield
                finally:
                    end_background()
        finally:
            self._clear()

    def _clear(self):
        if self.scratch.exists():
            sh("rm", "-rf", self.scratch)

    def checkout(self, system, size, parent=None):
        """A user's checkout, whose remote a default create asks for its tip."""
        require(system)
        source = Path(tempfile.mkdtemp(dir=parent or self.scratch), "repo")
        return self._clone(system, size, source)

    def _clone(self, system, size, source):
        if system == "svn":
            store = shutil.copytree(self._remote("svn", size), source.with_name("store"))
            sh("svn", "checkout", "-q", f"{self._serve(store)}/trunk", source)
        elif system == "jj":
            sh("jj", "git", "clone", self._remote("git", size), source)
        else:
            sh(system, "clone", "-q", self._remote(system, size), source)
        # A VCS trusts the times of files only once they lie in the past, and ext4 is slow to make
        # files for some seconds after the previous case's were deleted.
        time.sleep(5)
        sh(system, "status", cwd=source)
        return source

    def project_with_venv(self):
        """Always at one path, because the kept venv's scripts and editable install name it."""
        source = self._clone("git", LIBRARY, self.scratch / "library")

        def build(kept):
            trees.pip(trees.venv(source / ".venv"), "install", *PACKAGES, "-e", source)
            (source / ".venv").rename(kept)

        sh("cp", "-a", self._kept("venv", build), source / ".venv")
        time.sleep(3)  # a file that has only just changed is not copied ahead
        return source

    def mount(self, filesystem):
        """A new filesystem in a sparse image."""
        require(f"mkfs.{filesystem}")
        image, folder = self.scratch / f"{filesystem}.img", self.scratch / filesystem
        folder.mkdir()
        sh("truncate", "-s", "16G", image)
        sh(f"mkfs.{filesystem}", "-q", image)
        try:
            sh("mount", "-o", "loop", image, folder)
        except RuntimeError as error:
            raise Skipped(f"a loop mount takes root, and a kernel with {filesystem}") from error
        self._undo.callback(sh, "umount", folder)
        return folder

    def _kept(self, name, build):
        if not (kept := self.keep / name).exists():
            build(self.scratch / name)
            (self.scratch / name).rename(kept)
        return kept

    def _remote(self, system, size):
        def build(remote):
            files = self.scratch / "files"
            if size in (SMALL, LIBRARY):
                trees.sdist(size, files)
            elif self.tree:
                trees.sample(self.tree, files, 10_000 if size == MEDIUM else None)
            else:
                trees.generate(files, 10_000 if size == MEDIUM else 78_000)
            {"git": _git, "hg": _hg, "svn": _svn}[system](files, remote)
            shutil.rmtree(files)

        name = f"{self.tree.name if self.tree else 'generated'}-{size}"
        name = size.replace("==", "-") if size in (SMALL, LIBRARY) else name
        return self._kept(f"{name}.{system}", build)

    def _serve(self, store):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        listen = ("--listen-host=127.0.0.1", f"--listen-port={port}")
        argv = ["svnserve", "-d", "--foreground", "-r", store, *listen]
        server = self._undo.enter_context(subprocess.Popen(argv, env=USERS_ENVIRONMENT))
        self._undo.callback(server.terminate)
        time.sleep(1)
        return f"svn://127.0.0.1:{port}"


def require(program):
    if not shutil.which(program):
        raise Skipped(f"{program} is not on PATH")


def _git(files, remote):
    # Debian's kernel tree ignores everything at its top level.
    (files / ".gitignore").write_text("*.o\n__pycache__/\n.venv/\nnode_modules/\n.env\n")
    sh("git", "init", "-qb", "main", cwd=files)
    sh("git", "add", "-Af", cwd=files)
    sh("git", "-c", "gc.auto=0", "commit", "-qm", "Tree", cwd=files)
    sh("git", "gc", "-q", cwd=files)
    sh("git", "clone", "-q", "--bare", files, remote)


def _hg(files, remote):
    sh("hg", "init", cwd=files)
    sh("hg", "commit", "-qAm", "Tree", cwd=files)
    sh("hg", "clone", "-U", files, remote)


def _svn(files, remote):
    sh("svnadmin", "create", remote)
    (remote / "conf/svnserve.conf").write_text("[general]\nanon-access = write\n")
    sh("svn", "import", "-qm", "Tree", "--no-ignore", files, f"{remote.as_uri()}/trunk")
