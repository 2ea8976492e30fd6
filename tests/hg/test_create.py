import errno
import os
import shutil
import subprocess
import sys

import pytest

from support.hg import HgCheckout, commit, configure, hg, init
from support.shell import eventually, sh, write
from workpen import BackendUnavailable, NameTaken, UsageError, WorkpenError, Workspaces


def test_commits_move_the_bookmark_and_stay_out_of_the_users_store(repo, workspaces):
    before = repo.store()
    workspace = workspaces.create("one")
    node = commit(workspace.path, {"README": "work\n"})
    facts = hg(workspace.path, "log", "-r", "worktree-one", "-T", "{node} {phase}")
    assert facts == f"{node} secret"
    write(workspace.path, {"loose": "work\n"})
    assert workspaces.status(workspace).holds_work
    assert len(workspaces.diff(workspace).files) == 2
    assert workspaces.survey()
    assert workspaces.create("other").base == workspace.base
    workspaces.remove(workspace, keep_branch=True, force=True)
    assert repo.store() == before


@pytest.mark.parametrize("spares", [0, 1])
def test_the_history_is_linked_whatever_its_phases(repo, spares):
    workspaces = repo.open(spares=spares)
    if spares:
        workspaces.warm()
    draft = commit(repo.path, {"draft": "mine\n"})
    write(repo.path, {"private": "mine\n"})
    repo.hg("commit", "--secret", "-Am", "Private")
    repo.hg("bookmark", "private")
    path = workspaces.create("linked", base=draft).path
    revlog = ".hg/store/data/src/app.txt.i"
    assert (path / revlog).samefile(repo.path / revlog)
    assert hg(path, "log", "-T", "{phase}:{bookmarks} ") == "draft:worktree-linked public:"
    hg(path, "verify")
    repo.hg("verify")


@pytest.mark.parametrize("secret", [True, False])
@pytest.mark.parametrize("remote", [True, False])
def test_a_bare_push_sends_nothing_anywhere(repo, secret, remote):
    if not remote:
        (repo.path / ".hg/hgrc").unlink()
    commit(repo.path, {"draft": "not ready\n"})
    workspace = repo.open(hg={"secret": secret}).create("agent", base="head")
    commit(workspace.path, {"work": "work\n"})
    before = repo.store()
    hg(workspace.path, "push", check=False)
    assert (hg(repo.url, "log", "-T", "{rev}"), repo.store()) == ("0", before)


def test_a_create_waits_for_the_users_transaction(repo, workspaces, tmp_path):
    began = tmp_path / "began"
    write(repo.path, {"README": "rejected\n"})
    reject = f"--config=hooks.pretxncommit=touch {began}; sleep 3; false"
    with subprocess.Popen(["hg", "commit", "-qm", "No", reject], cwd=repo.path):
        eventually(began.exists)
        workspace = workspaces.create("patient")
    assert hg(workspace.path, "log", "-T", "{rev}") == "0"
    hg(workspace.path, "verify")


def test_an_interrupted_transaction_is_not_copied(repo, workspaces):
    write(repo.path, {"README": "half\n"})
    repo.hg("commit", "-m", "No", "--config=hooks.pretxncommit=exec kill -9 $PPID", check=False)
    with pytest.raises(WorkpenError, match="hg recover"):
        workspaces.create("early")


def test_another_workspaces_work_can_be_the_base(repo, workspaces):
    first = workspaces.create("first")
    node = commit(first.path, {"work": "work\n"})
    inside = Workspaces(first.path).create("inside", base="head")
    named = workspaces.create("named", base=first.branch)
    workspaces.remove(first, keep_branch=True)
    kept = workspaces.create("kept", base=first.branch)
    for workspace in (inside, named, kept):
        assert (workspace.base, (workspace.path / "work").exists()) == (node, True)
        assert [work.kind for work in workspaces.status(workspace).work] == ["commit"]
    assert repo.hg("log", "-T", "{rev}") == "0"


