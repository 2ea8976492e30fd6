"""`workpen init`."""

import json
import os
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.git import commit
from support.needs import require_program
from support.shell import cli, sh, write
from workpen import Untrusted, WorkpenError
from workpen.cli import cli as command
from workpen.cli import setup
from workpen.config.starter import dependency_folders

RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
VENV = {".venv/pyvenv.cfg": "home = /usr/bin\n"}
NODE = {"package.json": "{}"}


def init(folder, **options):
    report = json.loads(cli(folder, "init", "--json", **options).stdout)
    if report["written"]:
        written = tomllib.loads(Path(report["file"]).read_text())
        assert written.get("copy", []) == report["copy"]
        assert written.get("setup", "") == report["setup"]
    return report


def push(repo, files):
    commit(repo.path, files)
    repo.git("push", "--quiet")


@pytest.mark.parametrize(
    ("files", "tools", "copy", "words"),
    [
        ({}, [], [], ""),
        ({"pyproject.toml": "[tool.ruff]"}, [], [], ""),
        ({"uv.lock": ""}, ["uv"], [".venv"], "--frozen --inexact"),
        ({"uv.lock": "", "pyproject.toml": "[tool.uv.workspace]"}, ["uv"], [".venv"], "--all-pa"),
        ({"poetry.lock": ""}, ["poetry"], [".venv"], "IN_PROJECT=true"),
        ({"poetry.lock": "", **VENV}, ["poetry"], [".venv"], "--no-root"),
        ({"setup.py": ""}, ["pip"], [".venv"], "-e ."),
        ({"requirements.txt": "a", "setup.py": "", **VENV}, ["pip"], [".venv"], "-r req"),
        ({"requirements.txt": "a", "venv/pyvenv.cfg": "uv = 1"}, ["pip"], ["venv"], "uv pip"),
        (NODE, ["npm"], ["node_modules"], "--no-save"),
        ({**NODE, "bun.lock": ""}, ["node"], ["node_modules"], ""),
        ({**NODE, "yarn.lock": "# v1\n"}, ["yarn"], ["node_modules"], "--frozen-lockfile"),
        ({**NODE, "yarn.lock": "#\n__metadata:\n"}, ["yarn"], ["node_modules"], "--immutable"),
        (
            {"package.json": '{"workspaces": {"packages": ["./packages/*", "!old", "../up", 1]}}'},
            ["npm"],
            ["node_modules", "packages/*/node_modules"],
            "npm install",
        ),
        (
            {
                **NODE,
                "pnpm-lock.yaml": "",
                "pnpm-workspace.yaml": "packages:\n  # all\n  - 'a/*'\n- b/**\nother:\n  - c\n",
            },
            ["pnpm"],
            ["node_modules", "a/*/node_modules", "b/*/node_modules", "b/*/*/node_modules"],
            "--frozen-lockfile",
        ),
        (
            {
                "uv.lock": "",
                "Cargo.toml": "",
                "web/package.json": "{}",
                "web/package-lock.json": "{}",
                "web/node_modules/a": "",
                "example/package.json": "{}",
            },
            ["uv", "cargo", "npm"],
            [".venv", "target", "web/node_modules"],
            "(cd ./web/; npm install",
        ),
    ],
)
def test_it_tells_the_tools_and_a_base_without_their_files_still_works(
    repo, files, tools, copy, words
):
    write(repo.path, files)
    report = init(repo.path)
    assert (report["tools"], report["copy"]) == (tools, copy)
    assert words in report["setup"] if words else not report["setup"]
    assert repo.open().create().path.is_dir()


@pytest.mark.parametrize(("builder", "is_skipped"), [("flit_core>=3", True), ("hatch-vcs", False)])
def test_an_editable_install_is_repeated_if_its_build_may_generate_files(repo, builder, is_skipped):
    origin = json.dumps({"url": repo.path.as_uri(), "dir_info": {"editable": True}})
    installed = {".venv/lib/python3/site-packages/a-1.dist-info/direct_url.json": origin}
    spy = {".venv/bin/python": '#!/bin/sh\necho "$@" > .venv/called\n'}
    write(repo.path, VENV | installed | spy)
    (repo.path / ".venv/bin/python").chmod(0o755)
    manifest = f"[build-system]\nrequires = ['{builder}']\n"
    push(repo, {"pyproject.toml": manifest})
    init(repo.path)
    assert (repo.open().create().path / ".venv/called").exists() != is_skipped
    write(repo.path, {"pyproject.toml": manifest + "# differs from the base's\n"})
    assert (repo.open().create().path / ".venv/called").read_text().endswith("-e .\n")


def test_a_missing_program_does_not_fail_every_create(repo, tmp_path):
    push(repo, {"uv.lock": ""})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(require_program("git"))
    report = init(repo.path, env=os.environ | {"PATH": str(tmp_path / "bin")})
    assert "uv is not on PATH" in report["notes"][0]
    assert not (repo.open().create().path / ".venv").exists()


