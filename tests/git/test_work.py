"""What counts as work in a git workspace, and what must not."""

import os
import shutil

import pytest

from support.git import commit, git, init
from support.shell import WORKPEN, sh, write
from workpen import WouldLoseWork


def reflog_only(path):
    git(path, "switch", "-q", "--detach")
    commit(path, {"lost": "x"})
    git(path, "switch", "-q", "-")


def reset_away(path):
    commit(path, {"lost": "x"})
    git(path, "reset", "-q", "--hard", "HEAD~")


def worktree_ref(path):
    lone = git(path, "commit-tree", "-m", "Lone", "HEAD:src")
    git(path, "update-ref", "refs/worktree/keep", lone)


def paused_rebase(path):
    editor = os.environ | {"GIT_SEQUENCE_EDITOR": "echo break >"}
    write(path, {"README": "stashed by the rebase\n"})
    git(path, "rebase", "-qi", "--autostash", "HEAD", env=editor)


def empty_merge(path):
    other = git(path, "commit-tree", "-m", "Other", "-p", "HEAD", "HEAD^{tree}")
    git(path, "merge", "-q", "--no-ff", "--no-commit", other)


def hidden_untracked(path):
    git(path, "config", "status.showUntrackedFiles", "no")
    write(path, {"new": "x"})


def flagged(flag):
    def make(path):
        git(path, "update-index", flag, "README")
        write(path, {"README": "hidden\n"})

    return make


def ignore_stat(path):
    git(path, "config", "core.ignoreStat", "true")
    os.remove(path / "README")
    git(path, "checkout", "-q", "README")
    write(path, {"README": "hidden\n"})


def cancelling_commits(path):
    commit(path, {"idea": "x"})
    git(path, "revert", "--no-edit", "HEAD")


def on_our_branch_then_away(path):
    commit(path, {"ours": "x"})
    git(path, "switch", "-qc", "elsewhere", "main")


def stashed(path, *switch):
    if switch:
        git(path, "switch", "-q", *switch)
    write(path, {"README": "stashed\n"})
    git(path, "stash", "-q")


BLOCKING = {
    "reflog only": (reflog_only, "commit"),
    "reset away": (reset_away, "commit"),
    "refs/worktree": (worktree_ref, "commit"),
    "commits that cancel out": (cancelling_commits, "commit"),
    "our branch, left behind": (on_our_branch_then_away, "commit"),
    "paused rebase": (paused_rebase, "operation"),
    "merge with an unchanged tree": (empty_merge, "operation"),
    "showUntrackedFiles=no": (hidden_untracked, "untracked"),
    "assume-unchanged": (flagged("--assume-unchanged"), "changed"),
    "skip-worktree": (flagged("--skip-worktree"), "changed"),
    "core.ignoreStat": (ignore_stat, "changed"),
    "nested repository": (lambda path: init(path / "nested"), "untracked"),
    "ignored repository": (lambda path: init(path / "build"), "commit"),
    "repository in a tracked folder": (
        lambda path: init(path / "docs", files={"guide.txt": "guide\n"}),
        "commit",
    ),
    "the user's lock": (lambda path: git(path, "worktree", "lock", "."), "lock"),
    "stash": (stashed, "shelf"),
    "stash on another branch": (lambda path: stashed(path, "--create", "side"), "shelf"),
    "stash on no branch": (lambda path: stashed(path, "--detach"), "shelf"),
    "lost .git file": (lambda path: os.remove(path / ".git"), "unknown"),
}


@pytest.mark.parametrize("case", BLOCKING)
def test_this_blocks(workspaces, case):
    make, kind = BLOCKING[case]
    workspace = workspaces.create("job")
    make(workspace.path)
    with pytest.raises(WouldLoseWork, match="workpen remove --force job") as refusal:
        workspaces.remove(workspace)
    assert {work.kind for work in refusal.value.status.work} == {kind}


@pytest.mark.parametrize("skips_hash", ["false", "true"])
@pytest.mark.parametrize("case", ["assume-unchanged", "skip-worktree"])
def test_a_flag_that_is_set_after_a_status_is_found(repo, workspaces, case, skips_hash):
    repo.git("config", "index.skipHash", skips_hash)
    workspace = workspaces.create("job")
    git(workspace.path, "update-index", "--force-write-index")
    assert not workspaces.status(workspace).holds_work
    BLOCKING[case][0](workspace.path)
    assert [work.subject for work in workspaces.status(workspace).work] == ["README"]


