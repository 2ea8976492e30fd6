"""The contenders. Each can `create` and `remove` a workspace by name, and knows its `path`."""

import os
import shutil
import sys
from pathlib import Path

from programs import sh

from workpen import Workspaces

WORKPEN = Path(sys.executable).with_name("workpen")


class Tool:
    def __init__(self, source):
        self.source = source

    def path(self, name):
        return self.source.with_name(f"{self.source.name}.{name}")

    def run(self, *argv, **options):
        return sh(*argv, cwd=self.source, **options)


class Workpen(Tool):
    def __init__(self, source, **settings):
        self.source, self.settings = source, settings

    def path(self, name):
        return self.source.with_name(f"{self.source.name}.worktrees") / name

    def open(self):
        return Workspaces(self.source, **self.settings)


class Api(Workpen):
    """Opening the repository is part of every time."""

    label = "API"

    def create(self, name):
        self.open().create(name)

    def remove(self, name):
        self.open().remove(name)

    def status(self, name):
        self.open().status(name)


class CommandLine(Workpen):
    label = "command line"

    def __call__(self, *arguments):
        variables = {f"WORKPEN_{key.upper()}": str(it) for key, it in self.settings.items()}
        return self.run(WORKPEN, *arguments, env=os.environ | variables)

    def create(self, name):
        self("create", name)

    def remove(self, name):
        self("remove", name)


class Git(Tool):
    label = "git"

    def create(self, name):
        self.run("git", "worktree", "add", "-q", "-b", name, self.path(name))

    def remove(self, name):
        self.run("git", "worktree", "remove", self.path(name))


class Mercurial(Tool):
    label = "hg clone"

    def create(self, name):
        self.run("hg", "clone", "-q", self.source, self.path(name))


class Subversion(Tool):
    label = "svn checkout"

    def create(self, name):
        url = self.run("svn", "info", "--show-item", "url")
        self.run("svn", "checkout", "-q", url, self.path(name))


class Jujutsu(Tool):
    label = "jj"

    def create(self, name):
        self.run("jj", "workspace", "add", "--name", name, self.path(name))

    def remove(self, name):
        self.run("jj", "workspace", "forget", name)
        shutil.rmtree(self.path(name))


class Rival(Tool):
    """False if its program was not given."""

    def __init__(self, source, program):
        self.source, self.program = source, program

    def __bool__(self):
        return bool(self.program)

    def __call__(self, *arguments):
        return self.run(self.program, *arguments)


class Worktrunk(Rival):
    label = "worktrunk"

    def create(self, name):
        self("switch", "--create", name, "--no-cd", "--no-hooks", "--yes")

    def copy_ignored(self, name):
        sh(self.program, "step", "copy-ignored", cwd=self.path(name))

    def remove(self, name):
        self("remove", name, "--no-hooks", "--yes")


class Warmtree(Rival):
    """Its refill is left out of the time, as is the making of our spares."""

    label = "warmtree"

    def create(self, name):
        self("take", name, "--no-refill")

    def remove(self, name):
        self("release", name)


def turns(rounds, *tools):
    """Each tool once a round, with a name for its workspace. Another goes first in each round."""
    present = list(enumerate(filter(None, tools)))
    for number in range(rounds):
        first = number % len(present)
        for place, tool in present[first:] + present[:first]:
            yield tool, f"w{number}-{place}"
