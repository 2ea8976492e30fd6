"""The contract's test of isolation, as the user and a colleague see it."""

from contextlib import suppress
from pathlib import Path

from workpen.errors import Refused
from workpen.manager import Workspaces
from workpen.testing.checkout import Checkout, Fixtures, can


class BystanderTests(Fixtures):
    def test_bystanders_notice_nothing_but_what_is_merged(
        self, checkout: Checkout, workspaces: Workspaces, tmp_path: Path
    ) -> None:
        """Under default settings, and beside a twin repository that has no workspaces."""
        twin = checkout.twin(tmp_path / "twin")

        def compare(after: str) -> None:
            assert checkout.everyday() == twin.everyday(), after

        compare("nothing")
        merged, discarded = agents = workspaces.create("merged"), workspaces.create("discarded")
        compare("create")
        for workspace in agents:
            checkout.commit(workspace, {f"{workspace.name}.txt": "committed\n"})
        compare("commit")
        for workspace, other in (agents, reversed(agents)):
            checkout.update(workspace)
            assert not (workspace.path / f"{other.name}.txt").exists()
            (workspace.path / "src/app.txt").write_text(f"{workspace.name}\n")
        compare("update")
        if can(workspaces, "changes"):
            with suppress(Refused):  # where any way to publish would disturb somebody
                workspaces.publish(discarded, message="Publish")
            compare("publish")
        if can(workspaces, "changes"):
            workspaces.merge(merged, message="Land", squash=True)
            twin.land({"merged.txt": "committed\n", "src/app.txt": "merged\n"}, "Land")
            compare("merge")
        for workspace in agents:
            workspaces.remove(workspace, force=True)
        compare("remove")
        workspaces.empty_trash()
        compare("emptying the trash")