def test_a_repository_is_found_in_each_tracked_folder(repo, workspaces):
    files = ("a/b/c/x", "a/b.c/x", "a/b/y", "a/z", "a\tb/x", "a\tc", "only/folders/here/x", "é\n/x")
    commit(repo.path, dict.fromkeys(files, "x"))
    workspace = workspaces.create("job", base="head")
    assert not workspaces.status(workspace).holds_work
    folders = repo.git("ls-tree", "-rdz", "--name-only", "HEAD").split("\0")[:-1]
    for folder in folders:
        write(workspace.path, {f"{folder}/.git": "damaged"})
    found = {work.subject for work in workspaces.status(workspace).work}
    assert found == {f"{folder}/.git is not a readable repository" for folder in folders}


@pytest.mark.parametrize("case", ["reflog only", "reset away", "refs/worktree"])
def test_lone_commits_are_found_after_a_gc(repo, workspaces, case):
    workspace = workspaces.create("job")
    BLOCKING[case][0](workspace.path)
    before = workspaces.status(workspace).work
    git(workspace.path, "gc", "-q", "--prune=now")
    assert workspaces.status(workspace).work == before != []


def test_a_clean_workspace_takes_few_programs(workspaces, caplog):
    workspace = workspaces.create("job", base="head")
    with caplog.at_level("DEBUG", "workpen"):
        caplog.clear()
        assert workspaces.status(workspace).behind == 0
    assert 0 < caplog.text.count(" ms  git ") <= 3


def same_size_and_time(path):
    before = (path / "src/app.txt").stat()
    git(path, "config", "core.trustCtime", "false")
    write(path, {"src/app.txt": "APP\n"})
    os.utime(path / "src/app.txt", ns=(before.st_atime_ns, before.st_mtime_ns))


def unseen_mode(path):
    git(path, "config", "core.fileMode", "false")
    (path / "README").chmod(0o755)


def stripped_line(path):
    git(path, "config", "filter.strip.clean", "grep -v private")
    write(path.parents[1], {"repo/.git/info/attributes": "README filter=strip\n"})
    with (path / "README").open("a") as file:
        file.write("private\n")
    git(path, "add", "README")


@pytest.mark.parametrize(
    "make",
    [same_size_and_time, unseen_mode, stripped_line, lambda path: init(path / "build/a/deep")],
)
def test_what_status_cannot_see_comes_back_even_from_a_full_trash(repo, make):
    workspaces = repo.open(trash_max_size="0")
    workspace = workspaces.create("job")
    make(workspace.path)
    files = repo.files(workspace.path)
    workspaces.remove(workspace, force=True)
    workspaces.sweep()
    assert repo.files(workspaces.restore("job").path) == files


def amended(repo, path):
    commit(path, {"draft": "one"})
    write(path, {"draft": "two"})
    git(path, "commit", "-qa", "--amend", "-m", "Final")
    git(path, "push", "-q", "origin", "HEAD")


def rebased(repo, path):
    commit(path, {"mine": "x"})
    commit(repo.path, {"theirs": "x"})
    git(path, "rebase", "-q", "main")
    git(path, "push", "-q", "origin", "HEAD")


def squashed(repo, path):
    commit(path, {"README": "one\n"})
    commit(path, {"README": "two\n", "more": "x"})
    commit(repo.path, {"unrelated": "x"})
    repo.git("merge", "-q", "--squash", "worktree-job")
    repo.git("commit", "-qm", "Squashed")


def squashed_and_changed_since(repo, path):
    squashed(repo, path)
    commit(repo.path, {"README": "three\n"})


def squashed_on_the_remote(repo, path):
    commit(path, {"feature": "x"})
    repo.advance({"feature": "x", "other": "y"})
    repo.git("fetch", "-q")


def recommitted(repo, path):
    commit(path, {"draft": "one"})
    git(path, "reset", "-q", "--soft", "HEAD~")
    commit(path, {"draft": "two"})
    repo.git("merge", "-q", "worktree-job")


def only_visited(repo, path):
    git(path, "switch", "-q", "--detach", repo.git("commit-tree", "-m", "Theirs", "HEAD:src"))
    git(path, "switch", "-q", "-")


def inner_worktree(repo, path):
    commit(repo.path, {"unpushed": "x"})
    git(path, "worktree", "add", "-q", "--detach", "build", "main")


def tagged(repo, path):
    commit(path, {"kept": "x"})
    git(path, "tag", "keep")


def base_rewritten(repo, path):
    repo.git("commit", "-q", "--amend", "-m", "Rewritten")
    repo.git("push", "-qf")


