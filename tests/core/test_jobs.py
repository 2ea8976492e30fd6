"""`run` and `batch`."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.shell import WORKPEN, cli, eventually, write
from workpen.testing.checkout import assert_nothing_left


def start(repo, *args):
    return subprocess.Popen(
        [WORKPEN, *args],
        cwd=repo.path,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_run_passes_on_streams_variables_and_status(repo, workspaces):
    script = 'cat; test "$PWD" = "$WORKPEN_PATH" && echo " $1"; exit 7'
    done = cli(repo.path, "run", "--", "sh", "-c", script, "sh", "--help", input="in", expect=7)
    assert (done.stdout, done.stderr[:14]) == ("in --help\n", "workpen: made ")
    assert_nothing_left(repo, workspaces)


def test_run_holds_the_workspace_and_keeps_work_and_what_it_did_not_make(repo, workspaces):
    assert "in use" in cli(repo.path, "run", "job", "--", WORKPEN, "status", "job").stdout
    kept = cli(repo.path, "run", "job", "--", "touch", "work").stderr
    assert str(workspaces.get("job").path) in kept
    cli(repo.path, "run", "job", "--", "rm", "work")
    assert not workspaces.status("job").in_use


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_run_passes_on_signals(repo, workspaces, tmp_path, number):
    with start(repo, "run", "--", "sh", "-c", f"touch {tmp_path}/began; exec sleep 300") as running:
        eventually((tmp_path / "began").exists)
        running.send_signal(number)
    assert running.returncode == 128 + number
    assert list(workspaces) == []


def test_batch(repo, workspaces, tmp_path):
    (tmp_path / "tasks").write_bytes("\ufeffclean\r\n\r\nfail\r\n  \r\n$(é) 'x'; {}".encode())
    script = 'echo "said $1"; case $1 in clean) ;; fail) exit 5;; *) echo "$1" > made;; esac'
    args = ("batch", tmp_path / "tasks", "-j", "2", "--json", "--", "sh", "-c", script, "sh", "{}")
    jobs = json.loads(cli(repo.path, *args, expect=1).stdout)
    outcomes = [(job["task"], job["outcome"], job["kept"]) for job in jobs]
    assert outcomes == [
        ("clean", "ok", False),
        ("fail", "exit 5", False),
        ("$(é) 'x'; {}", "ok", True),
    ]
    assert Path(jobs[1]["log"]).read_text() == "said fail\n"
    (kept,) = workspaces
    assert (kept.ephemeral, (kept.path / "made").read_text()) == (True, "$(é) 'x'; {}\n")


def test_ctrl_c_in_a_batch_loses_nothing(repo, workspaces, tmp_path):
    write(tmp_path, {"tasks": "a\nb\nc\nd\n"})
    script = f"touch made {tmp_path}/began-$1; exec sleep 300"
    args = ("batch", tmp_path / "tasks", "-j2", "--json", "--", "sh", "-c", script, "sh", "{}")
    with start(repo, *args) as running:
        eventually(lambda: len(list(tmp_path.glob("began-*"))) == 2)
        os.killpg(running.pid, signal.SIGINT)
        jobs = json.load(running.stdout)
    assert running.returncode == 130
    # A command that was only just starting gets SIGTERM as well.
    assert [job["outcome"].replace("143", "130") for job in jobs] == ["exit 130"] * 2 + [
        "not run"
    ] * 2
    assert [(workspace.path / "made").exists() for workspace in workspaces] == [True, True]


def test_a_bad_base_is_said_once(repo, tmp_path):
    write(tmp_path, {"tasks": "a\nb\nc\n"})
    done = cli(repo.path, "batch", tmp_path / "tasks", "--base=no", "--", "true", "{}", expect=2)
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("tasks", ["\n\n", "x\n" * 10_001], ids=["none", "too many"])
def test_the_number_of_tasks_is_limited(repo, tmp_path, tasks):
    write(tmp_path, {"tasks": tasks})
    assert "10,000" in cli(repo.path, "batch", tmp_path / "tasks", "--", "true", expect=2).stderr


def test_run_and_batch_start_in_the_callers_subfolder(repo):
    assert cli(repo.path / "src/deep", "run", "--", "ls").stdout == "util.txt\n"
    args = ("batch", "--json", "--", "test", "-e", "{}")
    cli(repo.path / "src/deep", *args, input="util.txt\n")
    (repo.path / "untracked").mkdir()
    assert "README" in cli(repo.path / "untracked", "run", "--", "ls").stdout


def test_a_batch_merges_what_succeeded_and_list_shows_the_rest(repo, workspaces):
    script = "case $1 in idle) ;; fail) echo > own; exit 5;; *) echo $1 > ${1%-*};; esac"
    args = ("batch", "-j1", "--then", "merge", "--", "sh", "-c", script, "sh", "{}")
    done = cli(repo.path, *args, input="new-one\nnew-two\nidle\nfail\n", expect=1)
    outcomes = [row.split("\t")[1] for row in done.stdout.splitlines()]
    assert outcomes == ["merged", "conflict", "nothing", "exit 5"]
    assert repo.git("log", "-1", "--format=%s") == "new-one"
    tasks = [row.split("\t")[-1] for row in cli(repo.path, "list").stdout.splitlines()]
    assert tasks == ["new-two: conflict", "fail: exit 5"]
    assert "outcome: exit 5" in cli(repo.path, "status", list(workspaces)[1].name).stdout


def test_a_batch_names_and_publishes_the_agents_own_branch(repo, workspaces):
    script = "git switch -qc fix/$1; echo > own; git add own; git commit -qm Own"
    args = ("batch", "--then", "publish", "--", "sh", "-c", script, "sh", "{}")
    row = cli(repo.path, *args, input="one").stdout.split("\t")
    assert row[:5] == ["one", "published", "", "1 commit", "fix/one"]
    assert repo.git("ls-remote", "origin", "fix/one")


def test_a_task_that_takes_too_long_is_stopped_with_its_children(repo, workspaces):
    args = (
        "batch",
        "--timeout",
        "1s",
        "--then=merge",
        "--",
        "sh",
        "-c",
        "echo > {}; (sleep 300 &); sleep 300; :",
    )
    assert "timed out" in cli(repo.path, *args, input="own", expect=1).stdout
    assert workspaces.status(*workspaces).state == "has work"
    cli(repo.path, "batch", "--timeout", "soon", "--", "true", input="own", expect=2)
