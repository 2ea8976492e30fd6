"""Where git workspaces lie, and what they share with the main checkout."""

import os
import shutil

import pytest

from support.git import commit, git, init
from support.mounts import with_mounts
from support.shell import cli, contents, sh, write
from workpen import ConfigError, NotFound, Workspaces


def in_container(repo, tmp_path, script, hide=True):
    """Run `script` where the repository is mounted at another path, and its own is not there."""
    (tmp_path / "mounted").mkdir(exist_ok=True)
    mounts = f"mount --bind {repo.path} {tmp_path}/mounted"
    for folder in (repo.path, repo.root) if hide else ():
        mounts += f" && (test ! -d {folder} || mount -t tmpfs none {folder})"
    return with_mounts(mounts, f"cd {tmp_path}/mounted && {script}")


@pytest.mark.parametrize("hide", [True, False])
@pytest.mark.parametrize("root", [None, ".claude/worktrees"])
def test_at_a_second_path_both_sides_keep_working(repo, tmp_path, root, hide):
    workspaces = repo.open(root=root)
    host, removed = workspaces.create("host", ephemeral=True), workspaces.create("removed")
    workspaces.remove(removed)
    workspaces.warm()
    before = contents(repo.path)
    assert (
        in_container(repo, tmp_path, "workpen list; workpen trash; workpen doctor >&2", hide) == ""
    )
    assert contents(repo.path) == before

    script = "workpen sweep --older-than 0s; workpen trash --empty; workpen create guest"
    assert (
        in_container(repo, tmp_path, script, hide) == f"{tmp_path}/mounted/.claude/worktrees/guest"
    )
    for command in ("create host", "remove --force host"):
        refusal = in_container(repo, tmp_path, f"! workpen {command} 2>&1", hide)
        assert f"mounted at {repo.path}; use it there" in refusal

    assert list(workspaces) == [host]
    assert workspaces.sweep(older_than="0s", dry_run=True) == [host]
    commit(host.path, {"work": "x"})
    assert git(workspaces.restore("removed").path, "status", "--porcelain") == ""
    assert len(list(repo.path.glob(".git/workpen/spares/*/tree"))) == 1
    work = 'git -C "$(workpen path guest)" commit -q --allow-empty -m x; workpen list'
    assert in_container(repo, tmp_path, work, hide).split("\t")[:2] == ["guest", "has work"]


def test_a_container_that_has_only_the_checkout_leaves_the_hosts_workspaces(repo, workspaces):
    workspace, parent = workspaces.create("host", ephemeral=True), repo.path.parent
    script = (
        f"mount -t tmpfs none /mnt; mkdir /mnt/r; mount --bind {repo.path} /mnt/r;"
        f" mount -t tmpfs none {parent}; mkdir {repo.path}; mount --bind /mnt/r {repo.path}"
    )
    with_mounts(script, f"workpen -C {repo.path} sweep --older-than 0s")
    assert workspaces.get("host") == workspace


def test_a_copy_of_the_repository_can_go_on_with_a_branch(repo, workspaces, tmp_path):
    made = commit(workspaces.create("job").path, {"work": "x"})
    sh("cp", "-a", repo.path, tmp_path / "copy")
    assert Workspaces(tmp_path / "copy").create("job", reuse=True).base == made


def test_a_workspace_whose_main_checkout_has_moved_says_what_to_do(repo, workspaces, tmp_path):
    path = workspaces.create("job").path
    repo.path.rename(tmp_path / "moved")
    assert "run there: workpen list" in cli(path, "list", expect=2).stderr
    cli(tmp_path / "moved", "list")
    assert cli(path, "path", "job").stdout == f"{path}\n"


def test_workspaces_can_follow_a_repository_that_is_mounted_elsewhere_for_ever(repo, tmp_path):
    repo.open(root=".claude/worktrees").create("job")
    script = 'rm .git/workpen/addresses.json; git -C "$(workpen path job)" branch --show-current'
    assert in_container(repo, tmp_path, script) == "worktree-job"


