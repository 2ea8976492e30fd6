"""Real Mercurial repositories for tests."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

from support.needs import require_module, require_program
from support.shell import sh, write
from workpen.testing import FILES, Checkout

_IGNORE = {".hgignore": "syntax: glob\n*.db\n.env\nnode_modules\nbuild\n"}


def hg(folder, *args, **options):
    env = os.environ | {"HGPLAIN": "1", "HGENCODING": "UTF-8"}
    return sh("hg", "--cwd", folder, "--noninteractive", *args, env=env, **options)


def commit(folder, files, message="Change"):
    """Return the new commit's node."""
    write(folder, files)
    said = hg(folder, "commit", "--debug", "--addremove", "-m", message, "--", *files)
    return said.rpartition("committed changeset ")[2].partition(":")[2][:40]


def configure(folder, text):
    with (folder / ".hg/hgrc").open("a") as hgrc:
        hgrc.write(text + "\n")


@functools.cache
def _template():
    """Starting hg is slow, so the first commit is made once and copied."""
    folder = Path(tempfile.mkdtemp(prefix="workpen-hg-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    hg(folder, "init")
    commit(folder, FILES | _IGNORE, "Begin")
    hg(folder, "phase", "--public", ".")
    return folder


def init(folder):
    """A repository with one public commit, and no remote."""
    require_program("hg")
    require_module("hglib")
    return shutil.copytree(_template(), folder, symlinks=True)


class HgCheckout(Checkout):
    metadata = (".hg",)
    ignored = "notes.db"
    sparse = True

    @classmethod
    def make(cls, parent, url=None):
        """Make `parent/repo`, pushed to `url` or to a new repository beside it."""
        checkout = cls(init(parent / "repo"))
        checkout.url = url or str(init(parent / "remote"))
        configure(checkout.path, f"[paths]\ndefault = {checkout.url}")
        if url:
            checkout.hg("push")
        return checkout

    def hg(self, *args, **options):
        return hg(self.path, *args, **options)

    def state(self):
        summary = self.hg("log", "-r", "wdir()", "-T", "{parents} {activebookmark} {files}")
        return summary, (self.path / ".hg/hgrc").read_text()

    def leftovers(self):
        bookmarks = self.path / ".hg/bookmarks"
        return bookmarks.read_text().split()[1::2] if bookmarks.exists() else []

    def other_work(self):
        def left_behind(workspace):
            hg(workspace.path, "bookmark", "--inactive")
            commit(workspace.path, {"nameless": "work\n"})
            hg(workspace.path, "update", workspace.branch)

        def shelf(workspace):
            write(workspace.path, {"README": "shelved\n"})
            hg(workspace.path, "shelve")

        return {
            "commit": lambda workspace: commit(workspace.path, {"committed": "work\n"}),
            "left behind": left_behind,
            "shelf": shelf,
            "bisect": lambda workspace: hg(workspace.path, "bisect", "--bad"),
        }

    def commit(self, workspace, files):
        commit(workspace.path, files)

    def advance(self, files, rev="default"):
        with tempfile.TemporaryDirectory() as other:
            hg(other, "clone", "--rev", rev, self.url, ".")
            tip = commit(Path(other), files)
            hg(other, "push", "--force", self.url)
        return tip

    def published(self, workspace, path):
        with tempfile.TemporaryDirectory() as other:
            hg(other, "clone", "--updaterev", workspace.branch, self.url, ".")
            return Path(other, path).read_text()
