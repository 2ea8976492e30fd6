import os
import shutil
import signal
import subprocess
import sys

import pytest

from support.hg import commit, configure, hg
from support.shell import WORKPEN, eventually, sh, write
from workpen import CommandFailed, Conflict, Refused
from workpen.testing import FILES
from workpen.testing.checkout import readme_with


@pytest.fixture
def workspace(workspaces):
    return workspaces.create("agent")


def test_uncommitted_work_needs_a_message(workspaces, workspace):
    write(workspace.path, {"new": "work\n"})
    for verb in (workspaces.merge, workspaces.publish):
        with pytest.raises(Refused, match="-m MESSAGE"):
            verb(workspace)


def test_diff_joins_commits_renames_and_loose_files(workspaces, workspace):
    commit(workspace.path, {"committed": "one\n", "undone": "one\n"})
    hg(workspace.path, "move", "README", "READ ME")
    write(workspace.path, {"committed": "one\ntwo\n", "READ ME": FILES["README"] + "end\n"})
    (workspace.path / "undone").unlink()
    files = sorted(workspaces.diff(workspace).files)
    assert files == [("READ ME", 1, 0, False), ("committed", 2, 0, False)]


def test_a_merge_commit_takes_the_message_and_is_never_rebased(repo, workspaces, workspace):
    commit(workspace.path, {"own": ""})
    commit(repo.path, {"mine": ""})
    helper = workspaces.create("helper", base="agent")
    commit(helper.path, {"help": ""})
    commit(workspace.path, {"more": ""})
    workspaces.merge(helper, into=workspace, message="Take the help")
    assert hg(workspace.path, "log", "-r", ". and merge()", "-T", "{desc}") == "Take the help"
    with pytest.raises(Refused, match="merge --squash agent"):
        workspaces.merge(workspace, rebase=True)


def test_a_real_merge_follows_renames_and_moves_the_users_bookmark(repo, workspaces, workspace):
    repo.hg("bookmark", "mine")
    repo.hg("move", "README", "docs/README")
    repo.hg("commit", "-m", "Move")
    node = commit(workspace.path, {"README": FILES["README"] + "end\n"})
    workspaces.merge(workspace)
    assert (repo.path / "docs/README").read_text().endswith("end\n")
    facts = repo.hg("log", "-r", ".", "-T", "{activebookmark} {phase} {p2.node}")
    assert facts == f"mine draft {node}"
    assert repo.hg("status", "--all", "--no-status").split() == sorted(repo.files(repo.path))


@pytest.mark.parametrize("diverged", [False, True])
def test_a_squash_is_one_commit_and_counts_as_landed(repo, workspaces, workspace, diverged):
    head = (
        commit(repo.path, {"README": "start\n" + FILES["README"]}) if diverged else workspace.base
    )
    commit(workspace.path, {"one": "work\n"})
    write(workspace.path, {"README": FILES["README"] + "end\n"})
    workspaces.merge(workspace, message="All", squash=True)
    facts = repo.hg("log", "-r", ".", "-T", "{p1.node} {p2.rev} {desc} {files}")
    assert facts == f"{head} -1 All README one"
    assert repo.leftovers() == []
    assert workspaces.sweep(merged=True) == [workspace]


@pytest.mark.parametrize("squash", [False, True])
def test_work_after_a_squash_lands_by_itself(repo, workspaces, workspace, squash):
    commit(workspace.path, {"work": "first\n"}, "First")
    workspaces.merge(workspace, message="Squashed", squash=True)
    commit(workspace.path, {"work": "second\n"}, "Second")
    workspaces.merge(workspace, message="Second", squash=squash)
    assert repo.hg("log", "-T", "{desc} ") == "Second Squashed Begin"
    assert (repo.path / "work").read_text() == "second\n"
    assert "nothing to merge" in workspaces.merge(workspace)
    workspaces.remove(workspace)


