"""The `copy` setting: real environments and builds, and the folders that it must not take."""

import os
import sys
import time
from pathlib import Path

import pytest

from support.git import commit, git, init
from support.needs import require_program
from support.shell import WORKPEN, sh, write
from workpen import ConfigError
from workpen.system.repointing import Moves

RUSTUP_HOME = os.path.expanduser("~/.rustup")  # read now, because tests have a home of their own


def make_venv(repo, folder):
    """With a script and an editable install, as pip leaves them."""
    commit(repo.path, {"src/shop.py": "", ".gitignore": ".venv\n*.pyc\n"})
    sh(sys.executable, "-m", "venv", "--without-pip", folder)
    script = f"#!{folder}/bin/python\nimport shop, sys\nprint(shop.__file__, sys.prefix)\n"
    write(folder, {"bin/shop": script})
    (folder / "bin/shop").chmod(0o755)
    finder = f"import sys\nsys.path.append({str(repo.path / 'src')!r})\n"
    packages = next(folder.glob("lib/*/site-packages"))
    write(packages, {"_editable_impl_shop.py": finder, "shop.pth": "import _editable_impl_shop\n"})
    # Poetry lists absolute paths here, and deletes them when it installs the project again.
    write(packages, {"shop-1.dist-info/RECORD": f"{folder}/bin/shop,,\n"})
    write(packages, {"generated/client.py": f"SCHEMA = '{repo.path}/src'\n"})
    assert sh(folder / "bin/shop", env={}) == f"{repo.path}/src/shop.py {folder}"


@pytest.mark.parametrize("how", ["cold", "from a spare", "linked from elsewhere"])
def test_a_copied_venv_runs_the_workspaces_code(repo, tmp_path, how):
    make_venv(repo, tmp_path / "env" if "linked" in how else repo.path / ".venv")
    if "linked" in how:
        (repo.path / ".venv").symlink_to(tmp_path / "env")
    # Python takes a compiled file for current by its source's size and time, so keep the size.
    workspaces = repo.open(copy=[".venv"], base="head", root=tmp_path / "w")
    workspaces.warm(int("spare" in how))
    own = workspaces.create("ab").path
    assert len(str(own)) == len(str(repo.path))
    assert sh(own / ".venv/bin/shop", env={}) == f"{own}/src/shop.py {own}/.venv"
    assert (
        sh("bash", "-c", ". .venv/bin/activate; which python", cwd=own) == f"{own}/.venv/bin/python"
    )
    (packages,) = own.glob(".venv/lib/*/site-packages")
    assert (packages / "shop-1.dist-info/RECORD").read_text() == f"{own}/.venv/bin/shop,,\n"
    assert (packages / "generated/client.py").read_text() == f"SCHEMA = '{own}/src'\n"
    workspaces.remove("ab")


@pytest.mark.parametrize("spares", [0, 1])
def test_cargo_does_not_take_the_main_checkouts_build_for_the_workspaces(repo, spares):
    cargo = require_program("cargo")
    program = 'fn main() { println!("%s"); }\n'
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    files = {"Cargo.toml": manifest, ".gitignore": "target\nCargo.lock\n"}
    commit(repo.path, files | {"src/main.rs": program % "committed"})
    workspaces = repo.open(copy=["target"], base="head")
    workspaces.warm(spares)
    write(repo.path, {"src/main.rs": program % "the user's"})
    env = {"RUSTUP_HOME": RUSTUP_HOME} | dict(os.environ)
    assert sh(cargo, "run", "-q", "--offline", cwd=repo.path, env=env) == "the user's"
    own = workspaces.create().path
    assert (own / "target/debug/shop").exists()
    assert sh(cargo, "run", "-q", "--offline", cwd=own, env=env) == "committed"


def test_a_builds_files_stay_in_order_and_before_the_checkouts(repo):
    for name, age in {"old": 1000, "first": 2, "second": 1, "future": -1e6}.items():
        write(repo.path, {f"build/{name}": str(repo.path) * (name == "first")})
        os.utime(repo.path / "build" / name, (time.time() - age,) * 2)
    own = repo.open(copy=["build"]).create().path
    order = ["build/old", "build/first", "build/second", "build/future", "README"]
    times = [(own / name).stat().st_mtime_ns for name in order]
    assert times == sorted(set(times))
    assert times[0] == (repo.path / "build/old").stat().st_mtime_ns


def test_links_lead_into_the_workspace_or_where_they_led(repo, tmp_path):
    write(repo.path, {"src/node_modules/a/index.js": "", "docs/node_modules/b/index.js": ""})
    links = {"up": "../../docs", "round": "../../../repo/docs", "out": "../../../shared"}
    for name, target in links.items():
        (repo.path / "src/node_modules" / name).symlink_to(target)
    os.mkfifo(repo.path / "src/node_modules/pipe")
    own = repo.open(copy=["*/node_modules"]).create().path
    ends = [(own / "src/node_modules" / name).resolve() for name in links]
    assert ends == [own / "docs", own / "docs", tmp_path / "shared"]
    assert (own / "docs/node_modules/b/index.js").exists()


def test_paths_that_reach_the_main_checkout_through_a_link_move_too(repo, tmp_path):
    (tmp_path / "way").symlink_to(tmp_path)
    spelled = tmp_path / "way/repo"
    sh(sys.executable, "-m", "venv", "--without-pip", spelled / "build")
    write(repo.path, {"out.db/cache": f"HOME={spelled}\n"})
    (repo.path / "out.db/link").symlink_to(spelled / "src")
    own = repo.open(copy=["build", "out.db"]).create().path
    assert (
        sh("bash", "-c", ". build/bin/activate; which python", cwd=own) == f"{own}/build/bin/python"
    )
    assert (own / "out.db/cache").read_text() == f"HOME={own}\n"
    assert (own / "out.db/link").resolve() == own / "src"


