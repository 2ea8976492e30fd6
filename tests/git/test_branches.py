"""Branches that the user or the agent chooses, requests, and carried work."""

import json

import pytest

from support.git import commit, git
from support.shell import cli, sh, write
from workpen import NameTaken, Refused, UsageError


def shown(workspaces, workspace):
    return [change.path for change in workspaces.diff(workspace).files]


def test_a_branch_of_the_users_is_used_and_never_deleted(repo, workspaces):
    repo.git("switch", "-qc", "feature/login")
    commit(repo.path, {"login": "x"})
    with pytest.raises(NameTaken, match="checked out"):
        workspaces.create(branch="feature/login")
    repo.git("switch", "-q", "main")
    with pytest.raises(UsageError, match="leave out --base"):
        workspaces.create(branch="feature/login", base="head")
    job = workspaces.create(branch="feature/login")
    tip = commit(job.path, {"more": "x"})
    assert (job.name, shown(workspaces, job)) == ("feature/login", ["login", "more"])
    assert (workspaces.status(job).state, workspaces.status(job).unmerged) == ("committed", 2)
    workspaces.remove(job, force=True)
    assert repo.git("rev-parse", "feature/login") == tip


def test_a_remote_branch_is_fetched_followed_and_published_to(repo, workspaces):
    repo.advance({"theirs": "x"}, "refs/heads/feature")
    job = workspaces.create("job", branch="feature")
    assert (shown(workspaces, job), workspaces.status(job).state) == (["theirs"], "published")
    assert git(job.path, "rev-parse", "--abbrev-ref", "@{upstream}") == "origin/feature"
    tip = commit(job.path, {"own": "x"})
    workspaces.publish(job)
    workspaces.remove(job)
    workspaces.empty_trash()
    assert (git(repo.url, "rev-parse", "feature"), repo.leftovers()) == (tip, [])


@pytest.mark.parametrize(
    "branch", ["a b", "-x", "a..b", "a/", "x.lock", "HEAD", "", "origin/a", "refs/heads/a"]
)
def test_a_branch_that_git_would_refuse(repo, workspaces, branch):
    with pytest.raises(UsageError):
        workspaces.create("job", branch=branch)
    assert repo.leftovers() == []


@pytest.mark.parametrize("base", ["release", "origin/release"])
def test_a_remote_branch_as_the_base_is_fetched(repo, workspaces, base):
    for text in ("first", "second"):
        git(repo.url, "update-ref", "-d", "refs/heads/release")
        tip = repo.advance({"released": text}, "refs/heads/release")
        job = workspaces.create(base=base)
        assert (job.base, shown(workspaces, job)) == (tip, [])
        assert not workspaces.status(job).holds_work


def test_what_is_carried_is_staged_as_it_was(repo):
    repo.stage(repo.path, {"README": "staged\n"})
    write(repo.path, {"README": "edited\n", "new/file": "x", "forced.db": "x", "ignored.db": "x"})
    repo.git("add", "--force", "forced.db")
    repo.git("mv", "docs/guide.txt", "guide.txt")
    before = repo.state()
    job = repo.open(setup="test -e new/file && touch by-setup").create(carry=True)
    (job.path / "by-setup").unlink()
    assert repo.state() == before
    for command in (("status", "--porcelain", "-uall"), ("diff",), ("diff", "--cached")):
        assert git(job.path, *command) == repo.git(*command)
    assert not (job.path / "ignored.db").exists()
    assert "new/file" in shown(repo.open(), job)


def test_work_is_carried_only_onto_its_own_commit(repo, workspaces):
    write(repo.path, {"src/app.txt": "edited\n"})
    with pytest.raises(UsageError):
        workspaces.create(carry=True, base="fresh")
    thin = workspaces.create(carry=True, sparse=["docs"])
    assert shown(workspaces, thin) == ["src/app.txt"]
    workspaces.withdraw(thin)
    workspaces.empty_trash()
    repo.git("bisect", "start")
    with pytest.raises(Refused, match="bisect"):
        workspaces.create(carry=True)
    assert repo.leftovers() == []


