import P4
import pytest

from support.p4 import PerforceCheckout, edit, file, opened, p4, shelve, submit
from workpen import CommandFailed, ConfigError, UsageError, WorkpenError, Workspaces


def spec(workspace):
    return p4(workspace.path, "client", "-o", workspace.env["P4CLIENT"])[0]


def test_the_client_follows_the_users_but_is_writable(checkout, workspaces):
    form = p4(checkout.path, "client", "-o", checkout.client)[0]
    form["View"] += [f"-{checkout.depot}/docs/... //{checkout.client}/docs/..."]
    form.update(LineEnd="unix", Options="noallwrite clobber compress locked modtime normdir")
    p4(checkout.path, "client", "-i", form=form)

    workspace = workspaces.create("one")
    made = spec(workspace)
    assert (made["Client"], made["LineEnd"]) == (f"workpen-{workspace.id}", "unix")
    wanted = {"allwrite", "noclobber", "compress", "unlocked", "modtime", "rmdir"}
    assert wanted <= set(made["Options"].split())
    assert (workspace.path / "README").stat().st_mode & 0o200
    assert not (workspace.path / "docs").exists()


def test_a_stream_client_gets_the_same_stream(server, tmp_path):
    checkout = PerforceCheckout.make(tmp_path, stream=True)
    workspace = checkout.open().create("one", sparse=["src"])
    assert spec(workspace)["Stream"] == checkout.depot
    assert set(checkout.files(workspace.path)) == set(checkout.files(checkout.path)) - {
        "docs/guide.txt"
    }


def test_a_process_inside_uses_the_new_client(checkout, workspaces, monkeypatch):
    with (checkout.path / ".p4config").open("a") as config:
        config.write("P4TRUST=$configdir/trust\nSECRET=hidden\n")
    workspace = workspaces.create("one")
    inside = P4.P4(cwd=str(workspace.path / "src"))
    assert inside.client == f"workpen-{workspace.id}"
    assert inside.env("P4TRUST") == f"{checkout.path}/trust"
    assert "hidden" not in str(workspace.as_json())
    assert (workspace.path / ".p4config").stat().st_mode & 0o077 == 0

    monkeypatch.setenv("PWD", str(checkout.path))  # as a caller's shell leaves it
    for name, value in workspace.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(workspace.path)
    assert P4.P4().client == inside.client
    (workspace.path / ".p4config").unlink()
    assert P4.P4().client == inside.client


def submit_settings(stand_in, checkout, *paths):
    """As an older client could. A recent one will not send such a file."""
    checkout.advance({"renamed": f"P4CLIENT={checkout.client}\n"})
    history = stand_in.files.pop(f"{checkout.depot}/renamed")
    stand_in.files |= {f"{checkout.depot}/{path}": list(history) for path in paths}


@pytest.mark.parametrize("threads", [0, 8])
def test_settings_files_in_the_depot_give_way(stand_in, checkout, threads):
    names = (".p4config", "p4config.txt", "src/.p4enviro", "src/p4enviro.txt")
    submit_settings(stand_in, checkout, *names)
    workspaces, stand_in.parallel_max = checkout.open(), threads
    workspace = workspaces.create("one")
    assert checkout.files(workspace.path).items() >= checkout.files(checkout.path).items()
    assert P4.P4(cwd=str(workspace.path)).client == workspace.env["P4CLIENT"]
    workspaces.remove(workspace)


def test_a_config_file_further_down_cannot_lead_to_another_client(stand_in, checkout, workspaces):
    made = [workspaces.create("older")]
    submit_settings(stand_in, checkout, "src/.p4config")
    workspaces.sync("older", onto="fresh")
    try:
        made.append(workspaces.create("newer"))
    except ConfigError as error:  # with a P4Python that still syncs such a file
        assert "src/.p4config in the depot" in str(error)
    for workspace in made:
        assert P4.P4(cwd=str(workspace.path / "src")).client == workspace.env["P4CLIENT"]
        workspaces.remove(workspace)
    assert checkout.leftovers() == []


def test_head_copies_mixed_revisions(checkout, workspaces):
    checkout.advance({"README": "newer\n", "src/app.txt": "newer\n"})
    p4(checkout.path, "sync", file(checkout.path, "README"))
    workspace = workspaces.create("mixed", base="head")
    assert checkout.files(workspace.path) == checkout.files(checkout.path)
    assert (workspace.path / "src/app.txt").read_text() == "app\n"