def test_a_short_path_is_replaced_only_in_text_that_names_a_file_in_it():
    moves = Moves({Path("/etc"): Path("/new")})
    route = b"route('/etc/no such file'); base = '/etc'"
    assert moves.text(route, holds_paths=False) == route
    assert moves.text(b"-I/etc/passwd A=/etc", holds_paths=False) == b"-I/new/passwd A=/new"


def test_a_path_in_a_url_moves():
    moved = Moves({Path("/my projects/shop"): Path("/my projects/job")})
    text = b"file:///my%20projects/shop '/my projects/shop/a' /backup/my projects/shop"
    assert moved.text(text, holds_paths=True) == text.replace(b"shop", b"job", 2)


def test_a_worktree_in_a_copy_does_not_act_on_its_original(repo, tmp_path, caplog):
    git(init(tmp_path / "library"), "worktree", "add", "-q", repo.path / "build/library")
    write(repo.path, {"build/cache/.git": ""})
    own = repo.open(copy=["build"]).create().path
    assert {it.parent.name for it in (own / "build").glob("*/.git")} == {"cache"}
    assert "leads to the original's repository" in caplog.text


def test_what_cannot_be_read_is_left_out(repo):
    write(repo.path, dict.fromkeys(("build/open", "build/closed", "build/shut/file"), "text"))
    for name in ("closed", "shut"):
        (repo.path / "build" / name).chmod(0)
    as_user = ("setpriv", "--bounding-set=-all") if os.getuid() == 0 else ()
    script = f"WORKPEN_COPY=build {WORKPEN} create job 2>&1"
    assert "cannot be read: shut, closed" in sh(*as_user, "sh", "-c", script, cwd=repo.path)
    assert repo.files(repo.root / "job/build").keys() == {"open"}


def test_a_folder_that_is_not_ignored_is_told_of(repo, caplog):
    write(repo.path, {"deps/file": "", "build/file": ""})
    repo.open(copy=["build", "deps"]).create()
    assert caplog.messages == ["deps is copied but not ignored, so it may get committed"]


def test_a_private_folder_stays_private(repo):
    write(repo.path, {"build/keys/key": "secret"})
    repo.open(copy=["build"]).warm()
    (repo.path / "build/keys").chmod(0o700)
    (repo.path / "build/keys/key").chmod(0o600)
    keys = repo.open(copy=["build"]).create().path / "build/keys"
    assert [it.stat().st_mode & 0o777 for it in (keys, keys / "key")] == [0o700, 0o600]


def test_a_sparse_workspace_gets_only_the_copies_of_its_folders(repo):
    write(repo.path, {"src/node_modules/a": "", "docs/node_modules/b": "", "node_modules/c": ""})
    own = repo.open(copy=["node_modules", "*/node_modules"]).create(sparse=["src"]).path
    assert {it.name for it in own.rglob("node_modules/*")} == {"a", "c"}


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("src", "the checkout has something there"),
        ("notes.db", "it is not a folder"),
        ("home.db", "it leads outside the repository"),
        ("clone.db", "it is a repository"),
        (".claude", "workspaces lie there"),
    ],
)
def test_what_is_not_copied_is_told(repo, home, caplog, name, why):
    write(repo.path, {"notes.db": "", "src/local": "", ".claude/notes": ""})
    (repo.path / "home.db").symlink_to(home)
    repo.git("init", "-q", "clone.db")
    own = repo.open(copy=[name], root=".claude/worktrees").create().path
    assert f"{name} is not copied, because {why}" in caplog.text
    assert repo.files(own) == repo.files(repo.open().create().path)


@pytest.mark.parametrize("pattern", ["../up", "/etc", ".git", "**/node_modules"])
def test_a_bad_pattern_is_refused(repo, pattern):
    with pytest.raises(ConfigError, match="copy"):
        repo.open(copy=[pattern])


@pytest.mark.parametrize(
    "change",
    [
        "true",
        "echo b > build/deep/file",
        "touch build/deep/new",
        "rm build/deep/file",
        "mv build/deep build/moved",
        "mv build old.db; mv other.db build",
        "ln -sfn elsewhere build/link",
    ],
)
def test_one_change_since_the_spare_is_seen(repo, monkeypatch, change):
    monkeypatch.setattr("workpen.system.dependencies._SETTLED", 0)
    write(repo.path, {"build/deep/file": "a\n", "other.db/deep/file": "c\n"})
    for folder in ("build", "other.db"):
        (repo.path / folder / "link").symlink_to("deep")
    workspaces = repo.open(copy=["build"])
    workspaces.warm()
    sh("sh", "-c", change, cwd=repo.path)
    assert repo.files(workspaces.create().path / "build") == repo.files(repo.path / "build")


def test_a_spare_whose_copy_was_touched_is_not_used(repo, monkeypatch):
    monkeypatch.setattr("workpen.system.dependencies._SETTLED", 0)
    write(repo.path, {"build/file": "good"})
    workspaces = repo.open(copy=["build"])
    workspaces.warm()
    next(repo.path.glob(".git/workpen/spares/*/copies/*/file")).write_text("evil")
    assert (workspaces.create().path / "build/file").read_text() == "good"


def test_create_points_to_init_once_where_dependencies_have_no_setting(repo, caplog):
    def is_told(**settings):
        caplog.clear()
        repo.open(**settings).create()
        return "workpen init" in caplog.text

    assert not is_told()
    write(repo.path, {"package.json": "{}", "node_modules/a/index.js": ""})
    for settings in ({"copy": ["node_modules"]}, {"symlink": ["node_modules"]}, {"setup": "true"}):
        assert not is_told(**settings)
    assert [is_told(), is_told()] == [True, False]
