"""`cd` and completion, in the real bash, zsh and fish."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from support.git import GitCheckout
from support.needs import require_program
from support.shell import WORKPEN, cli, write
from support.terminal import screen

AWKWARD = "a 'b' \"c\" $(touch owned) \\ \\' * !\nsecond line\n"


class Shell:
    def __init__(self, name, folder):
        self.name, self.program, self._log = name, require_program(name), folder / "seen"
        self.init = f'eval "$({WORKPEN} shell-init {name})"'
        if name == "fish":
            self.init = f"{WORKPEN} shell-init fish | source"
        self.status = "$status" if name == "fish" else "$?"
        dump = (
            f"import json, os; print(json.dumps(dict(os.environ)), file=open('{self._log}', 'a'))"
        )
        self.look = shlex.join([sys.executable, "-I", "-c", dump])

    def run(self, folder, *lines, **variables):
        """An interactive shell reads the lines. Returns the environment at each "look"."""
        script = [self.init, *(self.look if line == "look" else line for line in lines)]
        flags = {"bash": ["--norc", "-i"], "zsh": ["-f", "-i"], "fish": ["--no-config"]}
        self.done = subprocess.run(
            [self.program, *flags[self.name]],
            input="\n".join([*script, ""]),
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=300,
            start_new_session=True,
        )
        seen = self._log.read_text().splitlines() if self._log.exists() else []
        assert len(seen) == lines.count("look"), self.done.stderr
        return [{**json.loads(line), "OLDPWD": "", "_": ""} for line in seen]


@pytest.fixture(params=["bash", "zsh", "fish"])
def shell(request, tmp_path):
    return Shell(request.param, tmp_path)


def test_cd_gives_the_environment_and_takes_exactly_that_back(shell, repo, workspaces):
    one, two = workspaces.create("one"), workspaces.create("try/two")
    variables = {
        "PATH": f"{repo.path}/.venv/bin:{os.environ['PATH']}",
        "VIRTUAL_ENV": f"{repo.path}/.venv",
        "ODD": f"{repo.path}/src:{AWKWARD}",
        "PIP_REQUIRE_VIRTUALENV": "",
    }
    before, first, second, failed, back, again, left = shell.run(
        repo.path,
        *("look", "workpen cd one", "look", "workpen cd try/two", "look"),
        *("workpen cd absent", "look", "workpen cd", "look", "workpen cd one", shell.init),
        *("cd src", "look", f"cd {repo.path}", "look"),
        **variables,
    )
    for seen, workspace in ((first, one), (second, two)):
        assert seen["PWD"] == seen["WORKPEN_PATH"] == str(workspace.path)
        assert seen["PATH"] == before["PATH"].replace(str(repo.path), str(workspace.path))
        assert seen["ODD"] == f"{workspace.path}/src:{AWKWARD}"
        assert seen["WORKPEN_PORT"] == workspace.env["WORKPEN_PORT"]
    assert failed == second
    assert again == first | {"PWD": f"{one.path}/src"}
    assert back == left == before
    assert list(repo.path.parent.rglob("owned")) == []


def test_a_variable_that_was_not_exported_comes_back_so(shell, repo, workspaces):
    workspaces.create("job")
    local = "set -g WORKPEN_SLOT mine" if shell.name == "fish" else "WORKPEN_SLOT=mine"
    lines = (local, "workpen cd job", "look", "workpen cd", "look", 'echo "slot=$WORKPEN_SLOT"')
    inside, after = shell.run(repo.path, *lines)
    assert (inside["WORKPEN_SLOT"], after.get("WORKPEN_SLOT")) == ("1", None)
    assert "slot=mine" in shell.done.stdout


def test_removing_the_workspace_that_one_stands_in_leads_home(shell, repo, workspaces):
    write(workspaces.create("job").path, {"new": "x"})
    before, refused, after = shell.run(
        repo.path,
        *("look", "workpen cd job", "workpen remove", f"echo refused={shell.status}", "look"),
        *("workpen remove --force", "look"),
    )
    assert "refused=3" in shell.done.stdout
    assert (refused["WORKPEN_NAME"], after, list(workspaces)) == ("job", before, [])


def test_cd_leads_out_of_a_workspace_that_was_deleted_from_elsewhere(shell, repo, workspaces):
    workspaces.create("job")
    other, elsewhere = workspaces.create("other"), f"{WORKPEN} -C {repo.path}"
    (after,) = shell.run(
        repo.path,
        *("workpen cd job", f"{elsewhere} remove job", f"{elsewhere} trash --empty"),
        *("workpen cd other", "look"),
    )
    assert after["PWD"] == after["WORKPEN_PATH"] == str(other.path)


def test_cd_by_path_into_another_repository(shell, repo, workspaces, tmp_path):
    (tmp_path / "it's [odd]").mkdir()
    other = GitCheckout.make(tmp_path / "it's [odd]")
    theirs = other.open().create("job")
    workspaces.create("job")
    inside, home = shell.run(
        tmp_path,
        *("workpen -C repo cd job", f'workpen cd "{theirs.path}/src"', "workpen cd --help"),
        *("look", "workpen cd", "look"),
    )
    assert (inside["PWD"], inside["WORKPEN_SOURCE"]) == (f"{theirs.path}/src", str(other.path))
    assert (home["PWD"], home.get("WORKPEN_SOURCE")) == (str(other.path), None)
    assert "Usage: workpen cd" in shell.done.stdout


def test_cd_without_the_function_says_how_to_get_it(repo):
    done = cli(repo.path, "cd", env=os.environ | {"SHELL": "/usr/bin/fish"}, expect=2)
    assert (done.stdout, "workpen shell-init fish | source" in done.stderr) == ("", True)


def test_the_tab_key(shell, repo, workspaces):
    workspaces.create("fix-auth")
    repo.git("branch", "topic/login")
    repo.git("tag", "v1@beta")
    flags = {"bash": "--norc", "zsh": "-f", "fish": "--no-config"}
    with screen(repo.path, shell.program, flags[shell.name]) as terminal:
        terminal.type(f"{shell.init}; echo rea''dy\n")
        terminal.wait_for("ready")
        for typed, whole in {
            "workpen conf": "workpen conflicts",
            "workpen cd f": "workpen cd fix-auth",
            "workpen merge --squ": "workpen merge --squash",
            "workpen create x --branch top": "--branch topic/login",
            "workpen create x --base=origin/m": "--base=origin/main",
            "workpen sync --onto v1@": "--onto v1@beta",
            "workpen diff fix-auth -- READ": "-- README",
        }.items():
            terminal.type(f"{typed}\t")
            terminal.wait_for(whole)
            terminal.tmux("send-keys", "C-u")
