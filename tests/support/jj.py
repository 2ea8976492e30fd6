"""Real Jujutsu repositories for tests."""

import os
import tempfile
from pathlib import Path

from support import git as plain_git
from support.needs import require_program
from support.shell import sh, write
from workpen.testing import Checkout


def jj(folder, *args, **options):
    return sh("jj", "--color=never", *args, cwd=folder, **options)


def log(folder, revisions, template="description.first_line()"):
    return jj(
        folder, "log", "--no-graph", "-r", revisions, "-T", f'{template} ++ "\\n"'
    ).splitlines()


def commit(folder, files, message="Change"):
    write(folder, files)
    jj(folder, "commit", "-m", message)


class JjCheckout(Checkout):
    metadata = (".jj", ".git")
    ignored = "notes.db"
    sparse = True

    @classmethod
    def make(cls, parent, *, colocated=True):
        """Clone `parent/repo` from a new bare repository beside it."""
        require_program("jj")
        checkout = cls(parent / "repo")
        checkout.url, checkout.colocated = str(parent / "remote.git"), colocated
        with tempfile.TemporaryDirectory() as seed:
            sh("git", "clone", "--quiet", "--bare", plain_git.init(Path(seed)), checkout.url)
        option = "--colocate" if colocated else "--no-colocate"
        jj(parent, "git", "clone", option, checkout.url, checkout.path)
        return checkout

    def jj(self, *args, **options):
        return jj(self.path, *args, **options)

    def log(self, *args):
        return log(self.path, *args)

    def git(self, *args, **options):
        store = ".git" if self.colocated else ".jj/repo/store/git"
        return sh("git", "--git-dir", self.path / store, *args, cwd=self.path, **options)

    def state(self):
        facts = "separate(' ', change_id, description, local_bookmarks, diff.summary())"
        return self.log("@ | @-", facts), self.git("rev-parse", "HEAD", check=False)

    def leftovers(self):
        """Other workspaces, heads and bookmarks, refs of ours, and settings of workspaces."""
        facts = "separate(' ', change_id, working_copies, local_bookmarks)"
        left = self.log("(remote_bookmarks() | @).. | bookmarks(~main)", facts)
        settings = Path(os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config"), "jj/workspaces")
        return [*left, *self.git("for-each-ref", "refs/workpen").splitlines(), *settings.glob("*")]

    def other_work(self):
        def large(workspace):
            (workspace.path / "large").write_bytes(bytes(2 << 20))
            jj(workspace.path, "status")

        def outside_sparse(workspace):
            jj(workspace.path, "sparse", "set", "--clear", "--add", "src")
            write(workspace.path, {"README": "jj does not look here\n"})

        def stale(workspace):
            write(workspace.path, {"recorded": "work\n"})
            self.jj("restore", "--from", "root()", "--into", *log(workspace.path, "@", "commit_id"))
            write(workspace.path, {"README": "only on the disk\n"})

        return {
            "commit": lambda workspace: commit(workspace.path, {"committed": "work\n"}),
            "description": lambda workspace: jj(workspace.path, "describe", "-m", "A plan"),
            "large file": large,
            "outside sparse": outside_sparse,
            "nested git": lambda workspace: plain_git.init(workspace.path / "inner"),
            "nested jj": lambda it: jj(it.path, "git", "init", "--no-colocate", "inner"),
            "ignored repository": lambda workspace: plain_git.init(workspace.path / "build"),
            "stale": stale,
        }

    def commit(self, workspace, files):
        commit(workspace.path, files)

    def commit_main(self):
        self.jj("commit", "-m", "The user's")

    def revert_merge(self):
        self.jj("revert", "-r", "@-", "--insert-before", "@")

    def merge_natively(self, base, edit, folder):
        (main,) = self.log("@-", "commit_id")
        sh("git", "clone", "--quiet", "--shared", self.path, folder)
        plain_git.git(folder, "switch", "--quiet", "--create", "theirs", main)
        jj(folder, "git", "init", "--colocate")
        jj(folder, "new", base)
        edit(folder)
        jj(folder, "new", main, "@")
        return None if log(folder, "@", "conflict") == ["true"] else self.files(folder)

    def resolve(self, workspace):
        if log(workspace.path, "@-", "conflict") == ["true"]:
            jj(workspace.path, "squash", "README")

    def update(self, workspace):
        jj(workspace.path, "git", "fetch")
        jj(workspace.path, "rebase", "--onto", "main@origin")

    def twin(self, folder):
        folder.mkdir()
        return self.make(folder, colocated=self.colocated)

    def land(self, files, message):
        commit(self.path, files, message)

    def everyday(self):
        """`jj log` shows every workspace, as `git branch` does, so only `::@` is compared."""
        colleague, seen = self.path.with_name("colleague"), []
        if not colleague.exists():
            jj(self.path.parent, "git", "clone", self.url, colleague)
        # The colleague goes last, so that the server is ahead of the user afterwards.
        for folder in (self.path, colleague):
            seen.append(jj(folder, "diff", "--summary"))
            jj(folder, "git", "fetch")
            jj(folder, "new", "heads(@- | main@origin)")
            history = log(folder, "::@ ~ merges()")
            commit(folder, {f"{folder.name}-{len(history)}": ""}, f"{folder.name} {len(history)}")
            jj(folder, "bookmark", "set", "main", "-r", "@-")
            jj(folder, "git", "push", "--all")
            seen += (
                sorted(history),
                self.files(folder),
                log(folder, "bookmarks()", "local_bookmarks"),
            )
        return seen

    def stage(self, folder, files):
        write(folder, files)
        jj(folder, "file", "track", *files)

    def assert_usable(self):
        self.jj("status")

    def advance(self, files, ref="main"):
        return plain_git.GitCheckout.advance(self, files, ref)

    def published(self, workspace, path):
        return plain_git.GitCheckout.published(self, workspace, path)
