import json
import os
import sys
from pathlib import Path

import pytest

from support.needs import require
from support.shell import sh

RELEASE = "2c6a63f"
"""The commit that released format 1."""

PROJECT = Path(__file__).parents[2]

_KILL_AT = """
import os, sys
from workpen.__main__ import main

def count(event, arguments, left=[int(sys.argv.pop(1))]):
    if event in ("os.remove", "os.rename", "subprocess.Popen"):
        left[0] -= 1
        if left[0] < 0:
            print("killed", flush=True)
            os.kill(os.getpid(), 9)

sys.addaudithook(count)
main()
"""


class Release:
    """The released `workpen` command."""

    def __init__(self, site):
        self.site = site

    def python(self, folder, *args, env=None, **options):
        env = os.environ | {"PYTHONPATH": str(self.site)} | (env or {})
        return sh(sys.executable, "-P", *args, cwd=folder, env=env, **options)

    def __call__(self, folder, *args, **options):
        return self.python(folder, "-m", "workpen", *args, **options)

    def json(self, folder, *args):
        return json.loads(self(folder, *args, "--json"))

    def killed_at(self, step, folder, *args):
        """Kill the command before that step. False if it has fewer."""
        return "killed" in self.python(folder, "-c", _KILL_AT, step, *args, check=False)


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    found = sh("git", "-C", PROJECT, "cat-file", "-t", RELEASE, check=False)
    require(found == "commit", f"this copy of the project lacks the commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    sh("git", "-C", PROJECT, "archive", "--output", folder / "source.tar", RELEASE)
    options = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
    site = folder / "site"
    sh(sys.executable, "-m", "pip", "install", *options, "--target", site, folder / "source.tar")
    release = Release(site)
    where = "import workpen, workpen_backends as b; print(workpen.__file__, b.__file__, sep='\\n')"
    for file in release.python(folder, "-c", where).splitlines():
        assert Path(file).is_relative_to(site)
    return release
