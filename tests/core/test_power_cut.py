"""A power cut on a real ext4 filesystem: a copy of its image has only what reached the disk."""

import os
import shutil
import subprocess

import pytest

from support import git, hg, svn
from support.shell import sh, write


class Disk:
    def __init__(self, folder):
        self.image, self.mount = folder / "image", folder / "disk"
        self.mount.mkdir()
        sh("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", self.image, "64M")
        attempt = ["mount", "-o", "loop", self.image, self.mount]
        if subprocess.run(attempt, capture_output=True).returncode:
            pytest.skip("this user may not mount an image")

    def cut_power(self):
        """At the worst moment: the journal has every new name, and no new file has its data."""
        with (self.mount / "unrelated").open("w") as file:
            os.fsync(file.fileno())
        survived = self.image.read_bytes()
        sh("umount", self.mount)
        self.image.write_bytes(survived)
        sh("mount", "-o", "loop", self.image, self.mount)


@pytest.fixture
def disk(tmp_path):
    if not shutil.which("mkfs.ext4"):
        pytest.skip("this machine cannot make an ext4 image")
    yield (made := Disk(tmp_path))
    sh("umount", made.mount)


@pytest.fixture(params=[git.GitCheckout, hg.HgCheckout, svn.SvnCheckout], ids=["git", "hg", "svn"])
def checkout(request, disk):
    return request.param.make(disk.mount)


def flush(disk):
    sh("sync", "--file-system", disk.mount)


def test_just_after_a_create_the_name_can_be_used_again(checkout, disk):
    flush(disk)
    before = checkout.state()
    checkout.open().create("job")
    disk.cut_power()
    workspaces = checkout.open()
    workspaces.remove("job", force=True)
    assert not workspaces.status(workspaces.create("job")).holds_work
    assert checkout.state() == before


@pytest.mark.parametrize("restored", [False, True])
def test_just_after_a_removal_the_files_can_be_had_back(checkout, disk, restored):
    workspaces = checkout.open()
    path = workspaces.create("job").path
    write(path, {"README": "edited\n", "new.txt": "new\n"})
    files, work = checkout.files(path), workspaces.status("job").work
    flush(disk)
    workspaces.remove("job", force=True)
    if restored:
        workspaces.restore("job")
    disk.cut_power()
    workspaces = checkout.open()
    assert not workspaces.doctor(repair=True)["problems"]
    if not restored:
        workspaces.restore("job")
    assert (checkout.files(path), workspaces.status("job").work) == (files, work)
