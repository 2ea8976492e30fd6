import shutil

import pytest

from support.hg import commit, configure, hg, init
from support.shell import write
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


def test_what_a_share_keeps_to_itself_is_work(workspace, held):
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
    hg(workspace.path, "rebase", "-d", commit(repo.path, {"theirs": "theirs\n"}))
    assert [subject.split()[1] for _, subject in held()] == ["Second"]


def test_commits_that_another_bookmark_holds_are_left_alone(repo, workspaces, workspace):
    hg(workspace.path, "bookmark", "feature")
    commit(workspace.path, {"work": "work\n"})
    workspaces.remove(workspace)
    assert repo.leftovers() == ["feature"]


def test_the_last_of_two_workspaces_on_one_commit_holds_it(repo, workspaces, workspace):
    follower = workspaces.create("follower", base=commit(workspace.path, {"work": "work\n"}))
    workspaces.remove(workspace)
    assert [work.kind for work in workspaces.status(follower).work] == ["commit"]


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


def test_commits_block_even_when_the_folder_is_gone(workspace, held):
    commit(workspace.path, {"work": "work\n"})
    shutil.rmtree(workspace.path)
    assert [kind for kind, _ in held()] == ["commit"]


@pytest.mark.parametrize(
    "damage", [lambda text: b"", lambda text: text[:-9], lambda text: b"1" + text[1:]]
)
def test_a_journal_that_cannot_be_read_is_unknown(repo, workspaces, workspace, held, damage):
    hg(workspace.path, "bookmark", "--inactive")
    node = commit(workspace.path, {"nameless": "work\n"})
    hg(workspace.path, "update", workspace.branch)
    journal = workspace.path / ".hg/namejournal"
    journal.write_bytes(damage(journal.read_bytes()))
    assert [kind for kind, _ in held()] == ["unknown"]
    workspaces.remove(workspace, force=True)
    repo.hg("debugstrip", "--no-backup", node)
    assert hg(workspaces.restore("agent").path, "cat", "--rev", node, "nameless") == "work"


def test_a_restore_outlasts_a_strip(repo, workspaces, workspace):
    node = commit(workspace.path, {"work": "work\n"})
    workspaces.remove(workspace, force=True)
    repo.hg("debugstrip", "--no-backup", node)
    restored = workspaces.restore("agent")
    facts = hg(restored.path, "log", "-r", ".", "-T", "{node} {phase} {activebookmark}")
    assert facts == f"{node} secret worktree-agent"


def test_a_restore_leaves_a_newer_bookmark_of_its_name_alone(repo, workspaces, workspace):
    node = commit(workspace.path, {"work": "work\n"})
    workspaces.remove(workspace, force=True)
    repo.hg("bookmark", "--inactive", "worktree-agent")
    restored = workspaces.restore("agent")
    marks = repo.hg("bookmarks", "-T", "{bookmark} {node} ").split()
    assert marks == ["worktree-agent", workspace.base, restored.branch, node]


def test_shedding_relies_only_on_public_commits(repo):
    workspaces = repo.open(trash_max_size="1B")
    workspace = workspaces.create("bulky")
    commit(workspace.path, {"src/app.txt": "secret, so it could be stripped\n"})
    workspaces.remove(workspace, force=True)
    workspaces.sweep()
    (entry,) = workspaces.trash()
    assert sorted(repo.files(entry.files)) == ["src/app.txt"]


def test_merely_catching_up_is_not_landing(repo, workspaces, workspace):
    hg(workspace.path, "update", commit(repo.path, {"theirs": "theirs\n"}))
    status = workspaces.status(workspace)
    assert (status.holds_work, status.landed) == (False, False)
