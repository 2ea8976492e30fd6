import importlib

import pytest

from support.claude import Claude
from support.claude_hook import StandIn
from support.shell import cli

_CHECKOUTS = {"git": "GitCheckout", "hg": "HgCheckout", "svn": "SvnCheckout"}


@pytest.fixture(params=_CHECKOUTS)
def checkout(request, tmp_path):
    kind = getattr(importlib.import_module(f"support.{request.param}"), _CHECKOUTS[request.param])
    return kind.make(tmp_path)


@pytest.fixture
def client():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def claude(home, tmp_path_factory, plugin):
    """The real client, after `workpen claude install`."""
    real = Claude(home, tmp_path_factory.mktemp("c"))
    cli(home, "claude", "install", *([] if plugin else ["--no-plugin"]))
    return real


@pytest.fixture
def plugin():
    """Whether the real client has the plugin, or only the hooks. Tests parametrize it."""
    return True


@pytest.fixture
def untouched(checkout):
    """The workspaces of a main checkout that, whatever the test does, stays as it is."""
    before = checkout.files(checkout.path), checkout.state()
    yield checkout.open()
    assert (checkout.files(checkout.path), checkout.state()) == before
