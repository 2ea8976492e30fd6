"""A bare repository with its checkouts beside it, and git's settings for safety and portability."""

import os

import pytest

from support.git import commit, git
from support.needs import require
from support.shell import cli, sh, write
from workpen import CommandFailed, UsageError, Workspaces


@pytest.fixture
def project(repo, tmp_path):
    top = tmp_path / "project"
    sh("git", "clone", "-q", "--bare", repo.url, top / ".bare")
    write(top, {".git": "gitdir: ./.bare\n"})
    git(top, "worktree", "add", "-q", "a-feature")
    git(top, "worktree", "add", "-q", "trunk", "main")
    return top


@pytest.mark.parametrize("start", [".", ".bare", "trunk/src", "a-feature"])
def test_the_checkout_of_the_default_branch_is_the_main_one(project, start):
    main = project / "trunk"
    write(main, {".workpen.toml": 'setup = "touch ran"', ".worktreeinclude": ".env", ".env": "x"})
    workspaces = Workspaces(project / start, trust=True)
    path = workspaces.create("job").path
    assert (workspaces.source, Workspaces(path).source) == (main, main)
    assert ((path / "ran").exists(), (path / ".env").exists()) == (True, True)
    tip = commit(path, {"work": "x"})
    workspaces.merge("job", remove=True)
    assert (git(project, "rev-parse", "main"), (main / "work").exists()) == (tip, True)
    assert workspaces.adoptable() == [project / "a-feature"]


def test_it_stays_the_main_one_until_another_has_the_branch(project):
    path = Workspaces(project).create("job").path
    git(project / "trunk", "switch", "-q", "--detach")
    git(path, "switch", "-q", "main")
    assert Workspaces(project).source == project / "trunk"
    git(path, "switch", "-q", "-")
    git(project / "a-feature", "switch", "-q", "main")
    assert Workspaces(path).get("job").source == project / "a-feature"


def test_workspaces_and_trash_outlast_the_main_checkout(project):
    git(project, "worktree", "remove", "trunk")
    tips = {it: commit(Workspaces(project).create(it).path, {it: "x"}) for it in ("live", "gone")}
    Workspaces(project).remove("gone", force=True)
    with pytest.raises(UsageError, match="no checkout to merge into"):
        Workspaces(project).merge("live")
    git(project, "worktree", "add", "-q", "main")
    assert Workspaces(project).merge("live").revision == tips["live"]
    git(project, "worktree", "remove", "main")
    assert git(Workspaces(project).restore("gone").path, "rev-parse", "HEAD") == tips["gone"]


def test_a_bare_repository_that_git_refuses_is_refused_until_it_has_a_worktree(repo, tmp_path):
    sh("git", "config", "--global", "safe.bareRepository", "explicit")
    assert "safe.bareRepository" in cli(repo.url, "create", expect=1).stderr
    sh("git", "--git-dir", repo.url, "worktree", "add", "-q", tmp_path / "feature")
    workspaces = Workspaces(tmp_path / "feature")
    tip = commit(workspaces.create("job").path, {"work": "x"})
    workspaces.remove("job", force=True)
    assert git(workspaces.restore("job").path, "rev-parse", "HEAD") == tip


def test_nothing_runs_in_another_users_repository_until_it_is_declared_safe(repo, tmp_path):
    require(os.getuid() == 0, "only root can give a folder away")
    write(repo.open().create("job").path, {"README": "edited\n", ".gitattributes": "* filter=x"})
    repo.git("config", "filter.x.clean", f"touch {tmp_path}/ran; cat")
    sh("chown", "-R", "nobody", repo.path)
    for command in ("create", "diff job", "remove --force job"):
        assert "safe.directory" in cli(repo.path, *command.split(), expect=1).stderr
    cli(repo.path, "list", expect=None)
    assert not (tmp_path / "ran").exists()
    sh("git", "config", "--global", "safe.directory", repo.path)
    assert (repo.open().create().path / "README").exists()


@pytest.mark.usefixtures("new_git")
def test_relative_links_hold_wherever_both_are_mounted(repo, tmp_path):
    repo.git("config", "worktree.useRelativePaths", "true")
    workspaces = repo.open(base="head")
    for name in ("first", "second", "restored"):
        workspaces.create(name)
    workspaces.warm()
    workspaces.create("warm")
    workspaces.remove("restored")
    workspaces.restore("restored")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    main, root = (it.rename(elsewhere / it.name) for it in (repo.path, repo.root))
    assert git(main, "worktree", "list", "--porcelain").count(f"worktree {root}/") == 4
    for name in ("first", "second", "restored", "warm"):
        assert git(root / name, "status", "--porcelain", "--branch") == f"## worktree-{name}"
        assert Workspaces(main).get(name).path == root / name


class TestUnknownExtension:
    @pytest.fixture(autouse=True)
    def _extension(self, repo):
        repo.git("config", "extensions.ofTomorrow", "true")

    def test_only_then_is_gits_own_command_used(self, repo):
        assert "git worktree add" in cli(repo.path, "--verbose", "create").stderr
        repo.git("config", "--unset", "extensions.ofTomorrow")
        assert "git worktree add" not in cli(repo.path, "--verbose", "create").stderr

    def test_a_spare_serves(self, repo, workspaces):
        workspaces.warm()
        path = workspaces.create("job").path
        assert git(path, "status", "--porcelain", "--branch") == "## worktree-job"
        assert list(repo.path.glob(".git/workpen/spares/*/tree")) == []

    def test_a_failed_create_leaves_nothing(self, repo):
        with pytest.raises(CommandFailed):
            repo.open(setup="false").create()
        assert repo.leftovers() == []


def test_no_merge_is_advised_where_there_is_no_checkout(repo):
    job = Workspaces(repo.url).create("job")
    write(job.path, {"work": "x"})
    for said in (cli(job.path, "status").stdout, cli(job.path, "remove", expect=3).stderr):
        assert ("remove --force" in said, "workpen merge" in said) == (True, False)
