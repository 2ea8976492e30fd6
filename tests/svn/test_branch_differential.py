"""Seeded random commits on a branch and on the trunk, merged by workpen and by `svn merge`."""

import os
from contextlib import suppress

import pytest

from support.svn import schedule, svn
from workpen import Conflict
from workpen.testing.differential import _Editor

FIRST, COUNT = (
    int(os.environ.get("CONTRACT_SEED", "1")),
    int(os.environ.get("CONTRACT_ROUNDS", "4")),
)


def commit_edits(editor, path):
    editor.some_edits()(path)
    schedule(path)
    svn(path, "commit", "-m", "Edit")
    svn(path, "update")


def natively(repo, folder, into, source):
    svn(folder.parent, "checkout", into, folder.name)
    said = svn(folder, "merge", "--accept=postpone", source)
    return None if "Summary of conflicts" in said else repo.files(folder)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_sync_and_merge_agree_with_svn_merge(repo, tmp_path, seed):
    workspaces = repo.open(svn_server_branch=True)
    early, late = _Editor(repo, seed), _Editor(repo, -seed * 1000 - 1)
    for editor in (early, late):
        editor.lay_out()
    repo.commit_main()
    path, branch = workspaces.create("job").path, f"{repo.url}/branches/worktree-job"

    for folder in (path, repo.path):
        commit_edits(early, folder)
    expected = natively(repo, tmp_path / "synced", branch, repo.trunk) or repo.files(path)
    with suppress(Conflict):
        workspaces.sync("job")
    assert repo.files(path) == expected

    for folder in (path, repo.path):
        commit_edits(late, folder)
    expected, before = (
        natively(repo, tmp_path / "merged", repo.trunk, branch),
        repo.files(repo.path),
    )
    forecast = [name for clash in workspaces.conflicts() for name in clash.files]
    (dry,) = workspaces.merge_each(["job"], dry_run=True)
    (done,) = workspaces.merge_each(["job"])
    assert repo.files(repo.path) == (expected or before)
    assert (dry.outcome, dry.files) == (done.outcome, done.files)
    assert forecast == ([] if expected else done.files)
    assert workspaces.status("job").landed == bool(expected)