@pytest.mark.parametrize("how", ["amend", "amend with markers", "rebase", "strip"])
def test_the_users_rewriting_is_not_undone(repo, workspaces, how):
    configure(repo.path, "[extensions]\nrebase =")
    if how == "amend with markers":
        configure(repo.path, "[experimental]\nevolution = all")
    commit(repo.path, {"draft": "first\n"}, "Draft")
    workspace = workspaces.create("agent", base="head")
    idle = workspaces.create("idle", base="head")
    commit(workspace.path, {"one": "work\n"}, "One")
    if how == "rebase":
        repo.advance({"README": "newer\n"})
        repo.hg("pull", "--rebase")
    elif how == "strip":
        repo.hg("debugstrip", "--no-backup", ".")
    else:
        write(repo.path, {"draft": "second\n"})
        repo.hg("commit", "--amend", "-m", "Amended")
    history, files = repo.hg("log", "-T", "{desc} "), repo.files(repo.path)

    hg(workspace.path, "verify")
    write(workspace.path, {"two": "work\n"})
    assert [change.path for change in workspaces.diff(workspace).files] == ["one", "two"]
    workspaces.merge(workspace, message="Two")
    assert repo.hg("log", "-T", "{desc} ") == f"Two One {history}"
    assert repo.files(repo.path) == files | dict.fromkeys(["one", "two"], (b"work\n", False))
    workspaces.remove(workspace)
    workspaces.remove(idle)


def test_a_merge_that_a_hook_forbids_leaves_no_commit(repo, workspaces, workspace):
    commit(workspace.path, {"work": "work\n"})
    configure(repo.path, "[hooks]\npreupdate = false")
    with pytest.raises(CommandFailed, match="hook"):
        workspaces.merge(workspace)
    assert repo.leftovers() == []
    assert workspaces.status(workspace).holds_work


def test_long_histories_are_copied_both_ways(repo, workspaces, workspace):
    script = "for n in range(40): open(NAME, 'a').write('x'); hg.commit(b'Step', addremove=True)"
    for folder in (repo.path, workspace.path):
        start = f"import hglib; hg = hglib.open(b'.'); NAME = {folder.name!r}"
        sh(sys.executable, "-c", f"{start}\n{script}", cwd=folder)
    workspaces.merge(workspace)
    assert len(repo.hg("log", "-r", "::. and draft()", "-T.")) == 81
    assert repo.leftovers() == []


@pytest.mark.parametrize("committed", [False, True])
def test_a_conflict_changes_nothing(repo, workspaces, workspace, committed):
    commit(repo.path, {"README": "ours\n", "same": "ours\n"})
    configure(repo.path, "[merge-patterns]\n** = :other")
    if committed:
        commit(workspace.path, {"fine": "fine\n"})
    write(workspace.path, {"README": "theirs\n", "same": "theirs\n"})
    before = repo.state(), repo.hg("log", "-q"), repo.files(workspace.path)
    with pytest.raises(Conflict) as conflict:
        workspaces.merge(workspace, message="Clash")
    assert conflict.value.files == ["README", "same"]
    assert (repo.state(), repo.hg("log", "-q"), repo.files(workspace.path)) == before


def test_a_file_where_the_other_side_has_a_folder_conflicts(repo, workspaces, workspace):
    commit(repo.path, {"thing/inner": "ours\n"})
    commit(workspace.path, {"thing": "theirs\n"})
    with pytest.raises(Conflict, match="thing"):
        workspaces.merge(workspace)


def test_the_users_ignored_file_is_not_overwritten(repo, workspaces, workspace):
    write(repo.path, {"notes.db": "the user's\n"})
    commit(workspace.path, {"notes.db": "theirs\n"})
    with pytest.raises(Conflict, match=r"notes\.db"):
        workspaces.merge(workspace)


def test_a_kill_during_a_merge_loses_no_edit(repo, workspaces, workspace, tmp_path):
    commit(workspace.path, {"work": "work\n"})
    write(repo.path, {"README": "the user's\n"})
    waiting, go = tmp_path / "waiting", tmp_path / "go"
    wait = f"touch {waiting}; for i in $(seq 600); do test -e {go} && break; sleep 0.1; done"
    configure(repo.path, f"[hooks]\npreupdate = {wait}")
    with subprocess.Popen([WORKPEN, "merge", "agent"], cwd=repo.path) as merging:
        eventually(waiting.exists)
        os.kill(merging.pid, signal.SIGKILL)
    go.touch()
    workspaces.merge(workspace)
    assert repo.hg("status") == "M README"
    assert repo.hg("log", "-r", ".", "-T", "{phase}") == "draft"
    assert (repo.path / "README").read_text() == "the user's\n"
    assert (repo.path / "work").exists()


