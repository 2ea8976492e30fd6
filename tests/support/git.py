"""Real git repositories for tests."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from support.needs import require
from support.shell import sh, write
from workpen.testing import FILES, Checkout

_NEW_GIT = os.environ.get("WORKPEN_TEST_NEW_GIT") or shutil.which("git")
_OWN_SETTINGS = "[extensions]\n\tworktreeConfig = true\n"


def use_new_git(monkeypatch, folder):
    """Put a git with relative worktrees and configured hooks first on PATH."""
    version = tuple(map(int, re.findall(r"\d+", sh(_NEW_GIT, "--version"))[:2]))
    require(version >= (2, 54), "WORKPEN_TEST_NEW_GIT does not name a git 2.54 or newer")
    folder.mkdir()
    (folder / "git").symlink_to(_NEW_GIT)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def hook(folder, path, script):
    write(folder, {path: f"#!/bin/sh\n{script}\n"})
    (folder / path).chmod(0o755)


def git(folder, *args, **options):
    return sh("git", "-C", folder, *args, **options)


def commit(folder, files, message="Change"):
    write(folder, files)
    git(folder, "add", "--force", "--", *files)
    git(folder, "commit", "--quiet", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def init(folder, *options, files=None):
    sh("git", "init", "--quiet", *options, folder)
    ignore = {".gitignore": "*.db\n.env\nnode_modules/\nbuild/\n"}
    commit(folder, files or FILES | ignore, "Begin")
    return folder


class GitCheckout(Checkout):
    metadata = (".git",)
    ignored = "notes.db"
    sparse = True

    @classmethod
    def make(cls, parent, url=None):
        """Make `parent/repo`, pushed to `url` or to a new bare repository beside it."""
        checkout = cls(init(parent / "repo"))
        checkout.url = url or str(parent / "remote.git")
        if url is None:
            sh("git", "init", "--quiet", "--bare", checkout.url)
        checkout.git("remote", "add", "origin", checkout.url)
        checkout.git("push", "--quiet", "--set-upstream", "origin", "main")
        return checkout

    def git(self, *args, **options):
        return git(self.path, *args, **options)

    @property
    def root(self):
        return self.path.with_name(f"{self.path.name}.worktrees")

    def state(self):
        """A sparse workspace turns one extension on, as `git sparse-checkout` does."""
        config = (self.path / ".git/config").read_text().replace(_OWN_SETTINGS, "")
        return self.git("rev-parse", "HEAD"), self.git("status", "--porcelain"), config

    def leftovers(self):
        refs = self.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/workpen").split()
        entries = [path.name for path in self.path.glob(".git/worktrees/*")]
        return [
            ref for ref in refs if ref not in ("refs/heads/main", "refs/workpen/fresh")
        ] + entries

    def go_offline(self):
        """The remote lies on a disk that is no longer mounted."""
        self.git("remote", "set-url", "origin", self.path.with_name("unmounted") / "remote.git")

    def other_work(self):
        def staged_only(path):
            write(path, {"README": "staged\n"})
            git(path, "add", "README")
            write(path, {"README": FILES["README"]})

        def detached(path):
            git(path, "switch", "--quiet", "--detach")
            commit(path, {"detached": "work\n"})

        return {
            "commit": lambda workspace: commit(workspace.path, {"committed": "work\n"}),
            "staged": lambda workspace: staged_only(workspace.path),
            "detached": lambda workspace: detached(workspace.path),
            "bisect": lambda workspace: git(workspace.path, "bisect", "start"),
        }

    def commit(self, workspace, files):
        commit(workspace.path, files)

    def commit_main(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", "The user's")

    def revert_merge(self):
        self.git("revert", "--no-edit", "--mainline=1", "HEAD")

    def rename(self, folder, old, new):
        git(folder, "mv", old, new)

    def merge_natively(self, base, edit, folder):
        sh("git", "clone", "--quiet", "--shared", self.path, folder)
        git(folder, "switch", "--quiet", "--create", "agent", base)
        edit(folder)
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "-m", "The agent's")
        git(folder, "switch", "--quiet", "main")
        git(folder, "merge", "--quiet", "--no-edit", "agent", check=False)
        return None if (folder / ".git/MERGE_HEAD").exists() else self.files(folder)

    def resolve(self, workspace):
        git(workspace.path, "add", "--update")
        if git(workspace.path, "rev-parse", "--quiet", "--verify", "MERGE_HEAD", check=False):
            git(workspace.path, "commit", "--quiet", "--no-edit")

    def update(self, workspace):
        git(workspace.path, "fetch", "--quiet")
        git(workspace.path, "rebase", "--quiet", "origin/main")

    def twin(self, folder):
        return self.make(folder)

    def land(self, files, message):
        commit(self.path, files, message)

    def everyday(self):
        colleague, seen = self.path.with_name("colleague"), []
        if not colleague.exists():
            sh("git", "clone", "--quiet", self.url, colleague)
        # The colleague goes last, so that the server is ahead of the user afterwards.
        for folder in (self.path, colleague):
            write(folder, {"litter": ""})
            seen += git(folder, "status", "--porcelain", "-uall"), git(folder, "clean", "-ffdx")
            git(folder, "pull", "--quiet", "--no-rebase", "--no-edit")
            log = git(folder, "log", "--format=%s", "--no-merges").splitlines()
            commit(folder, {f"{folder.name}-{len(log)}": ""}, f"{folder.name} {len(log)}")
            git(folder, "push", "--quiet")
            seen += sorted(log), self.files(folder), git(folder, "status", "--porcelain", "-b")
        return seen

    def stage(self, folder, files):
        write(folder, files)
        git(folder, "add", "--", *files)

    def assert_usable(self):
        self.git("branch")
        self.git("worktree", "list")

    def advance(self, files, ref="main"):
        with tempfile.TemporaryDirectory() as other:
            sh("git", "clone", "--quiet", self.url, other)
            tip = commit(Path(other), files)
            git(other, "push", "--quiet", "origin", f"HEAD:{ref}")
        return tip

    def published(self, workspace, path):
        with tempfile.TemporaryDirectory() as other:
            sh("git", "clone", "--quiet", "--branch", workspace.branch, self.url, other)
            return Path(other, path).read_text()
