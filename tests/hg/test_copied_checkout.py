"""A checkout that copies the main checkout's files equals the one that hg makes."""

import os

import pytest

from support.hg import HgCheckout, commit, configure, hg, init
from support.shell import write

TEXT = "one $Id$\ntwo\n"
NAMES = ("same", "edited", "unseen", "removed", "moved", "mode", "later", "dropped/file", "run")


@pytest.fixture
def main(tmp_path):
    """With files that have no, one and two parents."""
    origin = init(tmp_path / "origin")
    write(origin, dict.fromkeys(NAMES, TEXT))
    (origin / "run").chmod(0o755)
    (origin / "link").symlink_to("src")
    hg(origin, "commit", "--addremove", "-m", "More")
    commit(origin, {"same": TEXT + "first\n", "Has_History": "first\n"})
    hg(origin, "update", ".^")
    commit(origin, {"same": "second\n" + TEXT})
    hg(origin, "merge", "--tool", ":merge")
    hg(origin, "commit", "-m", "Merge")
    commit(origin, {"Has_History": "later\n"})
    hg(tmp_path, "clone", "origin", "main")
    return HgCheckout(tmp_path / "main")


def everything(checkout, folder):
    modes = {path: (folder / path).lstat().st_mode for path in checkout.files(folder)}
    folders = {it.relative_to(folder) for it in folder.rglob("*/") if ".hg" not in it.parts}
    said = hg(folder, "status", "--all", "--copies"), hg(folder, "identify", "--id", "--branch")
    return checkout.files(folder), modes, folders, said


def copied(main, base):
    """The files that were copied, of a workspace that equals hg's own checkout."""
    workspace, native = main.open().create(base=base), main.path.with_name("native")
    main.hg("clone", "--noupdate", ".", native)
    (native / ".hg/hgrc").write_text((main.path / ".hg/hgrc").read_text())
    hg(native, "pull", main.path.with_name("origin"))
    hg(native, "update", workspace.base)
    files = main.files(workspace.path)
    found = {it for it in files if (workspace.path / it).lstat().st_mtime < workspace.created - 0.5}
    assert everything(main, workspace.path) == everything(main, native)
    return found


@pytest.mark.parametrize("base", ["head", "fresh"])
def test_only_unchanged_files_are_copied(main, base):
    origin = main.path.with_name("origin")
    hg(origin, "remove", "dropped")
    hg(origin, "commit", "-m", "Drop")
    commit(origin, {"later": "newer\n", "new": "new\n"})
    before = (main.path / "unseen").stat()
    write(main.path, {"edited": "edited\n", "unseen": TEXT.upper(), "added": ""})
    os.utime(main.path / "unseen", ns=(before.st_atime_ns, before.st_mtime_ns))
    (main.path / "mode").chmod(0o755)
    main.hg("add", "added")
    main.hg("remove", "removed")
    main.hg("move", "moved", "there")
    unchanged = {"later", "dropped/file"} if base == "head" else set()
    assert copied(main, base) & {*NAMES, "Has_History"} == {
        "same",
        "run",
        "mode",
        "Has_History",
        *unchanged,
    }


@pytest.mark.parametrize(
    "settings",
    [
        "[decode]\nsame = pipe: tr a-z A-Z\n[encode]\nsame = pipe: tr A-Z a-z",
        "[extensions]\nkeyword =\n[keyword]\nsame =",
        "[extensions]\neol =\n[eol]\nnative = CRLF",
    ],
)
def test_with_a_conversion_hg_writes_every_file(main, settings):
    commit(main.path, {".hgeol": "[patterns]\nsame = native\n"} if "eol" in settings else {"x": ""})
    configure(main.path, settings)
    assert copied(main, "head") == set()
    (workspace,) = main.open()
    assert (workspace.path / "same").read_bytes() != (main.path / "same").read_bytes()


@pytest.mark.parametrize("hook", ["preupdate", "pre-update"])
def test_a_hook_that_refuses_to_update_over_changes_sees_none(main, hook):
    configure(main.path, f'[hooks]\n{hook} = test -z "$("$HG" status)"')
    assert main.files(main.open().create(base="head").path) == main.files(main.path)
