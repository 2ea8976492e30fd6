"""Settings, detection and trust."""

import json
import os
import shutil

import pytest

from support.git import commit, init
from support.shell import cli, write
from workpen import CommandFailed, ConfigError, Untrusted, UsageError, Workspaces

USER_FILE = ".config/workpen/config.toml"


def test_the_first_match_wins(repo, home, monkeypatch):
    def prefix(**settings):
        return Workspaces(repo.path, **settings).create().branch.partition("-")[0]

    assert prefix() == "worktree"
    write(home, {USER_FILE: 'branch_prefix = "user-"\n[repos."/other"]\nbranch_prefix = "no-"\n'})
    assert prefix() == "user"
    with (home / USER_FILE).open("a") as file:
        file.write(f'[repos."{repo.path}"]\nbranch_prefix = "here-"\n')
    assert prefix() == "here"
    write(repo.path, {".workpen.toml": '\ufeff\r\n# note\r\nbranch_prefix = "repo-"\r\n'})
    assert prefix() == "repo"
    monkeypatch.setenv("WORKPEN_BRANCH_PREFIX", "variable-")
    assert prefix() == "variable"
    assert prefix(branch_prefix="argument-") == "argument"


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"sparce = []", "did you mean 'sparse'"),
        (b"[trash]\nkep = '1d'", "did you mean 'trash.keep'"),
        (b"[command]\ncraete = 'x'", "did you mean 'command.create'"),
        (b"backend = 'cvs'", "installed are: command, git"),
        (b"sweep_after = 5", "expected a time"),
        (b"spares = -1", "expected"),
        (b"background = 'maybe'", "true or false"),
        (b"sparse = ['../up']", "not a folder inside"),
        (b"symlink = ['/etc']", "not a folder inside"),
        (b"symlink = ['.git/hooks']", "not a folder inside"),
        (b"trust = true", "cannot trust itself"),
        (b"root = '.'", "folder of their own"),
        (b"branch_prefix = 'a b'", "branch_prefix"),
        (b"base = ", "not valid TOML"),
        ("base = 'head'".encode("utf-16"), "not UTF-8"),
        (b"#" * 1_000_001, "limit of 1 MB"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_file_names_its_fault(repo, content, advice):
    (repo.path / ".workpen.toml").write_bytes(content)
    with pytest.raises(ConfigError, match=advice):
        Workspaces(repo.path).create()
    assert repo.leftovers() == []


def test_a_workspaces_own_base_is_no_setting(repo, workspaces):
    first = workspaces.create()
    tip = repo.advance({"new": "x"})
    assert tip in cli(first.path, "create", "--json", env=os.environ | first.env).stdout


def test_the_innermost_repository_wins(repo):
    inner = init(repo.path / "src/inner")
    assert Workspaces(inner / "docs").source == inner
    (repo.path / "docs/.git").mkdir()
    assert Workspaces(repo.path / "docs").source == repo.path


def test_a_chosen_backend_must_find_its_repository(repo):
    with pytest.raises(UsageError, match="no hg repository"):
        Workspaces(repo.path, backend="hg")


def test_a_missing_extra_is_named_and_the_outer_repository_not_used(repo, tmp_path):
    write(repo.path, {"inner/.hg/requires": "store\n"})
    write(tmp_path, {"hide/sitecustomize.py": "import sys; sys.modules['hglib'] = None"})
    without = os.environ | {"PYTHONPATH": str(tmp_path / "hide")}
    done = cli(repo.path / "inner", "create", env=without, expect=1)
    assert ("workpen[hg]" in done.stderr, done.stdout, repo.leftovers()) == (True, "", [])


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [("git = os:getcwd", "offered by stranger and workpen"), ("odd = absent:X", "from stranger")],
)
def test_a_broken_plugin_is_blamed_by_name(repo, tmp_path, entry, complaint):
    files = {
        "METADATA": "Metadata-Version: 2.1\nName: stranger\nVersion: 1\n",
        "entry_points.txt": f"[workpen.backends]\n{entry}\n",
    }
    write(tmp_path / "site/stranger-1.dist-info", files)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert complaint in cli(repo.path, "create", "--backend", entry[:3], env=env, expect=1).stderr


