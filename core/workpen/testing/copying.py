"""The contract's tests of what is copied from the main checkout: dependencies, and its files."""

import os
import shutil
from pathlib import Path

import pytest

from workpen.manager import Workspaces
from workpen.system.files import children
from workpen.testing.checkout import Checkout, Fixtures, can, change_much, need, write


class CopyTests(Fixtures):
    @pytest.mark.parametrize("is_ignored", [True, False])
    def test_a_copied_folder_is_the_workspaces_own_and_no_work(
        self, checkout: Checkout, is_ignored: bool, blind: bool
    ) -> None:
        name = (is_ignored and checkout.ignored) or "deps"
        workspaces, original = checkout.open(copy=[name, "absent"]), checkout.path / name
        write(original, {"lib/code": "code\n", "script": f"run {checkout.path}/src\n"})
        (original / "link").symlink_to(checkout.path / "src")
        before = checkout.files(original)
        if (checkout.open().create("plain").path / name).exists():
            pytest.skip("this backend copies every folder by itself")

        workspace, other = workspaces.create("job"), workspaces.create("other")
        copy = workspace.path / name
        assert (copy / "script").read_text() == f"run {workspace.path}/src\n"
        assert (copy / "link").resolve() == workspace.path / "src"
        if can(workspaces, "changes"):
            assert workspaces.diff(workspace).files == []
        workspaces.remove(workspace, force=blind)

        (workspaces.restore(workspace).path / name / "lib/code").write_text("changed\n")
        assert (other.path / name / "lib/code").read_text() == "code\n"
        assert checkout.files(original) == before

    def test_a_copy_from_a_spare_is_as_the_main_checkout_has_it_now(
        self, checkout: Checkout, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        monkeypatch.setattr("workpen.system.dependencies._SETTLED", 0)
        workspaces, original = checkout.open(copy=["deps"]), checkout.path / "deps"
        need(workspaces, "adopt")
        write(original, dict.fromkeys(("same", "edited", "gone/file", "turns/file"), "old\n"))
        workspaces.warm()
        (spare,) = children(Path(workspaces.doctor()["state"], "spares"))
        with next(spare.glob("copies/*/same")).open() as ahead:
            _edit_unseen(original / "edited", "new\n")
            for folder in ("gone", "turns"):
                (original / folder / "file").unlink()
                (original / folder).rmdir()
            write(original, {"turns": "into a file\n", "added/file": "new\n"})
            copy = workspaces.create("job").path / "deps"
            assert os.path.samestat((copy / "same").stat(), os.fstat(ahead.fileno()))
        assert checkout.files(copy) == checkout.files(original)
        assert not (copy / "gone").exists()

    def test_what_is_uncommitted_in_the_main_checkout_reaches_no_workspace(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        committed = checkout.files(checkout.path)
        for path in committed:
            (checkout.path / path).chmod(0o644)  # some systems keep files read-only
        change_much(checkout.path)
        _edit_unseen(checkout.path / "README", committed["README"][0].decode().upper())
        (checkout.path / "src/deep/util.txt").chmod(0o755)
        workspace = workspaces.create("job", base="head")
        assert checkout.files(workspace.path) == committed
        assert not workspaces.status(workspace).holds_work
        write(workspace.path, {"src/app.txt": "bad\n"})  # of the same size, in the same second
        assert [it.subject for it in workspaces.status(workspace).work] == ["src/app.txt"]

    def test_a_file_that_is_copied_over_another_with_its_time_is_work(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "adopt")
        write(checkout.path, {"one": "v=1\n", "two": "v=2\n"})
        checkout.commit_main()
        workspace = workspaces.create("job", base="head")
        shutil.copy2(workspace.path / "one", workspace.path / "two")
        assert [it.subject for it in workspaces.status(workspace).work] == ["two"]

    def test_a_folder_that_is_copied_is_not_carried(self, checkout: Checkout) -> None:
        workspaces = checkout.open(copy=["deps"])
        need(workspaces, "carry")
        write(checkout.path, {"deps/script": f"run {checkout.path}/src\n"})
        workspace = workspaces.create("job", carry=True)
        assert (workspace.path / "deps/script").read_text() == f"run {workspace.path}/src\n"
        assert not workspaces.status(workspace).holds_work

    def test_check_has_the_links_and_the_copies(self, checkout: Checkout) -> None:
        script = "cat shared/file deps/link/file"
        workspaces = checkout.open(copy=["deps"], symlink=["shared"], check=script)
        need(workspaces, "changes")
        write(checkout.path, {"shared/file": "shared\n", "deps/lib/file": "copied\n"})
        (checkout.path / "deps/link").symlink_to("lib")
        write(workspaces.create("job").path, {"src/app.txt": "edited\n"})
        assert workspaces.check("job").output == "shared\ncopied\n"


def _edit_unseen(file: Path, text: str) -> None:
    """An edit that leaves the file's size and modification time as they were."""
    before = file.stat()
    file.write_text(text)
    assert file.stat().st_size == before.st_size
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