def test_a_linked_folder_is_never_committed(repo):
    write(repo.path, {"deps (1)/a": "", "src/vendor/a": "", "src/only-as-folder/a": ""})
    commit(repo.path, {".hgignore": "^src/only-as-folder/\n"})
    links = ["deps (1)", "src/vendor", "src/only-as-folder"]
    workspace = repo.open().create("linked", base="head", symlink=links)
    write(workspace.path, {"vendor": "work\n"})
    hg(workspace.path, "commit", "-Am", "All")
    assert hg(workspace.path, "log", "-r", ".", "-T", "{files}") == "vendor"
    assert "? src/vendor/a" in repo.hg("status")


def test_secrecy_can_be_switched_off(repo):
    write(repo.path, {".workpen.toml": "[hg]\nsecret = false\n"})
    workspace = repo.open().create("open")
    commit(workspace.path, {"one": "work\n"})
    assert hg(workspace.path, "log", "-r", ".", "-T", "{phase}") == "draft"


def test_a_base_must_be_one_commit(workspaces):
    for base in ("nonsense", "wdir()", "null", "0 + null"):
        with pytest.raises(UsageError):
            workspaces.create("bad", base=base)
    assert list(workspaces) == []


def test_a_kept_bookmark_is_picked_up_and_never_reset(repo, workspaces):
    node = commit(workspaces.create("kept").path, {"kept": "work\n"})
    workspaces.remove("kept", keep_branch=True)
    with pytest.raises(NameTaken, match="--reuse"):
        workspaces.create("kept")
    again = workspaces.create("kept", reuse=True)
    assert again.base == node
    assert [change.path for change in workspaces.diff(again).files] == ["kept"]
    assert workspaces.status(again).holds_work

    newer = commit(again.path, {"kept": "more\n"})
    workspaces.remove(again, keep_branch=True)
    workspaces.empty_trash()
    last = workspaces.create("kept", reuse=True)
    shutil.rmtree(last.path)
    assert len(workspaces.status(last).work) == 2
    workspaces.remove(last, force=True)
    assert repo.leftovers() == []
    workspaces.restore(last)
    assert workspaces.create("on-top", base=last.branch).base == newer


def test_the_users_own_bookmark_outlives_a_workspace_on_it(repo, workspaces):
    repo.hg("bookmark", "--inactive", "worktree-theirs")
    workspaces.remove(workspaces.create("theirs", reuse=True), force=True)
    assert repo.leftovers() == ["worktree-theirs"]


def test_a_main_checkout_that_is_a_share_lends_its_settings(repo, tmp_path):
    mine = tmp_path / "mine"
    repo.hg("--config", "extensions.share=", "share", ".", mine)
    write(mine, {".hg/private-ignore": "syntax: glob\n*.log\n"})
    configure(mine, "[ui]\nignore.mine = .hg/private-ignore\n[paths]\ndefault = ../remote")
    newer = repo.advance({"README": "newer\n"})
    workspaces = Workspaces(mine)
    workspace = workspaces.create("second-hand")
    assert (workspaces.source, workspace.base) == (mine, newer)
    assert hg(workspace.path, "paths", "default") == repo.url

    write(workspace.path, {"run.log": "noise\n"})
    assert not workspaces.status(workspace).holds_work
    commit(workspace.path, {"work": "work\n"})
    assert [work.kind for work in workspaces.status(workspace).work] == ["commit"]


def test_a_repository_from_before_share_safe_passes_on_its_hooks(tmp_path):
    init(tmp_path / "new")
    hg(tmp_path, "clone", "--pull", "--config", "format.use-share-safe=no", "new", "old")
    configure(tmp_path / "old", "[hooks]\nupdate = touch hooked.db")
    assert (Workspaces(tmp_path / "old").create("hooked").path / "hooked.db").exists()


def test_update_hooks_run_for_the_workspace_and_not_for_its_spare(repo, workspaces, tmp_path):
    configure(repo.path, f"[hooks]\nupdate.log = pwd >> {tmp_path}/ran")
    workspaces.warm()
    assert not (tmp_path / "ran").exists()
    workspace = workspaces.create("warm")
    assert (tmp_path / "ran").read_text() == f"{workspace.path}\n"
    assert hg(workspace.path, "log", "-r", ".", "-T", "{activebookmark}") == "worktree-warm"


def test_a_spare_from_under_other_line_endings_is_not_used(repo, workspaces):
    configure(repo.path, "[extensions]\neol =")
    workspaces.warm()
    repo.advance({".hgeol": "[patterns]\n**.txt = CRLF\n"})
    assert (workspaces.create("dos").path / "src/app.txt").read_bytes() == b"app\r\n"


