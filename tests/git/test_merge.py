"""What a merge does to git's history, and the user's policy on that."""

import os
import signal
import subprocess

import psutil
import pytest

from support.git import commit, git, init
from support.shell import WORKPEN, cli, eventually, write
from workpen import CommandFailed, Conflict, Refused
from workpen.testing.checkout import readme_with


@pytest.fixture
def job(workspaces):
    return workspaces.create("job")


def hook(repo, name, script):
    write(repo.path, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (repo.path / ".git/hooks" / name).chmod(0o755)


def history(repo):
    return repo.git("log", "--format=%s", "--topo-order").splitlines()


def shown(workspaces, workspace):
    return [change.path for change in workspaces.diff(workspace).files]


def test_a_rebase_gives_what_git_rebase_gives(repo, workspaces, job, tmp_path):
    commit(job.path, readme_with({2: "one"}), "One\n\nWith a body")
    git(job.path, "commit", "-q", "--allow-empty", "-m", "Empty", "--author=A <a@example.invalid>")
    commit(job.path, {"same": "x"}, "Already there")
    commit(repo.path, readme_with({19: "user"}) | {"same": "x"})
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "native", job.branch)
    git(tmp_path / "native", "rebase", "-q", "main")
    workspaces.merge(job, rebase=True)
    log = ("log", "--format=%T %an %ae %ad %B")
    assert repo.git(*log) == git(tmp_path / "native", *log)
    assert workspaces.status(job).landed


def test_commits_that_fit_only_together_are_told_to_squash(repo, workspaces, job):
    commit(job.path, readme_with({5: "a try"}))
    commit(job.path, readme_with({15: "agent"}))
    commit(repo.path, readme_with({5: "user"}))
    with pytest.raises(Conflict, match="merge --squash job"):
        workspaces.merge(job, rebase=True)
    assert workspaces.merge(job, squash=True).files == ["README"]


@pytest.mark.parametrize(
    "setting", [("merge.ff", "only"), ("branch.main.mergeoptions", "--ff-only")]
)
def test_a_straight_history_stays_straight(repo, workspaces, job, setting):
    repo.git("config", *setting)
    commit(job.path, {"own": "x"}, "Own")
    commit(repo.path, {"user": "x"}, "User")
    with pytest.raises(Refused, match="merge --rebase job"):
        workspaces.merge(job)
    workspaces.merge(job, rebase=True)
    assert history(repo) == ["Own", "User", "Begin"]


def test_merge_ff_false_always_makes_a_merge_commit(repo, workspaces, job):
    repo.git("config", "merge.ff", "false")
    commit(job.path, {"own": "x"}, "Own")
    workspaces.merge(job)
    assert history(repo) == ["Merge branch 'worktree-job'", "Own", "Begin"]


def test_an_unsigned_commit_is_refused_where_git_would(repo, workspaces, job):
    repo.git("config", "merge.verifySignatures", "true")
    commit(job.path, {"own": "x"})
    with pytest.raises(Refused, match="signature"):
        workspaces.merge(job)


@pytest.mark.parametrize(("squash", "name"), [(False, "pre-merge-commit"), (True, "pre-commit")])
def test_commit_hooks_see_the_merged_files(repo, workspaces, job, tmp_path, squash, name):
    commit(job.path, {"own": "x"})
    commit(repo.path, {"user": "x"})
    write(job.path, {"node_modules/lint": ""})
    seen = tmp_path / "seen"
    look = f"git diff --cached --name-only > {seen}; ls own user node_modules/lint"
    hook(repo, name, f"{look} && test -e {tmp_path}/allowed")
    hook(repo, "commit-msg", 'printf "\\nChange-Id: I1\\n" >> "$1"')
    hook(repo, "post-merge", f"echo $PWD $1 > {tmp_path}/after")
    before = repo.state()
    with pytest.raises(CommandFailed, match=name):
        workspaces.merge(job, squash=squash)
    assert (repo.state(), seen.read_text()) == (before, "own\n")
    (tmp_path / "allowed").touch()
    workspaces.merge(job, squash=squash)
    assert repo.git("log", "-1", "--format=%b").endswith("Change-Id: I1")
    assert (tmp_path / "after").read_text() == f"{repo.path} {int(squash)}\n"


def test_what_a_hook_rewrites_is_checked_again(repo, job):
    hook(repo, "pre-commit", "echo formatted > own; git add own")
    write(job.path, {"own": "as written\n"})
    before = repo.state()
    with pytest.raises(CommandFailed, match="check failed"):
        repo.open(check="grep -q written own").merge(job, message="Own")
    assert repo.state() == before


