"""diff, merge and publish on git."""

import shutil
import sys

import pytest

from support.git import commit, git, init
from support.shell import WORKPEN, cli, sh, write
from workpen import LARGE_FILE, CommandFailed, Conflict, Refused, UsageError


@pytest.fixture
def job(workspaces):
    return workspaces.create("job")


def test_the_diff_applies(repo, job):
    git(job.path, "mv", "README", "READ ME")
    commit(job.path, {"committed": "x\n"})
    (job.path / "image").write_bytes(bytes(range(256)))
    write(job.path, {'we"ird': "-- a\n", "notes.db": "ignored"})
    patch = cli(repo.path, "diff", "job").stdout
    repo.git("apply", input=patch)
    (job.path / "notes.db").unlink()
    assert repo.files(repo.path) == repo.files(job.path)
    rows = cli(repo.path, "diff", "job", "--stat").stdout.splitlines()
    assert rows == ["READ ME\t+0 -0", "committed\t+1 -0", "image\tbinary", 'we"ird\t+1 -0']


@pytest.mark.parametrize(("squash", "parents"), [(False, 2), (True, 1)])
def test_merge_leaves_the_users_staged_edit_staged(repo, workspaces, job, squash, parents):
    commit(job.path, {"one": "x"})
    commit(job.path, {"two": "x"})
    commit(repo.path, {"theirs": "x"})
    write(repo.path, {"README": "staged\n"})
    repo.git("add", "README")
    workspaces.merge(job, squash=squash)
    assert len(repo.git("log", "-1", "--format=%p").split()) == parents
    assert repo.git("status", "--porcelain") == "M  README"
    assert (repo.path / "two").exists()
    assert "nothing to merge" in workspaces.merge(job, squash=squash)
    workspaces.remove(job)


def test_uncommitted_work_needs_a_message(repo, workspaces, job):
    write(job.path, {"new": "x"})
    for verb in (workspaces.merge, workspaces.publish):
        with pytest.raises(Refused, match="-m"):
            verb(job)
    workspaces.merge(job, message="-n $(x)")
    assert repo.git("log", "-1", "--format=%s") == "-n $(x)"


def test_a_conflict_changes_nothing(repo, job):
    commit(job.path, {"README": "mine\n", "fine": "x"})
    commit(repo.path, {"README": "theirs\n"})
    before = repo.state()
    assert "README" in cli(repo.path, "merge", "job", expect=3).stderr
    assert repo.state() == before


@pytest.mark.parametrize(
    "theirs", ["notes.db", "build/made", "new", "folder/inside", "node_modules/p"]
)
def test_the_users_untracked_and_ignored_files_are_not_overwritten(repo, workspaces, job, theirs):
    commit(
        job.path, dict.fromkeys(["notes.db", "build/made", "new", "folder", "node_modules"], "mine")
    )
    write(repo.path, {theirs: "theirs"})
    with pytest.raises(Conflict, match=theirs.partition("/")[0]):
        workspaces.merge(job)
    assert (repo.path / theirs).read_text() == "theirs"


def test_neither_side_may_be_in_the_middle_of_something(repo, workspaces, job):
    commit(job.path, {"new": "x"})
    for path in (job.path, repo.path):
        git(path, "bisect", "start")
        with pytest.raises(Refused, match="bisect"):
            workspaces.merge(job)
        git(path, "bisect", "reset")


def test_a_sparse_workspace_delivers_what_it_wrote_outside_and_deletes_nothing(repo, workspaces):
    thin = workspaces.create(sparse=["docs"])
    write(thin.path, {"src/app.txt": "outside\n"})
    workspaces.merge(thin, message="Outside")
    assert repo.git("show", "--format=", "--name-status") == "M\tsrc/app.txt"
    workspaces.remove(thin)


def test_what_check_leaves_is_neither_merged_nor_work(repo, job):
    workspaces = repo.open(check="touch report; grep -q good new")
    write(job.path, {"new": "bad"})
    with pytest.raises(CommandFailed):
        workspaces.merge(job, message="New")
    write(job.path, {"new": "good"})
    workspaces.merge(job, message="New")
    assert ((repo.path / "new").exists(), (repo.path / "report").exists()) == (True, False)
    workspaces.remove(job)


def test_an_included_secret_stays_even_when_it_is_no_longer_ignored(repo, workspaces):
    write(repo.path, {".env": "secret", ".worktreeinclude": ".env"})
    job = workspaces.create("job")
    write(job.path, {".gitignore": "dist/\n"})
    workspaces.publish(job, message="Scaffold")
    assert git(repo.url, "show", "--format=", "--name-only", job.branch) == ".gitignore"


def test_conflict_markers_are_not_committed(repo, workspaces, job):
    write(job.path, {"README": "stashed\n"})
    git(job.path, "stash", "-q")
    commit(job.path, {"README": "committed\n"})
    git(job.path, "stash", "pop", check=False)
    with pytest.raises(Refused, match="conflict in README"):
        workspaces.merge(job, message="Done")


def test_no_pointer_lands_whose_commit_only_the_workspace_has(repo, workspaces, tmp_path):
    repo.git("submodule", "add", "-q", init(tmp_path / "library"), "lib")
    repo.git("commit", "-qm", "Library")
    job = workspaces.create("job", base="head")
    git(job.path, "init", "-q", "nested")
    commit(job.path / "lib", {"fix": "x"})
    with pytest.raises(Refused, match="push it first"):
        workspaces.merge(job, message="Bump")
    git(job.path / "lib", "push", "-q", "origin", "HEAD:refs/heads/fix")
    workspaces.merge(job, message="Bump")
    assert repo.git("show", "--format=", "--name-only") == "lib"


