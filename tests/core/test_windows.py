"""What Windows needs, against stand-ins. None of this has met a real Windows."""

import os

import pytest

from support.shell import write
from workpen import UsageError, is_folder, walk
from workpen.system import files, platform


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
