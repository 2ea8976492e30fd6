"""Commands that only read leave the first release's state as it is, wherever it is mounted."""

from pathlib import Path

from support.git import commit, git
from support.mounts import with_mounts
from support.shell import cli, contents


def test_reading_upgrades_nothing(repo, released):
    commit(Path(released(repo.path, "create", "kept")), {"work": "x"})
    released(repo.path, "remove", "--keep-branch", "kept")
    released(repo.path, "create", "job")
    before = contents(repo.path)
    for command in (["list"], ["status", "job"], ["trash"]):
        cli(repo.path, *command)
    assert contents(repo.path) == before


def test_a_second_mount_of_a_folder_above_takes_nothing_over(repo, workspaces, released):
    path, above = Path(released(repo.path, "create", "job")), repo.path.parent
    mounts = f"mount --bind {above} /mnt; mount -t tmpfs none {above}"
    assert with_mounts(mounts, f"cd /mnt/{repo.path.name}; workpen list; workpen sweep") == ""
    assert workspaces.get("job").path == path
    assert git(path, "branch", "--show-current") == "worktree-job"


def test_workspaces_follow_a_move(repo, released, tmp_path):
    released(repo.path, "create", "job")
    repo.path.rename(tmp_path / "moved")
    path = cli(tmp_path / "moved", "path", "job").stdout.strip()
    assert git(path, "branch", "--show-current") == "worktree-job"
