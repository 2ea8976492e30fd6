"""Which client serves a remote."""

import logging
import os
import shutil

import pytest

from support.needs import require_program
from support.shell import write
from workpen import BackendUnavailable, UsageError
from workpen_backends.git_common.forges import describe, require_client
from workpen_backends.git_common.forges.address import Address


@pytest.mark.parametrize(
    ("url", "host", "site", "path"),
    [
        ("https://Forge.test/ann/app.git", "forge.test", "forge.test", "ann/app"),
        ("https://forge.test:443/ann/app/", "forge.test", "forge.test", "ann/app"),
        ("http://ann:p@ss@forge.test:3000/a/b/c.git/", "forge.test", "forge.test:3000", "a/b/c"),
        ("https://[::1]:8443/ann/my%2Dapp", "[::1]", "[::1]:8443", "ann/my-app"),
        ("ssh://git@forge.test:2222/a/b/c.git", "forge.test", None, "a/b/c"),
        ("git+ssh://forge.test/ann/app", "forge.test", None, "ann/app"),
        ("git@forge.test:ann/app.git", "forge.test", None, "ann/app"),
        ("work:/42/app", "work", None, "42/app"),
        ("ssh://git@ssh.github.com:443/ann/app", "github.com", None, "ann/app"),
    ],
)
def test_urls_are_understood(url, host, site, path):
    address = Address.parse(url)
    assert (address.host, address.site, address.path) == (host, site, path)


@pytest.mark.parametrize(
    "url", ["/srv/app.git", "../app", "./a:b", "file:///srv/app", "C:\\app", "hg::/srv/app"]
)
def test_a_folder_has_no_client_and_starts_no_process(url, checkout, caplog):
    checkout()("config", "url.https://forge.test/.insteadOf", "forge:")
    git = checkout(origin=url)
    assert git.config
    caplog.set_level(logging.DEBUG, "workpen")
    assert describe(git, "origin", 1) is None
    with pytest.raises(UsageError, match="origin is not on a forge"):
        require_client(git, "origin")
    assert caplog.messages == []  # every process is logged


def open_from_fork(forge):
    path = forge.make_repository()
    fork = forge.fork(path, "bob")
    forge.add_branch(fork, "fix")
    forge.open(path, fork, "fix")
    return path, fork