def test_diff_and_merge_never_reach_through_a_link(repo, workspaces, workspace, tmp_path):
    write(tmp_path, {"outside/guide.txt": "precious\n"})
    (workspace.path / "link").symlink_to(tmp_path / "outside")
    hg(workspace.path, "commit", "--addremove", "-m", "Link")
    (workspace.path / "link").unlink()
    write(workspace.path, {"link/guide.txt": "inside\n"})
    shutil.rmtree(workspace.path / "docs")
    (workspace.path / "docs").symlink_to(tmp_path / "outside")
    shown = {change.path for change in workspaces.diff(workspace).files}
    assert shown == {"docs", "docs/guide.txt", "link/guide.txt"}
    workspaces.merge(workspace, message="Swap")
    assert repo.files(repo.path) == repo.files(workspace.path)
    assert (tmp_path / "outside/guide.txt").read_text() == "precious\n"


def test_diff_keeps_the_workspaces_commits_during_a_merge(repo, workspaces, workspace):
    older = commit(repo.path, {"theirs": "theirs\n"})
    commit(workspace.path, {"ours": "ours\n"})
    hg(workspace.path, "pull", repo.path)
    hg(workspace.path, "merge", "--rev", older)
    assert b"+ours" in workspaces.diff(workspace).patch


def test_merge_names_the_commit_that_the_workspace_has_left(repo, workspaces, workspace):
    left = commit(workspace.path, {"work": "work\n"})
    hg(workspace.path, "update", "--rev", ".^")
    with pytest.raises(Refused, match=f"hg update {left[:12]}"):
        workspaces.merge(workspace)
    hg(workspace.path, "update", left)
    workspaces.merge(workspace)
    assert "nothing to merge" in workspaces.merge(workspace)


@pytest.mark.parametrize("diverged", [False, True])
def test_a_squash_takes_in_nobody_elses_commits(repo, workspaces, diverged):
    theirs = repo.advance({"theirs": "a colleague's\n"})
    workspace = workspaces.create("agent")
    if diverged:
        commit(repo.path, {"mine": "mine\n"})
    write(workspace.path, {"work": "work\n"})
    workspaces.merge(workspace, message="All", squash=True)
    assert repo.hg("log", "-r", ".", "-T", "{desc} {files}") == "All work"
    assert repo.hg("log", "-r", f"{theirs} and ::.", "-T", "{phase}") == "public"
    assert repo.leftovers() == []


def test_hooks_for_pushes_and_pulls_do_not_run_for_a_merge(repo, workspaces, workspace):
    commit(workspace.path, {"work": "work\n"})
    commit(repo.path, {"mine": "mine\n"})
    configure(repo.path, "[hooks]\npreoutgoing = false\nprechangegroup = false")
    workspaces.merge(workspace)
    assert (repo.path / "work").exists()


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_commit_hooks_hold_and_see_the_whole_result(repo, workspaces, workspace, tmp_path, how):
    commit(workspace.path, {"work": "work\n"})
    commit(repo.path, {"mine": "mine\n"})
    whole = "test -e work -a -e mine -a -e src/deep/util.txt"
    hooks = f"precommit = {whole}\npretxncommit = test -e {tmp_path}/allowed"
    configure(repo.path, f"[hooks]\n{hooks}\ncommit = echo $HG_NODE >> {tmp_path}/told")
    options, before = {how: True} if how != "merge" else {}, (repo.state(), repo.store())
    with pytest.raises(CommandFailed, match="pretxncommit"):
        workspaces.merge(workspace, **options)
    assert (repo.state(), repo.store()) == before
    (tmp_path / "allowed").touch()
    merged = workspaces.merge(workspace, **options)
    assert (tmp_path / "told").read_text().split() == [merged.revision]
    assert repo.hg("log", "-r", ".", "-T", "{node} {phase}") == f"{merged.revision} draft"
    assert repo.leftovers() == []
    assert workspaces.status(workspace).landed


