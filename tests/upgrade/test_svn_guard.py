"""A Subversion workspace of the first release is guarded and judged anew when it is used."""

from pathlib import Path

import pytest

from support.shell import cli, write
from support.svn import SvnCheckout, attempt, commit


@pytest.mark.parametrize("use", ["run", "reuse", "restore"])
def test_a_commit_is_refused_and_publish_works(tmp_path, released, use):
    checkout = SvnCheckout.make(tmp_path)
    path = Path(released(checkout.path, "create", "job"))
    write(path, {"README": "work\n"})
    workspaces = checkout.open()
    if use == "run":
        cli(checkout.path, "run", "job", "--", "svn", "commit", "-m", "Work", "README", expect=1)
    elif use == "reuse":
        workspaces.create("job", reuse=True)
    else:
        released(checkout.path, "remove", "--force", "job")
        workspaces.restore("job")
    assert "Run: workpen publish" in attempt(path, "commit", "-m", "Work").stderr
    workspaces.publish("job", message="Work")
    assert checkout.published(workspaces.get("job"), "README") == "work\n"
    assert "work" not in checkout.svn("cat", "^/trunk/README")


@pytest.mark.parametrize("on_branch", [False, True])
def test_what_the_release_merged_has_landed_until_it_is_reverted(tmp_path, released, on_branch):
    checkout = SvnCheckout.make(tmp_path)
    env = {"WORKPEN_SVN_SERVER_BRANCH": str(on_branch).lower()}
    path = Path(released(checkout.path, "create", "job", env=env))
    (commit if on_branch else write)(path, {"README": "work\n", "new": "new\n"})
    released(checkout.path, "merge", "job")
    workspaces = checkout.open()
    assert workspaces.status("job").landed
    assert workspaces.doctor()["problems"] == []
    checkout.revert_merge()
    assert workspaces.sweep(merged=True) == []
    assert workspaces.merge("job").files == ["README", "new"]
