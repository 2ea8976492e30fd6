"""`workpen claude hook`: the events that every session sends."""

import json
import os

import pytest

from support.claude_hook import AGENT, StandIn
from support.git import GitCheckout
from support.shell import sh, write
from workpen import Refused
from workpen.claude.entries import EVENTS

SUBAGENTS = f"agent-{AGENT}"


def names(workspaces):
    return sorted(workspace.name for workspace in workspaces)


@pytest.mark.parametrize("place", ["repo", "nowhere"])
def test_other_sessions_notice_nothing(client, repo, tmp_path, home, place):
    write(tmp_path, {"nowhere/file": ""})
    before = sorted([*tmp_path.rglob("*"), *home.rglob("*")])
    env = {"CLAUDE_ENV_FILE": os.devnull, "PYTHONPROFILEIMPORTTIME": "1"}
    for kind in (it for it in EVENTS if not it.startswith("Worktree")):
        fields = {"agent_id": AGENT, "tool_name": "SendMessage", "tool_input": {"to": AGENT}}
        done = client.send(kind, tmp_path / place, env=env, **fields)
        loaded = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
        assert done.stdout == ""
        assert "workpen.claude.triage" in loaded
        assert loaded.isdisjoint(["click", "psutil", "workpen.errors"]), kind
    assert sorted([*tmp_path.rglob("*"), *home.rglob("*")]) == before


def test_broken_settings_do_not_disturb_a_session(client, repo):
    write(repo.path, {".workpen.toml": "no toml"})
    done = client.send("SubagentStop", repo.path, agent_id=AGENT)
    assert done.stdout + done.stderr == ""


def test_a_subagent_with_work_is_released_and_pointed_out(client, repo, workspaces):
    path = client.create(repo.path, SUBAGENTS)
    write(path, {"notes.txt": "work"})
    done = client.send("SubagentStop", path, agent_id=AGENT)
    assert f"workpen merge -m MESSAGE {SUBAGENTS}" in json.loads(done.stdout)["systemMessage"]
    assert not workspaces.status(SUBAGENTS).in_use


def test_a_subagent_never_takes_its_parents_workspace(client, repo, workspaces):
    for name in ("named", SUBAGENTS):
        client.send("SubagentStop", client.create(repo.path, name), agent_id="afedcba9876543210")
    assert names(workspaces) == [SUBAGENTS, "named"]


def test_a_subagents_workspace_is_never_reported_as_released(client, repo):
    """The client would forget that the subagent was isolated."""
    path = client.create(repo.path, SUBAGENTS)
    for _ in range(2):
        assert list(client.vcs("release", path=path, agentId=AGENT, isDiscard=False)) == ["kept"]
        assert not path.exists()


def test_a_failing_teardown_does_not_hold_up_the_agent(client, repo, workspaces):
    path = client.create(repo.path, SUBAGENTS, env={"WORKPEN_TEARDOWN": "false"})
    assert "teardown failed" in client.send("SubagentStop", path, agent_id=AGENT).stderr
    assert not workspaces.status(SUBAGENTS).in_use


def test_the_end_releases_this_clients_holds_in_every_repository(client, repo, tmp_path):
    here, there = repo.open(), GitCheckout.make(tmp_path / "other").open()
    client.create(here.source, "named")
    client.create(there.source, SUBAGENTS)
    with StandIn() as other:
        other.create(here.source, "theirs")

        client.send("SessionEnd", tmp_path, reason="clear")
        assert here.status("named").in_use
        client.send("SessionEnd", tmp_path, reason="other")
        assert (here.status("named").in_use, here.status("theirs").in_use) == (False, True)
    assert names(there) == []
    assert here.sweep(older_than="0s") == []


def test_after_a_crash_a_sweep_takes_only_the_subagents(repo, workspaces):
    with StandIn() as client:
        client.create(repo.path, "named")
        client.create(repo.path, SUBAGENTS)
        assert workspaces.sweep(older_than="0s") == []
    assert names(workspaces.sweep(older_than="0s")) == [SUBAGENTS]


def test_env_follows_the_shell_and_stays_text(client, tmp_path):
    repo = GitCheckout.make(tmp_path / 'it\'s "a" $(touch hit) [x]*')
    script = tmp_path / "env"
    script.write_text("export THEIRS=kept\n")
    client.send("SessionStart", repo.path, env={"CLAUDE_ENV_FILE": str(script)})

    def seen_in(folder):
        return sh("sh", "-ec", f'. {script}; echo "$THEIRS,$WORKPEN_PATH"', cwd=folder)

    assert seen_in(repo.path) == "kept,"
    short, long = client.create(repo.path, "x"), repo.open().create("xy").path
    assert seen_in(short) == seen_in(short / "src") == f"kept,{short}"
    assert seen_in(long) == seen_in(repo.path) == "kept,"
    assert list(tmp_path.rglob("hit")) == []

    (tmp_path / "link").symlink_to(short)
    linked = f'cd {tmp_path}/link; . {script}; echo "$WORKPEN_NAME"'
    assert sh("sh", "-ec", linked) == "x"


