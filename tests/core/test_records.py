"""Records that are damaged, repositories that move, and the trash's rules."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.git import commit, git, init
from support.shell import backdate, cli, sh, write
from workpen import DamagedRecord, NameTaken, NotFound, WorkpenError, Workspaces

ROOTS = pytest.mark.parametrize("root", [".claude/worktrees", "../trees"])


@pytest.mark.parametrize(
    "damage", ["", "{", "[]", '{"format": 1}', '{"format": 2}', '{"format": 3}', None]
)
def test_a_damaged_record_harms_nothing(repo, workspaces, damage):
    hurt, sound = workspaces.create("hurt", ephemeral=True), workspaces.create("sound")
    record = hurt.home / "record.json"
    (hurt.home / "record.backup.json").unlink()
    if damage is None:
        record.rename(hurt.home / "other")
    else:
        record.write_text(damage)
    assert list(workspaces) == [sound]
    assert workspaces.sweep(older_than="0s") == []
    for attempt in (workspaces.create, lambda name: workspaces.remove(name, force=True)):
        with pytest.raises(DamagedRecord):
            attempt("hurt")
    assert git(hurt.path, "status", "--porcelain") == ""


def test_the_first_format_opens(repo, workspaces):
    """Written out by hand: a release must read what its predecessors stored."""
    path = workspaces.create("job").path
    home = workspaces.get("job").home
    workspace = {
        "name": "job",
        "path": str(path),
        "backend": "git",
        "branch": "worktree-job",
        "base": repo.git("rev-parse", "HEAD"),
        "env": {},
        "id": workspaces.get("job").id,
        "source": str(repo.path),
        "created": 1.0,
        "ephemeral": True,
        "requested": "fresh",
        "sparse": [],
        "data": {"borrowed": True},
        "keep_branch": False,
        "forced": False,
    }
    record = {
        "format": 1,
        "workspace": workspace,
        "state": "ready",
        "store": str(home.parents[1]),
        "slot": 1,
        "stamp": "attribute",
        "owner": None,
        "used": 1.0,
        "teardown": "",
        "finished": True,
        "made_folders": 2,
        "removed": 0.0,
        "reasons": [],
        "copied": False,
        "size": None,
        "lean": False,
        "far_tree": "",
    }
    (home / "record.json").write_text(json.dumps(record))
    backdate(path)
    assert [swept.name for swept in workspaces.sweep()] == ["job"]
    assert workspaces.restore("job").path == path


def test_the_second_format_has_these_keys(workspaces):
    """Written out by hand, so that a renamed attribute cannot change the format unnoticed."""
    record = json.loads((workspaces.create().home / "record.json").read_text())
    assert record["format"] == 2
    assert " ".join(sorted(record)) == (
        "branch caches copied finished folder_mark forced format keep made_folders mount order"
        " outside_tree owner port provided reasons removed shed size slot spare_key state store"
        " symlink teardown uptime used workspace"
    )
    assert " ".join(sorted(record["workspace"])) == (
        "backend base branch created data env ephemeral fork id is_adopted name outcome path"
        " requested source sparse task"
    )
    assert sorted(record["branch"]) == ["is_chosen", "keep", "ours", "reused", "tip"]


def test_unknown_keys_do_no_harm_and_are_kept(workspaces):
    file = workspaces.create("job").home / "record.json"
    record = json.loads(file.read_text())
    for section in (record, record["workspace"], record["branch"]):
        section["later"] = [1]
    file.write_text(json.dumps(record))
    workspaces.remove("job")
    workspaces.restore("job")
    record = json.loads(file.read_text())
    assert record["later"] == record["workspace"]["later"] == record["branch"]["later"] == [1]


@pytest.mark.parametrize(("key", "value"), [("slot", "1"), ("state", "asleep"), ("owner", 7)])
def test_a_wrong_value_is_named(workspaces, key, value):
    file = workspaces.create("job").home / "record.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {key: value}))
    with pytest.raises(DamagedRecord, match=key):
        workspaces.remove("job", force=True)


def test_records_are_private(workspaces):
    assert workspaces.create().home.parents[1].stat().st_mode & 0o077 == 0


@ROOTS
def test_a_moved_repository_keeps_its_workspaces_and_trash(repo, tmp_path, root):
    workspaces = repo.open(root=root)
    tips = {name: commit(workspaces.create(name).path, {name: "x"}) for name in ("live", "gone")}
    workspaces.remove("gone", force=True)
    moved = Workspaces(repo.path.rename(tmp_path / "moved"), root=root)
    moved.restore("gone")
    for name, tip in tips.items():
        workspace = moved.get(name)
        assert git(workspace.path, "rev-parse", "HEAD") == tip
        assert workspace.env["WORKPEN_SOURCE"] == str(moved.source)
        assert Workspaces(workspace.path).source == moved.source
    assert git(moved.source, "worktree", "prune", "--dry-run") == ""


@ROOTS
def test_a_copy_never_touches_the_original(repo, tmp_path, root):
    workspaces = repo.open(root=root)
    original = workspaces.create("job", ephemeral=True)
    write(workspaces.create("gone").path, {"work": "x"})
    workspaces.remove("gone", force=True)
    sh("cp", "-a", repo.path, tmp_path / "copy")

    copy = Workspaces(tmp_path / "copy")
    assert copy.restore("gone").path.parent in (copy.source / root, tmp_path / "copy.worktrees")
    copy.sweep(older_than="0s")
    for workspace in copy:
        copy.remove(workspace, force=True)
    copy.empty_trash()
    assert git(original.path, "rev-parse", "--git-common-dir") == str(repo.path / ".git")
    assert not workspaces.status("job").holds_work
    assert (workspaces.restore("gone").path / "work").exists()


@ROOTS
def test_a_copied_workspace_belongs_to_the_copy(tmp_path, root):
    workspaces = Workspaces(init(tmp_path / "original/repo"), root=root)
    original = workspaces.create("job")
    sh("cp", "-a", tmp_path / "original", tmp_path / "copy")
    twin = tmp_path / "copy" / original.path.relative_to(tmp_path / "original")
    cli(twin, "remove", "job")
    assert (twin.exists(), workspaces.status(original).holds_work) == (False, False)
    assert original.path.exists()


def test_two_repositories_can_share_a_root(repo, tmp_path):
    sh("git", "clone", "-q", repo.url, tmp_path / "other")
    ours = repo.open(root=tmp_path / "trees").create("job")
    with pytest.raises(NameTaken):
        Workspaces(tmp_path / "other", root=tmp_path / "trees").create("job")
    assert Workspaces(ours.path).get("job") == ours


def test_a_name_that_was_removed_twice_or_is_taken(workspaces):
    for text in ("first", "second"):
        write(workspaces.create("job").path, {"work": text})
        workspaces.remove("job", force=True)
    assert (workspaces.restore("job").path / "work").read_text() == "second"
    (older,) = workspaces.trash()
    with pytest.raises(NameTaken, match=f"workpen restore {older.id}"):
        workspaces.restore("job")
    workspaces.remove("job", force=True)
    assert (workspaces.restore(older.id).path / "work").read_text() == "first"


def test_a_folder_that_appears_during_a_create_is_not_ours(repo):
    path = repo.root / "job"
    workspaces = repo.open(base="head", progress=lambda _: write(path, {"theirs": "x"}))
    with pytest.raises(WorkpenError):
        workspaces.create("job")
    assert ((path / "theirs").exists(), repo.leftovers()) == (True, [])


def test_a_restore_overwrites_nothing(workspaces):
    path = workspaces.create("job").path
    workspaces.remove("job")
    write(path, {"theirs": "x"})
    with pytest.raises(NameTaken, match="in the way"):
        workspaces.restore("job")
    assert len(workspaces.trash()) == 1


def test_an_old_handle_does_not_reach_a_namesake(workspaces):
    old = workspaces.create("job")
    workspaces.remove(old)
    workspaces.create("job")
    with pytest.raises(NotFound):
        workspaces.remove(old, force=True)


def test_removal_does_not_look_into_ignored_folders(workspaces):
    path = workspaces.create("job").path
    write(path, {"node_modules/p/index.js": "x"})
    inode = (path / "node_modules/p/index.js").stat().st_ino
    workspaces.remove("job")
    assert (workspaces.trash()[0].files / "node_modules/p/index.js").stat().st_ino == inode


def test_a_workspace_replaced_by_a_link_leaves_the_target_alone(repo, workspaces):
    path = workspaces.create("job").path
    shutil.rmtree(path)
    path.symlink_to(repo.path / "src")
    workspaces.remove("job", force=True)
    workspaces.empty_trash()
    assert (path / "app.txt").exists()


@pytest.fixture
def mount(tmp_path):
    """Mount something below `tmp_path`; it is unmounted wherever it has got to."""

    def mount(*arguments):
        Path(arguments[-1]).mkdir(parents=True, exist_ok=True)
        if subprocess.run(["mount", *arguments], capture_output=True).returncode:
            pytest.skip("this user may not mount")

    yield mount
    for line in reversed(Path("/proc/self/mounts").read_text().splitlines()):
        if Path(point := line.split()[1]).is_relative_to(tmp_path):
            sh("umount", "--lazy", point)


def test_symlink_shares_a_folder(repo, workspaces):
    write(repo.path, {"node_modules/p": "x"})
    path = workspaces.create(symlink=["node_modules"]).path
    assert (path / "node_modules").readlink() == repo.path / "node_modules"
    assert git(path, "status", "--porcelain") == ""


def test_nothing_is_deleted_through_a_bind_mount(repo, workspaces, tmp_path, mount, caplog):
    write(tmp_path, {"data/precious": "x"})
    mount("--bind", tmp_path / "data", workspaces.create("job").path / "build")
    workspaces.remove("job")
    workspaces.empty_trash()
    assert (tmp_path / "data/precious").exists()
    assert "unmount" in caplog.text


def test_a_root_on_another_filesystem(repo, tmp_path, mount):
    mount("-t", "tmpfs", "tmpfs", tmp_path / "far")
    workspaces = repo.open(root=tmp_path / "far/trees")
    workspaces.warm()
    write(workspaces.create("job").path, {"work": "x"})
    workspaces.remove("job", force=True)
    assert (workspaces.restore("job").path / "work").exists()
    workspaces.remove("job", force=True)
    workspaces.empty_trash()
    assert [path for path in (tmp_path / "far").rglob("*") if path.is_file()] == []


def test_a_really_full_disk(repo, tmp_path, mount):
    mount("-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path / "small")
    commit(repo.path, {"large": "x" * 1_500_000})
    sh("git", "clone", "-q", repo.path, tmp_path / "small/clone")
    assert "large" in cli(tmp_path / "small/clone", "create", "job", expect=1).stderr
    assert git(tmp_path / "small/clone", "branch", "--list", "worktree-*") == ""
    assert not (tmp_path / "small/clone.worktrees").exists()
    assert list(Workspaces(tmp_path / "small/clone")) == []
