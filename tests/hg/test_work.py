import pytest

from support.hg import commit, configure, hg, init
from support.shell import write
from workpen import WouldLoseWork
from workpen.testing import FILES


@pytest.fixture
def workspace(workspaces):
    return workspaces.create("agent")


@pytest.fixture
def held(workspaces, workspace):
    return lambda: sorted((work.kind, work.subject) for work in workspaces.status(workspace).work)


def test_no_setting_hides_a_file(repo, workspace, held, monkeypatch):
    configure(repo.path, "[defaults]\nstatus = -q\n[alias]\nstatus = root\n[ui]\nquiet = true")
    configure(repo.path, "[commands]\nstatus.terse = u\nstatus.relative = true")
    monkeypatch.setenv("HGPLAINEXCEPT", "alias,commands")
    write(workspace.path, {"new/a": "", "new/\udcff": "", "node_modules/x/y": ""})
    assert held() == [("untracked", "new/a"), ("untracked", "new/\udcff")]


def test_what_hg_keeps_beside_the_history_is_work(workspace, held):
    hg(workspace.path, "tag", "--local", "mark")
    mq = ("--config", "extensions.mq=")
    hg(workspace.path, *mq, "qnew", "idea")
    hg(workspace.path, *mq, "qpop")
    commit(workspace.path, {"stripped": "work\n"})
    hg(workspace.path, "debugstrip", ".")
    (stripped, tag, patch) = held()
    assert stripped[1].startswith("stripped into .hg/strip-backup/")
    assert (tag, patch) == (("commit", "the local tag mark"), ("shelf", "the mq patch idea"))


def test_unfinished_operations_are_work(repo, workspace, held):
    theirs = commit(repo.path, {"README": "theirs\n"})
    commit(workspace.path, {"README": "ours\n"})
    hg(workspace.path, "pull", repo.path)
    hg(workspace.path, "merge", "--tool", ":local", theirs)
    assert ("operation", "a merge") in held()
    hg(workspace.path, "merge", "--abort")
    hg(workspace.path, "graft", "--tool", ":fail", theirs, check=False)
    assert ("operation", "a graft") in held()


def test_a_nested_repository_is_work_unless_its_folder_is_ignored(workspace, held):
    init(workspace.path / "src/new/inner")
    init(workspace.path / "node_modules/dependency")
    assert held() == [("untracked", "src/new/inner")]


def test_a_file_beyond_the_sparse_rules_is_work(workspaces):
    workspace = workspaces.create("thin", sparse=["src/deep"])
    write(workspace.path, {"docs/new.txt": "work\n", "docs/cache.db": ""})
    assert [work.subject for work in workspaces.status(workspace).work] == ["docs/new.txt"]


@pytest.mark.parametrize("evolution", ["", "all"])
def test_only_the_last_version_of_a_rewritten_commit_counts(repo, workspace, held, evolution):
    configure(repo.path, f"[experimental]\nevolution = {evolution}\n[extensions]\nrebase =")
    commit(workspace.path, {"work": "first\n"}, "First")
    hg(workspace.path, "commit", "--amend", "-m", "Second")
    theirs = commit(repo.path, {"theirs": "theirs\n"})
    hg(workspace.path, "pull", repo.path)
    hg(workspace.path, "rebase", "-d", theirs)
    assert [subject.split()[1] for _, subject in held()] == ["Second"]


def test_commits_on_another_bookmark_are_work_even_if_the_branch_is_kept(workspaces, workspace):
    hg(workspace.path, "bookmark", "feature")
    commit(workspace.path, {"work": "work\n"})
    with pytest.raises(WouldLoseWork):
        workspaces.remove(workspace, keep_branch=True)


def test_commits_that_the_user_has_pulled_are_not_work(repo, workspace, held):
    hg(workspace.path, "bookmark", "feature")
    commit(workspace.path, {"work": "work\n"})
    hg(workspace.path, "phase", "--draft", ".")
    repo.hg("pull", workspace.path)
    assert (held(), repo.hg("log", "-r", "feature", "-T", "{phase}")) == ([], "draft")


