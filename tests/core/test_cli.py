"""The installed command, as a user meets it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from support.git import commit
from support.shell import WORKPEN, cli, eventually, sh, write
from support.terminal import on_terminal
from workpen.cli import cli as group
from workpen.system.locks import lock


def test_a_days_work(repo, tmp_path):
    path = repo.root / "job"
    made = cli(tmp_path, "-C", "repo/src", "create", "job")
    assert (made.stdout, made.stderr) == (f"{path}\n", "")
    assert cli(repo.path, "path", "job").stdout == f"{path}\n"
    (listed,) = json.loads(cli(repo.path, "list", "--json").stdout)
    assert list(listed)[:6] == ["name", "path", "backend", "branch", "base", "env"]

    write(path, {"new": "x"})
    status = json.loads(cli(repo.path, "status", "job", "--json").stdout)
    assert "used by" not in cli(path, "status", "job").stdout
    assert (status["holds_work"], status["reasons"]) == (True, ["untracked files: new"])
    cli(repo.path, "create", "clean")
    cli(repo.path, "remove", "job", "absent", "clean", expect=3)
    assert cli(repo.path, "list").stdout.split("\t")[:3] == ["job", "has work", "1 file"]

    assert "workpen restore job" in cli(repo.path, "remove", "--force", "job").stderr
    assert "untracked files: new" in cli(repo.path, "trash").stdout
    assert cli(repo.path, "restore", "job").stdout == f"{path}\n"
    cli(repo.path, "trash", "--empty")
    assert json.loads(cli(repo.path, "trash", "--json").stdout) == []
    cli(repo.path, "restore", "clean", expect=1)


@pytest.mark.parametrize(
    "args",
    [
        *(["create", name] for name in ("a b", "../up", "a//b", "", "x" * 65, ".git", "é")),
        *(["create", f"--base={base}"] for base in ("nowhere", "--all", "", "HEAD:README", "a\nb")),
        ["create", "#1", "--base", "head"],
        ["create", "--sparse", "../x"],
        ["create", "--backend", "cvs"],
        ["-C", "absent", "list"],
        ["-C", "..", "list"],
        ["sweep", "--older-than", "soon"],
        ["list", "--watch"],
        ["run", "job"],
        ["run", "--", "no-such-program"],
        ["batch", "absent", "--", "true"],
    ],
    ids=repr,
)
def test_bad_usage_leaves_nothing(repo, args):
    done = cli(repo.path, *args, expect=2)
    assert (done.stdout, repo.leftovers(), repo.root.exists()) == ("", [], False)


def test_no_commit_and_no_git(repo, tmp_path):
    sh("git", "init", "-q", tmp_path / "empty")
    assert "no commit" in cli(tmp_path / "empty", "create", expect=2).stderr
    without = os.environ | {"PATH": "/nowhere"}
    assert "install git" in cli(repo.path, "create", env=without, expect=1).stderr
    assert "install git" in cli(repo.path, "doctor", env=without, expect=1).stdout


def test_doctor_says_where_settings_come_from(repo):
    write(repo.path, {".workpen.toml": "base = 'head'\nsetup = 'true'"})
    report = json.loads(cli(repo.path, "doctor", "--json", expect=1).stdout)
    origins = {key: report["settings"][key]["origin"] for key in ("base", "background", "root")}
    file = str(repo.path / ".workpen.toml")
    assert origins == {"base": file, "background": "WORKPEN_BACKGROUND", "root": "default"}
    assert report["backend"] == "git"
    assert "workpen trust" in report["problems"][0]


def test_list_shows_what_matters_and_users_text_stays_text(repo, workspaces):
    workspaces.create("held", owner_pid=os.getpid())
    workspaces.create("idle")
    workspaces.merge(done := workspaces.create("done"))
    commit(done.path, {"done": "x"})
    workspaces.merge(done)
    busy = workspaces.create("busy")
    commit(busy.path, {"one": "\x1b]0;owned\x07"}, "[bold]\x1b]0;owned\x07")
    write(busy.path, {"\x1b]0;owned\x07": "x", "caf\udce9": "x"})

    rows = [line.split("\t")[:2] for line in cli(repo.path, "list").stdout.splitlines()]
    states = {"held": "in use", "idle": "disposable", "done": "landed", "busy": "has work"}
    assert dict(rows) == states
    assert "2 files, 1 commit" in on_terminal(repo.path, "list", COLUMNS="120")
    for command in ("status", "diff", "remove"):
        shown = on_terminal(repo.path, command, "busy")
        assert "owned" in shown
        assert "\x1b]" not in shown


def test_progress_shows_on_a_terminal_only(repo):
    assert "preparing spares" in on_terminal(repo.path, "warm")
    assert cli(repo.path, "warm", "2").stderr == "workpen: 2 spares ready\n"


@pytest.mark.parametrize("args", [["--verbose", "create", "job"], ["create", "job", "-v"]])
def test_verbose_shows_each_program_with_its_time(repo, tmp_path, args):
    spy = f'#!/bin/sh\necho >> {tmp_path}/calls\nexec {shutil.which("git")} "$@"\n'
    write(tmp_path, {"bin/git": spy})
    (tmp_path / "bin/git").chmod(0o755)
    setup = ": http://ada:s3cret@127.0.0.1/"
    env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "WORKPEN_SETUP": setup}
    done = cli(repo.path, *args, env=env)
    programs = re.findall(r"(?m)^workpen: +\d+ ms  (\S+)", done.stderr)
    assert programs.count("git") == len((tmp_path / "calls").read_text()) > 3
    assert ("/bin/sh" in programs, "s3cret" in done.stderr) == (True, False)
    assert done.stdout.splitlines() == [cli(repo.path, "path", "job").stdout.strip()]


def test_a_long_wait_for_a_lock_is_announced(repo, workspaces):
    workspaces.create("job")
    with lock(repo.path / ".git/workpen/busy/job"):
        argv = [WORKPEN, "remove", "job"]
        waiting = subprocess.Popen(argv, cwd=repo.path, stderr=subprocess.PIPE, text=True)
        assert f"waiting for process {os.getpid()}" in waiting.stderr.readline()
    assert "removed job" in waiting.communicate()[1]


def test_completion(repo, workspaces):
    workspaces.create("fix-auth")
    asked = {
        "_WORKPEN_COMPLETE": "bash_complete",
        "COMP_WORDS": "workpen remove f",
        "COMP_CWORD": "2",
    }
    assert cli(repo.path, env=os.environ | asked).stdout == "plain,fix-auth\n"


def test_every_command_has_help(repo):
    for name in group.list_commands(None):
        assert f"Usage: workpen {name}" in cli(repo.path, name, "--help").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_undoes_a_create_at_once(repo, tmp_path, number):
    env = os.environ | {"WORKPEN_SETUP": f"touch {tmp_path}/began; sleep 300"}
    with subprocess.Popen(
        [WORKPEN, "create"],
        cwd=repo.path,
        env=env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as creating:
        eventually((tmp_path / "began").exists)
        creating.send_signal(number)
    assert creating.returncode == 128 + number
    assert (repo.leftovers(), repo.root.exists()) == ([], False)


def test_a_create_imports_nothing_heavy(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    cli(repo.path, "list")  # fills the cache of entry points
    done = subprocess.run(
        [sys.executable, "-v", WORKPEN, "create"], cwd=repo.path, capture_output=True, text=True
    )
    imported = {
        line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")
    }
    assert {"click", "workpen_backends.git"} <= imported
    heavy = {
        "asyncio",
        "git",
        "hglib",
        "P4",
        "psutil",
        "rich",
        "filelock",
        "sqlite3",
        "stevedore",
        "svn",
        "xml",
        "pytest",
    }
    others = {f"workpen_backends.{name}" for name in ("command", "hg", "jj", "p4", "svn")}
    assert imported & (heavy | others | {"workpen.claude", "workpen.batch"}) == set()
    commands = {name.rpartition(".")[2] for name in imported if name.startswith("workpen.cli.")}
    assert commands == {"group", "lifecycle", "output"}


def test_a_line_break_in_a_files_name_starts_no_line(repo, workspaces):
    write(workspaces.create("job").path, {"a\nforged": "x"})
    for command in (["status", "job"], ["remove", "job"], ["list"]):
        done = cli(repo.path, *command, expect=None)
        assert "\nforged" not in done.stdout + done.stderr


def test_an_argument_in_a_usage_error_stays_text(repo):
    assert "\x1b" not in cli(repo.path, "list", "\x1b]0;title\a", expect=2).stderr


def test_a_huge_number_in_the_settings_is_an_error(repo):
    write(repo.path, {".workpen.toml": f"spares = {'9' * 5000}"})
    assert ".workpen.toml" in cli(repo.path, "list", expect=2).stderr
