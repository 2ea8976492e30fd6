"""Real Subversion repositories for tests."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import ClassVar

from support.needs import require_module, require_program
from support.servers import Server
from support.shell import sh, write
from workpen.testing import FILES, Checkout


def svn(folder, *args, env=None, **options):
    """Run svn in `folder`, logged in to the test servers."""
    return sh(*_argv(args), **_process(folder, env), **options)


def attempt(folder, *args, env=None):
    """The same for a command that may fail. Return the finished process."""
    return subprocess.run(
        _argv(args), **_process(folder, env), capture_output=True, text=True, check=False
    )


def _argv(args):
    login = ["--username", Server.user, "--password-from-stdin", "--no-auth-cache"]
    return ["svn", "--non-interactive", *login, *map(str, args)]


def _process(folder, env):
    variables = os.environ | {"LC_ALL": "C.UTF-8"} | (env or {})
    return {"cwd": folder, "env": variables, "input": Server.password}


def commit(folder, files, message="Change"):
    write(folder, files)
    svn(folder, "add", "--force", "--parents", *(f"{name}@" for name in files))
    svn(folder, "commit", "-m", message)


def sabotage(tmp_path, monkeypatch, command, action):
    """Put an svn on PATH that does `action` the first time that it is given `command`."""
    fired = tmp_path / "fired"
    script = f"""#!/bin/sh
        if [ "$1" = {command} ] && mkdir '{fired}' 2>/dev/null; then {action}; fi
        exec {shutil.which("svn")} "$@"
    """
    write(tmp_path, {"bin/svn": script})
    (tmp_path / "bin/svn").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


def schedule(folder):
    """Tell svn of the new and the missing files."""
    lines = svn(folder, "status").splitlines()
    missing = {line[8:] for line in lines if line.startswith("!")}
    if outermost := [f"{it}@" for it in missing if os.path.dirname(it) not in missing]:
        svn(folder, "delete", *outermost)
    svn(folder, "add", "--force", ".")


class SvnCheckout(Checkout):
    metadata = (".svn",)
    ignored = "notes.db"
    sparse = True
    publishing: ClassVar = {"svn_server_branch": True}

    @classmethod
    def make(cls, parent, url=None):
        """Make `parent/repo`, a checkout of `trunk` in `url` or in a new repository beside it."""
        require_program("svn")
        require_module("svn.local")
        login = {"svn_username": Server.user, "svn_password": Server.password}
        checkout = cls(parent / "repo", **(login if url else {}))
        checkout.url = url or (parent / "remote.svn").as_uri()
        checkout.trunk = f"{checkout.url}/trunk"
        parent.mkdir(parents=True, exist_ok=True)
        if url is None:
            sh(require_program("svnadmin"), "create", parent / "remote.svn")
        svn(parent, "mkdir", "-m", "Lay out", f"{checkout.trunk}@", f"{checkout.url}/branches@")
        svn(parent, "checkout", f"{checkout.trunk}@", "repo")
        checkout.svn("propset", "svn:global-ignores", "*.db\n.env\nnode_modules\nbuild", ".")
        commit(checkout.path, FILES, "Begin")
        checkout.svn("update")
        return checkout

    def svn(self, *args, **options):
        return svn(self.path, *args, **options)

    def state(self):
        return self.svn("status", "--verbose"), self.svn("diff")

    def leftovers(self):
        branches = self.svn("list", "^/branches").split()
        listing = self.svn("list", "--recursive", "--xml", "^/trunk")
        return branches + ["lock"] * listing.count("<lock>")

    def other_work(self):
        def changelist(path):
            write(path, {"README": "listed\n"})
            svn(path, "changelist", "later", "README")

        return {
            "property": lambda workspace: svn(workspace.path, "propset", "colour", "red", "src"),
            "move": lambda workspace: svn(workspace.path, "move", "src/deep", "docs/deep"),
            "empty folder": lambda workspace: svn(workspace.path, "mkdir", "empty"),
            "changelist": lambda workspace: changelist(workspace.path),
            "lock": lambda workspace: svn(workspace.path, "lock", "README"),
        }

    def commit(self, workspace, files):
        write(workspace.path, files)
        svn(workspace.path, "add", "--force", ".", env=workspace.env)
        done = attempt(workspace.path, "commit", "-m", "Change", env=workspace.env)
        if done.returncode:  # an agent does what the refusal says
            assert not workspace.branch and "Run: workpen publish" in done.stderr, done.stderr
            self.open().publish(workspace, message="Change")

    def commit_main(self):
        schedule(self.path)
        if attempt(self.path, "commit", "-m", "Change").returncode:  # a folder is out of date
            self.svn("update")
            self.svn("commit", "-m", "Change")
        self.svn("update")

    def revert_merge(self):
        self.svn("revert", "--recursive", ".")

    def rename(self, folder, old, new):
        svn(folder, "move", old, new)

    def make_executable(self, folder, path):
        svn(folder, "propset", "svn:executable", "*", path)

    def merge_natively(self, base, edit, folder):
        svn(folder.parent, "checkout", f"{self.trunk}@{base}", folder.name)
        edit(folder)
        schedule(folder)
        said = svn(folder, "update", "--accept=postpone")
        if "Summary of conflicts" in said:
            return None
        # The update drops the mode of a file whose property is uncommitted. A commit would not.
        for line in svn(folder, "propget", "--recursive", "svn:executable").splitlines():
            (folder / line.removesuffix(" - *")).chmod(0o755)
        return self.files(folder)

    def resolve(self, workspace):
        svn(workspace.path, "resolve", "--accept=working", "--recursive", ".", env=workspace.env)

    def stage(self, folder, files):
        write(folder, files)
        svn(folder, "add", "--force", *files)

    def update(self, workspace):
        svn(workspace.path, "update", env=workspace.env)

    def twin(self, folder):
        return self.make(folder)

    def land(self, files, message):
        """A merge commits nothing."""
        write(self.path, files)
        self.svn("add", "--force", *files)

    def everyday(self):
        colleague, seen = self.path.with_name("colleague"), []
        if not colleague.exists():
            svn(self.path.parent, "checkout", f"{self.trunk}@", colleague.name)
        # The colleague goes last, so that the server is ahead of the user afterwards.
        for folder in (self.path, colleague):
            write(folder, {"litter": ""})
            said = [svn(folder, "status", "--no-ignore")]
            said += (svn(folder, "cleanup", "--remove-unversioned", "--remove-ignored"),)
            said += svn(folder, "status", "--show-updates"), svn(folder, "update")
            log = re.findall("<msg>(.*)</msg>", svn(folder, "log", "--xml"))
            commit(folder, {f"{folder.name}-{len(log)}": ""}, f"Change {len(log)}")
            said += svn(folder, "status"), svn(folder, "proplist", "--recursive", "--verbose")
            for text in said:
                # Revision numbers count the commits on all branches, and lines have no fixed order.
                lines = re.sub(r" \d+\b", " N", text).splitlines()
                seen.append(sorted(line.split() for line in lines))
            seen += log, self.files(folder)
        return seen

    def advance(self, files):
        with tempfile.TemporaryDirectory() as other:
            svn(other, "checkout", f"{self.trunk}@", ".")
            commit(Path(other), files)

    def published(self, workspace, path):
        return self.svn("cat", f"^/branches/{workspace.branch}/{path}") + "\n"
