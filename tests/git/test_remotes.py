"""Forks, clones that do not note their pushes, and remotes behind ssh, TLS and passwords."""

import shutil
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.git import GitCheckout, commit, git
from support.shell import cli, sh, write
from support.ssh import Sshd
from workpen import CommandFailed, Workspaces, WouldLoseWork


class TestFork:
    @pytest.fixture(params=["upstream", "canonical"])
    def fork(self, request, repo, tmp_path):
        """`origin` is a fork that nobody updates, and the default branch tracks the original."""
        sh("git", "clone", "-q", "--bare", repo.url, fork := tmp_path / "fork.git")
        repo.git("remote", "rename", "origin", request.param)
        repo.git("remote", "add", "--fetch", "origin", fork)
        return fork

    def test_work_starts_from_the_original_and_goes_to_the_fork(self, repo, workspaces, fork):
        repo.git("switch", "-qc", "feature", "--track", "origin/main")
        tip = repo.advance({"new": "x"})
        job = workspaces.create("job")
        made = commit(job.path, {"work": "x"})
        workspaces.publish(job)
        assert (job.base, git(fork, "rev-parse", job.branch)) == (tip, made)
        assert git(repo.url, "branch", "--list", job.branch) == ""

    def test_a_default_branch_of_any_name(self, repo, workspaces, fork):
        for folder in (repo.url, fork, repo.path):
            git(folder, "branch", "--move", "main", "develop")
        repo.git("fetch", "-q", "--all", "--prune")
        repo.git("remote", "set-head", "origin", "--auto")
        assert repo.advance({"new": "x"}, "develop") == workspaces.create().base

    def test_another_branch_that_tracks_the_original_decides_nothing(self, repo, workspaces, fork):
        repo.git("branch", "--copy", "main", "theirs")
        repo.git("branch", "--set-upstream-to=origin/main")
        repo.advance({"new": "x"})
        assert workspaces.create().base == git(fork, "rev-parse", "main")


class TestNarrowClone:
    @pytest.fixture(params=["--depth=1", "--single-branch", "--bare"])
    def workspaces(self, request, repo, tmp_path):
        sh("git", "clone", "-q", request.param, f"file://{repo.url}", tmp_path / "narrow")
        return Workspaces(tmp_path / "narrow")

    @pytest.mark.parametrize("refspec", ["HEAD", "HEAD:refs/heads/another"])
    def test_what_was_pushed_is_not_work(self, workspaces, refspec):
        job = workspaces.create("job")
        commit(job.path, {"one": "x"}, "Pushed")
        git(job.path, "push", "-q", "origin", refspec)
        commit(job.path, {"two": "x"}, "Only here")
        assert [it.subject.split(" ", 1)[1] for it in workspaces.status(job).work] == ["Only here"]
        git(job.path, "push", "-q", "origin", refspec)
        assert workspaces.status(job).published
        workspaces.remove(job)
        assert git(workspaces.source, "branch", "--list", job.branch) == ""

    def test_it_counts_only_while_the_server_is_seen_to_have_it(self, repo, workspaces, tmp_path):
        job = workspaces.create("job")
        commit(job.path, {"one": "x"})
        git(job.path, "push", "-qu", "origin", "HEAD")
        sh("git", "clone", "-q", "--branch", job.branch, repo.url, bot := tmp_path / "bot")
        commit(bot, {"one": "formatted"})
        git(bot, "push", "-q")
        assert not workspaces.status(job).holds_work
        git(bot, "push", "-q", "origin", "--delete", job.branch)
        assert workspaces.status(job).holds_work
        shutil.rmtree(repo.url)
        with pytest.raises(WouldLoseWork):
            Workspaces(job.path).remove(job)


def assert_is_an_error(repo, words):
    assert words in cli(repo.path, "create", expect=1).stderr
    assert (repo.leftovers(), repo.root.exists()) == ([], False)


def assert_all_works(repo):
    workspaces, tip = repo.open(), repo.advance({"new": "x"})
    job = workspaces.create("job")
    write(job.path, {"work": "x"})
    workspaces.publish(job, message="Work")
    assert (job.base, repo.published(job, "work")) == (tip, "x")
    workspaces.remove(job)
    assert workspaces.create("next").base == tip


