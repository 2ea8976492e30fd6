"""The async API, the library's manners, and the examples in the docs."""

import asyncio
import os
import sys
import threading
from pathlib import Path

import pytest

import workpen
from support.shell import sh, write
from workpen import aio
from workpen.testing import FILES, BackendContract, Checkout
from workpen.testing.checkout import assert_nothing_left

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def test_the_async_api_has_every_method():
    public = {name for name in vars(workpen.Workspaces) if not name.startswith("_")}
    assert public == {name for name in vars(aio.Workspaces) if not name.startswith("_")}


def test_a_create_cancelled_in_setup_leaves_nothing(repo, workspaces, tmp_path):
    async def main():
        slow = aio.Workspaces(repo.path, setup=f"touch {tmp_path}/began; sleep 300")
        creating = asyncio.create_task(slow.create("job"))
        while not (tmp_path / "began").exists():
            await asyncio.sleep(0.01)
        creating.cancel()
        with pytest.raises(asyncio.CancelledError):
            await creating

    asyncio.run(main())
    assert workspaces.trash() == []
    assert_nothing_left(repo, workspaces)


def test_a_create_cancelled_too_late_to_stop_leaves_nothing(repo, workspaces, monkeypatch):
    made, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "workpen.maintenance.janitor.after_command", lambda _: (made.set(), go_on.wait())
    )

    async def main():
        creating = asyncio.create_task(aio.Workspaces(repo.path).create("job"))
        await asyncio.to_thread(made.wait)
        creating.cancel()
        asyncio.get_running_loop().call_later(0.05, go_on.set)
        with pytest.raises(asyncio.CancelledError):
            await creating

    asyncio.run(main())
    assert workspaces.trash() == []
    assert_nothing_left(repo, workspaces)


def test_the_library_prints_nothing_and_changes_nothing_of_the_process(repo, capfd):
    before, reports = (os.getcwd(), dict(os.environ)), []
    repo.go_offline()  # makes for a notice
    workspaces = repo.open(progress=reports.append)
    with workspaces.temporary() as workspace:
        write(workspace.path, {"new": "x"})
        workspaces.merge(workspace, message="New")
    assert (os.getcwd(), dict(os.environ)) == before
    assert capfd.readouterr() == ("", "")
    assert "checking out" in {report.stage for report in reports}


def test_the_orchestrator_example(repo, workspaces):
    sh(sys.executable, EXAMPLES / "orchestrator.py", repo.path, "one", "two", "three")
    assert {"one.txt", "two.txt", "three.txt"} <= set(repo.git("ls-files").split())
    assert_nothing_left(repo, workspaces)


@pytest.mark.slow
def test_the_backend_example_installs_and_passes_the_contract(tmp_path):
    project = EXAMPLES / "workpen-copy"
    options = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
    sh(sys.executable, "-m", "pip", "install", *options, "--target", tmp_path / "site", project)
    report = sh(
        *(
            sys.executable,
            "-P",
            "-m",
            "pytest",
            "-p",
            "no:cacheprovider",
            "--import-mode=importlib",
        ),
        *("--basetemp", tmp_path / "base", project),
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
    )
    assert " passed" in report


class Minimal(workpen.IsolationBackend):
    def create(self, workspace):
        write(workspace.path, FILES)

    def remove(self, workspace):
        pass


class TestABackendWithOnlyCreateAndRemove(BackendContract):
    @pytest.fixture
    def checkout(self, tmp_path, monkeypatch):
        load = workpen.config.plugins.load
        monkeypatch.setattr(
            "workpen.config.plugins.load", lambda n: Minimal if n == "min" else load(n)
        )
        write(tmp_path / "project", FILES)
        return Checkout(tmp_path / "project", backend="min")


class Buggy(Minimal):
    def inspect(self, workspace):
        raise ValueError("a bug in the backend")


def test_any_exception_from_inspect_counts_as_work(tmp_path, monkeypatch):
    monkeypatch.setattr("workpen.config.plugins.load", lambda name: Buggy)
    workspaces = workpen.Workspaces(tmp_path, backend="buggy", root=tmp_path / "trees")
    workspace = workspaces.create("job")
    assert workspaces.survey()[workspace].work == [workpen.Work("unknown", "a bug in the backend")]
    with pytest.raises(workpen.WouldLoseWork):
        workspaces.remove(workspace)
    workspaces.remove(workspace, force=True)
    assert (workspaces.restore("job").path / "README").exists()


@pytest.mark.parametrize("harm", ["rm .git", 'cd ..; rm -r "$OLDPWD"; mkdir "$OLDPWD"'])
def test_withdraw_deletes_nothing_that_it_cannot_judge(workspaces, harm):
    workspace = workspaces.create("job")
    sh("sh", "-ec", harm, cwd=workspace.path)
    write(workspace.path, {"notes": "x"})
    workspaces.withdraw(workspace)
    assert any((it / "notes").exists() for it in (workspace.path, workspaces.trash()[0].files))


def test_a_star_import_has_the_manager():
    names = {}
    exec("from workpen import *", names)
    assert {"Workspaces", "Workspace", "WouldLoseWork"} <= names.keys()


def test_withdraw_never_deletes_work_or_what_was_there_before(repo, workspaces):
    made = workspaces.create("job")
    reused = workspaces.create("job", reuse=True)
    assert (made.is_new, reused.is_new) == (True, False)
    workspaces.withdraw(reused)
    write(made.path, {"work": "x"})
    workspaces.withdraw(made)
    assert (workspaces.restore("job").path / "work").exists()


def test_looking_at_a_repository_without_workspaces_writes_nothing(repo, workspaces):
    assert (list(workspaces), workspaces.trash(), workspaces.around(repo.path)) == ([], [], None)
    assert not (repo.path / ".git/workpen").exists()
