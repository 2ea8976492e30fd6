"""Hooks that guard the main checkout guard the workspace."""

import pytest

from support.git import commit, git, hook
from support.shell import write
from workpen import CommandFailed, Workspaces

REFUSE = 'test ! -e forbidden || { echo "no, in $PWD" >&2; exit 1; }'


def husky(repo):
    """Version 9: an ignored folder of stubs, which run the tracked scripts above them."""
    commit(repo.path, {".husky/pre-commit": REFUSE})
    write(repo.path, {".husky/_/.gitignore": "*\n"})
    hook(repo.path, ".husky/_/pre-commit", 'sh -e "$(dirname "$0")/../pre-commit"')
    return ".husky/_"


def older_husky(repo):
    """Versions 5 to 8: tracked hooks, which fail without an ignored script."""
    hook(repo.path, ".husky/pre-commit", f'. "$(dirname "$0")/_/husky.sh"\n{REFUSE}')
    repo.commit_main()
    write(repo.path, {".husky/_/.gitignore": "*\n", ".husky/_/husky.sh": ":\n"})
    return ".husky"


def placed_in(folder, tracked=False):
    def install(repo):
        hook(repo.path, f"{folder}/pre-commit", REFUSE)
        if tracked:
            repo.commit_main()
        return folder

    return install


LAYOUTS = {
    "husky": husky,
    "older husky": older_husky,
    "tracked": placed_in("tools/hooks", tracked=True),
    "ignored": placed_in("build/hooks"),
    "untracked": placed_in("mine"),
    "in .git": placed_in(".git/hooks"),
    "beside the checkout": placed_in("../hooks"),
}


def assert_guarded(path):
    write(path, {"allowed": "x"})
    git(path, "add", "--all")
    git(path, "commit", "-qm", "Allowed")
    assert git(path, "show", "--name-only", "--format=") == "allowed"
    write(path, {"forbidden": "x"})
    with pytest.raises(AssertionError, match=f"no, in {path}"):
        git(path, "commit", "--allow-empty", "-m", "Forbidden")


@pytest.mark.parametrize("sparse", [[], ["docs"]], ids=["whole", "sparse"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_relative_hooks_path(repo, workspaces, layout, sparse, caplog):
    repo.git("config", "core.hooksPath", LAYOUTS[layout](repo))
    before = repo.state()
    job = workspaces.create("job", base="head", sparse=sparse)
    assert (workspaces.status(job).holds_work, caplog.text) == (False, "")
    assert_guarded(job.path)
    with pytest.raises(CommandFailed, match="no, in"):
        workspaces.merge(job, message="Forbidden")
    assert repo.state() == before


def test_husky_needs_no_setting_and_runs_the_workspaces_own_scripts(repo, workspaces):
    repo.git("config", "core.hooksPath", husky(repo))
    config = (repo.path / ".git/config").read_text()
    path = workspaces.create(base="head").path
    write(path, {".husky/pre-commit": "echo the new rule >&2; false"})
    with pytest.raises(AssertionError, match="the new rule"):
        git(path, "commit", "-am", "Stricter")
    assert (repo.path / ".git/config").read_text() == config


def test_a_hook_that_was_committed_after_the_base_is_not_forced_on_it(repo, workspaces):
    hook(repo.path, "hooks/pre-commit", "false")
    repo.commit_main()
    repo.git("config", "core.hooksPath", "hooks")
    job = workspaces.create(base="HEAD~")
    assert commit(job.path, {"file": "x"}) != job.base


def test_borrowed_hooks_follow_the_repository(repo, workspaces, tmp_path):
    repo.git("config", "core.hooksPath", LAYOUTS["untracked"](repo))
    workspaces.create("job")
    assert_guarded(Workspaces(repo.path.rename(tmp_path / "moved")).get("job").path)


@pytest.mark.usefixtures("new_git")
class TestConfigured:
    def configure(self, repo, command, *events):
        repo.git("config", "hook.guard.command", command)
        for event in events:
            repo.git("config", "--add", "hook.guard.event", event)

    def test_one_for_several_events_guards_a_merge(self, repo, workspaces):
        commit(workspaces.create("job").path, {"forbidden": "x"})
        self.configure(repo, f"{REFUSE} #", "pre-commit", "pre-push")
        with pytest.raises(CommandFailed, match="pre-commit hook failed: no"):
            workspaces.merge("job", squash=True)

    def test_what_post_checkout_writes_is_not_work(self, repo, workspaces):
        self.configure(repo, "touch generated #", "post-checkout")
        job = workspaces.create()
        assert ((job.path / "generated").exists(), workspaces.status(job).work) == (True, [])

    def test_a_failing_post_checkout_leaves_nothing(self, repo, workspaces):
        self.configure(repo, "echo no >&2; false", "post-checkout")
        with pytest.raises(CommandFailed, match="post-checkout hook failed: no"):
            workspaces.create()
        assert (repo.leftovers(), repo.root.exists()) == ([], False)
