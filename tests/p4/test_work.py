import os
import time

import pytest

from support.p4 import edit, file, p4, submit
from support.shell import write
from workpen import Refused, walk


def work(workspaces, workspace):
    return {(work.kind, work.subject) for work in workspaces.status(workspace).work}


def test_an_edit_that_keeps_size_and_time_is_work(workspaces):
    workspace = workspaces.create("one")
    path = workspace.path / "src/app.txt"
    before = path.stat()
    path.write_text("APP\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    os.utime(workspace.path / "README")
    assert work(workspaces, workspace) == {("changed", "src/app.txt")}


def test_only_files_touched_since_the_sync_are_hashed(stand_in, workspaces):
    stand_in.before = lambda argv: time.sleep(0.02 * (argv[0] == "fstat"))  # past the clock tick
    workspace = workspaces.create("one")
    os.utime(workspace.path / "README")
    assert work(workspaces, workspace) == set()
    hashed = [name for argv in stand_in.log if argv[0] == "diff" for name in argv[2:]]
    assert hashed == [file(workspace.path, "README")]


def test_a_file_outside_the_view_is_work(checkout, workspaces):
    form = p4(checkout.path, "client", "-o", checkout.client)[0]
    form["View"] = [f"{checkout.depot}/src/... //{checkout.client}/src/..."]
    p4(checkout.path, "client", "-i", form=form)
    workspace = workspaces.create("one")
    write(workspace.path, {"plan.txt": "", "a...b": "", os.fsdecode(b"\xff"): ""})
    assert {name for _, name in work(workspaces, workspace)} == {"plan.txt", "a...b", "\udcff"}


def test_a_folder_swapped_for_a_link_is_work(checkout, workspaces):
    workspace = workspaces.create("one")
    (workspace.path / "docs").rename(workspace.path.parent / "away")
    (workspace.path / "docs").symlink_to(checkout.path / "docs")
    assert work(workspaces, workspace) == {("changed", "docs/guide.txt"), ("untracked", "docs")}


def test_an_ignored_folder_is_not_entered(workspaces, monkeypatch):
    workspace = workspaces.create("one")
    write(workspace.path, {"build/deep/out.o": ""})
    seen = []
    monkeypatch.setattr(
        "workpen_backends.p4.work.walk",
        lambda *args: (seen.append(item[0]) or item for item in walk(*args)),
    )
    assert work(workspaces, workspace) == set()
    assert [path for path in seen if "build" in path] == ["build"]


def test_a_tracked_file_in_an_ignored_folder_counts(checkout, workspaces):
    submit(checkout.path, {"build/deep/rules": "all\n"})
    workspace = workspaces.create("one")
    assert work(workspaces, workspace) == set()
    write(workspace.path, {"build/deep/rules": "none\n", "build/out.o": ""})
    assert work(workspaces, workspace) == {("changed", "build/deep/rules")}


def test_an_exception_reaches_into_an_ignored_folder(checkout, workspaces):
    submit(checkout.path, {".p4ignore": "*\n!*.c\n"})
    workspace = workspaces.create("one")
    write(workspace.path, {"new/deep/main.c": "", "new/deep/main.o": ""})
    assert work(workspaces, workspace) == {("untracked", "new/deep/main.c")}


def test_a_rule_that_matches_the_workspace_itself_hides_nothing(workspaces, tmp_path):
    write(tmp_path, {".p4ignore": "*.worktrees\n"})
    workspace = workspaces.create("one")
    write(workspace.path, {"new.txt": ""})
    assert work(workspaces, workspace) == {("untracked", "new.txt")}


def test_a_pending_resolve_stops_a_merge(checkout, workspaces):
    workspace = workspaces.create("one")
    edit(workspace.path, {"README": "mine\n"})
    checkout.advance({"README": "theirs\n"})
    p4(workspace.path, "sync", file(workspace.path))
    with pytest.raises(Refused, match="resolve of README"):
        workspaces.merge(workspace)


def test_what_was_submitted_has_landed(workspaces):
    workspace, idle = workspaces.create("one"), workspaces.create("idle")
    submit(workspace.path, {"README": "done\n"})
    assert workspaces.sweep(merged=True) == [workspace]
    assert list(workspaces) == [idle]


def test_without_its_client_a_workspace_is_unknown(workspaces):
    workspace = workspaces.create("one")
    p4(workspace.path, "client", "-d", workspace.env["P4CLIENT"])
    assert [kind for kind, _ in work(workspaces, workspace)] == ["unknown"]
    workspaces.remove(workspace, force=True)
    assert (workspaces.restore("one").path / "README").exists()
    assert work(workspaces, workspace) == set()