@pytest.mark.parametrize("url", ["{}/renamed.git", "file://{}/renamed.git", "{}", "../renamed.git"])
def test_no_such_repository_on_a_disk_that_is_there(repo, tmp_path, url):
    repo.git("remote", "set-url", "origin", url.format(tmp_path))
    assert_is_an_error(repo, "does not appear to be a git repository")


def test_an_empty_mount_point_is_an_outage(repo, tmp_path):
    (tmp_path / "unmounted").mkdir()
    repo.go_offline()
    assert "last known tip" in cli(repo.path, "create").stderr


def test_a_refusal_that_ends_like_an_outage(repo):
    said = "echo ERROR: Repository not found. >&2; echo Connection closed by remote host >&2; false"
    repo.git("config", "remote.origin.uploadpack", said)
    assert_is_an_error(repo, "Repository not found")


def test_a_certificate_that_is_not_trusted(repo, tmp_path):
    pem = tmp_path / "server.pem"
    names = ("-subj", "/CN=127.0.0.1", "-keyout", pem, "-out", pem)
    sh("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        repo.git("remote", "set-url", "origin", f"https://127.0.0.1:{server.server_port}/r")
        assert_is_an_error(repo, "certificate")


class TestSsh:
    @pytest.fixture
    def sshd(self, repo, tmp_path):
        sshd = Sshd(tmp_path / "ssh")
        repo.git("config", "core.sshCommand", sshd.command)
        repo.git("remote", "set-url", "origin", sshd.url(repo.url))
        return sshd

    def test_create_and_publish(self, repo, sshd):
        with sshd.running():
            assert_all_works(repo)
        assert "last known tip" in cli(repo.path, "create").stderr

    def test_a_shared_connection_that_stays_open_holds_nothing_up(
        self, repo, sshd, tmp_path_factory
    ):
        control = tmp_path_factory.mktemp("s") / "s"
        sshd.configure_client("ControlMaster auto", f"ControlPath {control}", "ControlPersist 600")
        with sshd.running():
            try:
                assert_all_works(repo)
            finally:
                sh(*sshd.command.split(), "-O", "exit", "127.0.0.1")

    @pytest.mark.parametrize(
        ("client", "words"),
        [
            ({"host_key": None}, "Host key verification failed"),
            ({"host_key": "stranger"}, "Host key verification failed"),
            ({"key": "stranger"}, "Check your credentials"),
        ],
        ids=["unknown host", "changed host key", "wrong key"],
    )
    def test_a_failed_check_is_an_error(self, repo, sshd, client, words):
        sshd.configure_client(**client)
        with sshd.running():
            assert_is_an_error(repo, words)

    def test_no_such_repository(self, repo, sshd):
        repo.git("remote", "set-url", "origin", sshd.url("/absent/repo.git"))
        with sshd.running():
            assert_is_an_error(repo, "does not appear to be a git repository")


class TestCredentialHelper:
    @pytest.fixture
    def repo(self, tmp_path, git_server):
        url = git_server.create_repository()
        repo = GitCheckout.make(tmp_path, git_server.with_credentials(url))
        repo.git("remote", "set-url", "origin", url)
        return repo

    def remember(self, repo, helper, url):
        repo.git("config", "credential.helper", helper)
        repo.git("credential", "approve", input=f"url={url}\n")

    def test_stored(self, repo):
        self.remember(repo, "store", repo.url)
        assert_all_works(repo)

    def test_one_that_leaves_a_daemon_holds_nothing_up(self, repo, tmp_path_factory):
        place = f"--socket={tmp_path_factory.mktemp('s')}/own/s"
        self.remember(repo, "store", repo.url)
        repo.git("config", "--add", "credential.helper", f"cache {place}")
        try:
            assert_all_works(repo)
        finally:
            repo.git("credential-cache", place, "exit")

    def test_a_wrong_password_is_an_error_and_is_not_shown(self, repo, git_server):
        self.remember(repo, "store", git_server.with_credentials(git_server.url, "wr0ng"))
        with pytest.raises(CommandFailed, match="Check your credentials") as error:
            repo.open().create()
        assert "wr0ng" not in str(error.value)

    def test_no_such_repository(self, repo, git_server):
        self.remember(repo, "store", repo.url)
        repo.git("remote", "set-url", "origin", f"{git_server.url}/absent")
        assert_is_an_error(repo, "not found")