def test_two_workspaces_on_one_commit_both_hold_it(workspaces, workspace):
    follower = workspaces.create("follower", base=commit(workspace.path, {"work": "work\n"}))
    for holder in (workspace, follower):
        assert [work.kind for work in workspaces.status(holder).work] == ["commit"]


def test_a_draft_that_was_pushed_does_not_block(repo, workspaces, workspace, held):
    configure(repo.path.with_name("remote"), "[phases]\npublish = false")
    commit(workspace.path, {"work": "work\n"})
    hg(workspace.path, "phase", "--draft", ".")
    assert held()
    hg(workspace.path, "push", "--bookmark", ".")
    assert (held(), workspaces.status(workspace).landed) == ([], False)


def test_a_squash_by_somebody_else_counts_as_landed(repo, workspaces, workspace, held):
    commit(workspace.path, {"work": "first\n"})
    commit(workspace.path, {"work": "second\n", "README": FILES["README"] + "end\n"})
    commit(repo.path, {"README": "start\n" + FILES["README"]})
    commit(repo.path, {"work": "second\n", "README": "start\n" + FILES["README"] + "end\n"})
    commit(repo.path, {"work": "changed again\n"})
    assert (held(), workspaces.status(workspace).landed) == ([], True)

    configure(repo.path, "[diff]\nignorews = true")
    commit(workspace.path, {"work": "  second\n"})
    assert held()


def test_a_restore_outlasts_a_strip(repo, workspaces):
    base = commit(repo.path, {"draft": "mine\n"})
    workspace = workspaces.create("agent", base="head")
    node = commit(workspace.path, {"work": "work\n"})
    workspaces.remove(workspace, force=True)
    repo.hg("debugstrip", "--no-backup", base)
    restored = workspaces.restore("agent")
    facts = hg(restored.path, "log", "-r", ".", "-T", "{node} {phase} {activebookmark}")
    assert facts == f"{node} secret worktree-agent"
    hg(restored.path, "verify")


def test_a_restore_leaves_a_newer_bookmark_of_its_name_alone(repo, workspaces, workspace):
    node = commit(workspace.path, {"work": "work\n"})
    workspaces.remove(workspace, force=True)
    theirs = commit(repo.path, {"theirs": "theirs\n"})
    repo.hg("bookmark", "--inactive", "worktree-agent")
    restored = workspaces.restore("agent")
    marks = ("bookmarks", "-T", "{bookmark} {node}")
    assert repo.hg(*marks) == f"worktree-agent {theirs}"
    assert hg(restored.path, *marks) == f"worktree-agent-{restored.id} {node}"


def test_shedding_relies_only_on_the_workspaces_own_history(repo):
    workspaces = repo.open(trash_max_size="1B")
    base = commit(repo.path, {"draft": "mine\n"})
    workspace = workspaces.create("bulky", base="head")
    commit(workspace.path, {"src/app.txt": "committed\n"})
    write(workspace.path, {"README": "edited\n"})
    files = repo.files(workspace.path)
    workspaces.remove(workspace, force=True)
    workspaces.sweep()
    (entry,) = workspaces.trash()
    assert sorted(repo.files(entry.files)) == ["README"]
    repo.hg("debugstrip", "--no-backup", base)
    assert repo.files(workspaces.restore("bulky").path) == files


def test_large_files_stay_off_their_server_until_a_push(repo, workspaces, tmp_path):
    server = tmp_path / "large-files"
    settings = f"track = **.bin\nurl = {server.as_uri()}"
    configure(repo.path, f"[extensions]\nlfs =\n[lfs]\n{settings}")
    configure(repo.path, "[experimental]\nlfs.disableusercache = true")
    commit(workspaces.create("agent").path, {"art.bin": "private\n"})
    workspaces.remove("agent", keep_branch=True)
    workspaces.merge(workspaces.create("agent", reuse=True))
    assert (repo.path / "art.bin").read_text() == "private\n"
    assert list(server.rglob("*")) == []


def test_merely_catching_up_is_not_landing(repo, workspaces, workspace):
    commit(repo.path, {"theirs": "theirs\n"})
    hg(workspace.path, "pull", "--update", repo.path)
    assert (workspace.path / "theirs").exists()
    status = workspaces.status(workspace)
    assert (status.holds_work, status.landed) == (False, False)
