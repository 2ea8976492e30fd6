"""What Windows needs, against stand-ins. None of this has met a real Windows."""

import os

import pytest

from support.shell import eventually, write
from workpen import UsageError, is_folder, walk
from workpen.lifecycle import shedding
from workpen.store.records import Record
from workpen.system import files, platform
from workpen.system.process import run, spawn


def test_a_junction_is_not_entered(tmp_path, monkeypatch):
    write(tmp_path, {"junction/theirs": "", "folder/ours": ""})
    monkeypatch.setattr(platform, "is_junction", lambda it: os.path.basename(it) == "junction")
    assert {path for path, _ in walk(tmp_path)} == {"junction", "folder", "folder/ours"}
    assert not is_folder(tmp_path / "junction")
    assert files.through_link(tmp_path, "junction/theirs")


def test_cmd_gets_a_script_as_it_is_written_and_runs_no_argument(monkeypatch):
    monkeypatch.setattr(platform, "_WINDOWS", True)
    monkeypatch.setattr(platform, "SHELL", ("cmd", "/d", "/s", "/c"))
    line = platform.command_line([*platform.SHELL, 'copy "%WORKPEN_SOURCE%" .'])
    assert line == 'cmd /d /s /c "copy "%WORKPEN_SOURCE%" ."'
    assert platform.command_line(["agent.exe", "a & b"]) == ["agent.exe", "a & b"]
    with pytest.raises(UsageError, match="cmd would run"):
        platform.command_line(["agent.CMD", "a & b"])


def test_a_script_of_several_lines_is_refused_because_cmd_would_drop_them(monkeypatch):
    monkeypatch.setattr(platform, "_WINDOWS", True)
    assert platform.command_line([*platform.SHELL, "\npytest\n"]).endswith(' "pytest"')
    with pytest.raises(UsageError, match="only the first line"):
        platform.command_line([*platform.SHELL, "ruff check\npytest\n"])


def test_output_is_awaited_until_the_pipes_are_closed(monkeypatch):
    monkeypatch.setattr(platform, "_WINDOWS", True)
    assert run(["sh", "-c", "(sleep 0.5; echo late) &"]).text == "late"


def test_a_stopped_script_takes_its_children_with_it(monkeypatch):
    monkeypatch.setattr(platform, "_WINDOWS", True)
    with spawn(["sh", "-c", "sleep 300 & echo $!; wait"]) as child:
        sleeper = int(child.stdout.readline())
        platform.stop(child)
    eventually(lambda: platform.has_ended(sleeper))


def test_no_cache_is_emptied_through_a_junction(workspaces, monkeypatch):
    job = workspaces.create("job")
    write(job.path, {"junction/node_modules/theirs": "", "node_modules/ours": ""})
    workspaces.remove(job, force=True)
    record = Record.load(workspaces.trash()[0].files.parent)
    record.caches = ["junction/node_modules", "node_modules"]
    monkeypatch.setattr(platform, "is_junction", lambda it: os.path.basename(it) == "junction")
    assert list(shedding.files_in_caches(record)) == ["node_modules/ours"]
