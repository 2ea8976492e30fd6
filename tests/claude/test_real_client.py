"""The real client, from `workpen claude install` on."""

import json
import threading
from pathlib import Path

import pytest

from support.claude_hook import hooks_running, write_settings
from support.claude_model import bash, subagent
from support.claude_steps import DISCARD, LEAVE, WHERE, both_ways, enter, go_on, names, steps
from support.git import git
from support.shell import eventually

DOWN, ENTER = "\x1b[B", "\r"


@pytest.fixture
def workspaces(untouched):
    return untouched


@both_ways
def test_entering_and_leaving_mid_run(claude, plugin, checkout, workspaces):
    def main():
        yield from steps(enter("clean"))
        assert (yield WHERE).text == f"{workspaces.get('clean').path},clean"
        yield from steps(LEAVE if plugin else DISCARD)
        assert (yield WHERE).text == f"{checkout.path},"
        assert names(workspaces) == []

        yield from steps(enter("dirty"), bash("echo precious > notes.txt"))
        assert (yield LEAVE).failed
        discarded = yield DISCARD
        assert ("workpen restore dirty" in discarded.text) == plugin
        assert (yield WHERE).text == f"{checkout.path},"

    claude.run(checkout.path, main=main())
    # A hook cannot tell a discard from a plain exit, so only the plugin obeys it.
    assert names(workspaces) == ([] if plugin else ["dirty"])
    dirty = workspaces.restore("dirty") if plugin else workspaces.get("dirty")
    assert (dirty.path / "notes.txt").read_text() == "precious\n"


@both_ways
def test_parallel_subagents_are_cleared_away_and_can_go_on(claude, plugin, checkout, workspaces):
    together, seen = threading.Barrier(2, timeout=60), {}

    def work(role):
        path, name = (yield WHERE).text.split(",")
        assert workspaces.get(name).path == Path(path)
        assert workspaces.get(name).ephemeral
        seen[role] = workspaces.get(name)

    def writer():
        yield from work("writer")
        together.wait()
        yield bash("echo precious > notes.txt")

    def reader():
        yield from work("reader")
        together.wait()
        yield
        yield from work("reader again")

    def main():
        _, report = yield [subagent("writer"), subagent("reader")]
        assert list(workspaces) == [seen["writer"]]
        assert not workspaces.status(seen["writer"]).in_use
        assert not seen["reader"].path.exists()
        assert json.loads((yield go_on(report)).text)["success"]
        eventually(lambda: "reader again" in seen)

    claude.run(checkout.path, main=main(), writer=writer(), reader=reader())
    assert seen["reader again"].path == seen["reader"].path != seen["writer"].path
    assert list(workspaces) == [seen["writer"]]
    assert (seen["writer"].path / "notes.txt").read_text() == "precious\n"


@both_ways
def test_a_subagent_that_another_hook_sends_back_keeps_its_workspace(claude, plugin, repo, home):
    once = f'[ -e "{home}/sent" ] || {{ touch "{home}/sent"; echo Go on >&2; exit 2; }}'
    path = home / ".claude/settings.local.json"
    write_settings(path, {"hooks": hooks_running(once, "SubagentStop")})

    def worker():
        before = yield WHERE
        yield
        assert (yield WHERE) == before

    claude.run(repo.path, f"--settings={path}", main=steps(subagent("worker")), worker=worker())
    assert names(repo.open()) == []


def test_the_plugin_alone_brings_back_a_subagents_workspace(claude, repo, home):
    """As when the user, and not the model, writes to a stopped subagent."""
    (home / ".claude/settings.json").unlink()
    seen = []

    def worker():
        seen.append((yield bash("pwd")).text)
        yield
        seen.append((yield bash("pwd")).text)

    def main():
        report = yield subagent("worker")
        assert names(repo.open()) == []
        yield go_on(report)
        eventually(lambda: len(seen) == 2, 20)

    claude.run(repo.path, main=main(), worker=worker())
    assert seen[0] == seen[1] != str(repo.path)


