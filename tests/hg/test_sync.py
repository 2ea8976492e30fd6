from pathlib import Path

import pytest

from support.hg import commit, configure, hg
from support.shell import write
from workpen import Conflict
from workpen.testing.checkout import readme_with

GRAPH = ("log", "--hidden", "-T", "{desc|firstline}:{phase}:{activebookmark} ")


@pytest.fixture
def workspaces(repo):
    return repo.open(**repo.publishing)


@pytest.fixture
def workspace(workspaces):
    return workspaces.create("agent")


def shown(workspaces, workspace):
    return sorted(change.path for change in workspaces.diff(workspace).files)


def test_commits_are_rebased_and_the_rest_stays_uncommitted(repo, workspaces, workspace):
    commit(workspace.path, {"one": "work\n"}, "One")
    hg(workspace.path, "move", "README", "READ ME")
    hg(workspace.path, "remove", "docs/guide.txt")
    repo.stage(workspace.path, {"added": "work\n"})
    write(workspace.path, {"loose": "work\n", "notes.db": "ignored\n"})
    before = hg(workspace.path, "status", "--copies", "-mardui")
    commit(repo.path, readme_with({3: "user"}), "Mine")
    workspaces.sync(workspace)
    assert hg(workspace.path, "status", "--copies", "-mardui") == before
    assert (workspace.path / "READ ME").read_text() == readme_with({3: "user"})["README"]
    assert hg(workspace.path, *GRAPH) == "One:secret:worktree-agent Mine:draft: Begin:public:"
    assert [it.kind for it in workspaces.status(workspace).work].count("commit") == 1
    hg(workspace.path, "verify")


def test_published_commits_are_merged_and_not_rewritten(repo, workspaces, workspace):
    node = commit(workspace.path, {"one": "work\n"})
    workspaces.publish(workspace)
    mine = commit(repo.path, {"mine": "mine\n"})
    workspaces.sync(workspace)
    parents = hg(workspace.path, "log", "-r", workspace.branch, "-T", "{p1.node} {p2.node}")
    assert (parents, shown(workspaces, workspace)) == (f"{node} {mine}", ["one"])


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("more", [False, True])
def test_a_sync_after_a_squash_does_not_conflict_with_it(
    repo, workspaces, workspace, published, more
):
    commit(workspace.path, readme_with({5: "first"}))
    if published:
        workspaces.publish(workspace)
    workspaces.merge(workspace, squash=True, message="Squashed")
    if more:
        commit(workspace.path, readme_with({5: "second"}))
    commit(repo.path, {"mine": "mine\n"})
    workspaces.sync(workspace)
    assert shown(workspaces, workspace) == ["README"] * more
    assert workspaces.status(workspace).holds_work == more
    assert workspaces.sync(workspace).outcome == "nothing"
    assert workspaces.merge(workspace).outcome == ("merged" if more else "nothing")
    assert repo.files(repo.path) == repo.files(workspace.path)


def test_a_sync_follows_the_users_amend_each_time(repo, workspaces, workspace):
    commit(workspace.path, {"one": "work\n"}, "One")
    commit(repo.path, {"draft": "first\n"}, "Draft")
    workspaces.sync(workspace)
    write(repo.path, {"draft": "second\n"})
    repo.hg("commit", "--amend", "-m", "Amended")
    workspaces.sync(workspace)
    assert hg(workspace.path, *GRAPH) == "One:secret:worktree-agent Amended:draft: Begin:public:"


@pytest.mark.parametrize("published", [False, True])
def test_a_sync_keeps_work_that_was_backed_out(repo, workspaces, workspace, published):
    commit(workspace.path, {"one": "work\n"})
    if published:
        workspaces.publish(workspace)
    workspaces.merge(workspace)
    repo.revert_merge()
    workspaces.sync(workspace)
    assert shown(workspaces, workspace) == ["one"]
    workspaces.merge(workspace)
    assert (repo.path / "one").read_text() == "work\n"