def test_a_hook_that_refuses_the_commit_leaves_the_index_as_it_was(repo, workspaces, job):
    hook(repo, "pre-commit", "exit 1")
    repo.stage(job.path, {"README": "staged\n"})
    write(job.path, {"README": "edited\n", "new": "x"})
    before = git(job.path, "status", "--porcelain"), git(job.path, "show", ":README")
    with pytest.raises(CommandFailed):
        workspaces.merge(job, message="Own")
    assert (git(job.path, "status", "--porcelain"), git(job.path, "show", ":README")) == before


def test_a_target_that_moves_during_the_check_takes_nothing(repo, job):
    write(job.path, {"own": "x"})
    script = f"git -C {repo.path} commit -q --allow-empty -m Meanwhile"
    with pytest.raises(Refused, match="moved meanwhile"):
        repo.open(check=script).merge(job, message="Own")
    assert (history(repo), repo.git("status", "--porcelain")) == (["Meanwhile", "Begin"], "")


def test_another_workspaces_commits_are_named_and_not_in_the_diff(repo, workspaces):
    lead = workspaces.create("lead")
    commit(lead.path, {"first": "x"}, "Lead's first")
    helper = workspaces.create("helper", base=lead.branch)
    commit(helper.path, {"own": "x"}, "Own")
    commit(lead.path, {"second": "x"}, "Lead's second")
    git(helper.path, "rebase", "-q", lead.branch)
    assert shown(workspaces, helper) == ["own"]
    merged = workspaces.merge(helper, dry_run=True)
    assert [line.split(" ", 1)[1] for line in merged.others] == ["Lead's second", "Lead's first"]

    workspaces.merge(lead, squash=True, remove=True)
    commit(repo.path, {"first": "changed since"}, "User")
    assert workspaces.merge(helper).others == []
    assert history(repo) == ["Own", "User", "Squash lead", "Begin"]


def test_a_commit_that_the_user_has_amended_does_not_come_back(repo, workspaces):
    commit(repo.path, {"draft": "a secret"}, "Draft")
    job = workspaces.create("job", base="head")
    commit(job.path, {"own": "x"}, "Own")
    write(repo.path, {"draft": "mended"})
    repo.git("commit", "-qa", "--amend", "-m", "Mended")
    assert (shown(workspaces, job), workspaces.conflicts()) == (["own"], [])
    workspaces.merge(job)
    assert history(repo) == ["Own", "Mended", "Begin"]


def test_a_merge_by_hand_that_was_reverted_has_not_landed(repo, workspaces, job):
    commit(job.path, {"own": "x"})
    repo.git("merge", "-q", "--no-ff", "--no-edit", job.branch)
    assert workspaces.status(job).landed
    repo.revert_merge()
    assert not workspaces.status(job).landed


@pytest.mark.parametrize("squash", [False, True])
def test_what_a_merge_driver_drops_has_not_landed(repo, workspaces, squash, caplog):
    repo.git("config", "merge.ours.driver", "true")
    commit(repo.path, {".gitattributes": "README merge=ours\n"})
    job = workspaces.create("job", base="head")
    commit(job.path, readme_with({2: "agent"}) | {"own": "x"})
    commit(repo.path, readme_with({19: "user"}))
    assert workspaces.merge(job, squash=squash).files == ["own"]
    assert "has kept main's version of: README" in caplog.text
    assert not workspaces.status(job).landed


def test_commits_that_head_has_left_are_not_called_delivered(repo, workspaces, job, caplog):
    tip = commit(job.path, {"own": "x"})
    git(job.path, "checkout", "-q", "--detach", "HEAD~")
    for verb in (workspaces.merge, workspaces.publish):
        with pytest.raises(Refused, match=f"git checkout {tip[:7]}"):
            verb(job)
    commit(job.path, {"other": "x"})
    assert workspaces.merge(job).files == ["other"]
    assert f"job still holds commits found nowhere else: {tip[:7]}" in caplog.text


def test_an_included_file_that_was_committed_is_refused(repo, workspaces):
    write(repo.path, {".env": "secret", ".worktreeinclude": ".env"})
    job = workspaces.create("job")
    commit(job.path, {".env": "secret", "own": "x"})
    with pytest.raises(Refused, match=r"\.env"):
        workspaces.merge(job, squash=True)
    git(job.path, "rm", "-q", "--cached", ".env")
    git(job.path, "commit", "-qm", "Untrack")
    for verb in (workspaces.merge, workspaces.publish):  # the history still has it
        with pytest.raises(Refused, match=r"\.env"):
            verb(job)
    assert workspaces.merge(job, squash=True).files == ["own"]


