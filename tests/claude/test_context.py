"""The real client: what a session in a workspace knows, and what it has of the user's setup."""

import json
import re

import pytest

from support.claude_hook import write_settings
from support.claude_model import LAST_WORDS, Call, bash, prompt, subagent
from support.claude_steps import WHERE, both_ways, enter, names, on_git_and_hg, steps
from support.shell import WORKPEN, write

TITLES = {"git": "git", "hg": "Mercurial", "svn": "Subversion"}
off_git = pytest.mark.parametrize("checkout", ["hg", "svn"], indirect=True)


def described(kind, word):
    return f"---\nname: {word}\ndescription: The {kind} for {word}\n---\nDo it.\n"


def assert_is_briefed(heard, workspace):
    briefing = heard[heard.rindex(f"You are in the workpen workspace {workspace.name},") :]
    for fact in (TITLES[workspace.backend], workspace.branch, workspace.env["WORKPEN_PORT"]):
        assert not fact or fact in briefing
    assert f"`workpen publish {workspace.name}`" in briefing


@both_ways
def test_sessions_and_subagents_are_told_where_they_are(claude, plugin, checkout, untouched):
    def worker():
        name = (yield WHERE).text.split(",")[1]
        assert_is_briefed(machine.heard_by("worker"), untouched.get(name))
        assert untouched.status(name).holder.name.startswith("a subagent of session ")

    def main():
        assert "workpen workspace " not in machine.heard_by("main").replace("workspaces", "")
        yield subagent("worker")
        yield enter("later")
        assert_is_briefed(machine.heard_by("main"), untouched.get("later"))

    with claude.machine(checkout.path, main=main(), worker=worker(), other=steps()) as machine:
        machine.run(*claude.command("-p"))
        machine.run(*claude.command("-p", "--worktree=first", role="other"))
        assert machine.is_done("main", "worker")
        assert_is_briefed(machine.heard_by("other"), untouched.get("first"))


def test_the_skill_for_landing_can_be_called(claude, repo):
    def main():
        assert "workpen:land" in machine.heard_by("main")
        yield from steps(Call("Skill", {"skill": "workpen:land"}))
        assert "workpen conflicts" in machine.heard_by("main")

    with claude.machine(repo.path, main=main()) as machine:
        machine.run(*claude.command("-p"))
        assert machine.is_done("main")


def test_a_session_in_a_workspace_has_the_users_local_setup(claude, checkout, home):
    setup = {
        "CLAUDE.local.md": "The word is marmalade.\n",
        ".claude/agents/quince.md": described("agent", "quince"),
        ".claude/skills/damson/SKILL.md": described("skill", "damson"),
        ".claude/commands/medlar.md": described("command", "medlar"),
        ".claude/rules/fruit.md": "Prefer greengage.\n",
    }
    write(checkout.path, setup)
    write_settings(checkout.path / ".claude/settings.local.json", {"env": {"FRUIT": "sloe"}})
    if (checkout.path / ".git").exists():
        write(checkout.path, {".git/info/exclude": ".claude/\nCLAUDE.local.md\n"})
    key = re.sub(r"[^A-Za-z0-9]", "-", str(checkout.path))
    write(home / ".claude/projects" / key, {"memory/MEMORY.md": "- Remember bullace\n"})
    words = ["marmalade", "for quince", "for damson", "for medlar", "greengage", "bullace"]
    counts, before = {}, checkout.state()

    def script(role):
        counts[role] = {word: machine.heard_by(role).count(word) for word in words}
        assert (yield bash("echo $FRUIT")).text == "sloe"

    with claude.machine(checkout.path, main=script("main"), job=script("job")) as machine:
        machine.run(*claude.command("-p"))
        machine.run(*claude.command("-p", "--worktree=job", role="job"))
        assert machine.is_done("main", "job")
    assert counts["job"] == counts["main"]
    assert all(counts["main"].values())
    workspaces = checkout.open()
    assert not workspaces.status("job").holds_work
    assert not workspaces.diff("job")
    workspaces.remove("job")
    workspaces.empty_trash()
    assert {name: (checkout.path / name).read_text() for name in setup} == setup
    assert checkout.state() == before


