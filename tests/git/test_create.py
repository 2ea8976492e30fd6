"""Creating git workspaces: bases, branches and every layout of repository."""

import os
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.git import GitCheckout, commit, git, init
from support.needs import require_program
from support.shell import WORKPEN, cli, eventually, sh, write
from workpen import CommandFailed, NameTaken, UsageError, WorkpenError, Workspaces
from workpen.testing import FILES

NESTED = ".claude/worktrees"


def hook(repo, name, script, folder=".git/hooks"):
    write(repo.path, {f"{folder}/{name}": script})
    (repo.path / folder / name).chmod(0o755)


def test_it_equals_git_worktree_add(repo, workspaces, tmp_path):
    (repo.path / "link").symlink_to("README")
    write(repo.path, {"run.sh": "true\n", ".gitattributes": "*.txt eol=crlf\n"})
    (repo.path / "run.sh").chmod(0o755)
    repo.git("add", "link", "run.sh", ".gitattributes")
    repo.git("commit", "-qm", "More")
    repo.git("worktree", "add", "-q", tmp_path / "native")
    workspace = workspaces.create("feat/x", base="head")
    assert repo.files(workspace.path) == repo.files(tmp_path / "native")
    assert workspace.path == tmp_path / "repo.worktrees/feat+x"
    assert git(workspace.path, "status", "--porcelain", "--branch") == "## worktree-feat+x"
    assert f"worktree {workspace.path}\n" in repo.git("worktree", "list", "--porcelain")
    repo.git("fsck")


def test_root_and_prefix_can_be_set(repo, tmp_path):
    workspace = repo.open(root="../trees", branch_prefix="agents/").create("a..b.lock")
    assert workspace.path == tmp_path / "trees/a..b.lock"
    assert git(workspace.path, "branch", "--show-current") == workspace.branch == "agents/a_.b_lock"


def test_the_users_files_under_our_root_stay_visible(repo):
    commit(repo.path, {"tools/.gitignore": "*.tmp\n"})
    write(repo.path, {"tools/mine": "x", ".claude/worktrees/mine": "x"})
    before = repo.git("status", "--porcelain", "-uall")
    repo.open(root=NESTED).create("one")
    repo.open(root="tools").create("two")
    assert repo.git("status", "--porcelain", "-uall") == before


def test_no_tracked_link_leads_our_writes_astray(repo, tmp_path):
    workspaces = repo.open(root=NESTED)
    write(tmp_path, {"victim": "precious"})
    (repo.path / ".claude/worktrees").mkdir(parents=True)
    for name in (".git.tmp", ".claude/worktrees/.gitignore", ".claude/worktrees/.gitignore.tmp"):
        (repo.path / name).symlink_to(tmp_path / "victim")
    repo.git("add", ".")
    repo.git("commit", "-qm", "Links")
    workspaces.create(base="head")
    assert ((tmp_path / "victim").read_text(), repo.git("status", "--porcelain")) == (
        "precious",
        "",
    )


def test_workspaces_are_hidden_again_after_git_clean(repo):
    workspaces = repo.open(root=NESTED)
    one = workspaces.create("one")
    repo.git("clean", "-fdxq")
    workspaces.create("two")
    assert repo.git("status", "--porcelain") == ""
    assert (one.path / "README").exists()


@pytest.mark.parametrize("base", ["v1", "main~1", ":/Begin", "refs/tags/v1"])
def test_any_revision_is_a_base(repo, workspaces, base):
    first = repo.git("rev-parse", "HEAD")
    repo.git("tag", "-am", "One", "v1")
    commit(repo.path, {"later": "x"})
    assert workspaces.create(base=base).base == first


def test_head_is_where_the_caller_stands(repo, workspaces, tmp_path):
    first = workspaces.create("first")
    tip = commit(first.path, {"mine": "x"})
    assert Workspaces(first.path / "src").create(base="head").base == tip
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "own", tip)
    from_own = Workspaces(tmp_path / "own").create(base="head")
    assert (from_own.base, from_own.source) == (tip, repo.path)


def test_fresh_follows_a_changed_default_branch(repo, workspaces):
    repo.git("remote", "set-head", "origin", "main")
    repo.git("branch", "origin/trunk")  # would win as a short name
    tip = repo.advance({"new": "x"}, "refs/heads/trunk")
    git(repo.url, "symbolic-ref", "HEAD", "refs/heads/trunk")
    assert workspaces.create().base == tip