@both_ways
def test_a_request_is_checked_out_and_resumed_without_the_remote(claude, plugin, repo):
    tip = repo.advance({"proposed.txt": "proposed\n"}, "refs/pull/12/head")

    def main():
        assert (yield bash("git rev-parse HEAD; echo $WORKPEN_NAME")).text == f"{tip}\npr-12"

    claude.run(repo.path, "--worktree=#12", main=main())
    assert "no pull or merge request 13" in claude.run(repo.path, "--worktree=#13", expect=1)
    Path(repo.url).rename(f"{repo.url}.away")
    claude.run(repo.path, "--worktree=pr-12", main=main())
    assert names(repo.open()) == ["pr-12"]


@both_ways
def test_the_clients_worktree_settings_apply(claude, plugin, repo, tmp_path):
    repo.git("commit", "--allow-empty", "-m", "Only here")
    (repo.path / "node_modules").mkdir()
    project = {"baseRef": "head", "sparsePaths": ["docs"]}
    write_settings(repo.path / ".claude/settings.json", {"worktree": project})
    given = {"sparsePaths": ["src/deep"], "symlinkDirectories": ["node_modules"]}
    write_settings(tmp_path / "given.json", {"worktree": given})

    claude.run(repo.path, "--worktree=x", "--settings", tmp_path / "given.json", main=steps())
    workspace = repo.open().get("x")
    assert workspace.base == repo.git("rev-parse", "HEAD")
    assert sorted(workspace.sparse) == ["docs", "src/deep"]
    assert (workspace.path / "node_modules").is_symlink()


@both_ways
def test_a_worktree_from_before_the_install_is_adopted(claude, plugin, repo):
    theirs = repo.path / ".claude/worktrees/feat+old"
    repo.git("worktree", "add", "-b", "worktree-feat+old", theirs)
    (theirs / "notes.txt").write_text("precious\n")

    def main():
        assert (yield WHERE).text == f"{theirs},feat-old"

    for _ in range(2):
        claude.run(repo.path, "--worktree=feat/old", main=main())
    assert git(theirs, "status", "--porcelain") == "?? notes.txt"
    assert [(it.path, it.ephemeral) for it in repo.open()] == [(theirs, False)]


@both_ways
def test_exit_without_work_removes(claude, plugin, checkout, workspaces):
    with claude.terminal(checkout.path, "--worktree=idle", main=steps()) as terminal:
        terminal.exit()
        if not plugin and workspaces.backend == "git":  # the client asks about any that a hook made
            choose_removal(terminal)
        terminal.expect("workpen restore idle" if plugin else "removed")
    assert (names(workspaces), names(workspaces.trash())) == ([], ["idle"])


@both_ways
def test_a_name_is_resumed_and_exit_loses_no_work(claude, plugin, checkout, workspaces):
    def first():
        where = yield WHERE
        workspace = workspaces.get("feat/x")
        assert where.text == f"{workspace.path},feat/x"
        assert not workspace.ephemeral
        yield bash("echo precious > notes.txt")

    def again():
        assert (yield bash("cat notes.txt; echo $WORKPEN_NAME")).text == "precious\nfeat/x"

    claude.run(checkout.path / "src", "--worktree=feat/x", main=first())
    with claude.terminal(checkout.path, "--worktree=feat/x", main=again()) as terminal:
        terminal.exit()
        if plugin or workspaces.backend == "git":
            choose_removal(terminal)
        if plugin:
            terminal.expect("workpen restore feat/x")
    kept = workspaces.restore("feat/x") if plugin else workspaces.get("feat/x")
    assert (kept.path / "notes.txt").read_text() == "precious\n"


def choose_removal(terminal):
    terminal.expect("Remove worktree")
    terminal.press(DOWN)
    terminal.expect("❯")  # noqa: RUF001
    terminal.press(ENTER)