def test_head_inside_a_workspace_is_that_workspaces(checkout, workspaces):
    checkout.advance({"README": "newer\n"})
    inner = Workspaces(workspaces.create("outer").path).create("inner", base="head")
    assert (inner.path / "README").read_text() == "newer\n"


def test_a_label(checkout, workspaces):
    label = f"release-{checkout.client}"
    p4(checkout.path, "tag", "-l", label, file(checkout.path))
    checkout.advance({"README": "newer\n"})
    assert checkout.files(workspaces.create("old", base=label).path) == checkout.files(
        checkout.path
    )


def test_a_shelf_is_work_only_once_it_is_changed(checkout, workspaces):
    number = shelve(checkout.colleague(), {"README": "review\n", "new.txt": "new\n"})
    workspace = workspaces.create(f"#{number}")
    assert (workspace.name, (workspace.path / "README").read_text()) == (f"pr-{number}", "review\n")
    assert set(opened(workspace.path)) == {"README", "new.txt"}
    assert not workspaces.status(workspace).holds_work
    (workspace.path / "new.txt").write_text("mine\n")
    assert [work.subject for work in workspaces.status(workspace).work] == ["new.txt"]
    workspaces.remove(workspace, force=True)
    assert checkout.shelved(number, "README") == "review\n"


def test_a_shelf_outside_the_view_is_an_error(checkout, workspaces, tmp_path):
    other = PerforceCheckout.make(tmp_path / "other")
    with pytest.raises(CommandFailed, match=r"unshelve"):
        workspaces.create(f"#{shelve(other.path, {'README': 'elsewhere'})}")
    assert checkout.leftovers() == []


@pytest.mark.parametrize("base", ["999999", "#999999", "no-label", "*", "now,1", "@", "a..."])
def test_a_base_that_is_none(checkout, workspaces, base):
    p4(checkout.path, "tag", "-l", f"a-{checkout.client}", file(checkout.path))
    with pytest.raises(UsageError, match="give fresh, head"):
        workspaces.create("one", base=base)


def test_a_pending_change_is_no_base(checkout, workspaces):
    number = shelve(checkout.path, {"README": "shelved\n"})
    with pytest.raises(UsageError, match="'#N' for a shelf"):
        workspaces.create("one", base=number)


def test_names_with_wildcard_characters(checkout, workspaces):
    submit(checkout.path, {"a@2x#1/100%40*.txt": "odd\n"})
    workspace = workspaces.create("one", sparse=["a@2x#1"])
    assert not workspaces.status(workspace).holds_work
    (workspace.path / "a@2x#1/100%40*.txt").write_text("odd\n")
    assert not workspaces.status(workspace).holds_work


def test_a_root_inside_the_users_client_is_refused(checkout):
    with pytest.raises(ConfigError, match="p4 clean"):
        checkout.open(root=checkout.path / "trees").create("one")
    assert not (checkout.path / "trees").exists()


def test_the_users_open_files_stay_behind(checkout, workspaces):
    edit(checkout.path, {"README": "mine\n"})
    assert (workspaces.create("one", base="head").path / "README").read_text() != "mine\n"
    assert set(opened(checkout.path)) == {"README"}


@pytest.mark.parametrize(("allowed", "syncs"), [(8, 1), (2, 2), (0, 2)])
def test_sync_is_parallel_where_the_server_allows(stand_in, checkout, allowed, syncs):
    stand_in.parallel_max = allowed
    workspace = checkout.open().create("one")
    tried = [argv for argv in stand_in.log if argv[0] == "sync" and "-n" not in argv]
    assert (tried[0][1], len(tried)) == ("--parallel=threads=4", syncs)
    assert checkout.files(workspace.path) == checkout.files(checkout.path)


def test_a_sync_that_leaves_a_file_out_is_an_error(stand_in, checkout, workspaces, tmp_path):
    def lose_a_file(argv):
        if argv[0] == "fstat":
            (tmp_path / "repo.worktrees/one/README").unlink(missing_ok=True)

    stand_in.before = lose_a_file
    with pytest.raises(CommandFailed, match="left out 1 files, such as README"):
        workspaces.create("one")
    assert checkout.leftovers() == []


def test_a_root_that_a_trigger_rewrote_is_not_synced(stand_in, checkout, workspaces, tmp_path):
    def rewrite(argv):
        for name in stand_in.clients.keys() - {checkout.client}:
            stand_in.clients[name].form["Root"] = str(tmp_path / "elsewhere")

    stand_in.before = rewrite
    with pytest.raises(WorkpenError, match="changed the new client's root"):
        workspaces.create("one")
    assert not (tmp_path / "elsewhere").exists()
