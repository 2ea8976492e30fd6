import os
import shutil

import pytest

from support.jj import commit, jj, log
from support.shell import sh, write
from workpen import LARGE_FILE, CommandFailed, Conflict, Refused, UsageError
from workpen.testing.checkout import readme_with


def test_a_merge_lands_below_the_users_described_change(repo, workspaces):
    workspace = workspaces.create("job")
    write(workspace.path, {"own": ""})
    jj(workspace.path, "describe", "-m", "Described")
    write(repo.path, {"mine": ""})
    repo.jj("describe", "-m", "Mine")
    change = repo.log("@", "change_id")
    assert workspaces.merge(workspace).into == "main"
    assert repo.log("main@origin..@") == ["Mine", "Described"]
    assert (repo.log("@", "change_id"), repo.jj("diff", "--summary")) == (change, "A mine")
    assert repo.git("rev-parse", "HEAD", "main").split() == repo.log("@-", "commit_id") * 2

    write(workspace.path, {"own": "more\n"})
    jj(workspace.path, "status")
    assert (repo.jj("file", "show", "own"), (repo.path / "own").read_text()) == ("", "")


@pytest.mark.parametrize(
    ("option", "landed"),
    [
        ({}, ["Merge job", "One", "Two"]),
        ({"squash": True}, ["Squash job"]),
        ({"rebase": True}, ["One", "Two"]),
    ],
)
def test_each_way_to_merge_leaves_only_its_commits(repo, workspaces, option, landed):
    workspace = workspaces.create("job")
    commit(workspace.path, {"one": ""}, "One")
    commit(workspace.path, {"two": ""}, "Two")
    commit(repo.path, {"mine": ""}, "Mine")
    operations = repo.jj("operation", "log", "--no-graph", "-T", "id")
    workspaces.merge(workspace, dry_run=True, **option)
    assert repo.jj("operation", "log", "--no-graph", "-T", "id") == operations
    merged = workspaces.merge(workspace, remove=True, **option)
    assert (merged.error, [merged.revision]) == (None, repo.log("@-", "commit_id"))
    assert sorted(repo.log("main@origin.. ~ @")) == sorted([*landed, "Mine"])


@pytest.mark.parametrize("bookmark", ["main", "develop", None])
def test_an_agents_bookmark_is_not_taken_for_the_users(repo, workspaces, bookmark):
    commit(repo.path, {"mine": ""})
    if bookmark:
        repo.jj("bookmark", "set", bookmark, "-r", "@-")
    first = workspaces.create("first", base="head")
    commit(first.path, {"one": ""}, "One")
    jj(first.path, "bookmark", "create", "feature", "-r", "@-")
    workspaces.merge(first, remove=True)
    commit(workspaces.create("second", base="head").path, {"two": ""}, "Two")
    workspaces.merge("second")
    assert repo.log("feature") == ["One"]
    assert repo.log("@- & bookmarks()", "local_bookmarks.map(|it| it.name())") == (
        [bookmark] if bookmark else []
    )


def test_a_merge_says_when_it_cannot_tell_which_bookmark_to_move(repo, workspaces):
    commit(workspaces.create("job").path, {"own": ""})
    repo.jj("bookmark", "create", "login", "-r", "@-")
    assert "several: login, main" in str(workspaces.merge("job"))
    assert repo.log("@- & bookmarks()", "commit_id") == []


def test_a_merge_overwrites_no_untracked_or_ignored_file(repo, workspaces):
    workspace = workspaces.create("job")
    write(workspace.path, {"new": "", "folder/file": "", "notes.db": ""})
    jj(workspace.path, "file", "track", "--include-ignored", "notes.db")
    write(repo.path, mine := {"new": "mine\n", "folder": "mine\n", "notes.db": "mine\n"})
    assert workspaces.status(workspace).conflicts == sorted(mine)
    with pytest.raises(Conflict) as conflict:
        workspaces.merge(workspace, message="Land")
    assert conflict.value.files == sorted(mine)


def test_awkward_names_and_messages_stay_text(repo, workspaces):
    workspace = workspaces.create("job")
    names = ["-x", 'a"b\\c', "*", "glob:x", "a | b", "line\nbreak", "docs"]
    shutil.rmtree(workspace.path / "docs")
    write(workspace.path, dict.fromkeys(names, "new\n"))
    shown = sorted(it.path for it in workspaces.diff(workspace).files)
    assert shown == sorted([*names, "docs/guide.txt"])
    assert workspaces.merge(workspace, message='--help "$(x)"', squash=True).files == shown
    assert repo.files(repo.path) == repo.files(workspace.path)
    assert repo.log("@-") == ['--help "$(x)"']


