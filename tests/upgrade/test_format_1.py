"""What the first release stored opens whole. Each test has that release make the state."""

from itertools import count
from pathlib import Path

import pytest

from support import git, hg, svn
from support.shell import write
from workpen import NameTaken, Untrusted, Workspaces, WouldLoseWork
from workpen.testing import FILES, Checkout
from workpen.testing.checkout import assert_nothing_left

SCRIPTS = """
backend = "command"
[command]
create = 'mkdir "$WORKPEN_PATH" && cp -R README docs src "$WORKPEN_PATH"'
remove = 'rm -rf "$WORKPEN_PATH"'
"""
SETUP = "setup = 'echo given > by-setup'\n"
EDITS = {"README": "edited\n", "new/file.txt": "new\n", "notes.db": "ignored\n"}

ALL = pytest.mark.parametrize("system", ["git", "hg", "svn", "svn branches", "command"])
WITH_BRANCHES = pytest.mark.parametrize("system", ["git", "hg", "svn branches"])


@pytest.fixture
def checkout(system, tmp_path, released):
    """A main checkout whose own settings file the release has approved."""
    if system == "command":
        write(tmp_path / "repo", FILES)
        made, settings = Checkout(tmp_path / "repo"), SCRIPTS
    else:
        kind = {"git": git.GitCheckout, "hg": hg.HgCheckout}.get(system, svn.SvnCheckout)
        made = kind.make(tmp_path)
        settings = "[svn]\nserver_branch = true\n" if system == "svn branches" else ""
    write(made.path, {".workpen.toml": SETUP + settings})
    released(made.path, "trust")
    return made


@pytest.fixture
def commit(system):
    """Commit files, or just write them where a workspace has no commits of its own."""
    return {"git": git.commit, "hg": hg.commit, "svn branches": svn.commit}.get(system, write)


@pytest.fixture
def busy(checkout, released, commit):
    """Have the release make a workspace, and put work into it."""

    def make(name):
        path = Path(released(checkout.path, "create", name))
        commit(path, {f"{name}.txt": "committed\n"})
        write(path, EDITS)
        return path

    return make


def work(status):
    return {(item["kind"], item["subject"]) for item in status["work"]}


@ALL
def test_live_workspaces(checkout, released, busy, system):
    path = busy("busy")
    released(checkout.path, "create", "feat/clean", "--ephemeral")
    files, listed = checkout.files(path), released.json(checkout.path, "list")
    status = released.json(checkout.path, "status", "busy")
    diff = system != "command" and released.json(checkout.path, "diff", "busy")

    workspaces = Workspaces(path / "src")
    for now, then in zip(workspaces, listed, strict=True):
        assert {key: now.as_json()[key] for key in then} | {"env": then["env"]} == then
        assert then["env"].items() <= now.env.items()
    assert work(workspaces.status("busy").as_json()) == work(status) != set()
    if diff:
        assert workspaces.diff("busy").as_json()["files"] == diff["files"]
    with pytest.raises(WouldLoseWork):
        workspaces.remove("busy")

    workspaces = checkout.open()
    assert workspaces.create("newer").env["WORKPEN_SLOT"] == "3"
    assert [swept.name for swept in workspaces.sweep(older_than="0s")] == ["feat/clean"]
    workspaces.remove("busy", force=True)
    assert checkout.files(workspaces.restore("busy").path) == files
    assert work(workspaces.status("busy").as_json()) == work(status)
    for workspace in workspaces:
        workspaces.remove(workspace, force=True)
    assert_nothing_left(checkout, workspaces)


@pytest.mark.parametrize("system", ["git", "hg", "svn", "svn branches"])
def test_a_live_workspace_can_be_merged(checkout, busy):
    busy("job")
    workspaces = checkout.open()
    workspaces.merge("job", message="Finish")
    assert (checkout.path / "job.txt").read_text() == "committed\n"
    assert (checkout.path / "README").read_text() == EDITS["README"]
    assert not (checkout.path / "by-setup").exists()
    workspaces.remove("job")
    assert_nothing_left(checkout, workspaces)