def test_an_agent_on_a_branch_of_its_own_is_followed(repo, workspaces):
    job = workspaces.create("job")
    git(job.path, "switch", "-qc", "fix/real")
    tip = commit(job.path, {"own": "x"})

    def listed():
        (row,) = json.loads(cli(repo.path, "list", "--json").stdout)
        return row["branch"], row["state"]

    assert listed() == ("fix/real", "committed")
    assert "fix/real, with 1 commit" in cli(repo.path, "status", "job").stdout
    assert workspaces.publish(job).branch == "fix/real"
    assert (git(repo.url, "rev-parse", "fix/real"), listed()) == (tip, ("fix/real", "published"))
    assert "fix/real, which stays" in cli(repo.path, "remove", "job").stderr
    assert repo.git("rev-parse", "fix/real") == tip


def test_reuse_goes_on_from_what_was_published(repo, workspaces, tmp_path):
    commit(workspaces.create("job").path, {"own": "x"})
    workspaces.publish("job")
    workspaces.remove("job")
    sh("git", "clone", "-q", "--branch", "worktree-job", repo.url, tmp_path / "colleague")
    commit(tmp_path / "colleague", {"fix": "x"})
    git(tmp_path / "colleague", "push", "-q")
    job = workspaces.create("job", reuse=True)
    assert shown(workspaces, job) == ["fix", "own"]
    tip = commit(job.path, {"more": "x"})
    assert workspaces.publish(job).revision == tip


def test_publish_prints_the_link_that_the_server_offers(repo, workspaces, tmp_path):
    link = "https://forge.example.invalid/o/r/pull/new/worktree-job"
    script = f"#!/bin/sh\necho Docs: https://example.invalid/help; echo '   {link}'"
    write(tmp_path, {"remote.git/hooks/post-receive": script})
    (tmp_path / "remote.git/hooks/post-receive").chmod(0o755)
    commit(workspaces.create("job").path, {"own": "x"})
    assert cli(repo.path, "publish", "job").stdout == f"{link}\n"


def test_a_chosen_name_that_workpen_once_used_is_not_taken_for_its_own(repo, workspaces):
    workspaces.remove(workspaces.create(branch="topic"), keep_branch=True)
    repo.git("branch", "-D", "topic")
    repo.git("branch", "topic")
    workspaces.remove(workspaces.create(branch="topic"))
    assert repo.git("branch", "--list", "topic")


def test_a_branch_that_the_agent_has_left_is_named(repo, workspaces):
    script = "git switch -qc $1; echo > own; git add own; git commit -qm Own; git switch -q -"
    done = cli(repo.path, "batch", "--", "sh", "-c", script, "sh", "{}", input="mine")
    assert "commits on mine" in done.stdout