def test_submodules_end_up_updated(repo, workspaces, tmp_path):
    repo.git("submodule", "add", "-q", init(tmp_path / "library"), "lib")
    repo.git("commit", "-qm", "Library")
    job, other = (workspaces.create(name, base="head") for name in ("job", "other"))
    commit(job.path / "lib", {"fix": "x"})
    git(job.path / "lib", "push", "-q", "origin", "HEAD:refs/heads/fix")
    git(job.path, "submodule", "add", "-q", init(tmp_path / "second"), "second")
    repo.open(check="test -e lib/fix -a -e second/README").merge(job, message="Bump")
    workspaces.sync(other)
    for folder in (repo.path, other.path):
        assert git(folder, "status", "--porcelain") == ""
        assert (folder / "lib/fix").exists() and (folder / "second/README").exists()
    workspaces.remove(other)


def test_a_folder_rename_is_foretold(repo, workspaces):
    mover, adder = workspaces.create("mover"), workspaces.create("adder")
    git(mover.path, "mv", "docs", "manual")
    write(adder.path, {"docs/new.txt": "x"})
    assert workspaces.conflicts() == [("mover", "adder", ["manual/new.txt"])]
    workspaces.merge(mover, message="Move")
    assert workspaces.status(adder).conflicts == ["manual/new.txt"]


def test_a_sparse_main_checkout_stays_sparse(repo, workspaces, job):
    repo.git("sparse-checkout", "set", "docs")
    commit(job.path, {"src/new": "x", "docs/new": "x"})
    workspaces.merge(job)
    assert ((repo.path / "src").exists(), (repo.path / "docs/new").exists()) == (False, True)
    assert repo.git("status", "--porcelain") == ""


def test_reading_leaves_no_object_behind(repo, workspaces, job):
    other = workspaces.create("other")
    for folder in (job.path, other.path):
        write(folder, readme_with({5: folder.name}))
    commit(repo.path, readme_with({15: "user"}))
    before = repo.git("count-objects", "-v")
    workspaces.conflicts(), workspaces.survey(), workspaces.diff(job, against=other)
    workspaces.merge(job, dry_run=True, rebase=True)
    assert repo.git("count-objects", "-v") == before


@pytest.fixture
def killed_merge(repo, job, tmp_path):
    """Kills workpen and git when git has written `README` and `a`, but not yet `z`."""
    commit(job.path, readme_with({5: "agent"}) | {"a": "whole\n", "slow": "x", "z": "x"})
    wait = f"if test -e .git/index.lock; then touch {tmp_path}/writing; sleep 60; fi; cat"
    repo.git("config", "filter.slow.smudge", wait)
    write(repo.path, {".git/info/attributes": "slow filter=slow", "src/app.txt": "the user's\n"})
    merging = subprocess.Popen([WORKPEN, "merge", "job"], cwd=repo.path)
    eventually((tmp_path / "writing").exists)
    for process in (psutil.Process(merging.pid), *psutil.Process(merging.pid).children(True)):
        os.kill(process.pid, signal.SIGKILL)
    merging.wait()
    repo.git("config", "--unset", "filter.slow.smudge")
    assert (repo.path / "a").exists() and not (repo.path / "z").exists()


def test_the_next_command_undoes_a_killed_merge(repo, workspaces, killed_merge):
    write(repo.path, {"a": "who"})  # as if the kill had come in the middle of this file
    assert "half done" in workspaces.doctor()["problems"][0]
    assert "now undone" in cli(repo.path, "list").stderr
    assert repo.git("status", "--porcelain") == "M src/app.txt"
    workspaces.merge("job")
    assert (repo.path / "z").exists()


def test_an_edit_after_a_killed_merge_is_kept(repo, killed_merge):
    write(repo.path, {"a": "the user's\n"})
    assert "left as they are: a" in cli(repo.path, "list").stderr
    assert repo.git("status", "--porcelain").split() == ["M", "src/app.txt", "??", "a"]


def test_a_commit_after_a_killed_merge_is_left_alone(repo, killed_merge):
    (repo.path / ".git/index.lock").unlink()
    repo.commit_main()
    cli(repo.path, "list")
    assert repo.git("status", "--porcelain") == ""