@pytest.mark.parametrize(("priority", "winner"), [(1, "annex"), (0, "git"), (-1, "git")])
@pytest.mark.parametrize("folder", ["", "src"])
def test_priority_decides_between_backends_that_claim_one_folder(
    repo, tmp_path, priority, winner, folder
):
    plugin = (
        "from workpen_backends.git import GitBackend\n"
        f"class Annex(GitBackend): priority = {priority}\n"
    )
    files = {
        "annex.py": plugin,
        "annex-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: annex\nVersion: 1\n",
        "annex-1.dist-info/entry_points.txt": "[workpen.backends]\nannex = annex:Annex\n",
    }
    write(tmp_path / "site", files)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert f'"backend": "{winner}"' in cli(repo.path / folder, "doctor", "--json", env=env).stdout


def test_a_plugin_is_seen_as_soon_as_it_is_installed(repo, tmp_path):
    (tmp_path / "site").mkdir()
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert "late" not in json.loads(cli(repo.path, "doctor", "--json", env=env).stdout)["backends"]
    files = {
        "METADATA": "Metadata-Version: 2.1\nName: late\nVersion: 1\n",
        "entry_points.txt": "[workpen.backends]\nlate = workpen:IsolationBackend\n",
    }
    write(tmp_path / "site/late-1.dist-info", files)
    assert "late" in json.loads(cli(repo.path, "doctor", "--json", env=env).stdout)["backends"]


def test_a_workspace_goes_by_the_backend_that_made_it(repo, tmp_path):
    scripts = {"create": 'mkdir "$WORKPEN_PATH"', "remove": f"touch {tmp_path}/removed"}
    scripted = repo.open(backend="command", command=scripts)
    scripted.create("scripted")
    repo.open().create("native")
    repo.open().remove("scripted")
    scripted.remove("native")
    scripted.empty_trash()
    assert ((tmp_path / "removed").exists(), repo.leftovers()) == (True, [])


class TestTrust:
    @pytest.fixture
    def ran(self, tmp_path):
        return tmp_path / "ran"

    @pytest.mark.parametrize(
        "text",
        [
            "setup = '{}'",
            "teardown = '{}'",
            "backend = 'command'\n[command]\nremove = 'true'\ncreate = '{}; mkdir $WORKPEN_PATH'",
        ],
    )
    def test_a_command_runs_only_once_approved(self, repo, ran, text):
        commit(repo.path, {".workpen.toml": text.format(f"touch {ran}")})
        refusal = cli(repo.path, "create", "job", expect=2).stderr
        assert f"touch {ran}" in refusal
        assert "workpen trust" in refusal
        assert not ran.exists()
        cli(repo.path, "trust")
        cli(repo.path, "create", "job")
        cli(repo.path, "remove", "job")
        assert ran.exists()

    def test_a_change_ends_the_trust(self, repo, ran):
        write(repo.path, {".workpen.toml": "teardown = 'true'"})
        repo.open().trust()
        repo.open().create("job", ephemeral=True)
        write(repo.path, {".workpen.toml": f"teardown = 'touch {ran}'\ncheck = 'touch {ran}'"})
        for verb in (repo.open().remove, repo.open().merge):
            with pytest.raises(Untrusted):
                verb("job")
        assert repo.open().sweep(older_than="0s") == []
        assert not ran.exists()

    def test_trust_does_not_travel_with_a_copy(self, repo, tmp_path):
        write(repo.path, {".workpen.toml": "setup = 'true'"})
        repo.open().trust()
        with pytest.raises(Untrusted):
            Workspaces(shutil.copytree(repo.path, tmp_path / "copy")).create()

    def test_programs_and_the_users_own_settings_need_no_ceremony(self, repo, home, monkeypatch):
        write(home, {USER_FILE: "setup = 'touch own.db'"})
        assert (repo.open().create().path / "own.db").exists()
        write(repo.path, {".workpen.toml": "setup = 'touch repo.db'"})
        assert (repo.open(setup="touch given.db").create().path / "given.db").exists()
        assert (repo.open(trust=True).create().path / "repo.db").exists()
        monkeypatch.setenv("WORKPEN_TRUST", "1")
        assert (repo.open().create().path / "repo.db").exists()

    @pytest.mark.parametrize("root", ["~/trees", "../.hidden", "../../up", ".git/hooks", "link"])
    def test_a_repository_cannot_aim_its_root_elsewhere(self, repo, home, root):
        (repo.path / "link").symlink_to(home)
        write(repo.path, {".workpen.toml": f"root = '{root}'"})
        with pytest.raises(Untrusted, match="root"):
            repo.open().create()
        with pytest.raises(ConfigError, match="folder of their own"):
            repo.open(root=".git/refs/heads").create()

    def test_nor_by_a_symlink(self, repo, home, monkeypatch):
        monkeypatch.setattr("workpen.store.project.can_rename", lambda *_: False)  # nests the root
        (repo.path / "secrets").symlink_to(home)
        with pytest.raises(ConfigError, match="leads outside"):
            repo.open(symlink=["secrets"]).create()
        (repo.path / ".claude").symlink_to(home)
        with pytest.raises(Untrusted, match="symlink"):
            repo.open().create()
        assert not (home / "worktrees").exists()


