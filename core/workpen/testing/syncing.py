"""The contract's tests of sync."""

import subprocess

import pytest

from workpen.errors import Conflict, InUse
from workpen.manager import Workspaces
from workpen.testing.checkout import Checkout, Fixtures, change_much, need, readme_with, write


class SyncTests(Fixtures):
    @pytest.mark.parametrize("has_commit", [False, True])
    def test_sync_keeps_the_work_and_only_that_is_in_the_diff(
        self, checkout: Checkout, has_commit: bool
    ) -> None:
        workspaces = checkout.open(**checkout.publishing if has_commit else {})
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        if has_commit:
            checkout.commit(workspace, {"committed": "own\n"})
        change_much(workspace.path)
        write(workspace.path, readme_with({2: "agent"}))
        own = sorted(workspaces.diff(workspace).files)
        write(checkout.path, readme_with({19: "user"}) | {"added/file": "user\n"})
        checkout.commit_main()
        assert workspaces.status(workspace).behind == 1

        before = checkout.files(checkout.path), checkout.state()
        assert workspaces.sync(workspace).outcome == "synced"
        assert (checkout.files(checkout.path), checkout.state()) == before
        both = readme_with({2: "agent", 19: "user"})["README"]
        assert (workspace.path / "README").read_text() == both
        assert sorted(workspaces.diff(workspace).files) == own
        assert workspaces.status(workspace).behind == 0
        assert workspaces.sync(workspace).outcome == "nothing"
        workspaces.merge(workspace, message="Land")
        assert checkout.files(checkout.path) == checkout.files(workspace.path)

    def test_sync_onto_the_servers_tip(self, checkout: Checkout, unchanged_main: None) -> None:
        workspaces = checkout.open()
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        checkout.advance({"src/app.txt": "newer\n"})
        assert workspaces.sync(workspace).outcome == "nothing"
        assert workspaces.sync(workspace, onto="fresh").files == ["src/app.txt"]
        assert (workspace.path / "src/app.txt").read_text() == "newer\n"
        assert not workspaces.status(workspace).holds_work
        assert not workspaces.diff(workspace)
        assert workspaces.sync(workspace).outcome == "nothing"  # it never goes back

    @pytest.mark.parametrize("has_commit", [False, True])
    def test_the_advice_on_a_conflict_works(self, checkout: Checkout, has_commit: bool) -> None:
        workspaces = checkout.open(**checkout.publishing if has_commit else {})
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        if has_commit:
            checkout.commit(workspace, readme_with({5: "agent"}))
        write(workspace.path, readme_with({5: "agent"}) | {"src/app.txt": "beside\n"})
        write(checkout.path, readme_with({5: "user"}) | {"docs/guide.txt": "user\n"})
        checkout.commit_main()
        assert workspaces.status(workspace).conflicts == ["README"]
        with pytest.raises(Conflict, match="sync --leave-conflicts job"):
            workspaces.merge(workspace, message="Land")

        before = checkout.files(workspace.path), workspaces.status(workspace)
        with pytest.raises(Conflict) as conflict:
            workspaces.sync(workspace)
        assert conflict.value.files == ["README"]
        assert (checkout.files(workspace.path), workspaces.status(workspace)) == before

        left = workspaces.sync(workspace, leave_conflicts=True)
        assert (left.outcome, left.files) == ("conflict", ["README"])
        marked = (workspace.path / "README").read_text().split("\n")
        # jj shows one side as a diff.
        assert {"agent", "user"} <= {line.removeprefix("+") for line in marked}
        assert workspaces.status(workspace).obstacles
        resolved = readme_with({5: "both"})
        write(workspace.path, resolved)
        checkout.resolve(workspace)
        workspaces.merge(workspace, message="Land")
        for name, text in (
            resolved | {"src/app.txt": "beside\n", "docs/guide.txt": "user\n"}
        ).items():
            assert (checkout.path / name).read_text() == text

    def test_sync_goes_on_from_what_was_published(self, checkout: Checkout) -> None:
        workspaces = checkout.open(**checkout.publishing)
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        write(workspace.path, {"own": "first\n"})
        workspaces.publish(workspace, message="First")
        checkout.advance({"src/app.txt": "newer\n"})
        workspaces.sync(workspace, onto="fresh")
        write(workspace.path, {"own": "second\n"})
        assert [it.path for it in workspaces.diff(workspace).files] == ["own"]
        workspaces.publish(workspace, message="Second")
        assert checkout.published(workspace, "own") == "second\n"

    def test_a_sync_after_a_merge_leaves_nothing_to_merge(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        change_much(workspace.path)
        workspaces.merge(workspace, message="Land", squash=True)
        write(checkout.path, {"later": "user\n"})
        checkout.commit_main()
        workspaces.sync(workspace)
        assert checkout.files(workspace.path) == checkout.files(checkout.path)
        assert not workspaces.diff(workspace)
        assert not workspaces.status(workspace).holds_work

    def test_sync_changes_nothing_under_an_agent(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        write(checkout.path, {"added": "user\n"})
        checkout.commit_main()
        agent = subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=workspace.path)
        with agent, pytest.raises(InUse):
            workspaces.sync(workspace)
        assert not (workspace.path / "added").exists()