def test_a_sync_onto_another_workspace_does_not_make_its_work_ours(repo, workspaces, workspace):
    lead = workspaces.create("lead")
    commit(lead.path, {"lead": "work\n"}, "Lead")
    commit(workspace.path, {"one": "work\n"})
    workspaces.sync(workspace, onto=lead.branch)
    assert shown(workspaces, workspace) == ["one"]
    assert [line.split()[1] for line in workspaces.merge(workspace).others] == ["Lead"]


def test_an_ignored_file_is_not_overwritten(repo, workspaces, workspace):
    write(workspace.path, {"notes.db": "the agent's\n"})
    commit(repo.path, {"notes.db": "the user's\n"})
    with pytest.raises(Conflict, match=r"notes\.db"):
        workspaces.sync(workspace)


@pytest.mark.parametrize("committed", [False, True])
def test_a_largefile_that_both_changed_is_a_conflict(repo, workspaces, committed):
    configure(repo.path, "[extensions]\nlargefiles =")
    write(repo.path, {"art": "base\n", "other": "base\n"})
    repo.hg("add", "--large", "art", "other")
    repo.hg("commit", "-m", "Art")
    workspace, beside = (workspaces.create(name, base="head") for name in ("agent", "beside"))
    write(workspace.path, {"art": "the agent's\n"})
    write(beside.path, {"other": "beside\n"})
    if committed:
        hg(workspace.path, "commit", "-m", "Agent")
    assert workspaces.diff(workspace).files == [("art", 0, 0, True)]
    commit(repo.path, {"art": "the user's\n"})
    assert workspaces.conflicts() == [("agent", None, ["art"])]
    for attempt in (workspaces.sync, lambda it: workspaces.merge(it, message="Art")):
        with pytest.raises(Conflict, match="art"):
            attempt(workspace)
    workspaces.sync(beside)
    workspaces.merge(beside, message="Other")
    assert repo.files(repo.path) == repo.files(beside.path)
    assert (repo.path / "other").read_text() == "beside\n"

    assert workspaces.sync(workspace, leave_conflicts=True).files == ["art"]
    assert workspaces.status(workspace).obstacles
    repo.resolve(workspace)
    workspaces.merge(workspace, message="Art")
    assert (repo.path / "art").read_text() == "the agent's\n"


def test_a_new_mode_does_not_conflict_with_new_binary_content(repo, workspaces):
    commit(repo.path, {"image": "\0old"})
    workspace = workspaces.create("agent", base="head")
    (workspace.path / "image").chmod(0o755)
    commit(repo.path, {"image": "\0new"})
    workspaces.sync(workspace)
    assert repo.files(workspace.path)["image"] == (b"\0new", True)
    assert [tuple(it[:2]) for it in workspaces.status(workspace).work] == [("changed", "image")]


def test_what_an_abort_would_discard_is_kept(repo):
    workspaces = repo.open()
    job = workspaces.create("job")
    commit(job.path, {"README": "agent\n"})
    commit(repo.path, {"README": "user\n"})
    write(job.path, {"src/app.txt": "uncommitted\n"})
    copy = Path(workspaces.sync(job, leave_conflicts=True).rpartition(" is in ")[2])
    hg(job.path, "merge", "--abort")
    assert (copy / "src/app.txt").read_text() == "uncommitted\n"


def test_a_merge_says_that_it_leaves_a_backout_of_synced_work(repo, workspaces, workspace, caplog):
    commit(workspace.path, {"one": "work\n"})
    commit(repo.path, {"mine": "mine\n"})
    workspaces.merge(workspace, squash=True)
    workspaces.sync(workspace)
    repo.revert_merge()
    commit(workspace.path, {"two": "work\n"})
    assert shown(workspaces, workspace) == ["two"]
    assert workspaces.merge(workspace).files == ["two"]
    assert "has been backed out" in caplog.text
