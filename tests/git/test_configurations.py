"""The same day's work in a worktree of git's and in one of ours, under each configuration.

Both are made in turn at the same path, in repositories that are built alike down to the commit ids.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest

from support.git import GitCheckout, commit, git, hook, init
from support.needs import require_program
from support.shell import sh, write
from workpen import Workspaces
from workpen.testing import FILES

RECORD = 'echo "{} $* ${{GIT_DIR+with GIT_DIR}} in $PWD" >> "$HOME/hooks.log"'


class Case(NamedTuple):
    build: Callable[[GitCheckout], Path | None]
    """Returns the checkout to start in, if that is another one."""
    needs_new_git: bool = False
    sparse: tuple[str, ...] = ()


def settings(*pairs, scope="--local"):
    def build(repo):
        for pair in pairs:
            repo.git("config", scope, *pair.split("=", 1))

    return build


def clone(*options, then=()):
    def build(repo):
        commit(repo.path, {"README": "second\n"})
        repo.git("push", "-q")
        for key in ("allowFilter", "allowAnySHA1InWant"):
            git(repo.url, "config", f"uploadpack.{key}", "true")
        sh("git", "clone", "-q", *options, f"file://{repo.url}", "clone", cwd=repo.path.parent)
        if then:
            git(repo.path.with_name("clone"), *then)
        return repo.path.with_name("clone")

    return build


def initialised(*options):
    return lambda repo: init(repo.path.with_name("other"), *options)


def bare(name, checkout, *pairs):
    def build(repo):
        top = repo.path.with_name("project")
        sh("git", "clone", "-q", "--bare", repo.url, top / name)
        git(top / name, "config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        for pair in pairs:
            git(top / name, "config", "--global", *pair.split("="))
        sh("git", "--git-dir", top / name, "worktree", "add", "-q", top / checkout, "main")
        if name == ".bare":
            write(top, {".git": "gitdir: ./.bare\n"})
        return top / checkout

    return build


def submodules(*options):
    def build(repo):
        sh("git", "config", "--global", "uploadpack.allowFilter", "true")
        sh("git", "config", "--global", "uploadpack.allowAnySHA1InWant", "true")
        leaf, middle = (init(repo.path.with_name(name)) for name in ("leaf", "middle"))
        for outer, inner in ((middle, leaf), (repo.path, middle)):
            commit(inner, {"README": "pinned\n"})
            git(outer, "submodule", "add", "-q", f"file://{inner}", inner.name)
            git(outer, "commit", "-qm", "Submodule")
            commit(inner, {"README": "later\n"})
        return clone("--recurse-submodules", *options)(repo)

    return build


def inside_a_submodule(repo):
    outer = init(repo.path.with_name("outer"))
    git(outer, "submodule", "add", "-q", repo.url, "inner")
    return outer / "inner"


def hooks_in(folder):
    def build(repo):
        for name in ("post-checkout", "pre-commit", "post-merge", "pre-push"):
            hook(repo.path, f"{folder}/{name}", RECORD.format(name))
        if folder != ".git/hooks":
            repo.git("config", "core.hooksPath", folder)
            repo.git("add", folder)
            repo.git("commit", "-qm", "Hooks")

    return build


def configured_hooks(repo):
    hook(repo.path, ".git/hooks/post-checkout", RECORD.format("file"))
    for name in ("first", "off", "second"):
        for event in ("post-checkout", "pre-commit"):
            repo.git("config", "--add", f"hook.{name}.event", event)
        repo.git("config", f"hook.{name}.command", f"{RECORD.format(name)} #")
    repo.git("config", "hook.off.enabled", "false")


def lfs(repo):
    require_program("git-lfs")
    repo.git("lfs", "install", "--local")
    commit(repo.path, {".gitattributes": "*.bin filter=lfs -text\n", "big.bin": "content\n"})


def attributes(repo):
    repo.git("config", "filter.upper.smudge", "tr a-z A-Z")
    repo.git("config", "filter.upper.clean", "tr A-Z a-z")
    rules = "*.up filter=upper\n*.id ident\n*.bat eol=crlf\n"
    commit(repo.path, {".gitattributes": rules, "a.up": "a\n", "a.id": "$Id$\n", "a.bat": "a\n"})


def identity_by_folder(repo):
    write(Path.home(), {"work": "[user]\nemail = work@example.invalid\n"})
    repo.git("config", "--global", f"includeIf.gitdir:{repo.path}/.path", "~/work")


def own_settings(repo):
    repo.git("config", "extensions.worktreeConfig", "true")
    repo.git("config", "--worktree", "user.name", "Only here")


def refs_elsewhere(repo):
    (store := repo.path.with_name("refs")).mkdir()
    other = repo.path.with_name("other")
    sh("git", "init", "-q", other, env=os.environ | {"GIT_REFERENCE_BACKEND": f"files://{store}"})
    commit(other, FILES)
    return other


RELATIVE = "worktree.useRelativePaths=true"
HARDENED = ("safe.bareRepository=explicit", "transfer.fsckObjects=true", "user.useConfigOnly=true")
CASES = {
    "plain": Case(settings()),
    "shallow": Case(clone("--depth=1")),
    "blobless": Case(clone("--filter=blob:none")),
    "treeless": Case(clone("--filter=tree:0")),
    "separate git directory": Case(clone("--separate-git-dir=apart")),
    "remote of another name": Case(clone("--origin=company")),
    "sha256": Case(initialised("--object-format=sha256")),
    "reftable": Case(initialised("--ref-format=reftable"), needs_new_git=True),
    "many files": Case(settings("feature.manyFiles=true")),
    "split index": Case(settings("core.splitIndex=true")),
    "as on Windows": Case(settings("core.autocrlf=true", "core.symlinks=false")),
    "attributes": Case(attributes),
    "lfs": Case(lfs),
    "identity by folder": Case(identity_by_folder),
    "settings for each worktree": Case(own_settings),
    "hooks": Case(hooks_in(".git/hooks")),
    "tracked hooks": Case(hooks_in(".githooks")),
    "configured hooks": Case(configured_hooks, needs_new_git=True),
    "bare, hidden": Case(bare(".bare", "main")),
    "bare, beside": Case(bare("project.git", "main")),
    "bare, around": Case(bare("project.git", "project.git/main")),
    "bare, hardened": Case(bare("project.git", "main", *HARDENED)),
    "bare, relative": Case(bare(".bare", "main", RELATIVE), needs_new_git=True),
    "relative": Case(settings(RELATIVE), needs_new_git=True),
    "relative, if this git can": Case(settings(RELATIVE)),
    "unknown extension": Case(settings("extensions.ofTomorrow=true")),
    "refs elsewhere": Case(refs_elsewhere, needs_new_git=True),
    "submodules": Case(submodules()),
    "submodules, partial": Case(submodules("--filter=blob:none", "--also-filter-submodules")),
    "submodules, partial and shallow": Case(
        submodules("--filter=blob:none", "--also-filter-submodules", "--shallow-submodules")
    ),
    "inside a submodule": Case(inside_a_submodule),
    "sparse": Case(settings(), sparse=("docs",)),
    "sparse, of a sparse one": Case(clone("--sparse", "--filter=blob:none"), sparse=("docs",)),
    "sparse, bare": Case(bare(".bare", "main"), sparse=("docs",)),
    "sparse, inside a submodule": Case(inside_a_submodule, sparse=("docs",)),
    "sparse, unknown extension": Case(settings("extensions.ofTomorrow=true"), sparse=("docs",)),
}
LOOK = (
    "status --porcelain=2 --branch",
    "ls-files --stage -t",
    "log --format=fuller --stat",
    "sparse-checkout list",
    "worktree list --porcelain",
    "worktree prune --dry-run",
    "submodule foreach --quiet --recursive git log --patch -1",
    "config --get-regexp ^(extensions|user)\\.|repositoryformat|hookspath",
)
WORK = (
    "add --all",
    "stash",
    "stash pop",
    "add --all",
    "commit --quiet --message=Work",
    "merge --quiet --no-edit main",
    "checkout --quiet HEAD^2",
    "checkout --quiet -",
    "rebase --quiet main",
    "submodule update --recursive",
    "push --quiet --all",
    "gc --quiet",
    "fsck --connectivity-only --no-dangling",
)


def attempt(folder, command):
    done = subprocess.run(["git", *command.split()], cwd=folder, capture_output=True, text=True)
    return command, done.returncode, done.stdout


def look(main, path):
    """Of `submodule status`, the first column says whether one is initialised."""
    status = sh("git", "-C", path, "submodule", "status", "--recursive")
    return [
        GitCheckout(main).files(path),
        re.sub(r"[^/]*$", "", (path / ".git").read_text().strip()),
        re.sub(r" \(.*", "", status),
        git(main, "status", "--porcelain", "--branch", "--untracked-files=no"),
        *(attempt(path, command) for command in LOOK),
    ]


def work(main, path):
    seen = look(main, path)
    commit(main, {"NEWS": "x\n"})
    for name in ("docs/theirs", "src/theirs"):
        blob = git(main, "hash-object", "-w", "--stdin", input="theirs\n")
        git(main, "update-index", "--add", "--cacheinfo", f"100644,{blob},{name}")
    git(main, "commit", "-qm", "Theirs")
    git(main, "reset", "-q", "--hard")
    write(path, {"docs/ours": "ours\n"})
    for command in WORK:
        seen += attempt(path, command)[:2], GitCheckout(main).files(path)
    return seen + look(main, path)


@pytest.mark.parametrize("name", CASES)
def test_it_behaves_as_a_worktree_of_gits(name, request, tmp_path, home, monkeypatch):
    case, top, log = CASES[name], tmp_path / "top", home / "hooks.log"
    if case.needs_new_git:
        request.getfixturevalue("new_git")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2020-01-01T00:00:00Z")
    user = (home / ".gitconfig").read_text()

    def build():
        shutil.rmtree(top, ignore_errors=True)
        write(home, {".gitconfig": user})
        repo = GitCheckout.make(top)
        main = case.build(repo) or repo.path
        write(home, {log.name: ""})
        return main, main.with_name(f"{main.name}.worktrees") / "job"

    main, path = build()
    git(main, "worktree", "add", "-q", "-b", "worktree-job", path)
    if case.sparse:
        git(path, "sparse-checkout", "set", *case.sparse)
    if (main / ".gitmodules").exists():
        shape = [f"--filter={it}" for it in ["blob:none"] if "partial" in name]
        shape += ["--depth=1"] * ("shallow" in name)
        git(path, "submodule", "update", "-q", "--init", "--recursive", *shape)
    expected = work(main, path), log.read_text()
    assert (path / "NEWS").exists()

    build()
    workspaces = Workspaces(main)
    assert workspaces.create("job", base="head", sparse=case.sparse).path == path
    assert not workspaces.status("job").holds_work
    assert (work(main, path), log.read_text()) == expected

    before = look(main, path)
    workspaces.remove("job", force=True)
    assert str(path) not in git(main, "worktree", "list")
    workspaces.restore("job")
    assert look(main, path) == before
    Workspaces(path, check="git log -1 && test -f docs/ours").merge("job", remove=True)
    assert ("docs/ours" in git(main, "ls-files"), os.path.exists(path)) == (True, False)