class TestRequests:
    """The server is a bare repository with the refs that each forge would have."""

    @pytest.fixture
    def head(self, repo):
        tip = repo.advance({"proposed": "x"}, "refs/heads/feature")
        git(repo.url, "update-ref", "refs/pull/12/head", tip)
        repo.advance({"since": "x"})
        return tip

    def test_diff_shows_it_and_publish_updates_it(self, repo, workspaces, head):
        review = workspaces.create("#12")
        assert shown(workspaces, review) == ["proposed"]
        assert workspaces.status(review).state == "published"
        fix = commit(review.path, {"fix": "x"})
        assert workspaces.publish(review).branch == "feature"
        assert git(repo.url, "rev-parse", "feature") == fix
        workspaces.remove(review)

    def test_a_branch_that_cannot_be_told_is_not_guessed(self, repo, workspaces, head):
        git(repo.url, "branch", "namesake", head)
        commit(workspaces.create("#12").path, {"fix": "x"})
        with pytest.raises(UsageError, match="git switch -c"):
            workspaces.publish("#12")

    @pytest.mark.parametrize("is_removed", [False, True])
    def test_reuse_goes_on_from_its_newest_head(self, repo, workspaces, head, is_removed):
        review = workspaces.create("#12")
        newer = commit(review.path, {"newer": "x"})
        git(review.path, "push", "-q", "origin", "HEAD:refs/pull/12/head")
        git(review.path, "reset", "-q", "--hard", head)
        if is_removed:
            workspaces.remove(review, keep_branch=True, force=True)
        review = workspaces.create("#12", reuse=True)
        assert git(review.path, "rev-parse", "HEAD") == newer
        assert shown(workspaces, review) == ["newer", "proposed"]

    @pytest.mark.parametrize("has_fix", [False, True])
    def test_what_a_forced_push_drops_does_not_come_back(self, repo, workspaces, head, has_fix):
        review = workspaces.create("#12")
        if has_fix:
            commit(review.path, {"fix": "x"})
            workspaces.publish(review)
        newer = repo.advance({"proposed": "mended"}, "refs/heads/rewritten")
        for ref in ("refs/pull/12/head", "refs/heads/feature"):
            git(repo.url, "update-ref", ref, newer)
        git(repo.url, "branch", "-D", "rewritten")
        workspaces.create("#12", reuse=True)
        assert git(review.path, "rev-parse", f"HEAD~{int(has_fix)}") == newer
        workspaces.publish(review)
        assert head not in git(repo.url, "rev-list", "feature")

    @pytest.mark.parametrize("options", [{"name": "mine"}, {"branch": "mine"}])
    def test_work_that_builds_on_it_has_a_branch_of_its_own(self, repo, workspaces, head, options):
        job = workspaces.create(base="#12", **options)
        commit(job.path, {"own": "x"})
        assert (shown(workspaces, job), workspaces.publish(job).branch) == (["own"], job.branch)
        assert git(repo.url, "rev-parse", "feature") == head

    def test_a_sweep_sees_a_squash_on_the_server(self, repo, workspaces, head):
        review = workspaces.create("#12")
        assert workspaces.sweep(merged=True) == []
        repo.advance({"proposed": "x"})
        assert workspaces.sweep(merged=True) == [review]

    def test_it_is_found_on_the_remote_that_has_it(self, repo, workspaces, head, tmp_path):
        sh("git", "init", "-q", "--bare", tmp_path / "fork.git")
        repo.git("remote", "rename", "origin", "upstream")
        repo.git("remote", "add", "origin", tmp_path / "fork.git")
        assert shown(workspaces, workspaces.create("#12")) == ["proposed"]
        with pytest.raises(UsageError, match=r"origin or upstream; tried .*pull-requests/13/from"):
            workspaces.create("#13")

    def test_azures_trial_merge_leads_to_the_head(self, repo, workspaces, head):
        parents = ("-p", "main", "-p", head)
        trial = git(repo.url, "commit-tree", f"{head}^{{tree}}", *parents, "-m", "Trial")
        git(repo.url, "update-ref", "refs/pull/13/merge", trial)
        assert workspaces.create("#13").base == head

    @pytest.mark.parametrize(
        ("clone", "page"),
        [
            ("o/r.git", "o/r/pulls/12"),
            ("scm/key/r.git", "projects/KEY/repos/r/pull-requests/12/overview"),
            ("scm/~ann/r.git", "users/ann/repos/r/pull-requests/12"),
            ("org/project/_git/r", "org/project/_git/r/pullrequest/12?_a=files"),
            ("v3/org/project/r", "org/project/_git/r/pullrequest/12"),
        ],
    )
    def test_a_page_names_its_remote(self, repo, workspaces, head, tmp_path, clone, page):
        sh("git", "clone", "-q", "--mirror", repo.url, tmp_path / clone)
        git(repo.url, "update-ref", "refs/pull/12/head", "main")
        repo.git("remote", "add", "other", tmp_path / clone)
        assert workspaces.create(f"https://forge.example.invalid/{page}").base == head
