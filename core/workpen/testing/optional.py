"""The contract's tests of the optional abilities. A backend that lacks one must say so."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

from workpen.errors import NameTaken, Unsupported
from workpen.manager import Workspaces
from workpen.system.files import children
from workpen.testing.checkout import Checkout, Fixtures, can, change_much, need, write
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

    def test_carry_copies_the_uncommitted_work_from_where_one_stands(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "carry")
        write(checkout.path, {"src/app.txt": "edited\n", "new/file": "new\n"})
        checkout.rename(checkout.path, "docs/guide.txt", "docs/manual.txt")
        (checkout.path / "src/deep/util.txt").unlink()
        before = checkout.files(checkout.path), checkout.state()
        first = workspaces.create("first", carry=True)
        assert checkout.files(first.path) == before[0]
        assert (checkout.files(checkout.path), checkout.state()) == before
        assert {"src/app.txt", "new/file"} <= {it.path for it in workspaces.diff(first).files}
        write(first.path, {"README": "the agent's\n"})
        second = workspaces.create("second", base="first", carry=True)
        assert checkout.files(second.path) == checkout.files(first.path)

    def test_another_workspace_as_the_base(self, checkout: Checkout) -> None:
        workspaces = checkout.open(**checkout.publishing)
        need(workspaces, "branch_tip")
        lead = workspaces.create("lead")
        checkout.commit(lead, {"committed.txt": "committed\n"})
        committed = checkout.files(lead.path)
        write(lead.path, {"uncommitted.txt": "stays there\n"})
        assert checkout.files(workspaces.create("helper", base="lead").path) == committed

    def test_a_chosen_branch_is_made_published_and_found_again(self, checkout: Checkout) -> None:
        workspaces = checkout.open(**checkout.publishing)
        need(workspaces, "branch_tip")
        workspace = workspaces.create(branch="login")
        assert (workspace.name, workspace.branch) == ("login", "login")
        write(workspace.path, {"own.txt": "first\n"})
        workspaces.publish(workspace, message="First")
        assert workspaces.status(workspace).branch == "login"
        for name in ("other", "login"):
            workspaces.remove(workspace)
            workspace = workspaces.create(name, branch="login")
            assert [it.path for it in workspaces.diff(workspace).files] == ["own.txt"]
            write(workspace.path, {"own.txt": f"{name}\n"})
            workspaces.publish(workspace, message="More")
            assert checkout.published(workspace, "own.txt") == f"{name}\n"

    def test_reuse_goes_on_from_a_published_branch(self, checkout: Checkout) -> None:
        workspaces = checkout.open(**checkout.publishing)
        need(workspaces, "branch_tip")
        for text in ("first\n", "second\n"):
            workspace = workspaces.create("job", reuse=True)
            assert (workspace.path / "own.txt").exists() == (text == "second\n")
            write(workspace.path, {"own.txt": text})
            workspaces.publish(workspace, message="Share")
            assert checkout.published(workspace, "own.txt") == text
            workspaces.remove(workspace)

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
