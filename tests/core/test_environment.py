"""In a workspace, nothing leads back to the main checkout, and the ports are its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.claude_hook import StandIn
from support.git import GitCheckout, commit
from support.needs import require
from support.shell import cli, sh, write
from workpen import CommandFailed, Workspaces
from workpen.store import ports


def make_venv(folder):
    """Return its python, and its site-packages."""
    sh(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder / "bin/python", next(folder.glob("lib/*/site-packages"))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("{main}", "{own}"),
        ("/usr/bin:{main}/.venv/bin::bin", "/usr/bin:{own}/.venv/bin::bin"),
        ("{main}/src/", "{own}/src/"),
        ("{main}/my tools", "{own}/my tools"),
        ("-O2 -I{main}/include --require={main}/a.js", "-O2 -I{own}/include --require={own}/a.js"),
        ("sqlite:///{main}/app.db", "sqlite:///{own}/app.db"),
        ("file://{main}/app.db", "file://{own}/app.db"),
        ("{link}/.venv", "{own}/.venv"),
        ("{main}-old/bin", None),
        ("/backup{main}/bin", None),
        ("{main}/.git/hooks", None),
    ],
)
@pytest.mark.parametrize("root", [None, ".claude/worktrees"])
def test_paths_into_the_main_checkout_move(repo, tmp_path, monkeypatch, root, value, expected):
    (tmp_path / "link").symlink_to(repo.path)
    workspaces = repo.open(root=root)
    places = {"main": repo.path, "own": workspaces.create("job").path, "link": tmp_path / "link"}
    monkeypatch.setenv("SOME_TOOL", value.format(**places))
    assert workspaces.get("job").env.get("SOME_TOOL") == (expected and expected.format(**places))


def test_every_way_in_has_the_workspaces_venv(repo, tmp_path):
    seen = tmp_path / "seen"
    note = f'echo "$VIRTUAL_ENV ${{PATH%%:*}}" >> {seen}'
    active = {"VIRTUAL_ENV": f"{repo.path}/.venv", "PATH": f"{repo.path}/.venv/bin:/usr/bin:/bin"}
    scripts = {f"WORKPEN_{name}": note for name in ("SETUP", "CHECK", "TEARDOWN")}
    env = os.environ | active | scripts
    cli(repo.path, "create", "job", env=env)
    cli(repo.path, "run", "job", "--", "sh", "-c", note, env=env)
    cli(repo.path, "check", "job", env=env)
    with StandIn() as client:
        script = tmp_path / "env.sh"
        client.send(
            "SessionStart", repo.root / "job", env=active | {"CLAUDE_ENV_FILE": str(script)}
        )
        sh("sh", "-c", f". {script}; {note}", cwd=repo.root / "job/src", env=env)
    cli(repo.path, "remove", "job", env=env)
    lines = re.sub(r"\+trial-\w+", "", seen.read_text()).splitlines()
    assert lines == [f"{repo.root}/job/.venv {repo.root}/job/.venv/bin"] * 5

    seen.unlink()
    write(tmp_path, {"tasks": "one\n"})
    cli(repo.path, "batch", tmp_path / "tasks", "--", "sh", "-c", note, env=os.environ | active)
    assert seen.read_text().startswith(f"{repo.root}/batch-")


def test_a_program_that_only_the_main_checkout_has_is_not_run(repo, tmp_path):
    write(repo.path, {"build/tool": f"#!/bin/sh\ntouch {tmp_path}/ran"})
    (repo.path / "build/tool").chmod(0o755)
    env = os.environ | {"PATH": f"{repo.path}/build:{os.environ['PATH']}"}
    assert "not on the PATH of" in cli(repo.path, "run", "--", "tool", env=env, expect=1).stderr
    assert not (tmp_path / "ran").exists()


def test_pip_does_not_fall_through_to_the_systems_python(repo):
    env = os.environ | {"VIRTUAL_ENV": f"{repo.path}/.venv"}
    system = Path(sys.base_prefix, "bin/python3")
    require(sh(system, "-m", "pip", "--version", check=False), "the system's Python has no pip")
    install = (system, "-m", "pip", "install", "--no-index", "--dry-run", "absent")
    assert "virtualenv" in cli(repo.path, "run", "--", *install, env=env, expect=3).stderr


def test_one_workspace_does_not_lead_into_another(repo, workspaces, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", f"{repo.path}/.venv")
    first = workspaces.create("first")
    for name, value in first.env.items():
        monkeypatch.setenv(name, value)
    second = Workspaces(first.path).create("second")
    assert [name for name, it in (os.environ | second.env).items() if str(first.path) in it] == []
    assert second.env["VIRTUAL_ENV"] == f"{second.path}/.venv"


def test_the_callers_environment_is_not_stored(repo, workspaces, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{repo.path}/s3cret.db")
    assert "s3cret" not in (workspaces.create("job").home / "record.json").read_text()
    monkeypatch.delenv("DATABASE_URL")
    assert "DATABASE_URL" not in workspaces.get("job").env


def test_a_home_folder_under_version_control_keeps_its_tools(repo, monkeypatch):
    monkeypatch.setenv("HOME", str(repo.path))
    monkeypatch.setenv("PATH", f"{repo.path}/.local/bin:{os.environ['PATH']}")
    assert {"HOME", "PATH"}.isdisjoint(repo.open().create().env)


FINDER = """
import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {file!r})
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("style", ["path", "finder"])
@pytest.mark.parametrize("place", ["elsewhere", "repo/build"])
def test_an_editable_install_imports_the_workspaces_code(repo, workspaces, tmp_path, style, place):
    commit(repo.path, {"src/shop/__init__.py": "", "src/shop/cart.py": ""})
    python, site = make_venv(tmp_path / place)
    finder = FINDER.format(file=f"{repo.path}/src/shop/__init__.py")
    line = f"{repo.path}/src" if style == "path" else "import shop_finder"
    write(site, {"shop.pth": line, "shop_finder.py": finder, "dependency.py": ""})
    write(site, {"sitecustomize.py": "import os; os.environ['THEIRS'] = 'ran'"})
    code = "import dependency, os, shop.cart; print(shop.cart.__file__, os.environ['THEIRS'])"
    assert sh(python, "-c", code) == f"{repo.path}/src/shop/cart.py ran"

    workspace = workspaces.create(base="head")
    env = os.environ | workspace.env
    assert sh(python, "-c", code, env=env) == f"{workspace.path}/src/shop/cart.py ran"
    shutil.rmtree(workspace.path / "src/shop")
    failed = subprocess.run([python, "-c", code], env=env, capture_output=True, text=True)
    assert "No module named 'shop'" in failed.stderr


