"""Removals that must go the same way on each system."""

import importlib
import os

import pytest

from support.needs import require_program
from support.shell import WORKPEN, sh, write

AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


@pytest.fixture
def checkout(tmp_path, system):
    require_program(system)
    support = importlib.import_module(f"support.{system}")
    return getattr(support, f"{system.title()}Checkout").make(tmp_path)


@pytest.mark.parametrize("system", ["git", "jj", "hg", "svn"])
def test_a_folder_that_cannot_be_read_is_removed_by_force_and_comes_back(checkout):
    def as_a_user(*args):
        return sh(*AS_A_USER, WORKPEN, *args, cwd=checkout.path)

    workspaces = checkout.open()
    job = workspaces.create("job")
    write(job.path, {"new": "x"})
    job.path.chmod(0)
    assert "permission" in as_a_user("status", "job").lower()
    as_a_user("remove", "--force", "job")
    assert not job.path.exists()
    as_a_user("restore", "job")
    assert "untracked files: new" in as_a_user("status", "job")


@pytest.mark.parametrize("system", ["git", "jj", "hg"])
def test_the_merge_that_a_sync_makes_is_work_until_it_is_published(checkout):
    workspaces = checkout.open(**checkout.publishing)
    job = workspaces.create("job")
    write(job.path, {"own": "x"})
    workspaces.publish(job, message="Own")
    checkout.advance({"src/app.txt": "newer\n"})
    workspaces.sync(job, onto="fresh")
    assert [it.kind for it in workspaces.status(job).work] == ["commit"]
    workspaces.publish(job)
    assert workspaces.status(job).state == "published"