def ignored(repo, path):
    write(path, {"build/out.o": "x", "node_modules/p/index.js": "x", ".env": "x"})


def unedited_flags(repo, path):
    git(path, "update-index", "--assume-unchanged", "README")
    git(path, "update-index", "--skip-worktree", "src/app.txt")


@pytest.mark.parametrize(
    "make",
    [
        *(amended, rebased, squashed, squashed_and_changed_since, squashed_on_the_remote),
        *(recommitted, only_visited, inner_worktree),
        *(tagged, base_rewritten, ignored, unedited_flags),
    ],
)
def test_this_does_not_block(repo, workspaces, make):
    make(repo, workspaces.create("job").path)
    workspaces.remove("job")
    assert repo.git("branch", "--list", "worktree-job") == ""


def test_an_untouched_checkout_is_clean_whatever_hooks_and_attributes_do(repo, workspaces):
    commit(repo.path, {"dos": "line\r\n"})
    write(repo.path, {".git/info/attributes": "dos text eol=lf"})
    workspace = workspaces.create(base="head")
    os.utime(workspace.path / "dos", (1, 1))
    assert git(workspace.path, "status", "--porcelain") == "M dos"
    assert not workspaces.status(workspace).holds_work
    write(repo.path, {".git/hooks/post-checkout": "touch generated"})
    (repo.path / ".git/hooks/post-checkout").chmod(0o755)
    assert not workspaces.status(workspaces.create()).holds_work


def test_a_stash_is_the_work_of_the_workspace_that_made_it(repo, workspaces):
    one, other = workspaces.create("one"), workspaces.create("other")
    for folder in (one.path, repo.path):
        stashed(folder)
    stashed(repo.path, "--detach")
    assert [len(workspaces.status(it).work) for it in (one, other)] == [1, 0]
    git(one.path, "stash", "drop", "stash@{2}")
    assert not workspaces.status(one).holds_work


def test_a_stash_is_found_after_the_branch_was_renamed(workspaces):
    path = workspaces.create("job").path
    git(path, "branch", "-m", "feature")
    stashed(path)
    assert [work.kind for work in workspaces.status("job").work] == ["shelf"]


def test_a_folder_that_cannot_be_read_is_work(repo, workspaces):
    path = workspaces.create("job").path
    write(path, {"private/notes": "x"})
    (path / "private").chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    said = sh(*as_a_user, WORKPEN, "status", "job", cwd=repo.path)
    (path / "private").chmod(0o700)
    assert "could not be determined" in said


def test_an_abandoned_commit_is_found_with_reflogs_turned_off(repo, workspaces):
    repo.git("config", "core.logAllRefUpdates", "false")
    reflog_only(workspaces.create("job").path)
    assert workspaces.status("job").holds_work


def test_a_file_written_since_the_squash_blocks_every_time(repo, workspaces):
    workspace = workspaces.create("job")
    squashed(repo, workspace.path)
    write(workspace.path, {"afterthought": "x"})
    for _ in range(2):
        with pytest.raises(WouldLoseWork, match="afterthought"):
            workspaces.remove(workspace)
    assert workspaces.sweep(merged=True) == []


def test_a_merge_driver_cannot_make_work_look_landed(repo, workspaces):
    repo.git("config", "merge.ours.driver", "true")
    commit(repo.path, {".gitattributes": "README merge=ours\n"})
    workspace = workspaces.create("job", base="head")
    commit(workspace.path, {"README": "mine\n"})
    commit(repo.path, {"README": "theirs\n"})
    assert workspaces.status(workspace).holds_work


def test_another_branch_is_left_alone(repo, workspaces):
    workspace = workspaces.create("job")
    git(workspace.path, "switch", "-qc", "feature")
    tip = commit(workspace.path, {"feature": "x"})
    assert not workspaces.status(workspace).landed
    workspaces.remove(workspace)
    assert repo.git("rev-parse", "feature") == tip


def test_two_workspaces_cannot_each_count_on_the_other(repo, workspaces):
    tip = commit(workspaces.create("one").path, {"shared": "x"})
    workspaces.create("two", base="worktree-one")
    teardown = 'test "$WORKPEN_NAME" = two || git update-ref -d refs/heads/worktree-two'
    repo.open(teardown=teardown).remove("one")
    assert repo.git("rev-parse", "worktree-one") == tip


def test_only_a_workspace_with_commits_of_its_own_has_landed(repo, workspaces):
    follower, worker = workspaces.create("follower"), workspaces.create("worker")
    commit(worker.path, {"feature": "x"})
    repo.git("merge", "-q", worker.branch)
    git(follower.path, "merge", "-q", "main")
    assert workspaces.sweep(merged=True, dry_run=True) == [worker]
    assert worker in workspaces
    assert workspaces.sweep(merged=True) == [worker]


