"""What a sync does to a git workspace's commits and index."""

import pytest

from support.git import commit, git, init
from support.shell import cli, write
from workpen import Conflict, UsageError
from workpen.testing.checkout import readme_with


@pytest.fixture
def job(workspaces):
    return workspaces.create("job")


def history(workspace):
    return git(workspace.path, "log", "--format=%s", "--first-parent").splitlines()


def test_commits_are_rebased_and_what_is_staged_stays_staged(repo, workspaces, job):
    commit(job.path, {"own": "x"}, "Own")
    repo.stage(job.path, readme_with({2: "staged"}))
    write(job.path, readme_with({2: "staged", 9: "edited"}) | {"untracked": "x", "intended": "x"})
    git(job.path, "add", "--intent-to-add", "intended")
    before = git(job.path, "status", "--porcelain")
    commit(repo.path, readme_with({19: "user"}), "User")
    workspaces.sync(job)
    assert history(job) == ["Own", "User", "Begin"]
    assert git(job.path, "status", "--porcelain") == before
    assert git(job.path, "show", ":README") == readme_with({2: "staged", 19: "user"})["README"][:-1]


@pytest.mark.parametrize("holder", ["the server", "another workspace"])
def test_commits_that_others_have_are_merged_and_not_rewritten(repo, workspaces, job, holder):
    own = commit(job.path, {"own": "x"}, "Own")
    if holder == "the server":
        workspaces.publish(job)
    else:
        workspaces.create("helper", base=job.branch)
    commit(repo.path, {"user": "x"}, "User")
    workspaces.sync(job)
    assert git(job.path, "rev-parse", "HEAD^1", "HEAD^2").split() == [
        own,
        repo.git("rev-parse", "@"),
    ]


def test_a_sync_alone_is_neither_work_nor_landed(repo, workspaces, job):
    commit(repo.path, {"user": "x"})
    workspaces.sync(job)
    repo.git("commit", "-q", "--amend", "-m", "Amended")
    status = workspaces.status(job)
    assert (status.holds_work, status.landed) == (False, False)
    workspaces.sync(job)
    assert history(job) == ["Amended", "Begin"]


def test_onto_another_branch(repo, workspaces, job):
    repo.git("switch", "-qc", "release")
    commit(repo.path, {"released": "x"})
    repo.git("switch", "-q", "main")
    commit(job.path, {"own": "x"})
    workspaces.sync(job, onto="release")
    assert [change.path for change in workspaces.diff(job).files] == ["own"]
    with pytest.raises(UsageError, match="nowhere"):
        workspaces.sync(job, onto="nowhere")


def test_an_ignored_file_is_not_overwritten(repo, workspaces, job):
    write(job.path, {"notes.db": "the agent's", "build/made": "the agent's"})
    commit(repo.path, {"notes.db": "x", "build/made": "x", "build/other": "x"})
    with pytest.raises(Conflict) as conflict:
        workspaces.sync(job)
    assert conflict.value.files == ["build/made", "notes.db"]


def test_a_sparse_workspace_stays_sparse(repo, workspaces):
    thin = workspaces.create(sparse=["docs"])
    commit(repo.path, {"src/app.txt": "x", "src/new": "x", "docs/new": "x"})
    workspaces.sync(thin)
    assert ((thin.path / "src").exists(), (thin.path / "docs/new").exists()) == (False, True)
    assert not workspaces.status(thin).holds_work


@pytest.mark.parametrize(
    ("sparse", "change"),
    [(["docs"], ["disable"]), (["docs"], ["add", "src"]), ([], ["set", "docs"])],
)
def test_the_agents_own_sparse_rules_hold(repo, workspaces, sparse, change):
    ours, gits = (workspaces.create(sparse=sparse) for _ in range(2))
    commit(repo.path, {"src/app.txt": "x", "src/new": "x", "docs/new": "x"})
    for workspace in (ours, gits):
        git(workspace.path, "sparse-checkout", *change)
    workspaces.sync(ours)
    git(gits.path, "merge", "-q", "main")
    seen = [(repo.files(it.path), git(it.path, "ls-files", "-t")) for it in (ours, gits)]
    assert seen[0] == seen[1]


def test_conflicts_are_left_as_git_leaves_them(repo, workspaces, job, tmp_path):
    commit(job.path, readme_with({5: "agent"}) | {"docs/guide.txt": "edited\n"})
    repo.git("rm", "-q", "docs/guide.txt")
    commit(repo.path, readme_with({5: "user"}) | {"fine": "x"})
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "native", job.branch)
    git(tmp_path / "native", "merge", "main", check=False)
    cli(job.path / "src", "sync", "--leave-conflicts", expect=3)
    for command in (
        ("status", "--porcelain"),
        ("ls-files", "--stage"),
        ("rev-parse", "MERGE_HEAD"),
    ):
        assert git(job.path, *command) == git(tmp_path / "native", *command)
    git(job.path, "merge", "--abort")
    assert git(job.path, "status", "--porcelain") == ""


@pytest.mark.parametrize("file", ["README", "src/app.txt"])
def test_an_abort_after_a_conflict_loses_no_uncommitted_work(repo, workspaces, job, file):
    commit(job.path, readme_with({5: "agent"}))
    commit(repo.path, readme_with({5: "user"}))
    repo.stage(job.path, {file: "uncommitted\n"})
    before = repo.files(job.path)
    assert workspaces.sync(job, leave_conflicts=True).files == ["README"]
    git(job.path, "merge", "--abort")
    assert repo.files(job.path) == before


def test_a_single_branch_clone_may_have_pushed(repo, workspaces, job):
    repo.git("remote", "set-branches", "origin", "main")
    commit(job.path, {"own": "x"})
    git(job.path, "push", "-q", "origin", "HEAD")
    commit(repo.path, {"user": "x"})
    workspaces.sync(job)
    workspaces.publish(job)


def test_the_advice_on_a_rejected_push_works(repo, workspaces, job):
    repo.advance({"theirs": "x"}, "refs/heads/worktree-job")
    commit(job.path, {"own": "x"})
    advice = cli(repo.path, "publish", "job", expect=1).stderr.partition("run: workpen ")[2]
    cli(repo.path, *advice.split())
    workspaces.publish(job)
    assert [change.path for change in workspaces.diff(job).files] == ["own", "theirs"]


def test_an_edit_in_a_submodule_that_would_move_is_in_the_way(repo, workspaces, tmp_path):
    repo.git("submodule", "add", "-q", init(tmp_path / "library"), "lib")
    repo.commit_main()
    job = workspaces.create("job", base="head")
    commit(repo.path / "lib", {"README": "newer"})
    repo.commit_main()
    write(job.path, {"lib/README": "edited"})
    with pytest.raises(Conflict, match="lib/README"):
        workspaces.sync(job)
