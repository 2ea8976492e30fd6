"""`.worktreeinclude` in jj workspaces."""

import pytest

from support.jj import JjCheckout, commit, jj
from support.shell import write
from workpen import Refused, WouldLoseWork

COPIED = {".env": "secret\n", "out/local.json": "{}\n", ".venv/.gitignore": "*\n", ".venv/bin": ""}


def prepare(repo):
    write(repo.path, {"out/tracked.json": ""})
    jj(repo.path, "status")
    patterns = ".env\nout/\n.venv/\nvisible\n.jj/\n"
    commit(repo.path, {".gitignore": ".env\nout/\nother\n", ".worktreeinclude": patterns})
    write(repo.path, COPIED | {"other": "", "visible": ""})
    return repo.open().create("job", base="head")


@pytest.mark.parametrize("colocated", [True, False])
def test_included_files_are_copied_and_stay_behind(tmp_path, colocated):
    workspace = prepare(repo := JjCheckout.make(tmp_path, colocated=colocated))
    workspaces, tracked = repo.open(), jj(workspace.path, "file", "list").split()
    assert repo.files(workspace.path).keys() - set(tracked) == COPIED.keys()
    assert not workspaces.status(workspace).holds_work
    commit(workspace.path, {".env": "edited\n", "out/tracked.json": "edited\n"})
    assert workspaces.merge(workspace).files == ["out/tracked.json"]
    assert (repo.path / ".env").read_text() == "secret\n"
    with pytest.raises(WouldLoseWork, match=r"\.env"):
        workspaces.remove(workspace)


def test_no_commit_with_an_included_file_lands_or_is_published(repo, workspaces):
    workspace = prepare(repo)
    jj(workspace.path, "file", "track", "--include-ignored", ".env")
    commit(workspace.path, {"own": ""}, "With the secret")
    jj(workspace.path, "file", "untrack", ".env")
    jj(workspace.path, "commit", "-m", "Without it")
    for deliver in (workspaces.merge, workspaces.publish):
        with pytest.raises(Refused, match=r"must stay behind: \.env"):
            deliver(workspace)
    assert workspaces.merge(workspace, squash=True).files == ["own"]
    assert repo.log("::@ & files('.env')") == []
