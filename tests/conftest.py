import os

import pytest

from support.git import GitCheckout

pytest_plugins = ["support.servers"]

_INHERITED = ("GIT_", "HG", "JJ_", "P4", "SVN_", "WORKPEN_", "XDG_", "CLAUDE", "ANTHROPIC")
_SLOW_KINDS = ("bystanders", "differential", "faults", "power_cut", "random_use")
_SLOW_FILES = (
    "test_batch_merge.py",
    "test_configurations.py",
    "test_crashes.py",
    "test_servers.py",
)


def pytest_xdist_auto_num_workers():
    """Twice the cores, because many tests wait for a server or for the clock."""
    return min(2 * (os.cpu_count() or 1), 8)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A bare `pytest` leaves out the slow tests. With any path, such as `tests`, they run too."""
    slow = [item for item in items if _is_slow(item)]
    for item in slow:
        item.add_marker("slow")
    if config.args_source != config.ArgsSource.ARGS:
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def _is_slow(item):
    """Quick are the core, git, the hooks without the real client, and every backend's promises."""
    folder, _, file = item.nodeid.removeprefix("tests/").partition("::")[0].rpartition("/")
    contract = item.function.__module__.removeprefix("workpen.testing.")
    if folder in ("hg", "jj", "p4", "svn"):
        return contract != "promises"
    if "claude" in item.fixturenames or item.get_closest_marker("slow"):
        return True
    return folder in ("forges", "upgrade") or contract in _SLOW_KINDS or file in _SLOW_FILES


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the developer's own settings, or starts a janitor unless it asks for one."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(_INHERITED):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("P4PORT", "127.0.0.1:1")
    monkeypatch.setenv("WORKPEN_BACKGROUND", "false")
    (folder / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n"
        "[init]\ndefaultBranch = main\n"
        '[protocol "file"]\nallow = always\n'
        "[maintenance]\nauto = false\n"
    )
    (folder / ".hgrc").write_text("[ui]\nusername = Test <test@example.invalid>\n")
    (folder / ".jjconfig.toml").write_text(
        '[user]\nname = "Test"\nemail = "test@example.invalid"\n'
    )
    return folder


@pytest.fixture
def repo(tmp_path):
    """A git checkout with a bare remote beside it."""
    return GitCheckout.make(tmp_path)


@pytest.fixture
def workspaces(repo):
    return repo.open()