def test_an_existing_file_is_neither_changed_nor_trusted(repo):
    write(repo.path, {".workpen.toml": "setup = 'true'\n", "Cargo.toml": ""})
    done = cli(repo.path, "init")
    assert "is left as it is" in done.stderr
    assert 'copy = ["target"]' in done.stdout
    assert (repo.path / ".workpen.toml").read_text() == "setup = 'true'\n"
    with pytest.raises(Untrusted):
        repo.open().create()


def test_it_does_not_write_through_a_link(repo, tmp_path):
    (repo.path / ".workpen.toml").symlink_to(tmp_path / "elsewhere")
    assert not init(repo.path)["written"]
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_that_is_replaced_meanwhile_is_not_trusted(repo, monkeypatch):
    def replaced(file, text):
        return bool(file.write_text("setup = 'true'\n"))

    monkeypatch.setattr(setup, "_write_new", replaced)
    result = CliRunner().invoke(command, ["-C", str(repo.path), "init"])
    assert isinstance(result.exception, WorkpenError)
    with pytest.raises(Untrusted):
        repo.open().create()


def test_the_projects_names_never_reach_the_shell(repo):
    names = ["odd name", "$(odd)", "odd'''\ncheck = 'true'"]
    write(repo.path, {"package.json": json.dumps({"workspaces": names})})
    for name in names:
        write(repo.path / name, {**NODE, "package-lock.json": "{}", "node_modules/a": ""})
    report = init(repo.path)
    assert "odd" not in report["setup"]
    assert report["copy"] == ["node_modules", "odd name/node_modules"]


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml"])
def test_a_broken_manifest_is_named(repo, name):
    write(repo.path, {name: "{"})
    assert f"{name} is not valid" in cli(repo.path, "init", expect=1).stderr
    assert not (repo.path / ".workpen.toml").exists()


def test_from_a_workspace_it_writes_into_the_main_checkout(repo):
    assert init(repo.open().create().path)["file"] == str(repo.path / ".workpen.toml")


def test_a_name_alone_does_not_make_a_dependency_folder(tmp_path):
    write(tmp_path, {"env/settings.py": "", "target/a": "", "node_modules/a": "", **NODE, **VENV})
    assert dependency_folders(tmp_path) == [".venv", "node_modules"]


def wheel(folder, name):
    """Returns a line for requirements.txt."""
    path, info = folder / f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(f"{name}.py", "")
        file.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        file.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        file.writestr(f"{info}/RECORD", "")
    return f"{path}\n"


def test_pip_installs_the_difference_in_the_workspace_only(repo, tmp_path):
    sh(sys.executable, "-m", "venv", repo.path / ".venv")
    sh(repo.path / ".venv/bin/pip", "install", wheel(tmp_path, "copied").strip())
    push(repo, {"requirements.txt": wheel(tmp_path, "added"), ".gitignore": ".venv/\n"})
    init(repo.path)
    workspace = repo.open().create()
    sh(workspace.path / ".venv/bin/python", "-c", "import copied, added")
    assert not list(repo.path.glob(".venv/**/added.py"))
    assert not repo.open().status(workspace).holds_work


def test_npm_installs_the_difference_and_leaves_the_lock_file(repo, tmp_path):
    require_program("npm")
    for name in ("copied", "added"):
        manifest = json.dumps({"name": name, "version": "1.0.0"})
        write(tmp_path / name, {"package.json": manifest, "index.js": ""})
        with tarfile.open(tmp_path / f"{name}.tgz", "w:gz") as file:
            file.add(tmp_path / name, "package")

    def depend_on(*names):
        archives = {it: f"file:{tmp_path / it}.tgz" for it in names}
        return {"package.json": json.dumps({"dependencies": archives})}

    write(repo.path, depend_on("copied") | {".npmrc": "offline=true\nupdate-notifier=false\n"})
    sh("npm", "install", cwd=repo.path)
    write(repo.path, {"node_modules/copied/built": ""})
    repo.git("add", ".npmrc", "package-lock.json")
    push(repo, depend_on("copied", "added"))
    init(repo.path)
    folder = repo.open().create().path
    sh("node", "-e", "require('copied/built'); require('added')", cwd=folder)
    assert sh("git", "status", "--porcelain", cwd=folder) == ""
    assert not (repo.path / "node_modules/added").exists()


def test_cargo_does_not_run_what_the_main_checkout_built_after_the_spare(repo, monkeypatch):
    require_program("cargo")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    monkeypatch.delenv("CARGO_TARGET_DIR", raising=False)
    program = 'fn main() { print!("%s"); }'
    manifest = '[package]\nname = "app"\nversion = "0.1.0"\n'
    push(repo, {"Cargo.toml": manifest, "src/main.rs": program % "pushed", ".gitignore": "/target"})
    init(repo.path)
    repo.open().warm()
    write(repo.path, {"src/main.rs": program % "edited"})
    assert sh("cargo", "run", "--offline", cwd=repo.path) == "edited"
    folder = repo.open().create().path
    assert (folder / "target/debug/app").exists()
    assert sh("cargo", "run", "--offline", cwd=folder) == "pushed"
