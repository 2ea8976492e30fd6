"""From a batch to merged requests: the installed command, a real Gitea and the real `tea`."""

import json
from pathlib import Path

import pytest

from support.git import commit, git
from support.jj import jj
from support.needs import require_program
from support.shell import cli, sh, write


@pytest.fixture
def path(gitea):
    return gitea.make_repository()


@pytest.fixture
def clone(gitea, tmp_path):
    def make(path, name):
        sh("git", "clone", "--quiet", gitea.url(path), tmp_path / name)
        return tmp_path / name

    return make


def create(checkout, name):
    return Path(cli(checkout, "create", name).stdout.strip())


def publish(checkout, *args):
    return json.loads(cli(checkout, "publish", "--json", *args).stdout)


def names(checkout):
    return {entry["name"] for entry in json.loads(cli(checkout, "list", "--json").stdout)}


def on_server(gitea, path, branch):
    return sh("git", "ls-remote", gitea.url(path), f"refs/heads/{branch}").partition("\t")[0]


def test_batch_drafts_review_fix_squash_and_sweep(gitea, path, clone):
    gitea.log_in("ann")
    gitea.api("PUT", f"repos/{path}/collaborators/bob", permission="write")
    anns, bobs = clone(path, "anns"), clone(path, "bobs")
    task = ("sh", "-c", 'echo "teh $1" > "$1.txt"', "-", "{}")
    batch = cli(anns, "batch", "-j1", "--then", "draft", "--", *task, input="apples\npears\n")
    apples, pears = gitea.pulls(path)
    assert [(pull.title, pull.is_draft) for pull in (apples, pears)] == [
        ("WIP: apples", True),
        ("WIP: pears", True),
    ]
    assert apples.url in batch.stdout and pears.url in batch.stdout

    gitea.log_in("bob")
    review = create(bobs, "#1")
    diff = cli(bobs, "diff", "pr-1").stdout
    assert "+teh apples" in diff and "pears" not in diff
    write(review, {"apples.txt": "the apples\n"})
    assert publish(bobs, "pr-1", "-m", "Mend a typo")["url"] == apples.url
    assert on_server(gitea, path, apples.branch) == git(review, "rev-parse", "HEAD")
    cli(bobs, "sweep", "--merged")
    assert names(bobs) == {"pr-1"}

    gitea.squash(path, 1)
    write(review, {"late.txt": "too late\n"})
    assert "is merged or closed" in cli(bobs, "publish", "pr-1", "-m", "Late", expect=2).stderr
    assert on_server(gitea, path, apples.branch) == ""
    (review / "late.txt").unlink()
    cli(bobs, "sweep", "--merged")
    assert names(bobs) == set() and not review.exists()
    git(anns, "pull", "--quiet")
    assert (anns / "apples.txt").read_text() == "the apples\n"
    assert [pull.state for pull in gitea.pulls(path)] == ["merged", "open"]


def test_publishing_again_updates_the_request_until_it_is_merged(gitea, path, clone):
    gitea.log_in("ann")
    anns = clone(path, "anns")
    work = create(anns, "login")
    commit(work, {"login.py": "1\n"}, "--Add a login\n\nIt was missing.")
    url = publish(anns, "login", "--pr")["url"]
    write(work, {"login.py": "2\n"})
    assert publish(anns, "login", "--pr", "-m", "More")["url"] == url
    (pull,) = gitea.pulls(path)
    assert (pull.url, pull.title, pull.body) == (url, "--Add a login", "It was missing.")
    assert not pull.is_draft
    assert on_server(gitea, path, pull.branch) == git(work, "rev-parse", "HEAD")

    gitea.squash(path, 1)
    write(work, {"logout.py": "3\n"})
    assert publish(anns, "login", "--pr", "-m", "Add a logout")["url"] != url
    assert [pull.state for pull in gitea.pulls(path)] == ["merged", "open"]


def test_a_request_from_a_fork_takes_the_maintainers_fix(gitea, path, clone):
    gitea.log_in("bob")
    fork = gitea.fork(path, "bob")
    bobs = clone(fork, "bobs")
    git(bobs, "remote", "add", "upstream", gitea.url(path))
    write(create(bobs, "idea"), {"idea.txt": "rough\n"})
    url = publish(bobs, "idea", "--draft", "-m", "An idea")["url"]
    (pull,) = gitea.pulls(path)
    assert (pull.url, pull.source, pull.is_draft) == (url, fork, True)
    gitea.api("PATCH", f"repos/{path}/pulls/1", "bob", allow_maintainer_edit=True)

    gitea.log_in("ann")
    anns = clone(path, "anns")
    review = create(anns, url)
    assert "+rough" in cli(anns, "diff", "pr-1").stdout
    fix = commit(review, {"more.txt": "polish\n"})
    assert publish(anns, "pr-1")["url"] == url
    assert (on_server(gitea, fork, pull.branch), on_server(gitea, path, pull.branch)) == (fix, "")

    gitea.squash(path, 1)
    cli(anns, "sweep", "--merged")
    assert names(anns) == set()
    gitea.log_in("bob")
    cli(bobs, "sweep", "--merged")
    assert names(bobs) == set()


def test_without_a_client_publish_passes_on_the_servers_link(gitea, path, clone):
    gitea.log_git_in("ann")
    anns = clone(path, "anns")
    work = create(anns, "plain")
    commit(work, {"plain.txt": "text\n"})
    branch = git(work, "branch", "--show-current")
    assert "tea login add" in cli(anns, "publish", "plain", "--draft", expect=1).stderr
    assert on_server(gitea, path, branch) == ""

    said = cli(anns, "publish", "plain").stdout
    assert f"http://{gitea.site}/{path}/pulls/new/{branch}" in said
    assert gitea.pulls(path) == []


def test_jujutsu_opens_a_request_from_a_fork_and_takes_the_maintainers_fix(gitea, path, clone):
    require_program("jj")
    gitea.log_in("bob")
    fork = gitea.fork(path, "bob")
    bobs = clone(fork, "bobs")
    git(bobs, "remote", "add", "upstream", gitea.url(path))
    jj(bobs, "git", "init", "--colocate")
    write(idea := create(bobs, "idea"), {"idea.txt": "rough\n"})
    jj(idea, "commit", "-m", "An idea\n\nAnd its reason.")
    url = publish(bobs, "idea", "--draft")["url"]
    (pull,) = gitea.pulls(path)
    assert (pull.url, pull.source, pull.is_draft) == (url, fork, True)
    assert (pull.title, pull.body) == ("WIP: An idea", "And its reason.")
    gitea.api("PATCH", f"repos/{path}/pulls/1", "bob", allow_maintainer_edit=True)

    gitea.log_in("ann")
    jj(anns := clone(path, "anns"), "git", "init", "--colocate")
    write(create(anns, url), {"more.txt": "polish\n"})
    published = publish(anns, "pr-1", "-m", "Polish")
    assert (url, on_server(gitea, fork, pull.branch)) == (published["url"], published["revision"])

    gitea.squash(path, 1)
    cli(anns, "sweep", "--merged")
    assert names(anns) == set()
