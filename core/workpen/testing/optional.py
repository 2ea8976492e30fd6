"""The contract's tests of the optional abilities. A backend that lacks one must say so."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

from workpen.errors import NameTaken, Unsupported
from workpen.manager import Workspaces
from workpen.system.files import children
from workpen.testing.checkout import Checkout, Fixtures, can, change_much, need
from workpen.testing.promises import refuse_force_restore


def _spares(workspaces: Workspaces) -> list[Path]:
    return children(Path(workspaces.doctor()["state"], "spares"))


_TAMPERING: dict[str, Callable[[Path], object]] = {
    "edit": lambda tree: (tree / "src/app.txt").write_text("bad\n"),
    "add": lambda tree: (tree / "src/deep/planted").write_text("bad\n"),
    "link": lambda tree: os.link(tree / "README", tree.parent.parent.parent / "outside"),
}


class OptionalTests(Fixtures):
    def test_what_the_backend_cannot_do_it_says(self, workspaces: Workspaces) -> None:
        workspace = workspaces.create("plain")
        verbs = (workspaces.diff, workspaces.merge, workspaces.sync, workspaces.publish)
        calls = [partial(verb, workspace) for verb in verbs if not can(workspaces, "changes")]
        for call in calls if can(workspaces, "adopt") else [*calls, workspaces.warm]:
            with pytest.raises(Unsupported, match=workspaces.backend):
                call()
        assert workspace in workspaces

    def test_fresh_follows_the_server_and_head_the_checkout(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        before = checkout.files(checkout.path)
        earlier = workspaces.create("earlier")
        checkout.advance({"src/app.txt": "newer\n"})
        fresh = workspaces.create("fresh")
        assert (fresh.path / "src/app.txt").read_text() == "newer\n"
        assert not workspaces.status(fresh).holds_work
        assert checkout.files(workspaces.create("head", base="head").path) == before
        assert checkout.files(workspaces.create("named", base=earlier.base).path) == before
        assert checkout.files(checkout.path) == before

    def test_sparse(self, checkout: Checkout, workspaces: Workspaces, unchanged_main: None) -> None:
        if not checkout.sparse:
            pytest.skip("this checkout cannot be sparse")
        workspace = workspaces.create("thin", sparse=["src/deep"])
        assert {"README", "src/deep/util.txt"} <= set(checkout.files(workspace.path))
        assert not (workspace.path / "docs/guide.txt").exists()
        workspaces.remove(workspace)

    def test_a_workspace_from_a_spare_equals_a_cold_one(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "adopt")
        assert workspaces.warm(2) == 2
        assert checkout.leftovers() == []
        inodes = {(home / "tree/README").stat().st_ino for home in _spares(workspaces)}
        for name in ("same", "moved-on"):
            if name == "moved-on":
                checkout.advance({"src/app.txt": "newer\n", "added/file.txt": "added\n"})
            warm, cold = workspaces.create(name), checkout.open(spares=0).create(f"cold-{name}")
            assert (warm.path / "README").stat().st_ino in inodes
            assert checkout.files(warm.path) == checkout.files(cold.path)
            assert warm.base == cold.base
            (warm.path / "README").write_text("edited\n")
            assert [work.subject for work in workspaces.status(warm).work] == ["README"]

    @pytest.mark.parametrize("how", _TAMPERING)
    def test_a_spare_that_was_tampered_with_is_not_handed_out(
        self, checkout: Checkout, workspaces: Workspaces, how: str
    ) -> None:
        need(workspaces, "adopt")
        workspaces.warm()
        _TAMPERING[how](*(home / "tree" for home in _spares(workspaces)))
        workspace = workspaces.create("sound")
        assert checkout.files(workspace.path) == checkout.files(checkout.path)
        assert (workspace.path / "README").stat().st_nlink == 1
        assert _spares(workspaces) == []

    def test_a_full_trash_sheds_only_what_comes_back(self, checkout: Checkout) -> None:
        workspaces = checkout.open(trash_max_size="1B")
        workspace = workspaces.create("bulky")
        change_much(workspace.path)
        files = checkout.files(workspace.path)
        workspaces.remove(workspace, force=True)
        workspaces.sweep()
        (entry,) = workspaces.trash()
        assert (entry.files / "README").exists() != can(workspaces, "bulk")
        assert checkout.files(workspaces.restore("bulky").path) == files

    def test_commits_are_work_and_outlive_the_branch(self, checkout: Checkout) -> None:
        workspaces = checkout.open(**checkout.publishing)
        need(workspaces, "branch_tip")
        workspace = workspaces.create("job")
        checkout.commit(workspace, {"first.txt": "first\n"})
        assert {work.kind for work in workspaces.status(workspace).work} == {"commit"}
        refuse_force_restore(checkout, workspaces, workspace)

        workspaces.remove(workspace, force=True)
        checkout.commit(workspaces.create("job"), {"second.txt": "second\n"})
        workspaces.remove("job", keep_branch=True)
        with pytest.raises(NameTaken, match="--reuse"):
            workspaces.create("job")

        # Each branch is found as it was left: one under a new name, the other by `reuse`.
        restored = workspaces.restore(workspace)
        assert restored.branch == f"{workspace.branch}-{workspace.id}"
        workspaces.remove(restored, force=True)
        restored = workspaces.restore(restored)
        assert {work.kind for work in workspaces.status(restored).work} == {"commit"}
        checkout.commit(restored, {"third.txt": "third\n"})
        assert [it.path for it in workspaces.diff(restored).files] == ["first.txt", "third.txt"]
        workspaces.remove(restored, force=True)
        reused = workspaces.create("job", reuse=True)
        assert [change.path for change in workspaces.diff(reused).files] == ["second.txt"]