@ALL
def test_the_trash(checkout, released, busy, system):
    before = {}
    for name in ("shed", "whole"):
        path = busy(name)
        before[name] = checkout.files(path), work(released.json(checkout.path, "status", name))
        released(checkout.path, "remove", "--force", name)
        if name == "shed":
            released(checkout.path, "sweep", env={"WORKPEN_TRASH_MAX_SIZE": "1B"})
    listed = released.json(checkout.path, "trash")
    has_files = [Path(entry["files"], "src/app.txt").exists() for entry in listed]
    assert has_files == [True, system == "command"]

    workspaces = checkout.open()
    for now, then in zip(workspaces.trash(), listed, strict=True):
        assert {key: now.as_json()[key] for key in then} == then
    for name, (files, held) in before.items():
        assert checkout.files(workspaces.restore(name).path) == files
        assert work(workspaces.status(name).as_json()) == held
        workspaces.remove(name, force=True)
    assert_nothing_left(checkout, workspaces)


@pytest.mark.parametrize("system", ["git", "hg", "svn"])
def test_spares(checkout, released):
    released(checkout.path, "warm", "2")
    inodes = {file.stat().st_ino for file in checkout.path.glob(".*/workpen/spares/*/tree/README")}
    workspaces = checkout.open()
    for name in ("same", "newer"):
        warm, cold = workspaces.create(name), checkout.open(spares=0).create(f"cold-{name}")
        assert (warm.path / "README").stat().st_ino in inodes
        assert checkout.files(warm.path) == checkout.files(cold.path)
        checkout.advance({"src/app.txt": f"after {name}\n"})


@ALL
def test_trust(checkout):
    assert (checkout.open().create().path / "by-setup").exists()
    file = checkout.path / ".workpen.toml"
    file.write_text(file.read_text().replace("echo given", "echo other"))
    with pytest.raises(Untrusted):
        checkout.open().create()


@WITH_BRANCHES
def test_kept_branches(checkout, released, commit, system):
    for name in ("kept", "reused"):
        commit(Path(released(checkout.path, "create", name)), {"done.txt": f"{name}\n"})
        released(checkout.path, "remove", "--keep-branch", name)
    released(checkout.path, "create", "--reuse", "reused")

    workspaces = checkout.open()
    with pytest.raises(NameTaken):
        workspaces.create("kept")
    for name in ("kept", "reused"):
        workspace = workspaces.create(name, reuse=True)
        assert [change.path for change in workspaces.diff(workspace).files] == ["done.txt"]
        workspaces.remove(workspace, force=True)
    workspaces.empty_trash()
    on_the_server = ["worktree-kept/", "worktree-reused/"]
    assert checkout.leftovers() == (on_the_server if system == "svn branches" else [])


@pytest.mark.parametrize("system", ["git", "hg"])
def test_the_users_own_branch_is_still_theirs(checkout, released, system):
    if system == "git":
        checkout.git("branch", "worktree-theirs")
    else:
        checkout.hg("bookmark", "--inactive", "worktree-theirs")
    before = checkout.leftovers()
    released(checkout.path, "create", "--reuse", "theirs")
    checkout.open().remove("theirs", force=True)
    checkout.open().empty_trash()
    assert checkout.leftovers() == before


@ALL
def test_a_create_that_was_killed(checkout, released):
    setup = {"WORKPEN_SETUP": "echo mine > written; kill -9 $PPID"}
    released(checkout.path, "create", "job", env=setup, check=False)
    workspaces = checkout.open()
    (entry,) = workspaces.trash()
    assert (entry.files / "written").read_text() == "mine\n"
    assert_nothing_left(checkout, workspaces)


@pytest.mark.parametrize("system", ["git", "command"])
def test_a_removal_that_was_killed_at_any_step(checkout, released, busy):
    workspaces = checkout.open()
    for step in count():
        files = checkout.files(busy("job"))
        held = work(released.json(checkout.path, "status", "job"))
        was_killed = released.killed_at(step, checkout.path, "remove", "--force", "job")
        if "job" not in workspaces:
            workspaces.restore("job")
        assert checkout.files(workspaces.get("job").path) == files, step
        assert work(workspaces.status("job").as_json()) == held, step
        workspaces.remove("job", force=True)
        assert_nothing_left(checkout, workspaces)
        if not was_killed:
            assert step > 5
            break