@pytest.fixture
def ssh_alias(tmp_path, monkeypatch):
    """ssh ignores HOME, so a wrapper gives it the test's configuration."""
    script = f'#!/bin/sh\nexec {require_program("ssh")} -F {tmp_path}/ssh_config "$@"\n'
    write(tmp_path, {"bin/ssh": script, "ssh_config": "Host work.test\nHostName 127.0.0.1\n"})
    (tmp_path / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


def test_a_fork_is_reached_as_the_users_own_remote_is(forge, checkout, monkeypatch, ssh_alias):
    forge.log_in("ann")
    path, fork = open_from_fork(forge)
    # An ssh URL does not tell the web server's port, which for a stand-in is not 443.
    if forge.program == "glab":
        monkeypatch.setenv("GITLAB_HOST", forge.site)
    with_password = forge.url("").replace("://", "://ann:word@").removesuffix(".git")
    for start in ("git@127.0.0.1:", "ssh://git@127.0.0.1:2222/", "git@work.test:", with_password):
        request = describe(checkout(origin=f"{start}{path}"), "origin", 1)
        assert request.fork_url == f"{start}{fork}.git"


def test_instead_of_is_followed(forge, checkout):
    forge.log_in("ann")
    path, fork = open_from_fork(forge)
    key = f"url.{forge.url('').removesuffix('.git')}.insteadOf"
    for prefix in ("work:", "/mirrors/"):
        checkout()("config", "--add", key, prefix)
    for prefix in ("work:", "/mirrors/"):
        assert describe(checkout(origin=prefix + path), "origin", 1).fork_url == forge.url(fork)


def test_only_the_remotes_own_server_is_asked(
    forge, gitea, github_standin, gitlab_standin, checkout, monkeypatch
):
    others = [standin for standin in (github_standin, gitlab_standin) if standin is not forge]
    for each in (gitea, github_standin, gitlab_standin):
        each.log_in("ann")
    for name, value in {
        "GH_REPO": f"{github_standin.site}/ann/other",
        "GITLAB_HOST": gitlab_standin.site,
        "GITEA_INSTANCE_URL": f"https://{others[0].site}",
        "GITEA_TOKEN": "other",
    }.items():
        monkeypatch.setenv(name, value)
    path, _ = open_from_fork(forge)
    git = checkout(upstream=others[0].url("ann/other"), origin=forge.url(path))
    assert describe(git, "origin", 1).branch == "fix"
    assert [standin.calls for standin in others] == [[]] * len(others)


@pytest.mark.parametrize(
    ("forge", "host", "token"),
    [
        ("github_standin", "GH_HOST", "GH_ENTERPRISE_TOKEN"),
        ("gitlab_standin", "GITLAB_HOST", "GITLAB_TOKEN"),
    ],
    indirect=["forge"],
)
def test_a_token_in_the_environment_is_for_one_server(forge, host, token, checkout, monkeypatch):
    path, _ = open_from_fork(forge)
    git = checkout(origin=forge.url(path))
    monkeypatch.setenv(token, forge.tokens["ann"])
    monkeypatch.setenv(host, "127.0.0.1:1")
    assert describe(git, "origin", 1) is None
    assert forge.calls == []
    monkeypatch.setenv(host, forge.site)
    assert describe(git, "origin", 1).branch == "fix"


def test_gh_needs_a_login_of_its_own_for_a_server(github_standin, checkout, monkeypatch):
    monkeypatch.setenv("GH_HOST", "127.0.0.2")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "for-the-other-server")
    git = checkout(origin="git@127.0.0.1:ann/app")
    with pytest.raises(BackendUnavailable):
        require_client(git, "origin")
    github_standin.log_in("ann")
    require_client(git, "origin")


def test_a_gitlab_token_for_no_host_is_not_sent_to_any(gitlab_standin, checkout):
    gitlab_standin.configure(host="127.0.0.1:1", token="general", hosts={"127.0.0.1:1": {}})
    assert describe(checkout(origin=gitlab_standin.url("ann/app")), "origin", 1) is None
    assert gitlab_standin.calls == []


def test_gitlab_with_its_port_in_api_host(gitlab_standin, checkout):
    login = {"token": gitlab_standin.tokens["ann"], "api_host": gitlab_standin.site}
    gitlab_standin.configure(hosts={"127.0.0.1": login})
    path, _ = open_from_fork(gitlab_standin)
    for url in (gitlab_standin.url(path), f"git@127.0.0.1:{path}"):
        assert describe(checkout(origin=url), "origin", 1).branch == "fix"


def test_gitlab_in_a_subfolder(gitlab_standin, checkout):
    gitlab_standin.folder = "/code"
    gitlab_standin.log_in("ann")
    path, fork = open_from_fork(gitlab_standin)
    request = describe(checkout(origin=gitlab_standin.url(path)), "origin", 1)
    assert request.fork_url == gitlab_standin.url(fork)


def test_without_a_login_the_error_says_how_to_log_in(forge, checkout):
    git = checkout(origin=forge.url("ann/app").replace("://", "://ann:secret@"))
    assert describe(git, "origin", 1) is None
    with pytest.raises(BackendUnavailable, match=f", run: {forge.program} .*login") as caught:
        require_client(git, "origin")
    assert forge.site in str(caught.value) and "secret" not in str(caught.value)


def test_without_a_client_the_error_says_which_to_install(checkout, tmp_path, monkeypatch):
    git = checkout(origin="https://gitlab.example.invalid/ann/app")
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BackendUnavailable, match="install glab, then run: glab auth") as caught:
        require_client(git, "origin")
    assert "gh " not in str(caught.value)