class TestPorts:
    @staticmethod
    def port(workspace):
        return int(workspace.env["WORKPEN_PORT"])

    def test_no_two_workspaces_of_a_user_share_one(self, repo, workspaces, tmp_path):
        other = GitCheckout.make(tmp_path / "other").open()
        removed = workspaces.create("removed")
        workspaces.remove(removed)
        made = [it.create() for it in (workspaces, other, workspaces, other)]
        made.append(workspaces.restore("removed"))
        assert made[-1].env == removed.env
        used = [self.port(it) + offset for it in made for offset in range(10)]
        assert len(set(used)) == 50

    def test_they_are_free_again_once_the_trash_is_emptied(self, repo, workspaces):
        first = workspaces.create()
        workspaces.remove(first)
        workspaces.empty_trash()
        with pytest.raises(CommandFailed, match="setup"):
            repo.open(setup="false").create()
        assert self.port(workspaces.create()) == self.port(first)

    def test_a_copy_gets_its_own_and_a_move_keeps_them(self, tmp_path):
        repo = GitCheckout.make(tmp_path / "original")
        port = self.port(repo.open().create("job"))
        sh("cp", "-a", tmp_path / "original", tmp_path / "copy")
        assert self.port(Workspaces(tmp_path / "copy/repo").get("job")) != port
        (tmp_path / "original").rename(tmp_path / "moved")
        assert self.port(Workspaces(tmp_path / "moved/repo").get("job")) == port

    def test_when_they_run_out(self, repo, workspaces, tmp_path, monkeypatch, caplog):
        monkeypatch.setattr(ports, "BLOCKS", ports.BLOCKS[:3])
        deleted = GitCheckout.make(tmp_path / "deleted").open().create()
        shutil.rmtree(tmp_path / "deleted")
        trashed, live = workspaces.create(), workspaces.create()
        workspaces.remove(trashed)
        second, third = workspaces.create(), workspaces.create()
        assert [self.port(second), self.port(third)] == [self.port(deleted), self.port(trashed)]
        assert "WORKPEN_PORT" not in workspaces.create().env
        assert "blocks are taken" in caplog.text

        assert "WORKPEN_PORT" not in workspaces.restore(trashed).env
        workspaces.remove(trashed)
        workspaces.remove(live)
        assert self.port(workspaces.restore(trashed)) == self.port(live)


def test_the_host_of_a_url_is_no_path(repo, workspaces, monkeypatch):
    monkeypatch.setenv("SERVICE", f"http:/{repo.path}")
    assert "SERVICE" not in workspaces.create().env


def test_json_leaves_out_what_may_hold_the_callers_secrets(repo, workspaces, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"postgres://me:hunter2@db/x?sslrootcert={repo.path}/ca")
    monkeypatch.setenv("VIRTUAL_ENV", f"{repo.path}/.venv")
    workspace = workspaces.create()
    assert workspace.env["DATABASE_URL"].endswith(f"={workspace.path}/ca")
    assert "hunter2" not in str(workspace.as_json())
    assert workspace.as_json()["env"]["VIRTUAL_ENV"] == f"{workspace.path}/.venv"
