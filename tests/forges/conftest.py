import os

import pytest

from support.forge_standins import GitHubStandIn, GitLabStandIn, make_certificate, serving
from support.git import git, init
from support.gitea import shared_server
from support.needs import require_program
from workpen_backends.git.runner import Git

_INHERITED = ("GH_", "GITHUB_", "GITLAB_", "GL_", "GLAB_", "GITEA_", "OAUTH_TOKEN")


@pytest.fixture(autouse=True)
def no_logins(home, monkeypatch):
    """No client sees the developer's tokens, keyring or proxy."""
    for name in list(os.environ):
        if name.startswith(_INHERITED) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={home}/no-bus")


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    require_program("tea")
    own = tmp_path_factory.getbasetemp()
    with shared_server(own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) as server:
        yield server


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    require_program("openssl")
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def trusted_certificate(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    return certificate


@pytest.fixture
def github_standin(trusted_certificate, monkeypatch):
    require_program("gh")
    with serving(GitHubStandIn, trusted_certificate) as standin:
        monkeypatch.setenv("GH_HOST", standin.site)
        yield standin


@pytest.fixture
def gitlab_standin(trusted_certificate):
    require_program("glab")
    with serving(GitLabStandIn, trusted_certificate) as standin:
        yield standin


@pytest.fixture(params=["gitea", "github_standin", "gitlab_standin"])
def forge(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def checkout(tmp_path):
    """Gives git in a checkout, after adding the remotes that are given as keywords."""
    folder = init(tmp_path / "checkout")

    def with_remotes(**urls):
        for name, url in urls.items():
            git(folder, "config", f"remote.{name}.url", url)
        return Git(folder)

    return with_remotes
