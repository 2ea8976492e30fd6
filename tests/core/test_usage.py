"""Owners, processes inside, `temporary`, and what the background does by itself."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support.git import commit
from support.shell import backdate, cli, eventually, sh, write
from workpen import InUse, NameTaken, UsageError


@pytest.fixture
def agent():
    """Start a process that does nothing."""
    started = []

    def start(folder):
        started.append(subprocess.Popen(["sleep", "300"], cwd=folder))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_an_agent_that_only_reads_keeps_its_workspace(workspaces, agent):
    workspace = workspaces.create("job", ephemeral=True)
    reader = agent(workspace.path / "src")
    assert workspaces.sweep(older_than="0s") == []
    with pytest.raises(InUse, match=f"sleep .pid {reader.pid}"):
        workspaces.remove(workspace)
    workspaces.remove(workspace, force=True)


def test_on_macos_a_folder_in_another_spelling_is_the_same_one(workspaces, agent, monkeypatch):
    job = workspaces.create("job")
    reader = agent(job.path)
    monkeypatch.setattr("workpen.system.platform._MACOS", True)
    monkeypatch.setattr(
        "workpen.safety.in_use.working_folders", lambda: {reader.pid: str(job.path).upper()}
    )
    with pytest.raises(InUse, match=f"pid {reader.pid}"):
        workspaces.remove(job)


@pytest.mark.parametrize("error", [psutil.AccessDenied, OSError])
def test_a_process_whose_environment_is_closed_counts_as_a_user(
    workspaces, agent, monkeypatch, error
):
    def refuse(process):  # a stand-in for macOS
        raise error(process.pid)

    reader = agent(workspaces.create("job").path)
    monkeypatch.setattr(psutil.Process, "environ", refuse)
    with pytest.raises(InUse, match=f"pid {reader.pid}"):
        workspaces.remove("job")


def test_removal_disregards_its_caller_but_a_sweep_nobody(workspaces, monkeypatch):
    workspace = workspaces.create("job", ephemeral=True, owner_pid=os.getpid())
    inside = workspaces.create("inside", ephemeral=True)
    monkeypatch.chdir(inside.path)
    assert workspaces.sweep(older_than="0s") == []
    cli(workspace.path, "remove", "job", "inside")
    assert list(workspaces) == []


def test_a_killed_owners_commit_is_kept_and_not_handed_out(repo, workspaces, agent):
    owner = agent(repo.path)
    worked = workspaces.create("worked", ephemeral=True, owner_pid=owner.pid)
    idle = workspaces.create("idle", ephemeral=True, owner_pid=owner.pid)
    commit(worked.path, {"work": "x"})
    with pytest.raises(InUse):
        workspaces.create("idle", reuse=True)
    owner.kill()
    eventually(lambda: psutil.Process(owner.pid).status() == psutil.STATUS_ZOMBIE)
    assert workspaces.sweep(older_than="0s") == [idle]
    assert not (workspaces.create().path / "work").exists()
    with pytest.raises(NameTaken):
        workspaces.create("worked")
    assert "locked" not in repo.git("worktree", "list", "--porcelain")


def test_a_recycled_process_id_is_not_the_owner(workspaces):
    file = workspaces.create("job", owner_pid=os.getpid()).home / "record.json"
    record = json.loads(file.read_text())
    record["owner"] |= {key: record["owner"][key] - 60 for key in ("started", "after_boot")}
    file.write_text(json.dumps(record))
    assert not workspaces.status("job").in_use


@pytest.mark.parametrize("pid", [-1, 2**22 + 1, 2**70])
def test_an_owner_must_exist(workspaces, pid):
    with pytest.raises(UsageError, match="no process"):
        workspaces.create(owner_pid=pid)


def test_temporary_removes_what_is_clean(workspaces):
    with workspaces.temporary() as workspace:
        assert workspaces.status(workspace).in_use
    assert workspace not in workspaces
    assert not workspace.path.exists()


@pytest.mark.parametrize("work", [write, commit])
def test_temporary_keeps_work_however_it_ends(workspaces, work, caplog):
    with workspaces.temporary() as calm:
        work(calm.path, {"work": "calm"})
    with pytest.raises(KeyError), workspaces.temporary() as failed:
        work(failed.path, {"work": "failed"})
        raise KeyError
    assert list(workspaces) == [calm, failed]
    assert not workspaces.status(failed).in_use
    assert f"kept {failed.path}" in caplog.text


def forgotten(workspaces):
    """An ephemeral workspace that was last used long ago."""
    workspace = workspaces.create(ephemeral=True)
    file = workspace.home / "record.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"used": 0}))
    backdate(workspace.path)
    return workspace


def test_a_recent_write_counts_as_use(workspaces):
    idle, written = forgotten(workspaces), forgotten(workspaces)
    write(written.path, {"notes.db": "ignored, and so not work"})
    assert workspaces.sweep() == [idle]


def age_the_last_sweep(repo):
    os.utime(repo.path / ".git/workpen/swept", (0, 0))


def janitors(repo):
    found = []
    for process in psutil.process_iter(["environ", "status"]):
        if str(repo.path) in (process.info["environ"] or {}).get("WORKPEN_JANITOR", ""):
            found.append(process)
    return found


def test_without_background_the_sweep_runs_inside_a_command(repo):
    workspaces = repo.open(spares=1)
    old = forgotten(workspaces)
    workspaces.create()
    assert old in workspaces
    age_the_last_sweep(repo)
    workspaces.create()
    assert old not in workspaces
    assert janitors(repo) == []
    assert repo.open(sweep_after="0s").create(ephemeral=True).path.exists()


def test_one_janitor_sweeps_refills_and_ends(repo, workspaces):
    old = forgotten(workspaces)
    age_the_last_sweep(repo)
    settings = {"WORKPEN_BACKGROUND": "1", "WORKPEN_SPARES": "2"}
    for _ in range(2):
        cli(repo.path, "create", env=os.environ | settings)  # returns, so it holds no pipe
    (janitor,) = [found for found in janitors(repo) if sys.executable in found.cmdline()]
    eventually(lambda: janitor.nice() == 19)
    eventually(lambda: not janitors(repo), seconds=200)
    assert old not in workspaces
    assert len(list(repo.path.glob(".git/workpen/spares/*/seal.json"))) == 2
    logged = Path(workspaces.doctor()["janitor_log"]).read_text()
    assert (f"swept {old.name}" in logged, logged.count("prepared a spare")) == (True, 2)


def test_auto_wants_a_spare_from_the_second_slow_create(repo, workspaces, monkeypatch):
    from workpen.spares import demand, pool

    def after_a_create():
        workspaces.create()
        return demand.wanted(workspaces._project)

    monkeypatch.setattr(demand, "SLOW", 1e9)
    assert [after_a_create() for _ in range(2)] == [0, 0]
    monkeypatch.setattr(demand, "SLOW", 0.001)
    assert [after_a_create() for _ in range(2)] == [0, 1]  # one, until its size is known

    monkeypatch.setattr(pool, "RESERVE", 10**18)
    pool.refill(workspaces._project)
    assert list(repo.path.glob(".git/workpen/spares/*")) == []


def test_unused_spares_expire(repo, workspaces, monkeypatch):
    workspaces.warm()
    monkeypatch.setattr("workpen.spares.demand.LIFETIME", 0)
    workspaces.sweep()
    assert list(repo.path.glob(".git/workpen/[sg][pa]*/*")) == []


def spares(repo):
    return len(list(repo.path.glob(".git/workpen/spares/*/seal.json")))


def test_spares_follow_the_largest_burst_within_their_budget(repo, workspaces, monkeypatch):
    from workpen.spares import demand, pool

    monkeypatch.setattr(demand, "SLOW", 0)
    monkeypatch.setattr(demand, "BURST", 1000)
    for _ in range(5):
        workspaces.create()
    pool.refill(repo.open(spares_max_size="1B")._project)
    assert spares(repo) == 1  # to learn the size
    size, (spare,) = (
        demand.read(workspaces._project)["size"],
        repo.path.glob(".git/workpen/spares/*"),
    )
    assert 0.5 < size / int(sh("du", "-sB1", spare).split()[0]) <= 1
    pool.refill(repo.open(spares_max_size=f"{size * 2}B")._project)
    assert spares(repo) == 2
    pool.refill(workspaces._project)
    assert spares(repo) == 5

    pool.refill(repo.open(spares_max_size=f"{size * 3}B")._project)
    assert spares(repo) == 3
    workspaces.warm(5)
    pool.refill(repo.open(spares_max_size=f"{size * 3}B")._project)
    assert spares(repo) == 5  # those that were asked for stay

    monkeypatch.setattr(demand, "BURST", 0)
    workspaces.create()
    assert (spares(repo), demand.wanted(workspaces._project)) == (4, 5)
    monkeypatch.setattr(demand, "BURST_KEPT", 0)
    workspaces.create()
    assert demand.wanted(workspaces._project) == 1


def test_a_batch_has_spares_made_for_its_later_tasks(repo, tmp_path):
    """Each of the first two waits until there are spares, which the last two then take."""
    write(repo.path, {f"build/{number}": "" for number in range(3000)})  # so that a spare pays
    seals = f"{repo.path}/.git/workpen/spares/*/seal.json"
    first = f"until [ $(ls {seals} | wc -l) -ge 2 ]; do sleep 0.1; done"
    first += (
        f"; touch {tmp_path}/{{}}; until [ -e {tmp_path}/1 -a -e {tmp_path}/2 ]; do sleep 0.1; done"
    )
    later = f"find README ! -cnewer {tmp_path}/1 | grep ."
    task = f"if [ {{}} -le 2 ]; then {first}; else {later}; fi"
    env = os.environ | {"WORKPEN_BACKGROUND": "1", "WORKPEN_COPY": "build"}
    command = ("batch", "-j", "2", "--timeout", "200s", "--", "sh", "-c", task)
    cli(repo.path, *command, input="1\n2\n3\n4\n", env=env)
    eventually(lambda: not janitors(repo), seconds=200)


def test_a_process_in_a_deleted_folder_is_a_user_and_one_next_door_is_not(workspaces, agent):
    job, neighbour = workspaces.create("job"), workspaces.create("job2")
    (job.path / "gone").mkdir()
    inside, _ = agent(job.path / "gone"), agent(neighbour.path)
    (job.path / "gone").rmdir()
    assert [user.pid for user in workspaces.status(job).users] == [inside.pid]
