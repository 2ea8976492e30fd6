"""Unicode servers, names in any code page, and files that the client converts."""

import os

import pytest

from support.p4 import (
    PerforceCheckout,
    change_client,
    configure,
    edit,
    file,
    opened,
    p4,
    pending,
    shelve,
    submit,
)
from support.shell import write
from workpen import CommandFailed, ConfigError

LATIN = os.fsdecode(b"caf\xe9")


@pytest.fixture
def unicode_checkout(stand_in, server, tmp_path, monkeypatch):
    monkeypatch.setenv("LANG", "C.UTF-8")
    stand_in.is_unicode = True
    return PerforceCheckout.make(tmp_path)


def submit_bytes(checkout, name, data, filetype):
    (checkout.path / name).write_bytes(data)
    p4(checkout.path, "add", "-f", "-t", filetype, checkout.path / name)
    submit(checkout.path, {})


@pytest.mark.parametrize("has_met_it", [True, False])
def test_a_unicode_server_needs_no_setting(stand_in, unicode_checkout, home, has_met_it):
    assert (home / ".p4enviro").read_text() == f"P4_{stand_in.port}_CHARSET=auto\n"
    if not has_met_it:
        (home / ".p4enviro").unlink()
    workspaces = unicode_checkout.open()
    for name in ("one", "two"):
        write(workspaces.create(name).path, {f"{name}-é": "é\n"})
        workspaces.merge(name, message="Déjà")
        workspaces.remove(name)
    assert opened(unicode_checkout.path) == dict.fromkeys(("one-é", "two-é"), ("add", "unicode"))
    assert set(pending(unicode_checkout.path).values()) == {"Déjà"}


@pytest.mark.parametrize(("kind", "other"), [("checkout", "utf8"), ("unicode_checkout", "none")])
def test_the_charset_of_the_current_folder_is_not_used(
    stand_in, request, home, monkeypatch, kind, other
):
    checkout = request.getfixturevalue(kind)
    (home / ".p4enviro").unlink()
    write(home, {"other/.p4config": f"P4CHARSET={other}\n"})
    monkeypatch.setenv("PWD", str(home / "other"))
    assert checkout.files(checkout.open().create("one").path) == checkout.files(checkout.path)


@pytest.mark.parametrize(
    ("kind", "wrong", "right"), [("checkout", "utf8", "none"), ("unicode_checkout", "none", "utf8")]
)
def test_a_wrong_charset_names_the_right_one(stand_in, request, monkeypatch, kind, wrong, right):
    checkout = request.getfixturevalue(kind)
    monkeypatch.setenv("P4CHARSET", wrong)
    with pytest.raises(CommandFailed, match=f"P4CONFIG file, set P4CHARSET={right}$"):
        checkout.open().create("one")
    configure(checkout.path, P4CHARSET=right)
    assert (checkout.open().create("one").path / "README").exists()


@pytest.mark.parametrize("by", ["P4CHARSET", "note", "LANG"])
def test_unicode_files_are_in_the_users_charset(stand_in, unicode_checkout, home, monkeypatch, by):
    checkout, stand_in.parallel_max = unicode_checkout, 8
    if by == "note":
        write(home, {".p4enviro": f"P4_{stand_in.port}_CHARSET=iso8859-1\n"})
    else:
        monkeypatch.setenv(by, "iso8859-1" if by == "P4CHARSET" else "fr_FR.ISO8859-1")
    submit_bytes(checkout, "menu", b"caf\xe9\n", "unicode")
    assert stand_in.files[f"{checkout.depot}/menu"][0].data == "café\n".encode()

    workspaces = checkout.open()
    path = workspaces.create("one").path
    assert (path / "menu").read_bytes() == b"caf\xe9\n"
    (path / "menu").write_bytes(b"caf\xe9\nth\xe9\n")
    assert workspaces.diff("one").files == [("menu", 1, 0, False)]


def test_a_name_that_is_not_utf8_goes_all_the_way(checkout, workspaces):
    submit(checkout.path, {f"{LATIN}/old": "old\n", f"{LATIN}/gone": "gone\n"})
    workspace = workspaces.create("one")
    assert not workspaces.status(workspace).holds_work
    edit(workspace.path, {f"{LATIN}/old": "edited\n", f"{LATIN}/gone": None})
    write(workspace.path, {f"{LATIN}/new": "new\n"})
    before = opened(workspace.path)
    workspaces.remove(workspace, force=True)
    assert opened(workspaces.restore("one").path) == before

    workspaces.merge("one")
    assert checkout.files(checkout.path) == checkout.files(workspace.path)
    assert opened(checkout.path) == before | {f"{LATIN}/new": ("add", "text")}
    write(workspace.path, {f"{LATIN}/new": "newer\n"})
    workspaces.merge("one", message="More")  # into a change whose form has those names
    assert checkout.shelved(workspaces.publish("one").branch, f"{LATIN}/new") == "newer\n"
    workspaces.remove("one")
    assert checkout.leftovers() == []


def test_a_unicode_server_is_not_given_such_a_name(unicode_checkout):
    workspaces = unicode_checkout.open()
    write(workspaces.create("one").path, {LATIN: "new\n"})
    with pytest.raises(CommandFailed, match=r"caf\\xe9.*not UTF-8"):
        workspaces.merge("one")
    assert opened(unicode_checkout.path) == {}


def test_a_view_that_would_not_survive_is_not_copied(stand_in, checkout, workspaces):
    left_out = f"-{checkout.depot}/{LATIN}/... //{checkout.client}/{LATIN}/..."
    stand_in.clients[checkout.client].form["View"].append(left_out)
    with pytest.raises(ConfigError, match="cannot be copied"):
        workspaces.create("one")
    assert checkout.leftovers() == []


def test_a_description_that_is_not_utf8(stand_in, checkout, workspaces):
    workspace = workspaces.create("one")
    number = shelve(workspace.path, {"README": "shelved\n"})
    stand_in.changes[int(number)].description = f"{LATIN}\n"
    workspaces.remove(workspace, force=True)
    assert stand_in.changes[int(number)].description == f"{LATIN}\n"

    workspaces.restore("one")
    p4(workspace.path, "shelve", "-d", "-c", number)
    workspaces.remove(workspace, force=True)
    assert list(pending(workspaces.restore("one").path).values()) == ["caf\ufffd"]


@pytest.mark.parametrize(
    ("filetype", "line_end", "codec", "newline"),
    [("text", "win", "utf-8", "\r\n"), ("utf8", "unix", "utf-8-sig", "\n")],
)
def test_converted_files_are_merged_as_they_are_on_disk(
    checkout, workspaces, filetype, line_end, codec, newline
):
    def on_disk(*lines):
        return "".join(line + newline for line in lines).encode(codec)

    change_client(checkout.path, LineEnd=line_end)
    submit_bytes(checkout, "list", on_disk("é", "b", "c", "d"), filetype)
    workspace = workspaces.create("one")
    os.utime(workspace.path / "list")
    assert not workspaces.status(workspace).holds_work

    (workspace.path / "list").write_bytes(on_disk("é", "b", "c", "agent"))
    p4(checkout.path, "edit", file(checkout.path, "list"))
    (checkout.path / "list").write_bytes(on_disk("user", "b", "c", "d"))
    submit(checkout.path, {})
    workspaces.merge(workspace)
    assert (checkout.path / "list").read_bytes() == on_disk("user", "b", "c", "agent")