@pytest.mark.parametrize(
    ("checkout", "root"),
    [("git", ""), ("git", "trees"), ("hg", ""), ("hg", "trees"), ("svn", "")],
    indirect=["checkout"],
)
def test_a_session_that_starts_in_a_workspace_holds_it(client, checkout, root):
    workspaces = checkout.open(root=root)
    path = workspaces.create("x").path
    client.send("SessionStart", path / "src", env={"CLAUDE_CODE_SESSION_ID": "12345678-9abc"})
    assert workspaces.status("x").holder == (client.pid, "session 12345678")

    with StandIn() as second:
        assert "held by session 12345678" in second.send("SessionStart", path).stdout
        second.send("SessionEnd", path, reason="other")
    assert workspaces.status("x").holder.pid == client.pid


def test_whatever_has_started_the_client_holds_the_workspace_for_it(client, workspaces):
    path = workspaces.create("x", owner_pid=os.getpid()).path
    assert "held by" not in client.send("SessionStart", path).stdout
    client.send("SessionEnd", path, reason="other")
    assert workspaces.status("x").holder.pid == os.getpid()


def test_local_setup_never_stands_in_for_a_tracked_file(client, checkout):
    write(checkout.path, {".claude/rules/tracked.md": "rule\n"})
    checkout.commit_main()
    write(checkout.path, {"CLAUDE.local.md": "mine\n"})
    workspaces = checkout.open(base="head")
    deleted, sparse = workspaces.create("deleted"), workspaces.create("sparse", sparse=["src"])
    (deleted.path / ".claude/rules/tracked.md").unlink()
    for workspace in (deleted, sparse):
        client.create(checkout.path, workspace.name)
        assert not os.path.lexists(workspace.path / ".claude/rules/tracked.md")
        assert (workspace.path / "CLAUDE.local.md").read_text() == "mine\n"
    assert not workspaces.status(sparse).holds_work


def test_local_setup_is_a_copy_that_stays_current_and_stays_behind(client, checkout):
    workspaces, memory = checkout.open(**checkout.publishing), checkout.path / "CLAUDE.local.md"
    for text in ("first\n", "second\n"):
        memory.write_text(text)
        copy = client.create(checkout.path, "x") / memory.name
        assert copy.read_text() == text
        assert not workspaces.status("x").holds_work

    copy.write_text("the agent's\n")
    client.create(checkout.path, "x")
    assert (copy.read_text(), memory.read_text()) == ("the agent's\n", "second\n")
    assert memory.name in workspaces.status("x").reasons[0]
    assert not workspaces.diff("x")

    copy.unlink()
    client.create(checkout.path, "x")
    assert not copy.exists()


@pytest.mark.parametrize("checkout", ["git", "hg"], indirect=True)
def test_local_setup_that_an_agent_has_committed_is_refused(client, checkout):
    workspaces = checkout.open(**checkout.publishing)
    write(checkout.path, {"CLAUDE.local.md": "secret\n"})
    path, vcs = client.create(checkout.path, "x"), workspaces.backend
    sh(vcs, "add", *["--force"] * (vcs == "git"), "CLAUDE.local.md", cwd=path)
    sh(vcs, "commit", "-m", "Work", cwd=path)
    for deliver in (workspaces.publish, workspaces.merge):
        with pytest.raises(Refused, match=r"CLAUDE\.local\.md"):
            deliver("x")


@pytest.mark.parametrize(
    ("checkout", "tracked_folder"),
    [("hg", None), ("svn", None), ("svn", ".claude/skills")],
    indirect=["checkout"],
)
def test_local_setup_gives_way_to_the_file_once_that_is_committed(client, checkout, tracked_folder):
    skill, workspaces = ".claude/skills/mine/SKILL.md", checkout.open()
    if tracked_folder:
        sh("svn", "mkdir", "--parents", tracked_folder, cwd=checkout.path)
        checkout.commit_main()
    write(checkout.path, {skill: "first\n", ".claude/settings.local.json": "{}"})
    path = client.create(checkout.path, "x")
    client.send("SessionEnd", path, reason="other")
    write(checkout.path, {skill: "second\n"})
    sh(
        workspaces.backend,
        "add",
        *["--parents"] * (workspaces.backend == "svn"),
        skill,
        cwd=checkout.path,
    )
    sh(workspaces.backend, "commit", "-m", "Share", cwd=checkout.path)
    sh(workspaces.backend, "update", cwd=checkout.path)

    assert workspaces.sync("x").outcome == "synced"
    assert (path / skill).read_text() == "second\n"
    assert (path / ".claude/settings.local.json").read_text() == "{}"
    assert not workspaces.status("x").holds_work
    write(path, {skill: "third\n"})
    assert [it.path for it in workspaces.diff("x").files] == [skill]


def test_a_session_that_resumes_another_moves_its_hold(client, repo, workspaces):
    first, second = client.create(repo.path, "first"), workspaces.create("second").path
    client.send("SessionStart", first, source="resume")
    assert "workspace second" in client.send("UserPromptSubmit", second).stdout
    assert workspaces.status("first").holder is None
    assert workspaces.status("second").holder.pid == client.pid
    assert client.send("UserPromptSubmit", second).stdout == ""
