"""Opening and looking up requests: the real clients, on a real Gitea and on two stand-ins."""

import logging

import pytest

from support.forge import Pull
from workpen import CommandFailed, UsageError
from workpen_backends.git_common.forges import Proposal, Request, describe, propose

BRANCH = "fix/a,b+c#d&{repo}"
PROPOSAL = Proposal("origin", "main", "origin", BRANCH, "Fix it", "Because.", is_draft=False)


def prepare(forge, checkout):
    """Ann's repository with the branch, and git in a checkout of it."""
    forge.log_in("ann")
    path = forge.make_repository()
    forge.add_branch(path, BRANCH)
    return path, checkout(origin=forge.url(path))


def test_a_draft_is_opened_found_again_and_described(forge, checkout):
    path, git = prepare(forge, checkout)
    url = propose(git, PROPOSAL._replace(is_draft=True))
    title = f"{forge.draft_prefix}Fix it"
    assert forge.pulls(path) == [Pull(url, path, BRANCH, "main", title, "Because.", is_draft=True)]
    assert describe(git, "origin", 1) == Request(url, "main", BRANCH, None, is_open=True)
    assert describe(git, "origin", 2) is None

    forge.add_branch(path, "release")
    forge.edit(path, 1, title=f"{title}, better", body="Edited", base="release")
    assert propose(git, PROPOSAL) == url
    edited = Pull(url, path, BRANCH, "release", f"{title}, better", "Edited", is_draft=True)
    assert forge.pulls(path) == [edited]


def test_a_ready_request_stays_ready_and_a_closed_one_does_not_count(forge, checkout, caplog):
    path, git = prepare(forge, checkout)
    forge.open(path, path, BRANCH)
    forge.edit(path, 1, state="closed")
    assert not describe(git, "origin", 1).is_open
    url = propose(git, PROPOSAL)
    for branch in ("newer", "newest"):
        forge.add_branch(path, branch)
        forge.open(path, path, branch)
    assert propose(git, PROPOSAL._replace(is_draft=True)) == url
    _, ours, _, _ = forge.pulls(path)
    assert ours == Pull(url, path, BRANCH, "main", "Fix it", "Because.")
    assert f"{url} is open already, and stays ready" in caplog.text


def test_a_fork_and_its_upstream_each_get_their_own_request(forge, checkout):
    forge.log_in("bob")
    path = forge.make_repository()
    fork = forge.fork(path, "bob")
    for each in (path, fork):
        forge.add_branch(each, BRANCH)
    git = checkout(origin=forge.url(path), mine=forge.url(fork))
    from_fork = PROPOSAL._replace(head_remote="mine")

    bobs = propose(git, from_fork)
    forge.log_in("ann")
    anns = propose(git, PROPOSAL)
    assert (propose(git, from_fork), propose(git, PROPOSAL)) == (bobs, anns)
    assert [(pull.url, pull.source) for pull in forge.pulls(path)] == [(bobs, fork), (anns, path)]
    assert describe(git, "origin", 1) == Request(bobs, "main", BRANCH, forge.url(fork), True)

    forge.delete(fork)
    assert describe(git, "origin", 1) is None


def test_a_push_url_may_be_the_fork(forge, checkout):
    forge.log_in("bob")
    path = forge.make_repository()
    fork = forge.fork(path, "bob")
    forge.add_branch(fork, BRANCH)
    git = checkout(origin=forge.url(path))
    git("config", "remote.origin.pushurl", forge.url(fork))
    propose(git, PROPOSAL)
    assert [pull.source for pull in forge.pulls(path)] == [fork]


def test_text_stays_text(forge, checkout):
    path, git = prepare(forge, checkout)
    texts = [
        ("--web, @/etc/hostname {owner} :id $(true) é🙂", "- one\n\n\"two\" \\n 'a', [b]\n\ttab"),
        ("123", "-"),
        ("[a, b]", ""),
    ]
    for number, (title, body) in enumerate(texts):
        forge.add_branch(path, str(number))
        propose(git, PROPOSAL._replace(branch=str(number), title=title, body=body))
    assert [(pull.title, pull.body) for pull in forge.pulls(path)] == texts