def test_reading_changes_nothing(repo, workspaces, tmp_path):
    if shutil.which("git-lfs"):
        repo.git("lfs", "install", "--local")
    path = workspaces.create("job").path
    commit(path, {".gitattributes": "*.bin filter=lfs -text\n"})
    commit(repo.path, {"README": "edited in the main checkout\n"})
    write(path, {"README": "edited\n", "new.bin": "large"})
    before = contents(tmp_path)
    for command in ("list", "status job", "diff job", "path job", "trash", "doctor"):
        cli(repo.path, *command.split())
    assert contents(tmp_path) == before


def test_the_root_is_nested_where_the_parent_is_not_writable_and_says_so_once(
    repo, workspaces, monkeypatch, caplog
):
    access = os.access
    monkeypatch.setattr(os, "access", lambda it, mode: it != repo.path.parent and access(it, mode))
    for name in ("one", "two"):
        assert workspaces.create(name).path == repo.path / ".claude/worktrees" / name
    assert caplog.text.count("tools that search upwards") == 1


@pytest.mark.parametrize("root", [None, ".claude/worktrees"])
def test_a_folder_that_is_no_checkout_is_never_handed_out(repo, root):
    workspaces = repo.open(root=root)
    workspace = workspaces.create("job")
    os.remove(workspace.path / ".git")
    for hand_out in (workspaces.get, lambda name: workspaces.create(name, reuse=True)):
        with pytest.raises(NotFound, match="workpen remove --force job"):
            hand_out("job")
    workspaces.remove("job", force=True)
    assert git(workspaces.restore("job").path, "rev-parse", "--show-toplevel") == str(
        workspace.path
    )


def test_a_root_inside_an_outer_checkout_stays_out_of_its_status(repo):
    inner = Workspaces(init(repo.path / "vendor"))
    before = repo.git("status", "--porcelain", "-uall")
    workspace = inner.create()
    assert repo.git("status", "--porcelain", "-uall") == before
    inner.remove(workspace)
    assert not workspace.path.parent.exists()


@pytest.mark.parametrize(
    "rules",
    [{"shared/.gitignore": "*\n"}, {".git/info/exclude": "shared/\n"}, {}],
    ids=["ignores itself", "ignored as a folder", "not ignored"],
)
def test_a_linked_folder_never_gets_committed(repo, workspaces, rules):
    write(repo.path, {"shared/file": "x", **rules})
    before = repo.git("status", "--porcelain", "-uall", "--ignored")
    path = workspaces.create(symlink=["shared"]).path
    git(path, "add", "--all")
    assert ((path / "shared/file").exists(), git(path, "status", "--porcelain")) == (True, "")
    assert repo.git("status", "--porcelain", "-uall", "--ignored") == before


def test_a_link_that_cannot_be_ignored_is_refused(repo, workspaces):
    commit(repo.path, {".gitignore": "!shared\n"})
    write(repo.path, {"shared/file": "x"})
    with pytest.raises(ConfigError, match="would get committed"):
        workspaces.create(base="head", symlink=["shared"])


@pytest.mark.parametrize(
    ("install", "named"),
    [
        ('echo "exec $PWD/.venv/lint" > "$HOOKS/pre-commit"', "hooks/pre-commit"),
        ('ln -s "$PWD/README" "$HOOKS/pre-push"', "hooks/pre-push"),
        ('git config core.hooksPath "$PWD/src"', ".git/config"),
    ],
)
def test_a_shared_hook_that_names_a_workspace_is_pointed_out(repo, install, named):
    for name in ("job-2", "job"):
        setup = f'HOOKS="$WORKPEN_SOURCE/.git/hooks"; {install}' if name == "job-2" else ""
        repo.open(setup=setup).create(name)
    assert named not in cli(repo.path, "remove", "job").stderr
    assert named in cli(repo.path, "doctor", expect=1).stdout
    assert named in cli(repo.path, "remove", "job-2").stderr
    cli(repo.path, "trash", "--empty")
    assert named in cli(repo.path, "doctor", expect=1).stdout
