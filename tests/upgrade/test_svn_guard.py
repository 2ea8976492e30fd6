"""A Subversion workspace of the first release is guarded as soon as it is used again."""

from pathlib import Path

import pytest

from support.shell import cli, write
from support.svn import SvnCheckout, attempt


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
