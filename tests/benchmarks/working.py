"""Cases that time looking at workspaces, and landing their work."""

import json
import os
import time

from fixtures import MEDIUM, SMALL
from programs import sh
from results import Clock, Row
from tools import WORKPEN, Api, CommandLine, Worktrunk, turns
from trees import files


def status(fixtures, system, size):
    """`status` by the API, against the native one in the same clean workspace."""
    ours, clock = Api(fixtures.checkout(system, size), spares=0), Clock()
    ours.create("clean")
    time.sleep(2)
    sh(system, "status", cwd=ours.path("clean"))  # from now on it trusts the files' times
    for _ in range(3 * fixtures.rounds):
        with clock("ours"):
            ours.status("clean")
        with clock("native"):
            sh(system, "status", cwd=ours.path("clean"))
    title = f"`status` by the API, {system}, {files(ours.source)}"
    target = None if system == "jj" else 1.3
    yield Row(title, clock["ours"], system, clock["native"], at_most=target)


def listing(fixtures):
    """`list` of twenty workspaces with edits. worktrunk lists the same ones."""
    ours, clock = _twenty_agents(fixtures, "git"), Clock()
    worktrunk = Worktrunk(ours.source, fixtures.worktrunk)
    for tool, _ in turns(fixtures.rounds, ours, worktrunk):
        with clock(tool):
            tool("list")
    title = f"`list` of 20, {files(ours.source)}"
    yield Row(title, clock[ours], worktrunk.label, clock[worktrunk], faster=1)


def landing(fixtures, system):
    """`conflicts` of twenty workspaces, a merge of ten, and a `sync` of the others."""
    ours, clock = _twenty_agents(fixtures, system), Clock()
    size, names = files(ours.source), [f"agent{number}" for number in range(20)]
    for _ in range(fixtures.rounds):
        with clock("`conflicts` of 20"):
            said = sh(WORKPEN, "conflicts", "--json", cwd=ours.source)
    if len(json.loads(said)) != 6:  # the pairs among four
        raise RuntimeError(f"the wrong conflicts: {said}")
    with clock("`merge` of 10"):
        ours("merge", *names[:10], "--message=Work")
    if system == "svn":
        ours.run("svn", "commit", "-qm", "Work")
        ours.run("svn", "update", "-q")
    with clock("`sync` of 10"):
        ours("sync", *names[10:])
    for label in ("`conflicts` of 20", "`merge` of 10", "`sync` of 10"):
        yield Row(f"{label}, {system}, {size}", clock[label])


def _twenty_agents(fixtures, system):
    """Each edits ten files of its own, and four of them the same line of another."""
    ours = CommandLine(fixtures.checkout(system, MEDIUM), spares=0)
    found = (it for it in ours.source.rglob("*") if it.is_file() and not it.is_symlink())
    paths = sorted(str(it.relative_to(ours.source)) for it in found)
    paths = [it for it in paths if "/." not in f"/{it}"]
    shared, *own = paths[:: len(paths) // 250]
    for number in range(20):
        folder = ours.open().create(f"agent{number}").path
        for name in [*own[number * 10 :][:10], *[shared] * (number >= 16)]:
            with (folder / name).open("a") as file:
                file.write(f"agent {number}\n")
    time.sleep(1)
    return ours


def hooks(fixtures):
    """What every session of Claude Code pays, against the quickest command."""
    ours, clock = CommandLine(fixtures.checkout("git", SMALL)), Clock()
    ours.create("any")
    env = os.environ | {"CLAUDE_PID": str(os.getpid()), "CLAUDE_ENV_FILE": os.devnull}
    kinds = ["SessionStart", "UserPromptSubmit", "PreToolUse", "SubagentStop", "vcs.detect"]
    for _ in range(3 * fixtures.rounds):
        with clock("path"):
            ours("path", "any")
        for kind in kinds:
            event = {"hook_event_name": kind, "cwd": str(ours.source), "path": str(ours.source)}
            with clock(kind):
                sh(WORKPEN, "claude", "hook", input=json.dumps(event), env=env)
    slowest = max(clock[kind] for kind in kinds)
    yield Row("The slowest routine hook event", slowest, "`workpen path`", clock["path"])
