"""The names that each system offers for `--branch` and `--base`."""

import importlib

import pytest

from support.needs import require_program
from support.shell import cli, sh

NAMING = {
    "git": (["branch", "login"], ["tag", "v1"]),
    "hg": (["bookmark", "--inactive", "login"], ["tag", "--local", "v1"]),
    "jj": (["bookmark", "create", "login", "-r@-"], ["tag", "set", "v1", "-r@-"]),
}


@pytest.mark.parametrize(
    ("system", "main", "remote"),
    [("git", "main", "origin/main"), ("hg", "default", "default"), ("jj", "main", "main@origin")],
)
def test_branches_and_tags_are_offered(tmp_path, system, main, remote):
    require_program(system)
    support = importlib.import_module(f"support.{system}")
    checkout = getattr(support, f"{system.title()}Checkout").make(tmp_path)
    for command in NAMING[system]:
        sh(system, *command, cwd=checkout.path)

    def offered(option):
        return cli(checkout.path, "_complete", "--", "create", option, "").stdout.split()[1:]

    assert offered("--branch") == sorted(["login", main])
    assert set(offered("--base")) - {"tip"} == {"fresh", "head", "login", "v1", main, remote}
