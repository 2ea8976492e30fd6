"""The copier, in this process and in processes of its own."""

import hashlib
import os
import random
import time

import pytest

from support.mounts import with_mounts
from support.needs import require_program
from support.shell import sh, write
from workpen import copy_files
from workpen.system import bulk_copy, copy_worker


@pytest.fixture(params=["here", "in processes"])
def folders(request, tmp_path, monkeypatch):
    if request.param != "here":
        monkeypatch.setattr(bulk_copy, "_FEW", 2)
    for name in ("from", "to"):
        (tmp_path / name).mkdir()
    return tmp_path / "from", tmp_path / "to"


def order(name, content=None, unless=b""):
    digest = b"" if content is None else hashlib.sha1(content).digest()
    return name, f"deep/{name}", 0o666, 10**18, b"", digest, unless


def test_only_what_meets_its_conditions_is_copied(folders):
    source, target = folders
    rng, block = random.Random(1), copy_worker.BLOCK
    contents = {str(size): rng.randbytes(size) for size in (0, 1, block, block + 1, 3 * block)}
    for name, content in contents.items():
        for prefix, written in (
            ("good", content),
            ("bad", content[:-1] + b"!!"[: 1 + (not content)]),
        ):
            (source / f"{prefix}{name}").write_bytes(written)
    write(source, {"marked": "a\r\n", "folder/file": ""})
    (source / "link").symlink_to("good1")
    os.mkfifo(source / "pipe")
    sh("sleep", "0.2")  # a large file that has just been written is not trusted

    good = [order(f"good{name}", content) for name, content in contents.items()]
    bad = [order(f"bad{name}", content) for name, content in contents.items()]
    bad += [order("marked", unless=b"\r"), *map(order, ("folder", "link", "pipe", "absent"))]
    stamps = copy_files(source, target, good + bad)
    assert [bool(it) for it in stamps] == [True] * len(good) + [False] * len(bad)
    assert {it.name[4:]: it.read_bytes() for it in (target / "deep").iterdir()} == contents
    it = (target / "deep/good1").stat()
    assert stamps[1] == (it.st_ctime_ns, 10**18, it.st_dev, it.st_ino, it.st_uid, it.st_gid, 1)


def test_a_checkouts_files_of_one_size_have_different_seconds(folders):
    source, target = folders
    write(source, {str(number): "same" for number in range(40)})
    orders = [(it, it, 0o666, None, b"", b"", b"") for it in os.listdir(source)]
    seconds = {stamp[1] // 10**9 for stamp in copy_files(source, target, orders)}
    assert len(seconds) == 40
    assert time.time() - bulk_copy.BACKDATED < min(seconds) < max(seconds) < time.time() - 1


def test_nothing_is_replaced(folders):
    source, target = folders
    write(source, {"a": "new", "b": "new"})
    write(target, {"deep/a": "old"})
    assert [bool(it) for it in copy_files(source, target, [order("a"), order("b")])] == [
        False,
        True,
    ]
    assert (target / "deep/a").read_text() == "old"


def test_a_failure_to_write_is_an_error(folders):
    source, target = folders
    write(source, {"a": ""})
    with pytest.raises(OSError, match="too long"):
        copy_files(source, target, [("a", "x" * 300, 0o666, 0, b"", b"", b"")] * 2)


def test_a_large_file_that_changes_after_its_check_is_left_out(tmp_path, monkeypatch):
    content, transfer = bytes(2 * copy_worker.BLOCK), copy_worker._transfer
    (tmp_path / "big").write_bytes(content)
    sh("sleep", "0.2")

    def edit_first(*arguments):
        (tmp_path / "big").write_bytes(b"x" + content[1:])
        transfer(*arguments)

    monkeypatch.setattr(copy_worker, "_transfer", edit_first)
    monkeypatch.setattr(copy_worker, "clone_file", lambda *_: False)
    assert copy_files(tmp_path, tmp_path, [order("big", content)]) == [None]
    assert not (tmp_path / "deep/big").exists()


def test_blocks_are_shared_on_xfs(tmp_path):
    sh("truncate", "-s", "400M", tmp_path / "image")
    sh(require_program("mkfs.xfs"), "-q", tmp_path / "image")
    (tmp_path / "disk").mkdir()
    used = "sync -f .; df --output=used -k . | tail -1"
    script = f"""
        cd disk; git init -q repo; cd repo; mkdir deps; echo deps > .gitignore
        head -c 10M /dev/urandom | tee deps/data > data; git add .; git commit -qm Data
        {used}; own=$(WORKPEN_COPY=deps workpen create job); {used}
        cmp data "$own/data"; cmp data "$own/deps/data"
        echo edit | tee -a "$own/data" >> "$own/deps/data"; cmp data deps/data; git diff --quiet
    """
    mount = f"mount -o loop {tmp_path}/image {tmp_path}/disk"
    before, after = map(int, with_mounts(mount, script.strip(), cwd=tmp_path).split())
    assert after - before < 2000


def test_a_python_that_lacks_the_newer_calls_of_linux_works(repo, workspaces, monkeypatch):
    monkeypatch.setattr("workpen.system.bulk_copy._FEW", 2)
    for name in ("RWF_NOWAIT", "pidfd_open", "setxattr", "getxattr"):
        monkeypatch.delattr(os, name, raising=False)
    monkeypatch.delattr(time, "CLOCK_BOOTTIME", raising=False)
    job = workspaces.create("job")
    assert repo.files(job.path) == repo.files(repo.path)
    workspaces.remove(job)
    assert workspaces.restore("job").path.is_dir()