def test_fresh_never_moves_a_ref_that_the_users_fetch_moves(repo, workspaces, tmp_path):
    tracked, first = repo.git("rev-parse", "origin/main"), repo.advance({"one": "x"})
    assert workspaces.create().base == first
    second = repo.advance({"two": "x"})
    wait = f"touch {tmp_path}/began; while test ! -e {tmp_path}/go; do sleep 0.05; done"
    slow = ["git", "fetch", "-q", f"--upload-pack={wait}; git upload-pack"]
    with subprocess.Popen(slow, cwd=repo.path) as fetch:
        try:
            eventually((tmp_path / "began").exists)
            assert workspaces.create().base == second
            assert repo.git("rev-parse", "origin/main") == tracked
        finally:
            (tmp_path / "go").touch()
    assert (fetch.returncode, repo.git("rev-parse", "origin/main")) == (0, second)


def test_the_last_known_tip_is_from_the_later_of_our_fetch_and_the_users(repo, workspaces):
    def offline_base():
        repo.go_offline()
        base = workspaces.create().base
        repo.git("remote", "set-url", "origin", repo.url)
        return base

    ours = repo.advance({"one": "x"})
    workspaces.remove(workspaces.create())
    workspaces.empty_trash()
    repo.git("gc", "-q", "--prune=now")
    assert offline_base() == ours
    users = repo.advance({"two": "x"})
    repo.git("fetch", "-q")
    assert offline_base() == users


def test_what_only_our_fetch_has_brought_is_not_work(repo, workspaces):
    old = workspaces.create()
    newer = repo.advance({"one": "x"})
    workspaces.remove(workspaces.create())
    git(old.path, "merge", "-q", newer)
    assert not workspaces.status(old).holds_work


def test_a_remote_that_answers_with_an_error_is_no_outage(repo, workspaces):
    repo.git("config", "remote.origin.uploadpack", "echo Repository not found >&2; false")
    with pytest.raises(CommandFailed, match="Repository not found"):
        workspaces.create()


def test_a_connection_that_closes_before_tls_begins_is_an_outage(repo, workspaces, caplog):
    with socket.create_server(("127.0.0.1", 0)) as server:
        repo.git("remote", "set-url", "origin", f"https://127.0.0.1:{server.getsockname()[1]}/r")
        threading.Thread(target=lambda: server.accept()[0].close(), daemon=True).start()
        assert workspaces.create().base == repo.git("rev-parse", "origin/main")
    assert "last known" in caplog.text


def test_the_remote_need_not_be_origin(repo, workspaces):
    repo.git("remote", "rename", "origin", "upstream")
    repo.git("remote", "add", "another", "/nowhere")
    assert repo.advance({"new": "x"}) == workspaces.create().base


def test_offline_uses_the_last_known_tip_and_no_remote_uses_head(repo, workspaces, caplog):
    known, local = repo.git("rev-parse", "HEAD"), commit(repo.path, {"local": "x"})
    repo.go_offline()
    assert workspaces.create().base == known
    assert "last known tip" in caplog.text
    repo.git("remote", "remove", "origin")
    assert workspaces.create().base == local


def test_fresh_has_the_users_own_push_within_fetch_every(repo):
    workspaces = repo.open(fetch_every="1h")
    workspaces.create()
    pushed = commit(repo.path, {"pushed": "x"})
    repo.git("push", "-q")
    assert workspaces.create().base == pushed


def test_a_branch_in_the_way_of_the_prefix_is_named(repo):
    repo.git("branch", "feat")
    with pytest.raises(WorkpenError, match="'refs/heads/feat' exists"):
        repo.open(branch_prefix="feat/").create("job")


def test_fetch_every_allows_an_older_fetch(repo):
    workspaces = repo.open(fetch_every="1h")
    first = workspaces.create().base
    tip = repo.advance({"new": "x"})
    assert workspaces.create().base == first
    assert repo.open().create().base == tip


def test_32_creates_at_once_share_their_fetches(repo, workspaces, tmp_path):
    tip = repo.advance({"new": "x"})
    counter = f"echo >> {tmp_path}/calls; sleep 1; git upload-pack"
    repo.git("config", "remote.origin.uploadpack", counter)
    with ThreadPoolExecutor(32) as pool:
        made = list(pool.map(lambda _: workspaces.create(), range(32)))
    assert {workspace.base for workspace in made} == {tip}
    branches = repo.git("branch", "--format=%(refname:short)").split()
    assert sorted(branches) == sorted(["main", *(workspace.branch for workspace in made)])
    assert len((tmp_path / "calls").read_text()) < 16


