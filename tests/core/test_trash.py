"""What the trash keeps, and for how long."""

import os
import time
from functools import partial

import pytest

from support.git import git, init
from support.mounts import with_mounts
from support.shell import cli, write
from workpen import NotFound
from workpen.system import platform

DAY = 86400


@pytest.fixture
def clock(monkeypatch):
    """Moves the clock. With `passes`, the machine's uptime moves too, as when time really does."""

    def move(seconds, passes=True):
        now, uptime = time.time, platform.uptime()
        monkeypatch.setattr(time, "time", lambda: now() + seconds)
        if passes:
            later = uptime and uptime | {"seconds": uptime["seconds"] + seconds}
            monkeypatch.setattr(platform, "uptime", lambda: later)

    return move


def test_an_entry_keeps_the_expiry_that_it_was_given(repo, workspaces, clock):
    workspaces.remove(workspaces.create("job"))
    repo.open(trash_keep="0s").sweep()
    (entry,) = workspaces.trash()
    assert entry.expires == entry.removed + 7 * DAY
    clock(7 * DAY + 1)
    repo.open(trash_keep="30d").sweep()
    assert (workspaces.trash(), repo.leftovers(), entry.files.exists()) == ([], [], False)


@pytest.mark.skipif(not platform.uptime(), reason="this platform has no boot id")
def test_a_jump_of_the_clock_expires_nothing(workspaces, clock):
    workspaces.remove(workspaces.create("job"))
    clock(400 * DAY, passes=False)
    workspaces.sweep()
    assert workspaces.trash()[0].expires > time.time() + 6 * DAY


def test_the_latest_removal_is_restored_after_the_clock_went_back(workspaces, clock):
    for text in ("first", "second"):
        write(workspaces.create("job").path, {"notes.db": text})
        workspaces.remove("job")
        clock(-DAY, passes=False)
    assert (workspaces.restore("job").path / "notes.db").read_text() == "second"


def test_the_repositorys_file_lowers_a_limit_only_with_trust(repo):
    write(repo.path, {".workpen.toml": '[trash]\nkeep = "0s"\nmax_size = "1B"'})
    workspaces = repo.open()
    workspaces.remove(workspaces.create("before"))
    workspaces.sweep()
    assert (workspaces.trash()[0].files / "README").exists()
    assert "lowers trash.keep" in "".join(workspaces.doctor()["problems"])
    assert workspaces.trust() == {"trash.keep": "0s", "trash.max_size": "1B"}
    workspaces.remove(workspaces.create("after"))
    workspaces.sweep()
    assert [entry.name for entry in workspaces.trash()] == ["before"]


def test_a_full_trash_empties_only_caches_and_only_after_a_day(repo, clock, caplog):
    write(repo.path, {".git/info/exclude": "data/\nenv/\n", ".worktreeinclude": "env/settings\n"})
    write(repo.path, {"env/settings": "default"})
    workspaces = repo.open(trash_max_size="1B")
    path = workspaces.create("job").path
    caches = {
        "node_modules/a/index.js": "x",
        "env/pyvenv.cfg": "",
        "build/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55",
    }
    write(path, {**caches, "env/settings": "edited", "data/CACHEDIR.TAG": "", "data/rows": "x"})
    init(path / "build/vendored")
    files = repo.files(path)

    def after(seconds):
        workspaces.remove("job", force=True)
        clock(seconds)
        workspaces.sweep()
        return repo.files(workspaces.restore("job").path)

    assert after(DAY - 600) == files
    assert after(DAY + 1) == {name: it for name, it in files.items() if name not in caches}
    assert "emptied: build, env, node_modules" in caplog.text
    assert git(path / "build/vendored", "log", "--format=%s") == "Begin"


def test_a_trash_that_stays_too_large_names_what_to_empty(repo, workspaces, monkeypatch):
    monkeypatch.setenv("WORKPEN_TRASH_MAX_SIZE", "1MB")
    sparse, large = workspaces.create("sparse"), workspaces.create("large")
    with (sparse.path / "holes.db").open("wb") as file:
        file.truncate(10**9)
    (large.path / "rows.db").write_bytes(os.urandom(2 * 10**6))
    cli(repo.path, "remove", "sparse", "large")
    cli(repo.path, "sweep")
    assert f"workpen trash --empty {large.id}" in cli(repo.path, "trash").stderr
    assert cli(repo.path, "trash", "--empty", large.id).stderr == ""
    assert [entry.name for entry in workspaces.trash()] == ["sparse"]
    with pytest.raises(NotFound):
        workspaces.empty_trash("sparse", "misspelt")
    assert len(workspaces.trash()) == 1


def test_nothing_is_forgotten_while_the_roots_disk_is_away(repo, tmp_path, monkeypatch):
    for folder in ("disk", "mount"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("WORKPEN_ROOT", f"{tmp_path}/mount/root")
    mounted = partial(with_mounts, f"mount --bind {tmp_path}/disk {tmp_path}/mount", cwd=repo.path)
    mounted('workpen create --ephemeral live; echo kept > "$(workpen create old)/notes.db"')
    mounted("workpen remove old")
    cli(repo.path, "sweep", "--older-than", "0s")
    cli(repo.path, "trash", "--empty", expect=1)
    for command in (["restore", "old"], ["create", "live"], ["remove", "live"]):
        assert cli(repo.path, *command, expect=None).returncode
    assert not os.listdir(tmp_path / "mount")
    script = 'workpen path live >&2; cat "$(workpen restore old)/notes.db"'
    assert mounted(script) == "kept"
