from contextlib import closing

import pytest

from support.needs import require_module

require_module("P4")
pytest.register_assert_rewrite("support.p4_standin")

from support.p4 import PerforceCheckout  # noqa: E402
from support.p4_server import USER, real_server  # noqa: E402
from support.p4_standin import StandIn  # noqa: E402


@pytest.fixture(scope="session")
def p4d():
    with real_server() as variables:
        yield variables


@pytest.fixture
def stand_in(home, monkeypatch):
    """For the tests that make a server misbehave. They never use a real one."""
    with closing(StandIn()) as server:
        monkeypatch.setenv("P4PORT", server.port)
        yield server


@pytest.fixture
def server(request, p4d, home, monkeypatch):
    monkeypatch.setenv("P4USER", USER)
    monkeypatch.setenv("P4CONFIG", ".p4config")
    if p4d is None or "stand_in" in request.fixturenames:
        request.getfixturevalue("stand_in")
    else:
        for name, value in p4d.items():
            monkeypatch.setenv(name, value)


@pytest.fixture
def checkout(server, tmp_path):
    return PerforceCheckout.make(tmp_path)


@pytest.fixture
def workspaces(checkout):
    return checkout.open()
