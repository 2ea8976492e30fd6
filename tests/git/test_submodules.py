"""Submodules within submodules, and those that are partial or shallow."""

import pytest

from support.git import commit, git, hook, init
from support.shell import sh
from workpen import Workspaces

PARTIAL = ["--filter=blob:none", "--also-filter-submodules"]


@pytest.fixture
def library(repo, tmp_path):
    """`repo` has pinned two versions of it, and with them two of its own submodule."""
    for key in ("allowFilter", "allowAnySHA1InWant"):
        sh("git", "config", "--global", f"uploadpack.{key}", "true")
    leaf, library = init(tmp_path / "leaf"), init(tmp_path / "library")
    for outer, inner in ((library, leaf), (repo.path, library)):
        git(outer, "submodule", "add", "-q", f"file://{inner}", inner.name)
    for version in ("old", "new"):
        commit(leaf, {"version": version})
        for outer in (library, repo.path):
            git(outer, "submodule", "update", "-q", "--remote")
            git(outer, "commit", "-qam", version)
    repo.git("push", "-q")
    return library


def clone(repo, *options):
    folder = repo.path.with_name("clone")
    sh("git", "clone", "-q", "--recurse-submodules", *options, f"file://{repo.url}", folder)
    return folder


@pytest.mark.parametrize(
    "options",
    [[], PARTIAL, ["--shallow-submodules"], [*PARTIAL, "--shallow-submodules"]],
    ids=["whole", "partial", "shallow", "both"],
)
def test_they_reach_any_version_and_git_moves_them(repo, library, options):
    workspaces = Workspaces(clone(repo, *options))
    path = workspaces.create("job", base="HEAD~").path
    assert (path / "library/leaf/version").read_text() == "old"
    git(path, "merge", "-q", "main")
    git(path, "submodule", "update", "-q", "--recursive")
    assert (path / "library/leaf/version").read_text() == "new"
    git(path, "submodule", "foreach", "--recursive", "git log --patch --all && git fsck")
    workspaces.remove("job")


def test_they_need_no_transport_and_keep_their_settings_and_hooks(repo, library):
    sh("git", "config", "--global", "clone.defaultRemoteName", "company")
    main = clone(repo)
    hook(main, ".git/modules/library/hooks/pre-commit", "echo guarded >&2; false")
    sh("git", "config", "--global", "protocol.file.allow", "never")
    inner = Workspaces(main).create(base="head").path / "library"
    for question in (["remote", "--verbose"], ["branch", "--remotes"], ["submodule", "status"]):
        assert git(inner, *question).split("(")[0] == git(main / "library", *question).split("(")[0]
    with pytest.raises(AssertionError, match="guarded"):
        commit(inner, {"file": "x"})


def test_one_that_borrows_its_objects(repo, library):
    main = clone(repo, f"--reference-if-able={repo.path}")
    alternates = main / ".git/modules/library/objects/info/alternates"
    alternates.write_text("../../../../../repo/.git/modules/library/objects\n")
    git(Workspaces(main).create().path / "library", "fsck")
    assert alternates.read_text().startswith("../")