@off_git
def test_the_model_hears_of_the_system_and_of_uncommitted_files(claude, checkout):
    write(checkout.path, {"README": "edited\n", "loose.txt": "new\n"})
    with claude.machine(checkout.path, main=steps()) as machine:
        machine.run(*claude.command("-p"))
        heard = machine.heard_by("main")
    assert re.search(rf"(?i)version control.*\b{checkout.open().backend}\b", heard), heard[-4000:]
    assert "README" in heard
    assert "loose.txt" in heard


@off_git
@pytest.mark.parametrize("args", [[], ["--worktree=job"]], ids=["main checkout", "workspace"])
def test_the_diff_command_shows_the_changes(claude, checkout, args):
    edit = bash("echo quince >> README; echo damson > loose.txt")
    with (
        claude.machine(checkout.path, main=steps(edit)) as machine,
        machine.terminal(*claude.command(*args)) as terminal,
    ):
        terminal.expect(LAST_WORDS)
        terminal.enter("/diff")
        terminal.expect("2 files changed")
        terminal.expect("loose.txt")


def test_a_workspace_is_entered_by_its_path(claude, checkout, untouched, client):
    mine, theirs = untouched.create("mine"), untouched.create("theirs", owner_pid=client.pid)

    def main():
        refused = yield Call("EnterWorktree", {"path": str(theirs.path)})
        assert refused.failed
        assert "theirs is held by" in refused.text
        yield from steps(Call("EnterWorktree", {"path": str(mine.path)}))
        assert (yield WHERE).text == f"{mine.path},mine"
        assert untouched.status(mine).holder.name.startswith("session")
        assert_is_briefed(machine.heard_by("main"), mine)

    with (
        claude.machine(checkout.path, main=main()) as machine,
        machine.terminal(*claude.command()) as terminal,
    ):
        terminal.expect("Do you want to proceed")
        terminal.press("\r")
        machine.wait_for("main")


def test_batch_workers_publish_without_touching_the_teams_branch(claude, checkout):
    claude.environment["WORKPEN_HG_PUBLISH_AS"] = "branch"
    commit = {"git": "git commit -qam Work", "hg": "hg commit -m Work", "svn": "svn commit -m Work"}
    workspaces, before = checkout.open(), checkout.files(checkout.path)

    def worker(role):
        name = (yield WHERE).text.split(",")[1]
        assert_is_briefed(machine.heard_by(role), workspaces.get(name))
        committed = yield bash(f"echo {role} >> README && {commit[workspaces.backend]}")
        assert ("workpen publish" in committed.text) == (workspaces.backend == "svn")
        yield from steps(bash(f"{WORKPEN} publish -m Work {name}"))
        assert workspaces.status(name).published

    def main():
        assert "parallel" in machine.heard_by("main")
        yield [subagent("one"), subagent("two")]

    scripts = {"main": main(), "one": worker("one"), "two": worker("two")}
    with claude.machine(checkout.path, **scripts) as machine:
        program, _, *options = claude.command("-p")
        machine.run(program, f"/batch {prompt('main')}", *options)
        assert machine.is_done(*scripts)
    assert [status.state for status in workspaces.survey().values()] == ["published"] * 2
    assert checkout.files(workspaces.create("after").path) == before


@on_git_and_hg
@both_ways
def test_a_setup_has_time_and_its_failure_is_shown(claude, plugin, checkout, home):
    hooks = json.loads((home / ".claude/settings.json").read_text())["hooks"]
    assert hooks["WorktreeCreate"][0]["hooks"][0]["timeout"] > 3600
    claude.environment["WORKPEN_SETUP"] = "echo No compiler >&2; exit 1"
    assert "No compiler" in claude.run(checkout.path, "--worktree=job", expect=1)
    assert names(checkout.open()) == []