class TestScripts:
    def test_variables_stay_text_and_output_goes_to_stderr(self, repo, tmp_path):
        root = tmp_path / 'it\'s "$(touch hacked)" here'
        settings = {"WORKPEN_ROOT": str(root), "WORKPEN_SETUP": "env | grep ^WORKPEN_"}
        done = cli(repo.path, "create", "a/b", env=os.environ | settings)
        assert done.stdout == f"{root}/a+b\n"
        expected = {
            *("WORKPEN_NAME=a/b", f"WORKPEN_PATH={root}/a+b", f"WORKPEN_SOURCE={repo.path}"),
            *(f"WORKPEN_BASE={repo.git('rev-parse', 'HEAD')}", "WORKPEN_SLOT=1"),
        }
        assert expected <= set(done.stderr.splitlines())
        assert list(tmp_path.rglob("hacked")) == []

    def test_slots_are_small_and_unique(self, workspaces):
        first, _ = workspaces.create(), workspaces.create()
        workspaces.remove(first)
        slots = [
            workspaces.create().env["WORKPEN_SLOT"],
            workspaces.restore(first).env["WORKPEN_SLOT"],
        ]
        assert slots == ["3", "1"]
        workspaces.remove(first)
        workspaces.empty_trash()
        assert workspaces.create().env["WORKPEN_SLOT"] == "1"

    def test_teardown_runs_on_every_way_out(self, repo, workspaces, tmp_path):
        teardown = f'echo "$WORKPEN_NAME" >> {tmp_path}/log'
        provisioned = repo.open(teardown=teardown)
        workspaces.remove(provisioned.create("removed"))
        provisioned.create("swept", ephemeral=True)
        workspaces.sweep(older_than="0s")
        with provisioned.temporary("block"):
            pass
        with pytest.raises(CommandFailed):
            repo.open(teardown=teardown, setup="false").create("undone")
        shutil.rmtree(provisioned.create("deleted").path)
        workspaces.remove("deleted")
        assert (tmp_path / "log").read_text() == "removed\nswept\nblock\nundone\ndeleted\n"

    def test_a_failing_teardown_keeps_the_workspace_until_forced(self, repo):
        workspaces = repo.open(teardown="false")
        with pytest.raises(CommandFailed, match="--force"):
            workspaces.remove(workspaces.create("job"))
        workspaces.remove("job", force=True)

    def test_a_service_from_setup_does_not_block_its_own_teardown(self, repo, tmp_path):
        wait = f"while test ! -e {tmp_path}/done; do sleep 0.1; done"
        workspaces = repo.open(
            setup=f"({wait}) >/dev/null 2>&1 &", teardown=f"touch {tmp_path}/done"
        )
        try:
            workspaces.remove(workspaces.create("job"))
            assert (tmp_path / "done").exists()
        finally:
            (tmp_path / "done").touch()
