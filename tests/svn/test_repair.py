"""Files that a power cut has left empty."""

import pytest

from support.shell import cli, write
from support.svn import attempt, commit, svn
from workpen import WouldLoseWork


@pytest.mark.parametrize("on_branch", [False, True])
@pytest.mark.parametrize("harm", [lambda it: it.write_bytes(b""), lambda it: it.unlink()])
def test_a_lost_database_is_rebuilt_around_the_files(repo, on_branch, harm):
    workspaces = repo.open(svn_server_branch=on_branch)
    path = workspaces.create("job").path
    commit(repo.path, {"src/app.txt": "synced\n"})
    workspaces.sync("job")
    if on_branch:
        svn(path, "commit", "-m", "Sync")
    commit(repo.path, {"docs/guide.txt": "not synced\n"})
    write(path, {"README": "work\n", "new": "new\n"})
    before = repo.files(path), svn(path, "status"), workspaces.diff("job")
    harm(path / ".svn/wc.db")
    with pytest.raises(WouldLoseWork):
        workspaces.remove("job")
    assert "wc.db is empty or missing" in workspaces.doctor()["problems"][0]
    cli(repo.path, "doctor", "--repair")
    assert (repo.files(path), svn(path, "status"), workspaces.diff("job")) == before
    assert bool(attempt(path, "commit", "-m", "Work").returncode) != on_branch


def test_our_own_files_are_written_again(repo, workspaces):
    workspace = workspaces.create("job")
    files = [workspace.home / name for name in ("start.json", "bin/svn")]
    files += (workspace.path / ".svn" / name for name in ("workpen-id", "workpen-commits"))
    before = [file.read_bytes() for file in files]
    for file in files:
        file.write_bytes(b"")
    assert len(workspaces.doctor()["problems"]) == len(files)
    cli(repo.path, "doctor", "--repair")
    assert [file.read_bytes() for file in files] == before


def test_an_empty_pristine_is_not_taken_for_an_empty_file(repo, workspaces):
    repo.advance({"only-here": "one\n"})
    path = workspaces.create("job").path
    write(path, {"only-here": "one\ntwo\n"})
    (pristine,) = (it for it in path.glob(".svn/pristine/*/*") if it.read_text() == "one\n")
    pristine.unlink()
    pristine.touch()
    assert workspaces.diff("job").files == [("only-here", 1, 0, False)]