@pytest.mark.parametrize(
    ("name", "ref"),
    [
        ("#12", "refs/pull/12/head"),
        ("https://github.com/o/r/pull/12/files", "refs/pull/12/head"),
        ("https://gitlab.com/g/s/r/-/merge_requests/12", "refs/merge-requests/12/head"),
    ],
)
def test_requests(repo, workspaces, name, ref):
    tip = repo.advance({"proposed": "x"}, ref)
    workspace = workspaces.create(name)
    assert (workspace.name, workspace.base) == ("pr-12", tip)
    workspaces.remove(name)
    with pytest.raises(UsageError, match="request 13"):
        workspaces.create("#13")
    assert list(workspaces) == []


def test_a_request_of_another_repository_is_not_taken_for_ours(repo, workspaces):
    repo.git("remote", "set-url", "origin", "http://127.0.0.1:1/us/ours.git")
    with pytest.raises(UsageError, match="them/theirs"):
        workspaces.create("http://127.0.0.1:1/them/theirs/pull/1")


def test_a_kept_branch_is_picked_up_and_never_reset(repo, workspaces):
    tip = commit(workspaces.create("job").path, {"done": "x"})
    workspaces.remove("job", keep_branch=True)
    with pytest.raises(NameTaken, match="--reuse"):
        workspaces.create("job")
    with pytest.raises(CommandFailed):
        repo.open(setup="false").create("job", reuse=True)
    again = workspaces.create("job", reuse=True)
    assert git(again.path, "rev-parse", "HEAD") == tip
    assert workspaces.status(again).holds_work
    assert [change.path for change in workspaces.diff(again).files] == ["done"]


def test_a_branch_of_the_user_is_never_deleted(repo):
    repo.git("branch", "develop")
    workspaces = repo.open(branch_prefix="")
    workspaces.remove(workspaces.create("develop", reuse=True), force=True)
    assert repo.git("branch", "--list", "develop") == "develop"
    with pytest.raises(NameTaken, match="checked out"):
        workspaces.create("main", reuse=True)


def test_post_checkout_runs_as_for_git_worktree_add(repo, workspaces, tmp_path):
    repo.git("config", "core.hooksPath", "hooks")
    hook(repo, "post-checkout", 'echo "$* ${GIT_DIR-unset}" > "$PWD.seen"', folder="hooks")
    repo.git("worktree", "add", "-q", tmp_path / "native")
    workspace = workspaces.create("hooked")
    seen = workspace.path.with_suffix(".seen").read_text()
    assert seen == (tmp_path / "native.seen").read_text()


def test_a_failing_hook_leaves_nothing(repo, workspaces):
    hook(repo, "post-checkout", "echo no >&2; false")
    with pytest.raises(CommandFailed, match="post-checkout hook failed: no"):
        workspaces.create("hooked")
    assert (repo.leftovers(), repo.root.exists()) == ([], False)


def test_from_a_git_hook_the_callers_index_is_safe(repo, workspaces):
    hook(repo, "pre-commit", f"'{WORKPEN}' create inner && '{WORKPEN}' diff inner")
    write(repo.path, {"README": "edited\n"})
    repo.git("commit", "-qam", "Edit")
    assert repo.git("show", "HEAD:README") == "edited"
    assert not workspaces.status("inner").holds_work
    write(workspaces.get("inner").path, {"README": "work\n"})
    aimed = os.environ | {"GIT_DIR": str(repo.path / ".git"), "GIT_WORK_TREE": str(repo.path)}
    cli(repo.path, "remove", "inner", env=aimed, expect=3)


def round_trip(source):
    workspaces = Workspaces(source)
    workspace = workspaces.create("trip")
    assert (workspace.path / "README").read_text() == FILES["README"]
    assert not workspaces.status(workspace).holds_work
    tip = commit(workspace.path, {"work": "x"})
    assert workspaces.status(workspace).holds_work
    assert [change.path for change in workspaces.diff(workspace).files] == ["work"]
    workspaces.remove(workspace, force=True)
    git(source, "gc", "--quiet", "--prune=now")
    assert git(workspaces.restore("trip").path, "rev-parse", "HEAD") == tip
    assert Workspaces(workspace.path).source == source
    assert workspaces.warm() == 1
    assert git(workspaces.create("warm").path, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    "options",
    [["--bare"], ["--mirror"], ["--depth=1"], ["--filter=blob:none"], ["--separate-git-dir=apart"]],
    ids=lambda options: options[0],
)
def test_clones(repo, tmp_path, options):
    git(repo.url, "config", "uploadpack.allowFilter", "true")
    sh("git", "clone", "-q", *options, f"file://{repo.url}", "clone", cwd=tmp_path)
    repo.advance({"newer": "x"})
    round_trip(tmp_path / "clone")


def test_sha256(tmp_path):
    round_trip(init(tmp_path / "repo", "--object-format=sha256"))