def test_a_sparse_workspace_delivers_what_lies_outside_its_folders(repo, workspaces):
    workspace = workspaces.create("thin", sparse=["src/deep"])
    write(workspace.path, {"top": "new\n", "docs/guide.txt": "rewritten\n"})
    commit(repo.path, {"docs/more.txt": "", "src/deep/more.txt": ""})
    workspaces.sync(workspace)
    assert not (workspace.path / "docs/more.txt").exists()
    assert workspaces.merge(workspace, message="Land").files == ["docs/guide.txt", "top"]
    assert (repo.path / "docs/guide.txt").read_text() == "rewritten\n"


def test_no_merge_goes_below_a_merge_or_an_earlier_commit(repo, workspaces):
    commit(workspaces.create("job").path, {"own": ""})
    commit(repo.path, {"mine": ""})
    repo.jj("describe", "-m", "Above")
    repo.jj("edit", "@-")
    with pytest.raises(Refused, match="others build on"):
        workspaces.merge("job")
    repo.jj("new", "@", "@+")
    with pytest.raises(Refused, match="a merge that is not committed"):
        workspaces.merge("job")


def test_no_commit_with_conflicts_lands_or_is_published(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, readme_with({5: "agent"}))
    commit(repo.path, readme_with({5: "user"}))
    workspaces.sync(workspace, leave_conflicts=True)
    commit(workspace.path, both := readme_with({5: "both"}))
    with pytest.raises(Refused, match="--squash"):
        workspaces.merge(workspace)
    with pytest.raises(Refused, match="conflict"):
        workspaces.publish(workspace)
    workspaces.merge(workspace, squash=True)
    assert (repo.path / "README").read_text() == both["README"]
    assert repo.log("::@ & conflicts()") == []


def test_sync_rebases_as_jj_does_and_drops_what_was_squashed(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"one": ""}, "One")
    workspaces.merge(workspace, squash=True, message="Squashed")
    commit(workspace.path, {"two": ""}, "Two")
    changes = log(workspace.path, "@ | @-", "change_id")
    assert [workspaces.sync(workspace).revision] == log(workspace.path, "@-", "commit_id")
    assert log(workspace.path, "@ | @-", "change_id") == changes
    assert sorted(filter(None, repo.log("main@origin.."))) == ["Squashed", "Two"]


def test_sync_keeps_work_whose_merge_was_reverted(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, readme_with({2: "agent"}))
    workspaces.merge(workspace)
    repo.revert_merge()
    commit(repo.path, readme_with({19: "user"}))
    workspaces.sync(workspace)
    workspaces.merge(workspace)
    assert (repo.path / "README").read_text() == readme_with({2: "agent", 19: "user"})["README"]


def test_a_base_that_was_squashed_with_another_workspace_stays_behind(repo, workspaces):
    first = workspaces.create("first")
    commit(first.path, {"one": ""}, "One")
    commit(workspaces.create("second", base="first").path, {"two": ""}, "Two")
    workspaces.merge(first, squash=True, message="Squashed")
    assert workspaces.merge("second").others == []
    assert repo.log("main@origin..@-") == ["Two", "Squashed"]


def test_a_squash_that_the_user_has_rewritten_still_counts(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"one": ""}, "One")
    workspaces.merge(workspace, squash=True)
    repo.jj("describe", "-r", "@-", "-m", "Reworded")
    commit(workspace.path, {"two": ""}, "Two")
    workspaces.merge(workspace)
    assert repo.log("main@origin..@-") == ["Two", "Reworded"]


def test_a_merge_commit_above_squashed_work_is_not_squashed_unasked(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"one": ""}, "One")
    workspaces.merge(workspace, squash=True, message="Squashed")
    commit(workspace.path, {"two": ""}, "Two")
    workspaces.publish(workspace)
    workspaces.sync(workspace)
    with pytest.raises(Refused, match="merge --squash job"):
        workspaces.merge(workspace)
    assert workspaces.merge(workspace, squash=True).files == ["two"]