def test_a_create_from_a_spare_and_a_remove_each_start_hg_once(workspaces, monkeypatch):
    workspaces.warm()
    started, start = [], subprocess.Popen.__init__

    def counted(self, argv, **options):
        started.append(argv[0])
        start(self, argv, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", counted)
    workspaces.remove(workspaces.create("quick"))
    assert started == ["hg", "hg"]


def test_workspaces_follow_a_repository_that_moves(repo, workspaces, tmp_path):
    workspace = workspaces.create("follower")
    commit(workspace.path, {"work": "work\n"})
    moved = repo.path.rename(tmp_path / "moved")
    assert [work.kind for work in Workspaces(moved).status("follower").work] == ["commit"]
    assert hg(workspace.path, "paths", "default") == repo.url
    configure(moved, "[ui]\nusername = Moved")
    assert hg(workspace.path, "config", "ui.username") == "Moved"


def test_a_nested_workspace_leads_back_even_without_its_hg_folder(repo):
    workspaces = repo.open(root=".claude/worktrees")
    workspace = workspaces.create("nested")
    assert Workspaces(workspace.path / "src").source == repo.path
    before = repo.state()
    shutil.rmtree(workspace.path / ".hg")
    assert [work.kind for work in workspaces.status(workspace).work] == ["unknown"]
    workspaces.remove(workspace, force=True)
    assert (repo.state(), repo.leftovers()) == (before, [])


def test_signs_that_hg_reads_in_a_path_are_taken_literally(tmp_path):
    repo = HgCheckout.make(tmp_path)
    workspaces = repo.open(root=tmp_path / "a#b 100%")
    workspace = workspaces.create("odd")
    assert repo.files(workspace.path) == repo.files(repo.path)
    assert not workspaces.status(workspace).holds_work


def test_what_is_missing_is_named(repo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.devnull)
        with pytest.raises(BackendUnavailable, match="hg is not on PATH"):
            repo.open().create("none")
    monkeypatch.setitem(sys.modules, "hglib", None)
    with pytest.raises(BackendUnavailable, match=r"pip install 'workpen\[hg\]'"):
        repo.open().create("none")


def test_detection_does_not_load_hglib():
    loaded = sh(sys.executable, "-c", "import sys, workpen_backends.hg; print(*sys.modules)")
    assert {"hglib", "workpen_backends.hg.delivery"}.isdisjoint(loaded.split())


def test_a_bookmark_that_appears_during_a_create_is_left_alone(repo, workspaces):
    configure(repo.path, f"[hooks]\nupdate = hg -R {repo.path} bookmark -i worktree-late")
    workspaces.remove(workspaces.create("late"))
    assert repo.leftovers() == ["worktree-late"]


def test_where_links_are_not_possible_the_history_is_copied(repo, workspaces, monkeypatch):
    def refuse(source, target, **options):
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    monkeypatch.setattr(os, "link", refuse)
    workspaces.warm()
    newer = commit(repo.path, {"README": "newer\n"})
    path = workspaces.create("copied", base="head").path
    assert not (path / ".hg/store/00changelog.i").samefile(repo.path / ".hg/store/00changelog.i")
    assert hg(path, "log", "-r", ".", "-T", "{node}") == newer
    hg(path, "verify")


def test_large_files_come_along_and_go_back(repo, workspaces, tmp_path):
    def empty_the_users_cache():
        shutil.rmtree(tmp_path / "cache")

    configure(repo.path, f"[extensions]\nlargefiles =\n[largefiles]\nusercache = {tmp_path}/cache")
    write(repo.path, {"art.psd": "mine\n"})
    repo.hg("add", "--large", "art.psd")
    repo.hg("commit", "-m", "Art")
    empty_the_users_cache()
    workspace = workspaces.create("artist", base="head")
    assert (workspace.path / "art.psd").read_text() == "mine\n"
    write(workspace.path, {"art.psd": "theirs\n"})
    hg(workspace.path, "commit", "-m", "More art")
    empty_the_users_cache()
    workspaces.merge(workspace)
    assert (repo.path / "art.psd").read_text() == "theirs\n"