def test_text_is_fitted_to_the_server(forge, checkout):
    path, git = prepare(forge, checkout)
    title, body = "long " * 100 + "\nsecond line", "not UTF-8: \udcff " + "x" * 200_000
    propose(git, PROPOSAL._replace(title=title, body=body, is_draft=True))
    (pull,) = forge.pulls(path)
    assert pull.title == f"{forge.draft_prefix}{title[:239]}…"
    whole = f"{title}\n\nnot UTF-8: ? " + "x" * 200_000
    assert pull.body == (f"{whole[:65_535]}…" if forge.program == "gh" else whole)


def test_a_refusal_gives_the_servers_reason(forge, checkout):
    _, git = prepare(forge, checkout)
    reason = {"tea": "404", "gh": "head: invalid", "glab": "does not exist"}[forge.program]
    with pytest.raises(CommandFailed, match=f"(?s){forge.program} failed.*{reason}"):
        propose(git, PROPOSAL._replace(branch="never-pushed"))


def test_an_expired_login_is_explained_without_its_token(forge, checkout, caplog, monkeypatch):
    path, _ = prepare(forge, checkout)
    token = "0123456789" * 4
    forge.log_in("ann", token)
    for name in ("GH_DEBUG", "DEBUG", "GLAB_DEBUG_HTTP", "GH_FORCE_TTY", "NO_PROMPT"):
        monkeypatch.setenv(name, "true")
    caplog.set_level(logging.DEBUG, "workpen")
    git = checkout(origin=forge.url(path).replace("://", f"://ann:{token}@"))
    with pytest.raises(CommandFailed, match=f"Log in again: {forge.program} ") as caught:
        propose(git, PROPOSAL)
    assert describe(git, "origin", 1) is None
    assert token not in f"{caught.value}{caught.value.stderr}{caplog.text}"


@pytest.mark.parametrize("forge", ["github_standin", "gitlab_standin"], indirect=True)
@pytest.mark.parametrize(
    "trouble", [(200, "<p>Sign in</p>"), (403, '{"message": "secret-of-ann is blocked"}')]
)
def test_a_strange_answer_is_an_error_without_the_token(forge, checkout, trouble):
    _, git = prepare(forge, checkout)
    forge.trouble = trouble
    with pytest.raises(CommandFailed, match=r"not JSON|\*\*\* is blocked") as caught:
        propose(git, PROPOSAL)
    assert "secret" not in f"{caught.value}{caught.value.stderr}"


def test_a_branch_on_another_server_is_refused(github_standin, gitlab_standin, checkout):
    prepare(gitlab_standin, checkout)
    prepare(github_standin, checkout)
    git = checkout(other=gitlab_standin.url("ann/app"))
    with pytest.raises(UsageError, match="other pushes to another server"):
        propose(git, PROPOSAL._replace(head_remote="other"))
    assert github_standin.calls == gitlab_standin.calls == []


def test_github_takes_a_fork_within_one_organisation(github_standin, checkout):
    path, _ = prepare(github_standin, checkout)
    fork = github_standin.fork(path, "ann")
    github_standin.add_branch(fork, BRANCH)
    github_standin.open(path, path, BRANCH)
    propose(checkout(mine=github_standin.url(fork)), PROPOSAL._replace(head_remote="mine"))
    assert [pull.source for pull in github_standin.pulls(path)] == [path, fork]


def test_gitlab_is_given_no_quick_action(gitlab_standin, checkout):
    path, git = prepare(gitlab_standin, checkout)
    propose(git, PROPOSAL._replace(body="/merge\n/usr/bin is a /path\n/assign @bob"))
    assert gitlab_standin.pulls(path)[0].body == "\\/merge\n/usr/bin is a /path\n\\/assign @bob"


def test_gitea_follows_a_renamed_repository(gitea, checkout):
    path, git = prepare(gitea, checkout)
    gitea.api("PATCH", f"repos/{path}", name=f"{path[4:]}-new")
    url = propose(git, PROPOSAL)
    assert [pull.url for pull in gitea.pulls(f"{path}-new")] == [url]
    assert describe(git, "origin", 1).url == url