class TestSubmodules:
    @pytest.fixture
    def workspace(self, repo, workspaces, tmp_path):
        library = init(tmp_path / "library")
        for name in ("lib", "unused"):
            repo.git("submodule", "add", "-q", library, name)
        repo.git("config", "-f", ".gitmodules", "submodule.lib.ignore", "all")
        repo.git("commit", "-qam", "Submodules")
        repo.git("submodule", "deinit", "-q", "unused")
        return workspaces.create("job", base="head")

    def test_what_a_fresh_clone_came_with_is_not_work(self, workspaces, workspace, tmp_path):
        git(tmp_path / "library", "switch", "-q", "--detach")
        commit(tmp_path / "library", {"release": "x"})
        git(tmp_path / "library", "tag", "v1")
        git(workspace.path, "submodule", "update", "-q", "--init", "unused")
        workspaces.remove(workspace)

    def test_edits_and_stray_files_block(self, workspaces, workspace):
        write(workspace.path, {"lib/README": "edited\n", "unused/stray": "x"})
        subjects = {work.subject for work in workspaces.status(workspace).work}
        assert subjects == {"lib/README", "unused/stray"}

    @pytest.mark.parametrize("name", ["lib", "unused"])
    def test_a_commit_on_a_side_branch_blocks_and_comes_back(
        self, repo, workspaces, workspace, name
    ):
        git(workspace.path, "submodule", "update", "-q", "--init", name)
        assert not workspaces.status(workspace).holds_work
        git(workspace.path / name, "switch", "-qc", "side")
        tip = commit(workspace.path / name, {"fix": "x"})
        git(workspace.path, "submodule", "update", "-q", name)
        with pytest.raises(WouldLoseWork, match=f"in {name}"):
            workspaces.remove(workspace)
        workspaces.remove(workspace, force=True)
        repo.git("gc", "-q", "--prune=now")
        workspaces.restore("job")
        assert git(workspace.path / name, "rev-parse", "side") == tip


def test_without_its_git_file_nothing_falls_through(repo):
    workspaces = repo.open(root=".claude/worktrees", teardown="git reset --hard; git clean -fd")
    workspace = workspaces.create("job")
    write(repo.path, {"README": "the user's edit\n", "theirs": "x"})
    before = repo.state()
    os.remove(workspace.path / ".git")
    assert not workspaces.diff(workspace)
    workspaces.remove(workspace, force=True)
    assert repo.state() == before


def test_a_hand_deleted_folder_does_not_take_its_commit_along(repo, workspaces):
    workspace = workspaces.create("job", ephemeral=True)
    git(workspace.path, "switch", "-q", "--detach")
    tip = commit(workspace.path, {"only": "x"})
    shutil.rmtree(workspace.path)
    assert workspaces.sweep(older_than="0s") == []
    workspaces.remove(workspace, force=True)
    repo.git("gc", "-q", "--prune=now")
    workspaces.restore(workspace)
    repo.git("gc", "-q", "--prune=now")
    assert repo.git("cat-file", "-t", tip) == "commit"


def test_a_worktree_that_is_away_for_a_moment_stays_registered(repo, workspaces, tmp_path):
    repo.git("worktree", "add", "-q", tmp_path / "theirs")
    away = workspaces.create("away")
    for folder in (tmp_path / "theirs", away.path):
        folder.rename(tmp_path / f"{folder.name}.moved")
    workspaces.remove(workspaces.create("job"))
    workspaces.sweep(older_than="0s")
    for folder in (tmp_path / "theirs", away.path):
        (tmp_path / f"{folder.name}.moved").rename(folder)
        assert git(folder, "status", "--porcelain") == ""


def test_the_users_own_worktree_under_our_root_is_not_ours(repo, workspaces):
    own = repo.root / "own"
    repo.git("worktree", "add", "-q", "-b", "worktree-own", own)
    workspaces.sweep(older_than="0s", merged=True)
    assert list(workspaces) == []
    assert sh("git", "-C", own, "branch", "--show-current") == "worktree-own"


def test_a_held_workspace_is_locked_for_git(repo, workspaces):
    with workspaces.temporary() as workspace:
        write(workspace.path, {"work": "x"})
        assert "locked workpen: in use" in repo.git("worktree", "list", "--porcelain")
    assert "locked" not in repo.git("worktree", "list", "--porcelain")