@pytest.mark.parametrize("diverged", [False, True])
def test_a_squash_leaves_other_peoples_commits_whole(repo, workspaces, diverged):
    theirs = repo.advance({"theirs": "x"})
    if diverged:
        commit(repo.path, {"local": "x"})
    job = workspaces.create("job")
    commit(job.path, {"mine": "x"})
    workspaces.merge(job, squash=True)
    assert repo.git("show", "--format=", "--name-only") == "mine"
    assert theirs in repo.git("rev-list", "HEAD")


def test_an_edit_that_the_user_hides_from_git_is_an_overlap(repo, workspaces, job):
    commit(job.path, {"README": "mine\n"})
    repo.git("update-index", "--skip-worktree", "README")
    write(repo.path, {"README": "theirs\n"})
    with pytest.raises(Conflict, match="README"):
        workspaces.merge(job)


def test_publish_pushes_one_branch_whatever_the_settings_and_never_forces(repo, workspaces, job):
    repo.git("config", "remote.origin.mirror", "true")
    repo.git("config", "remote.origin.push", "+refs/heads/worktree-job:refs/heads/main")
    repo.git("config", "push.followTags", "true")
    main, tip = repo.git("rev-parse", "main"), commit(job.path, {"new": "x"})
    git(job.path, "tag", "-am", "Private", "private")
    workspaces.publish(job)
    expected = f"{main} refs/heads/main\n{tip} refs/heads/worktree-job"
    assert git(repo.url, "show-ref") == expected
    git(job.path, "commit", "-q", "--amend", "-m", "Rewritten")
    with pytest.raises(CommandFailed, match="rejected"):
        workspaces.publish(job)
    assert git(repo.url, "show-ref") == expected


def test_the_default_branch_is_never_published(repo):
    repo.git("branch", "-m", "local")
    workspaces = repo.open(branch_prefix="")
    commit(workspaces.create("main").path, {"new": "x"})
    with pytest.raises(UsageError, match="default branch"):
        workspaces.publish("main")


def test_pre_push_sees_the_workspaces_files(repo, workspaces, job):
    write(repo.path, {".git/hooks/pre-push": "#!/bin/sh\n! grep -q broken README"})
    (repo.path / ".git/hooks/pre-push").chmod(0o755)
    repo.git("remote", "set-url", "origin", "../remote.git")
    commit(job.path, {"README": "broken\n"})
    with pytest.raises(CommandFailed):
        workspaces.publish(job)
    write(repo.path, {"README": "broken\n"})
    tip = commit(job.path, {"README": "mended\n"})
    assert workspaces.publish(job).revision == tip == git(repo.url, "rev-parse", job.branch)


@pytest.mark.parametrize("script", ["sleep 1.5", "kill -9 $PPID"])
def test_a_slow_or_dying_server_that_took_the_push_is_no_failure(repo, job, tmp_path, script):
    name = "pre-receive" if "sleep" in script else "reference-transaction"
    when = "" if "sleep" in script else 'test "$1" = committed || exit 0;'
    write(tmp_path, {f"remote.git/hooks/{name}": f"#!/bin/sh\n{when} {script}"})
    (tmp_path / "remote.git/hooks" / name).chmod(0o755)
    tip = commit(job.path, {"new": "x"})
    assert repo.open(timeout="1s").publish(job).revision == tip
    assert git(repo.url, "rev-parse", job.branch) == tip


def test_a_filtered_file_is_shown_as_git_diff_shows_it(repo, workspaces):
    settings = {"filter.z.clean": "gzip -n", "filter.z.smudge": "gzip -d", "diff.z.textconv": "cat"}
    for setting in (*settings.items(), ("diff.z.cachetextconv", "true")):
        repo.git("config", *setting)
    commit(repo.path, {".gitattributes": "packed filter=z diff=z", "packed": "one\n"})
    job = workspaces.create("job", base="head")
    write(job.path, {"packed": "one\ntwo\n"})
    patch = str(workspaces.diff(job))
    repo.git("fsck")
    assert patch.partition("@@")[2].strip() == git(job.path, "diff").partition("@@")[2].strip()


def test_the_diff_of_a_large_file_takes_little_memory(repo, job):
    with (job.path / "large").open("wb") as file:
        file.truncate(300 << 20)
    peak = "import resource; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    run = f"import subprocess; subprocess.run([{WORKPEN!r}, 'diff', 'job', '--stat']); {peak}"
    *shown, kilobytes = sh(sys.executable, "-c", run, cwd=repo.path).split()
    assert (shown, int(kilobytes) < 150_000) == (["large", "binary"], True)


def test_large_files_look_the_same_before_and_after_their_commit(repo, workspaces):
    large = "x" * LARGE_FILE
    commit(repo.path, {"grows": large + "1", "stays": large + "1", "flagged": "small"})
    job = workspaces.create("job", base="head")
    commit(job.path, {"stays": "small"})
    git(job.path, "update-index", "--assume-unchanged", "flagged")
    shutil.rmtree(job.path / "src")
    init(job.path / "build")
    write(
        job.path, dict.fromkeys(("grows", "src", "docs/é [*]", "flagged", "build/x"), large + "22")
    )
    write(job.path, {"stays": large + "1", "small": "x\n"})
    (job.path / "src").chmod(0o755)
    before = [workspaces.diff(job, paths=paths).patch for paths in ([], ["small"], ["grows"])]
    git(job.path, "add", "--all")
    git(job.path, "commit", "-qm", "All")
    assert before == [workspaces.diff(job, paths=it).patch for it in ([], ["small"], ["grows"])]
    names = git(job.path, "diff", "--name-only", "--no-renames", "-z", job.base).split("\0")[:-1]
    assert sorted(it.path for it in workspaces.diff(job).files) == names