def test_publish_follows_jjs_rules_and_never_forces(repo, workspaces):
    workspace = workspaces.create("job")
    commit(workspace.path, {"own": ""}, "private: notes")
    repo.jj("config", "set", "--repo", "git.private-commits", "description('private:*')")
    with pytest.raises(Refused, match="private"):
        workspaces.publish(workspace)
    jj(workspace.path, "describe", "-r", "@-", "-m", "Public")
    repo.advance({"theirs": "kept\n"}, "refs/heads/worktree-job")
    with pytest.raises(CommandFailed, match="sync --onto worktree-job@origin job"):
        workspaces.publish(workspace)
    workspaces.sync(workspace, onto="worktree-job@origin")
    workspaces.publish(workspace)
    assert repo.published(workspace, "theirs") == "kept\n"
    sh("git", "-C", repo.url, "symbolic-ref", "HEAD", "refs/heads/worktree-job")
    with pytest.raises(UsageError, match="default branch"):
        workspaces.publish(workspace)


def test_publish_signs_where_jj_would(repo, workspaces, tmp_path):
    sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    signing = {
        "signing.backend": "ssh",
        "signing.key": tmp_path / "key",
        "git.sign-on-push": "true",
    }
    for key, value in signing.items():
        repo.jj("config", "set", "--repo", key, value)
    write(workspaces.create("job").path, {"own": ""})
    revision = workspaces.publish("job", message="Own").revision
    assert "SSH SIGNATURE" in sh("git", "-C", repo.url, "cat-file", "commit", revision)
    workspaces.remove("job")


def test_a_merge_that_jj_leaves_half_written_is_undone(repo, workspaces, tmp_path, monkeypatch):
    """A limit on the size of files makes the real jj fail after it has recorded the operation."""
    workspace = workspaces.create("job")
    write(workspace.path, {"README": "first\n", "zeros": "0" * 900_000})
    jj(workspace.path, "commit", "-m", "Own")
    write(repo.path, {"docs/guide.txt": "uncommitted\n"})
    before = repo.files(repo.path), repo.state()
    script = f'case "$*" in *rebase*landing*) ulimit -f 400;; esac; exec {shutil.which("jj")} "$@"'
    write(tmp_path, {"bin/jj": f"#!/bin/sh\n{script}\n"})
    (tmp_path / "bin/jj").chmod(0o755)
    with monkeypatch.context() as patch, pytest.raises(CommandFailed):
        patch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
        workspaces.merge(workspace)
    assert "revert operation" in repo.jj("operation", "log", "--ignore-working-copy")
    assert (repo.files(repo.path), repo.state()) == before
    assert workspaces.merge(workspace).files == ["README", "zeros"]


def test_agents_that_work_during_a_long_check_can_go_on(repo, workspaces):
    job, quiet, busy = (workspaces.create(name) for name in ("job", "quiet", "busy"))
    commit(job.path, {"own": ""})
    commit(repo.path, {"mine": ""})
    script = f"jj -R '{quiet.path}' describe -m Once"
    script += f"; for n in $(seq 12); do jj -R '{busy.path}' describe -m $n; done"
    repo.open(check=script).merge(job)
    assert log(quiet.path, "@") == ["Once"]


def test_the_diff_has_the_folder_that_replaces_a_large_file(repo, workspaces):
    commit(repo.path, {"data": "small"}, "Small")
    write(repo.path, {"data": "x" * (LARGE_FILE + 1)})
    repo.jj("commit", "-m", "Large", f"--config=snapshot.max-new-file-size={2 * LARGE_FILE}")
    workspace = workspaces.create("job", base="head")
    (workspace.path / "data").unlink()
    commit(workspace.path, {"data/part": "text\n"}, "Split")
    names = jj(workspace.path, "diff", "-r", "@-", "--name-only").split()
    assert sorted(it.path for it in workspaces.diff(workspace).files) == sorted(names)
    assert "data/part" in names


def test_work_with_a_conflict_is_not_carried(repo, workspaces):
    commit(repo.path, {"file": "one\n"}, "One")
    commit(repo.path, {"file": "two\n"}, "Two")
    write(repo.path, {"file": "three\n"})
    repo.jj("rebase", "-r", "@", "--onto", "@--")
    with pytest.raises(Refused, match="in the middle of a conflict in file"):
        workspaces.create("job", carry=True)
    assert list(workspaces) == []