def test_a_rebase_keeps_each_commit_and_the_history_linear(repo, workspaces, workspace):
    commit(workspace.path, {"one": "work\n"}, "One")
    write(workspace.path, {"two": "work\n"})
    commit(repo.path, {"mine": "mine\n"}, "Mine")
    workspaces.merge(workspace, rebase=True, message="Two")
    assert repo.hg("log", "-f", "-T", "{desc}{p2.rev} ") == "Two-1 One-1 Mine-1 Begin-1"
    assert workspaces.sweep(merged=True) == [workspace]


@pytest.mark.parametrize("how", ["merge", "squash", "first of two"])
def test_a_backout_among_other_changes_is_noticed(repo, workspaces, workspace, how):
    commit(workspace.path, readme_with({10: "agent"}))
    if how == "first of two":
        commit(workspace.path, {"second": "work\n"})
    else:
        commit(repo.path, readme_with({2: "before"}))
    workspaces.merge(workspace, squash=how == "squash")
    landed = repo.files(repo.path)
    before = repo.hg("log", "-r", "p1(.)", "-T", "{node}")
    undone = {"merge": ("--parent", before, "."), "squash": (".",), "first of two": (".^",)}[how]
    repo.hg("backout", "-m", "Back out", *undone)
    assert not workspaces.status(workspace).landed
    assert workspaces.merge(workspace).files == ["README"]
    assert repo.files(repo.path) == landed
    assert workspaces.status(workspace).landed


def test_renaming_what_has_landed_is_no_backout(repo, workspaces, workspace):
    commit(workspace.path, {"new": "work\n"})
    workspaces.merge(workspace)
    repo.hg("move", "new", "better")
    repo.hg("commit", "-m", "Rename")
    assert workspaces.status(workspace).landed
    assert workspaces.merge(workspace).outcome == "nothing"


def test_a_change_against_a_deletion_conflicts_between_workspaces_too(repo, workspaces, workspace):
    write(workspace.path, {"README": "changed\n"})
    (workspaces.create("deleter").path / "README").unlink()
    mover = workspaces.create("mover")
    hg(mover.path, "move", "README", "docs/README")
    assert workspaces.conflicts() == [("agent", "deleter", ["README"])]


def test_a_flag_that_hg_cannot_merge_is_a_conflict(repo, workspaces, workspace):
    commit(repo.path, {"script": "same\n"})
    write(workspace.path, {"script": "same\n"})
    (workspace.path / "script").chmod(0o755)
    with pytest.raises(Conflict, match="script"):
        workspaces.merge(workspace, message="Script")


def test_two_workspaces_merged_into_each_other_both_hold_their_work(workspaces, workspace):
    other = workspaces.create("other")
    commit(workspace.path, {"one": "work\n"})
    workspaces.merge(workspace, into=other)
    assert not workspaces.status(workspace).holds_work
    commit(other.path, {"two": "work\n"})
    workspaces.merge(other, into=workspace)
    assert [workspaces.status(it).holds_work for it in (workspace, other)] == [True, True]


def test_files_beyond_the_sparse_rules_land_too(repo, workspaces):
    path = workspaces.create("thin", sparse=["src/deep"]).path
    files = {"docs/new.txt": "new\n", "docs/guide.txt": "rewritten\n"}
    write(path, files)
    commit(repo.path, {"docs/mine.txt": "mine\n"})
    workspaces.sync("thin")
    assert workspaces.merge("thin", message="Docs").files == sorted(files)
    assert {name: (repo.path / name).read_text() for name in files} == files


def test_reading_from_another_filesystem_leaves_nothing(repo, workspaces, workspace, monkeypatch):
    if not os.access("/dev/shm", os.W_OK):
        pytest.skip("there is no second filesystem")
    commit(repo.path, {"README": "ours\n"})
    write(workspace.path, {"README": "theirs\n"})
    state = repo.path / ".hg/workpen/backends/hg"
    before = set(state.iterdir())
    write(state, {f"reading-{sh('sh', '-c', 'echo $$')}-killed/file": ""})
    monkeypatch.setattr("tempfile.tempdir", "/dev/shm")
    assert workspaces.status(workspace).conflicts == ["README"]
    assert set(state.iterdir()) == before
