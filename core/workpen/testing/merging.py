"""The contract's tests of diff, check, conflicts, merge and publish."""

from pathlib import Path

import pytest

from workpen.backend.diff import LARGE_FILE
from workpen.errors import CheckFailed, CommandFailed, Conflict
from workpen.manager import Workspaces
from workpen.testing.checkout import (
    FILES,
    Checkout,
    Fixtures,
    assert_nothing_left,
    change_much,
    need,
    readme_with,
    write,
)


class MergeTests(Fixtures):
    def test_diff_shows_everything_and_changes_nothing(self, checkout: Checkout) -> None:
        workspaces = checkout.open(setup="echo given > by-setup")
        need(workspaces, "changes")
        workspace = workspaces.create("changes")
        assert not workspaces.diff(workspace)
        change_much(workspace.path)
        before = workspaces.status(workspace).work
        diff = workspaces.diff(workspace)
        assert sorted(diff.files) == [
            ("docs/guide.txt", 0, 1, False),
            ("new/image.bin", 0, 0, True),
            ("new/né w.txt", 2, 0, False),
            ("src/app.txt", 1, 0, False),
        ]
        assert "\n+more\n" in str(diff)
        assert workspaces.status(workspace).work == before

    def test_merges_follow_one_another_beside_the_users_edits(self, checkout: Checkout) -> None:
        workspaces = checkout.open(setup="echo given > by-setup")
        need(workspaces, "changes")
        one, other = workspaces.create("one"), workspaces.create("other")
        change_much(one.path)
        (other.path / "README").write_text("other\n")
        write(checkout.path, {"src/deep/util.txt": "the user's\n"})
        expected = checkout.files(one.path) | {
            "README": (b"other\n", False),
            "src/deep/util.txt": (b"the user's\n", False),
        }
        del expected["by-setup"]

        workspaces.merge(one, message="One")
        workspaces.merge(other, message="Other")
        assert checkout.files(checkout.path) == expected
        workspaces.remove(one)
        assert workspaces.sweep(merged=True) == [other]
        assert_nothing_left(checkout, workspaces)

    def test_a_merge_brings_commits(self, checkout: Checkout) -> None:
        workspaces = checkout.open(**checkout.publishing)
        need(workspaces, "branch_tip")
        workspace = workspaces.create("job")
        checkout.commit(workspace, {"src/app.txt": "committed\n"})
        workspaces.merge(workspace)
        assert (checkout.path / "src/app.txt").read_text() == "committed\n"
        assert workspaces.sweep(merged=True) == [workspace]
        assert_nothing_left(checkout, workspaces)

    def test_work_after_a_merge_is_work_again(self, workspaces: Workspaces) -> None:
        need(workspaces, "changes")
        workspace = workspaces.create("again")
        (workspace.path / "README").write_text("first\n")
        workspaces.merge(workspace, message="First")
        (workspace.path / "README").write_text("second\n")
        assert workspaces.status(workspace).holds_work

    def test_a_merge_over_the_users_edit_changes_nothing(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        workspace = workspaces.create("overlap")
        change_much(workspace.path)
        (workspace.path / "README").write_text(FILES["README"] + "theirs\n")
        write(checkout.path, {"README": "ours\n" + FILES["README"]})
        before = checkout.files(checkout.path), checkout.state(), workspaces.status(workspace).work
        with pytest.raises(Conflict) as conflict:
            workspaces.merge(workspace, message="Overlap")
        assert conflict.value.files == ["README"]
        after = checkout.files(checkout.path), checkout.state(), workspaces.status(workspace).work
        assert after == before

    def test_check_guards_merge_and_publish(self, checkout: Checkout, unchanged_main: None) -> None:
        workspaces = checkout.open(**checkout.publishing, check="grep -q good README")
        need(workspaces, "changes")
        workspace = workspaces.create("checked")
        (workspace.path / "README").write_text("bad\n")
        for verb in (workspaces.merge, workspaces.publish):
            with pytest.raises(CommandFailed, match="check"):
                verb(workspace, message="Bad")

    def test_publish_reaches_the_server_but_not_its_default_branch(
        self, checkout: Checkout, unchanged_main: None
    ) -> None:
        workspaces = checkout.open(**checkout.publishing)
        need(workspaces, "changes")
        workspace = workspaces.create("shared")
        (workspace.path / "src/new.txt").write_text("published\n")
        workspaces.publish(workspace, message="Share")
        assert checkout.published(workspace, "src/new.txt") == "published\n"
        assert workspaces.status(workspace).state == "published"
        assert workspaces.sweep(merged=True) == []
        assert not (workspaces.create("later").path / "src/new.txt").exists()
        workspaces.remove(workspace)
        workspaces.empty_trash()
        assert checkout.published(workspace, "src/new.txt") == "published\n"

    def test_diff_takes_paths_and_another_workspace(self, workspaces: Workspaces) -> None:
        need(workspaces, "changes")
        one, other = workspaces.create("one"), workspaces.create("other")
        write(one.path, {"README": "same\n", "src/app.txt": "one\n", "src/deep/new": "new\n"})
        write(other.path, {"README": "same\n", "src/app.txt": "other\n"})
        limited = workspaces.diff(one, paths=["src/deep", "README"])
        assert sorted(it.path for it in limited.files) == ["README", "src/deep/new"]
        between = workspaces.diff(one, against=other)
        assert sorted(it.path for it in between.files) == ["src/app.txt", "src/deep/new"]
        assert "\n-other\n+one\n" in str(between)

    def test_a_large_file_is_named_and_merged(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        workspace, content = workspaces.create("large"), b"text\n" * (LARGE_FILE // 4)
        (workspace.path / "large").write_bytes(content)
        diff = workspaces.diff(workspace)
        assert (diff.files, len(diff.patch) < 1000) == ([("large", 0, 0, True)], True)
        workspaces.merge(workspace, message="Large")
        assert (checkout.path / "large").read_bytes() == content

    def test_several_land_in_one_file_where_their_lines_do_not_clash(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        for name, line in (("top", 2), ("again", 2), ("end", 19)):
            write(workspaces.create(name).path, readme_with({line: name}))
        assert workspaces.conflicts() == [("top", "again", ["README"])]
        expected = ["merged", "conflict", "merged"]
        for dry_run in (True, False):
            results = workspaces.merge_each(list(workspaces), message="Land", dry_run=dry_run)
            assert [it.outcome for it in results] == expected
        landed = readme_with({2: "top", 19: "end"})["README"]
        assert (checkout.path / "README").read_text() == landed
        assert workspaces.conflicts()[0] == ("again", None, ["README"])
        assert [it.name for it in workspaces.sweep(merged=True)] == ["top", "end"]

    @pytest.mark.parametrize("squash", [False, True])
    def test_a_workspace_merges_again_after_more_work(
        self, checkout: Checkout, squash: bool
    ) -> None:
        workspaces = checkout.open(**checkout.publishing)
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        for text in ("first", "second", "third"):
            checkout.commit(workspace, readme_with({5: text}))
            assert workspaces.status(workspace).conflicts == []
            assert workspaces.merge(workspace, squash=squash, message=text).files
            assert checkout.files(checkout.path) == checkout.files(workspace.path)
            assert not workspaces.diff(workspace)
            if text == "second":
                checkout.commit_main()
        assert workspaces.merge(workspace, squash=squash).outcome == "nothing"
        assert workspaces.status(workspace).landed

    def test_a_merge_that_was_reverted_has_not_landed(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        write(workspace.path, {"README": "the only copy\n"})
        workspaces.merge(workspace, message="Land")
        assert workspaces.status(workspace).landed
        checkout.revert_merge()
        assert not workspaces.status(workspace).landed
        assert workspaces.sweep(merged=True) == []
        workspaces.merge(workspace, message="Again")
        assert (checkout.path / "README").read_text() == "the only copy\n"

    def test_a_revert_after_a_sync_is_seen_too(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        write(workspace.path, {"README": "the only copy\n"})
        workspaces.merge(workspace, message="Land", squash=True)
        workspaces.sync(workspace)
        checkout.revert_merge()
        assert not workspaces.status(workspace).landed

    def test_a_merge_into_another_workspace(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        need(workspaces, "changes")
        lead, helper = workspaces.create("lead"), workspaces.create("helper")
        before = checkout.files(checkout.path), checkout.state()
        write(lead.path, {"src/deep/util.txt": "the lead's\n"})
        change_much(helper.path)
        expected = checkout.files(helper.path) | {"src/deep/util.txt": (b"the lead's\n", False)}
        assert workspaces.merge(helper, into=lead, message="Help", remove=True).error is None
        assert (checkout.files(lead.path), list(workspaces)) == (expected, [lead])
        assert (checkout.files(checkout.path), checkout.state()) == before
        workspaces.merge(lead, message="All")
        assert checkout.files(checkout.path) == expected

    def test_what_must_stay_behind_does_so_even_if_staged(self, checkout: Checkout) -> None:
        workspaces = checkout.open(setup="echo given > by-setup")
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        checkout.stage(workspace.path, {"by-setup": "given\n", "README": "staged\n"})
        write(workspace.path, {"README": "staged\n"})
        assert [it.path for it in workspaces.diff(workspace).files] == ["README"]
        assert workspaces.merge(workspace, message="Land").files == ["README"]
        assert not (checkout.path / "by-setup").exists()

    def test_check_sees_the_merged_result_and_the_dependencies(
        self, checkout: Checkout, capfd: pytest.CaptureFixture[str]
    ) -> None:
        needed = f"by-setup {checkout.ignored or ''}"
        script = f"cat {needed} && ls && touch report && ! test -e one -a -e other"
        workspaces = checkout.open(setup=f"for f in {needed}; do echo >$f; done", check=script)
        need(workspaces, "changes")
        one, other = workspaces.create("one"), workspaces.create("other")
        for workspace in (one, other):
            write(workspace.path, {workspace.name: "new\n"})
        assert workspaces.check(other).passed
        assert "README" in workspaces.merge(one, message="One").output
        before = checkout.files(checkout.path), checkout.files(other.path), checkout.state()
        for attempt in (workspaces.check, lambda it: workspaces.merge(it, message="Other")):
            with pytest.raises(CheckFailed) as failure:
                attempt(other)
            assert {"one", "other"} <= set(failure.value.output.split())
        assert (
            checkout.files(checkout.path),
            checkout.files(other.path),
            checkout.state(),
        ) == before
        assert capfd.readouterr() == ("", "")
        assert {it.name for it in one.path.parent.iterdir()} <= {".workpen", "one", "other"}

    def test_what_an_agent_writes_during_check_stays_its_work(
        self, checkout: Checkout, workspaces: Workspaces, tmp_path: Path
    ) -> None:
        need(workspaces, "changes")
        workspace = workspaces.create("job")
        write(workspace.path, {"first": "checked\n"})
        agent = f"cd '{workspace.path}' && echo late > second && echo unchecked > first"
        script = f"grep -qx checked first && ({agent})"
        try:
            checkout.open(check=script).merge(workspace, message="Land")
            assert (checkout.path / "first").read_text() == "checked\n"
        except (CheckFailed, Conflict):
            assert not (checkout.path / "first").exists()
        assert not (checkout.path / "second").exists()
        assert "second" in {it.subject for it in workspaces.status(workspace).work}
        workspaces.merge(workspace, message="The rest")
        assert checkout.files(checkout.path) == checkout.files(workspace.path)
