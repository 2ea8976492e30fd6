"""Real Mercurial repositories for tests."""

import atexit
import functools
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType

from support.needs import require_module, require_program
from support.shell import sh, write
from workpen.testing import FILES, Checkout

_IGNORE = {".hgignore": "syntax: glob\n*.db\n.env\nnode_modules\nbuild\n"}

_SHOWN = r"-q -T {desc}:{branch}:{phase}:{bookmarks}\n"
_EVERYDAY = (
    "status",
    "purge --no-confirm --all --print",
    "purge --no-confirm --all",
    f"log {_SHOWN}",
    f"heads {_SHOWN}",
    f"incoming {_SHOWN}",
    f"outgoing {_SHOWN}",
    "pull -q --update",
    f"parents {_SHOWN}",
    "update -q",
    "merge -q",
    f"parents {_SHOWN}",
)


@contextmanager
def _commands(folder):
    """One hg for many commands. Each gives its exit status and its output."""
    with require_module("hglib").open(os.fsencode(folder)) as client:

        def run(*args):
            output = []
            channels = {b"o": output.append, b"e": lambda text: None}
            status = client.runcommand(
                [b"-y", b"--cwd", *map(os.fsencode, (folder, *args))], {}, channels
            )
            return status, b"".join(output)

        yield run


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


def topics():
    """The lines that turn on hg-evolve's topic extension, in whichever Python runs hg."""
    return f"[extensions]\ntopic = {require_module('hgext3rd').__path__[0]}/topic\n"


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


def add_library(folder):
    init(folder / "lib")
    write(folder, {".hgsub": "lib = lib\n"})
    hg(folder, "commit", "--addremove", "-m", "Library")


class HgCheckout(Checkout):
    metadata = (".hg",)
    ignored = "notes.db"
    sparse = True
    publishing = MappingProxyType({"hg": {"publish_as": "branch"}})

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

    def bookmarks(self):
        file = self.path / ".hg/bookmarks"
        return file.read_text().split()[1::2] if file.exists() else []

    def leftovers(self):
        """Bookmarks, kept branches, and commits that the user's checkout does not lead to."""
        kept = [path.name for path in self.path.glob(".hg/workpen/backends/hg/kept/*")]
        # Starting hg is slow, and nothing can be astray while the store is as it began.
        store, began = (
            self.path / ".hg/store/00changelog.i",
            _template() / ".hg/store/00changelog.i",
        )
        astray = ("log", "--hidden", "-r", "not ::. or secret()", "-T", "{node|short} ")
        strays = [] if store.read_bytes() == began.read_bytes() else self.hg(*astray).split()
        return self.bookmarks() + kept + strays

    def store(self):
        """Every byte of the user's history."""
        files = [*(self.path / ".hg/store").rglob("*"), self.path / ".hg/bookmarks"]
        return {path: path.read_bytes() for path in files if path.is_file()}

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

    def stage(self, folder, files):
        write(folder, files)
        hg(folder, "add", "--", *files, check=False)

    def commit_main(self):
        self.hg("commit", "--addremove", "-m", "Main", check=False)

    def revert_merge(self):
        self.hg("backout", "--rev", ".", "-m", "Back out")

    def rename(self, folder, old, new):
        hg(folder, "rename", old, new)

    def merge_natively(self, base, edit, folder):
        hg(self.path, "clone", "--updaterev", base, ".", folder)
        edit(folder)
        head = self.hg("log", "-r", ".", "-T", "{node}")
        with _commands(folder) as run:
            assert run("commit", "--addremove", "-m", "Agent")[0] == 0
            status, _ = run("merge", "--tool", ":merge", head)
        assert status in (0, 1)
        return None if status else self.files(folder)

    def resolve(self, workspace):
        hg(workspace.path, "resolve", "--mark", "--all")
        if hg(workspace.path, "log", "-r", "p2()"):
            hg(workspace.path, "commit", "-m", "Merge")

    def update(self, workspace):
        hg(workspace.path, "pull")
        hg(workspace.path, "update")
        hg(workspace.path, "push", check=False)

    def twin(self, folder):
        return self.make(folder)

    def land(self, files, message):
        commit(self.path, files, message)

    def everyday(self):
        colleague, seen = self.path.with_name("colleague"), []
        if not colleague.exists():
            hg(self.path.parent, "clone", self.url, colleague)
            configure(colleague, f"[paths]\ndefault = {self.url}")  # with the password
        # The colleague goes last, so that the server is ahead of the user afterwards.
        for folder in (self.path, colleague):
            write(folder, {"litter": ""})
            with _commands(folder) as run:
                seen += [run(*command.split()) for command in _EVERYDAY]
                seen.append(run("commit", "-m", "Merge"))
                number = len(run("log", "-T.")[1])
                write(folder, {f"{folder.name}-{number}": ""})
                seen += run("commit", "-qAm", f"{folder.name} {number}"), run("push", "-q")
            seen.append(self.files(folder))
        return seen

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
