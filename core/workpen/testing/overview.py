"""The contract's tests of what `list` and `status` tell, and of the names that are completed."""

import time

import pytest

from workpen.errors import WouldLoseWork
from workpen.manager import Workspaces
from workpen.testing.checkout import Checkout, Fixtures, can, change_much, need, write


class OverviewTests(Fixtures):
    def test_the_lines_that_are_counted_are_those_of_the_diff(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        idle, busy = workspaces.create("idle"), workspaces.create("busy")
        checkout.commit(busy, {"src/deep/util.txt": "one\ntwo\nthree\n"})
        (busy.path / "src/app.txt").chmod(0o644)  # some systems keep files read-only
        change_much(busy.path)
        survey = workspaces.survey(count_lines=True)
        assert survey[idle].lines == (0, 0)
        assert survey[busy].lines == workspaces.diff(busy).lines == (6, 2)

    def test_looking_is_no_activity(self, workspaces: Workspaces) -> None:
        need(workspaces, "inspect")
        workspace = workspaces.create("job")
        write(workspace.path, {"src/new.txt": "new\n"})
        first = workspaces.status(workspace, count_lines=True).active
        assert (workspace.path / "src/new.txt").stat().st_mtime <= first <= time.time()
        assert workspaces.status(workspace, count_lines=True).active == first

    def test_each_base_that_is_completed_works(self, workspaces: Workspaces) -> None:
        need(workspaces, "changes")
        workspaces.create("first")
        bases = workspaces.hints().bases()
        assert bases[:3] == ["fresh", "head", "first"]
        for base in bases:
            assert (workspaces.create(base=base).path / "README").exists()

    def test_a_refusal_advises_only_what_the_backend_can_do(self, workspaces: Workspaces) -> None:
        need(workspaces, "inspect")
        workspace = workspaces.create("job")
        write(workspace.path, {"new.txt": "new\n"})
        with pytest.raises(WouldLoseWork) as refusal:
            workspaces.remove(workspace)
        for advice in (str(refusal.value), workspaces.status(workspace).next_steps("job")):
            assert ("workpen merge" in advice) == can(workspaces, "changes")

    def test_a_merge_that_is_advised_without_a_message_needs_none(
        self, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        write(workspace.path, {"new.txt": "new\n"})
        advice = workspaces.status(workspace).next_steps("job")
        message = "Add a file" if "workpen merge -m MESSAGE job" in advice else None
        assert workspaces.merge(workspace, message=message).outcome == "merged"
