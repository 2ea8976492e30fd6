import logging
import os
from pathlib import Path

import pytest

from support.hg import HgCheckout, commit, configure, hg, init
from workpen import CommandFailed, Unreachable, Workspaces


@pytest.fixture
def served(tmp_path, hg_server):
    return HgCheckout.make(tmp_path, hg_server.with_credentials(hg_server.create_repository()))


def test_without_a_remote_fresh_is_the_users_commit(tmp_path):
    workspaces = Workspaces(init(tmp_path / "alone"))
    first = workspaces.create("first")
    commit(first.path, {"work": "work\n"})
    assert Workspaces(first.path).create("second").base == first.base


def test_fresh_follows_the_at_bookmark_and_moves_none_of_the_users(repo, workspaces):
    repo.hg("bookmark", "@")
    configure(repo.path, "[hooks]\nchangegroup = hg update")
    main_line = repo.advance({"README": "newer\n"})
    repo.advance({"README": "somebody's feature\n"})
    hg(repo.url, "bookmark", "--rev", main_line, "@")
    before = repo.state()
    assert workspaces.create("agent").base == main_line
    assert repo.state() == before


def test_fresh_avoids_published_work_until_it_is_built_upon(repo):
    workspaces = repo.open(hg={"publish_as": "bookmark"})
    workspace = workspaces.create("agent")
    commit(workspace.path, {"work": "work\n"})
    beside = repo.advance({"README": "newer\n"})
    workspaces.publish(workspace)
    workspaces.remove(workspace)
    assert workspaces.create("later").base == beside
    on_top = repo.advance({"README": "accepted\n"}, rev=workspace.branch)
    assert workspaces.create("last").base == on_top


@pytest.mark.parametrize("password", ["wrong-secret", None])
def test_bad_credentials_are_an_error_and_not_an_outage(tmp_path, hg_server, caplog, password):
    caplog.set_level(logging.DEBUG)
    url, path = hg_server.create_repository(), init(tmp_path / "repo")
    configure(
        path, f"[paths]\ndefault = {hg_server.with_credentials(url, password) if password else url}"
    )
    with pytest.raises(CommandFailed, match="user name and password") as error:
        Workspaces(path).create("denied")
    assert "wrong-secret" not in str(error.value) + caplog.text
    assert list(Workspaces(path)) == []


def test_the_password_is_copied_nowhere(served, hg_server):
    served.advance({"README": "newer\n"})
    workspaces = served.open(**served.publishing)
    workspace = workspaces.create("agent")
    commit(workspace.path, {"work": "work\n"})
    assert hg_server.password not in workspaces.publish(workspace)
    files = (path for path in served.path.parent.rglob("*") if path.is_file())
    telling = [path for path in files if hg_server.password.encode() in path.read_bytes()]
    assert telling == [served.path / ".hg/hgrc"]


def test_a_stopped_server_means_the_last_known_tip(served, hg_server, caplog):
    workspaces = served.open(**served.publishing)
    with hg_server.stopped():
        first = workspaces.create("first")
        commit(first.path, {"work": "work\n"})
        assert workspaces.create("second").base == first.base
        with pytest.raises(Unreachable):
            workspaces.publish(first)
    assert "last known tip" in caplog.text
    assert hg_server.password not in caplog.text


@pytest.mark.parametrize(
    ("outage", "after_bytes"), [("paused", 0), ("paused", 100_000), ("stopped", 100_000)]
)
def test_an_outage_in_the_middle_is_not_waited_out(served, hg_server, caplog, outage, after_bytes):
    newer = served.advance({"large": os.urandom(200_000).hex()})
    workspaces = served.open(timeout="4s")
    with getattr(hg_server, outage)(after_bytes) as began:
        assert workspaces.create("during").base != newer
        assert began.is_set()
    assert "last known tip" in caplog.text
    assert served.open().create("after").base == newer


def test_fresh_leaves_the_users_pull_its_work(repo, workspaces):
    before = repo.store()
    for text in ("newer\n", "newest\n"):
        tip = repo.advance({"README": text})
        assert workspaces.create().base == tip
    assert repo.store() == before
    repo.hg("pull", "--update")
    assert (repo.path / "README").read_text() == "newest\n"
    tip = repo.advance({"README": "after the user caught up\n"})
    workspace = workspaces.create()
    assert hg(workspace.path, "log", "-r", ".", "-T", "{node} {phase}") == f"{tip} public"


def open_branch(repo, name):
    repo.hg("branch", name)
    repo.hg("commit", "-m", f"Open {name}")
    repo.hg("push", "--new-branch")


def test_fresh_follows_the_users_named_branch_even_offline(served, hg_server):
    workspaces = served.open(fetch_every="1h")
    open_branch(served, "it's stable")
    fix, feature = served.advance({"fix": ""}, "it's stable"), served.advance({"feature": ""})
    assert workspaces.create().base == fix
    served.hg("update", "default")
    assert workspaces.create().base == feature
    served.hg("update", "it's stable")
    with hg_server.stopped():
        assert workspaces.create().base == fix


def test_an_at_bookmark_on_another_branch_is_not_followed(repo, workspaces):
    open_branch(repo, "next")
    hg(repo.url, "bookmark", "--rev", "next", "@")
    repo.hg("update", "default")
    assert workspaces.create().base == repo.hg("log", "-r", "default", "-T", "{node}")


def test_on_a_branch_that_the_remote_lacks_fresh_is_the_users_commit(repo, workspaces):
    repo.hg("branch", "local")
    mine = commit(repo.path, {"mine": ""})
    assert workspaces.create().base == mine


def test_a_branch_given_as_the_base_is_pulled(repo, workspaces):
    open_branch(repo, "stable")
    unpushed = commit(repo.path, {"mine": ""})
    repo.hg("update", "default")
    assert workspaces.create(base="stable").base == unpushed
    fix = repo.advance({"fix": ""}, "stable")
    remote = Path(repo.url)
    hg(remote, "branch", "unheard-of")
    new = commit(remote, {"new": ""})
    before = repo.store()
    assert workspaces.create(base="stable").base == fix
    assert workspaces.create(base="unheard-of").base == new
    assert repo.store() == before


@pytest.mark.parametrize("kind", ["bookmark", "branch"])
def test_in_an_outage_a_branch_goes_on_from_its_last_known_tip(
    served, hg_server, tmp_path, caplog, kind
):
    url, other = served.hg("config", "paths.default"), tmp_path / "other"
    hg(tmp_path, "clone", url, other)
    configure(other, f"[paths]\ndefault = {url}")  # with its password
    hg(other, kind, "feature")
    tip = commit(other, {"theirs": "theirs\n"})
    hg(other, "push", "--new-branch", *["--bookmark=feature"] * (kind == "bookmark"))
    served.open().remove(served.open().create("first", branch="feature"))
    with hg_server.stopped():
        workspace = served.open().create("second", branch="feature")
        assert caplog.text.count("cannot be reached") == 1
        served.open().create("third", branch="unheard-of")
        assert "unheard-of is made anew" in caplog.text
    assert workspace.base == tip
    commit(workspace.path, {"work": "work\n"})
    served.open().publish(workspace)
    hg(other, "pull")
    assert hg(other, "cat", "--rev", "feature", "work") == "work"
