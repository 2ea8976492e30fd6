"""The contract's tests for every backend: isolation, keeping work, undo, and safety in parallel."""

import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from workpen.backend import branches
from workpen.errors import CommandFailed, InUse, NameTaken, NotFound, WouldLoseWork
from workpen.manager import Workspaces
from workpen.model import Workspace
from workpen.store.project import Project
from workpen.system.files import delete_tree
from workpen.testing.checkout import FILES, Checkout, Fixtures, assert_nothing_left


def _write_deep(path: Path) -> None:
    (path / "new/deeper").mkdir(parents=True)
    (path / "new/deeper/né @1 $(x) 'y'.txt").write_text("new\n")


_FILE_WORK: dict[str, Callable[[Path], object]] = {
    "edit": lambda path: (path / "src/app.txt").write_text("edited\n"),
    "delete": lambda path: (path / "docs/guide.txt").unlink(),
    "add": _write_deep,
}


class PromiseTests(Fixtures):
    def test_workspaces_are_complete_and_isolated(
        self, checkout: Checkout, workspaces: Workspaces, blind: bool, unchanged_main: None
    ) -> None:
        one, other = workspaces.create("one"), workspaces.create("feat/other")
        expected = checkout.files(checkout.path)
        assert set(FILES) <= set(expected)
        assert checkout.files(one.path) == expected
        assert (other.name, other.path.name) == ("feat/other", "feat+other")
        assert one.env["WORKPEN_SLOT"] != other.env["WORKPEN_SLOT"]
        assert list(workspaces) == [one, other]

        with (one.path / "README").open("a") as file:  # in place, which a hard link would share
            file.write("more\n")
        assert checkout.files(other.path) == expected
        assert workspaces.status(other).holds_work == blind

    def test_a_clean_workspace_goes_without_a_trace(
        self, checkout: Checkout, workspaces: Workspaces, blind: bool, unchanged_main: None
    ) -> None:
        workspace = workspaces.create("clean")
        workspaces.remove(workspace, force=blind)
        assert not workspace.path.exists()
        with pytest.raises(NotFound):
            workspaces.remove(workspace)
        workspaces.remove(workspaces.create("clean"), force=blind)
        assert_nothing_left(checkout, workspaces)

    @pytest.mark.parametrize("kind", _FILE_WORK)
    def test_work_in_files_blocks_and_can_be_restored(
        self, checkout: Checkout, workspaces: Workspaces, kind: str
    ) -> None:
        workspace = workspaces.create("busy")
        _FILE_WORK[kind](workspace.path)
        refuse_force_restore(checkout, workspaces, workspace)

    def test_every_other_kind_of_work_blocks_and_can_be_restored(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        if not checkout.other_work():
            pytest.skip("this checkout names no other kinds of work")
        for kind, make in checkout.other_work().items():
            workspace = workspaces.create(kind.replace(" ", "-"))
            make(workspace)
            refuse_force_restore(checkout, workspaces, workspace)

    def test_a_forced_removal_leaves_nothing(
        self, checkout: Checkout, workspaces: Workspaces, unchanged_main: None
    ) -> None:
        workspace = workspaces.create("busy")
        for make in _FILE_WORK.values():
            make(workspace.path)
        workspaces.remove(workspace, force=True)
        assert_nothing_left(checkout, workspaces)

    def test_an_ignored_file_does_not_block_and_comes_back(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        if checkout.ignored is None:
            pytest.skip("this checkout ignores nothing")
        workspace = workspaces.create("notes")
        (workspace.path / checkout.ignored).write_text("rows\n")
        workspaces.remove(workspace)
        assert (workspaces.restore("notes").path / checkout.ignored).read_text() == "rows\n"

    def test_a_read_only_workspace_goes_and_comes_back(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        path = workspaces.create("job").path
        files = checkout.files(path)
        path.chmod(0o555)
        workspaces.remove("job", force=True)
        assert not path.exists()
        assert checkout.files(workspaces.restore("job").path) == files

    def test_the_next_workspace_has_nothing_of_the_last(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        used = workspaces.create("same")
        (used.path / (checkout.ignored or "notes.db")).write_text("rows\n")
        (used.path / "README").write_text("edited\n")
        workspaces.remove(used, force=True)
        assert checkout.files(workspaces.create("same").path) == checkout.files(checkout.path)

    def test_a_link_into_the_main_checkout_goes_alone(
        self, checkout: Checkout, workspaces: Workspaces, blind: bool
    ) -> None:
        shared = checkout.path / "modules" / "package.txt"
        shared.parent.mkdir()
        shared.write_text("shared\n")
        workspace = workspaces.create("linked", symlink=["modules", "absent"])
        assert (workspace.path / "modules/package.txt").read_text() == "shared\n"
        workspaces.remove(workspace, force=blind)
        workspaces.empty_trash()
        assert shared.read_text() == "shared\n"

    def test_what_setup_left_is_not_work_until_it_changes(
        self, checkout: Checkout, blind: bool
    ) -> None:
        workspaces = checkout.open(setup='mkdir made && echo "$WORKPEN_NAME" > made/by-setup')
        workspace = workspaces.create("ready")
        assert (workspace.path / "made/by-setup").read_text() == "ready\n"
        assert workspaces.status(workspace).holds_work == blind
        (workspace.path / "made/by-setup").write_text("other\n")
        assert workspaces.status(workspace).holds_work

    def test_a_failed_create_leaves_nothing(self, checkout: Checkout, unchanged_main: None) -> None:
        workspaces = checkout.open(setup="echo half > made; exit 3")
        with pytest.raises(CommandFailed):
            workspaces.create("doomed")
        assert workspaces.trash() == []
        assert_nothing_left(checkout, workspaces)

    def test_remove_copes_with_a_half_made_or_removed_workspace(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        workspace = workspaces.create("half")
        project = Project(checkout.path, checkout.settings)
        delete_tree(workspace.path)
        with project.backend() as backend:
            unmade = project.new_workspace("unmade", workspace.path, workspace.base, ())
            unmade.branch = "worktree-unmade"
            backend.plan(unmade, False)
            for target in (unmade, workspace, workspace):
                backend.remove(target)
                branches.note_tip(backend, target)
                branches.drop(backend, target, force=False)
        assert checkout.leftovers() == []

    def test_a_workspace_deleted_by_hand_frees_its_name(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        workspace = workspaces.create("gone")
        delete_tree(workspace.path)
        assert workspaces.status(workspace).missing
        workspaces.remove(workspace, force=True)
        assert checkout.files(workspaces.create("gone").path) == checkout.files(checkout.path)

    def test_a_folder_of_the_user_is_never_touched(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        replaced = workspaces.create("replaced")
        aside = replaced.path.with_name("theirs")
        aside.mkdir()
        (aside / "file").write_text("theirs\n")
        with pytest.raises(NameTaken):
            workspaces.create("theirs")
        replaced.path.rename(replaced.path.with_name("moved"))
        shutil.copytree(aside, replaced.path)
        delete_tree(replaced.path.with_name("moved"))
        assert list(workspaces) == []

        workspaces.remove(replaced, force=True)
        workspaces.empty_trash()
        assert (aside / "file").read_text() == (replaced.path / "file").read_text() == "theirs\n"

    def test_a_workspace_leads_back_to_its_main_checkout(
        self, checkout: Checkout, workspaces: Workspaces
    ) -> None:
        first = workspaces.create("first")
        (first.path / ".workpen.toml").write_text("branch_prefix = 7  # would be refused\n")
        from_inside = Workspaces(first.path / "src", **checkout.settings, background=False)
        assert from_inside.source == workspaces.source
        assert from_inside.create("second").path.parent == first.path.parent
        workspaces.remove(first, force=True)
        from_the_trash = Workspaces(workspaces.trash()[0].files, **checkout.settings)
        assert from_the_trash.restore("first") == first

    def test_sweep_takes_only_what_is_ephemeral_clean_and_unused(
        self, workspaces: Workspaces, blind: bool
    ) -> None:
        idle = workspaces.create("idle", ephemeral=True)
        held = workspaces.create("held", ephemeral=True, owner_pid=os.getpid())
        busy = workspaces.create("busy", ephemeral=True)
        (busy.path / "README").write_text("edited\n")
        named = workspaces.create("named")
        assert workspaces.sweep() == []
        assert workspaces.sweep(older_than="0s", merged=True) == ([] if blind else [idle])
        assert {held, busy, named} <= set(workspaces)
        with pytest.raises(InUse):
            workspaces.create("held", reuse=True, owner_pid=os.getppid())

    def test_twenty_creates_at_once(
        self, checkout: Checkout, workspaces: Workspaces, blind: bool, unchanged_main: None
    ) -> None:
        with ThreadPoolExecutor(20) as pool:
            made = list(pool.map(workspaces.create, (f"agent-{number}" for number in range(20))))
            assert len({workspace.env["WORKPEN_SLOT"] for workspace in made}) == 20
            for workspace in made:
                assert checkout.files(workspace.path) == checkout.files(checkout.path)
            list(pool.map(lambda workspace: workspaces.remove(workspace, force=blind), made))
        assert_nothing_left(checkout, workspaces)

    def test_of_two_creates_of_one_name_one_wins(self, workspaces: Workspaces) -> None:
        with ThreadPoolExecutor(2) as pool:
            tries = [pool.submit(workspaces.create, name) for name in ("twin", "Twin")]
        assert {type(attempt.exception()) for attempt in tries} == {type(None), NameTaken}
        assert len(list(workspaces)) == 1

    @pytest.mark.parametrize("name", ["-x", "a.lock", "12", "tip"])
    def test_awkward_names_and_paths(
        self, checkout: Checkout, tmp_path: Path, blind: bool, name: str
    ) -> None:
        workspaces = checkout.open(root=tmp_path / "é 'a' \"b\" $(touch hacked) &c")
        workspace = workspaces.create(name)
        assert checkout.files(workspace.path) == checkout.files(checkout.path)
        workspaces.remove(name, force=blind)
        assert workspaces.status(workspaces.restore(name)).holds_work == blind
        assert list(tmp_path.rglob("hacked")) == []


def refuse_force_restore(checkout: Checkout, workspaces: Workspaces, workspace: Workspace) -> None:
    files = checkout.files(workspace.path)
    with pytest.raises(WouldLoseWork) as refusal:
        workspaces.remove(workspace)
    assert checkout.files(workspace.path) == files
    assert refusal.value.status is not None
    # A lock is released for good, and may belong to somebody else by the time of a restore.
    lasting = {work for work in refusal.value.status.work if work.kind != "lock"}

    workspaces.remove(workspace, force=True)
    assert not workspace.path.exists()
    assert workspaces.restore(workspace.name).path == workspace.path
    assert checkout.files(workspace.path) == files
    after = workspaces.status(workspace).work
    assert {work for work in after if work.kind != "lock"} == lasting, workspace.name