def test_reftable(tmp_path):
    if "--ref-format" not in sh("git", "init", "-h", check=False).replace("[no-]", ""):
        pytest.skip("this git has no reftable")
    round_trip(init(tmp_path / "repo", "--ref-format=reftable"))


def test_split_index_and_a_sparse_main_checkout(repo):
    repo.git("config", "core.splitIndex", "true")
    repo.git("sparse-checkout", "set", "docs")
    assert (repo.open().create().path / "src/app.txt").exists()
    thin = repo.open().create(sparse=["src"])
    assert git(thin.path, "sparse-checkout", "list") == "src"
    round_trip(repo.path)


def test_a_path_with_spaces_accents_and_a_symlink(tmp_path):
    source = init(tmp_path / "mes dépôts" / "l'app [1]")
    (tmp_path / "link").symlink_to(source)
    assert Workspaces(tmp_path / "link/src").source == source
    round_trip(source)
    assert git(source, "status", "--porcelain") == ""


def test_lfs(repo, workspaces):
    require_program("git-lfs")
    repo.git("lfs", "install", "--local")
    commit(repo.path, {".gitattributes": "*.bin filter=lfs -text\n", "big.bin": "content\n"})
    assert repo.git("show", "HEAD:big.bin").startswith("version https")
    cold = workspaces.create(base="head")
    repo.open(base="head").warm()
    for workspace in (cold, workspaces.create(base="head")):
        assert (workspace.path / "big.bin").read_text() == "content\n"
        workspaces.remove(workspace)


def test_a_filter_finds_its_key_in_the_git_directory(repo, workspaces):
    write(repo.path, {".git/vault/key": "k"})
    for way in ("clean", "smudge"):
        script = 'test -f "$(git rev-parse --git-dir)/vault/key" && tr a-z n-za-m'
        repo.git("config", f"filter.vault.{way}", script)
    repo.git("config", "filter.vault.required", "true")
    commit(repo.path, {".gitattributes": "secret filter=vault\n", "secret": "plain\n"})
    workspace = workspaces.create(base="head")
    assert (workspace.path / "secret").read_text() == "plain\n"
    workspaces.remove(workspace)


def test_submodules_come_from_the_main_checkout(repo, workspaces, tmp_path):
    inner, outer = init(tmp_path / "inner"), init(tmp_path / "outer")
    git(outer, "submodule", "add", "-q", inner, "inner")
    git(outer, "commit", "-qm", "Inner")
    for name in ("lib", "unused"):
        repo.git("submodule", "add", "-q", outer, name)
    repo.git("commit", "-qm", "Submodules")
    repo.git("submodule", "update", "-q", "--init", "--recursive")
    repo.git("submodule", "deinit", "-q", "unused")
    shutil.rmtree(inner)
    shutil.rmtree(outer)
    before = repo.state()

    workspace = workspaces.create(base="head")
    assert (workspace.path / "lib/inner/README").exists()
    assert list((workspace.path / "unused").iterdir()) == []
    assert git(workspace.path / "lib", "remote", "get-url", "origin") == str(outer)
    assert git(workspace.path, "status", "--porcelain") == ""
    workspaces.remove(workspace)
    assert repo.state() == before


class TestServer:
    @pytest.fixture
    def repo(self, tmp_path, git_server):
        self.url = git_server.create_repository()
        return GitCheckout.make(tmp_path, git_server.with_credentials(self.url))

    @pytest.mark.parametrize("password", ["wr0ng-secret", None])
    def test_bad_credentials_are_an_error(self, repo, git_server, password):
        url = git_server.with_credentials(self.url, password) if password else self.url
        repo.git("remote", "set-url", "origin", url)
        message = cli(repo.path, "create", expect=1).stderr
        assert "credentials" in message
        assert "wr0ng-secret" not in message
        assert (repo.leftovers(), repo.root.exists()) == ([], False)

    @pytest.mark.parametrize("outage", ["stopped", "paused"])
    def test_an_outage_in_mid_fetch(self, repo, git_server, outage, caplog):
        workspaces = repo.open(timeout="2s")
        known = repo.git("rev-parse", "HEAD")
        repo.advance({"large": os.urandom(400_000).hex()})
        repo.advance({"other": os.urandom(400_000).hex()}, "refs/pull/1/head")
        with getattr(git_server, outage)(after_bytes=50_000) as began:
            assert workspaces.create("falls-back").base == known
            assert began.is_set()
            with pytest.raises(WorkpenError) as error:
                workspaces.create("#1")
        assert "last known tip" in caplog.text
        assert git_server.password not in caplog.text + str(error.value)
        assert [workspace.name for workspace in workspaces] == ["falls-back"]
