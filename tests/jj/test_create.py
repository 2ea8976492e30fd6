import os
import shutil
import subprocess

import pytest

from support import git as plain_git
from support.jj import JjCheckout, commit, jj, log
from support.shell import write
from workpen import CommandFailed, NameTaken, UsageError, Workspaces
from workpen.testing.checkout import assert_nothing_left


def test_a_commit_in_a_workspace_takes_none_of_the_users_files(repo, workspaces):
    write(repo.path, {"unfinished": "the user's\n"})
    workspace = workspaces.create("job")
    commit(workspace.path, {"own": "the agent's\n"})
    assert workspace.backend == "jj"
    assert jj(workspace.path, "diff", "--summary", "-r", "@-") == "A own"
    assert repo.jj("diff", "--summary") == "A unfinished"


def test_the_whole_life_without_a_colocated_git(tmp_path):
    repo = JjCheckout.make(tmp_path, colocated=False)
    workspaces = repo.open()
    repo.advance({"newer": "theirs\n"})
    workspace = workspaces.create("job")
    write(workspace.path, {"own": "work\n"})
    workspaces.publish(workspace, message="Work")
    assert repo.published(workspace, "own") == "work\n"
    assert workspaces.merge(workspace, remove=True).files == ["newer", "own"]
    assert repo.files(workspaces.restore("job").path) == repo.files(repo.path)

    repo.jj("git", "colocation", "enable")
    assert list(repo.open()) == [workspace]
    write(workspace.path, {"later": "work\n"})
    assert repo.open().merge("job", message="Later", remove=True).error is None
    assert (repo.path / "later").exists()


def test_the_users_other_checkouts_lead_to_the_main_one(repo, tmp_path):
    repo.jj("workspace", "add", tmp_path / "second")
    commit(tmp_path / "second", {"in-jj": ""})
    repo.git("worktree", "add", "--quiet", "--detach", tmp_path / "linked")
    plain_git.commit(tmp_path / "linked", {"in-git": ""})
    for name in ("second", "linked"):
        workspaces = Workspaces(tmp_path / name / "src", background=False)
        assert (workspaces.source, workspaces.backend) == (repo.path, "jj")
    with pytest.raises(UsageError, match="git worktree"):
        workspaces.create("job", base="head")
    workspace = Workspaces(tmp_path / "second", background=False).create("job", base="head")
    assert (workspace.path / "in-jj").exists()


def test_fresh_moves_none_of_the_users_bookmarks(repo, workspaces):
    commit(repo.path, {"mine": ""})
    repo.jj("bookmark", "set", "main", "-r", "@-")
    before = repo.jj("bookmark", "list", "--all-remotes", "main")
    tip = repo.advance({"newer": ""})
    assert workspaces.create("job").base == tip
    assert repo.jj("bookmark", "list", "--all-remotes", "main") == before


def test_fresh_follows_trunk_and_survives_an_outage_but_not_an_error(repo, workspaces, caplog):
    tip = repo.advance({"newer": ""}, "refs/heads/develop")
    repo.jj("config", "set", "--repo", 'revset-aliases."trunk()"', "develop@origin")
    assert workspaces.create("first").base == tip
    repo.jj("git", "remote", "set-url", "origin", "http://127.0.0.1:1/repo.git")
    assert workspaces.create("second").base == tip
    assert "last known tip" in caplog.text
    repo.jj("git", "remote", "set-url", "origin", repo.url + "-none")
    with pytest.raises(CommandFailed):
        workspaces.create("third")


def test_a_bad_base_is_refused_and_leaves_nothing(repo, workspaces):
    said = {"nothing": "no revision", "(": "no revision", "all()": "commits", "@": "working copy"}
    for base, words in (
        said | {"root()": "no commit yet", "#12": "no pull or merge request"}
    ).items():
        with pytest.raises(UsageError, match=words):
            workspaces.create("job", base=base)
    assert_nothing_left(repo, workspaces)


def test_an_agent_cannot_amend_the_users_commit(repo, workspaces):
    commit(repo.path, {"mine": "the user's\n"})
    workspace, before = workspaces.create("job", base="head"), repo.log("::@", "commit_id")
    write(workspace.path, {"mine": "the agent's\n"})
    done = subprocess.run(["jj", "squash"], cwd=workspace.path, capture_output=True, text=True)
    assert "immutable" in done.stderr
    assert repo.log("::@", "commit_id") == before


def test_an_agent_cannot_undo_the_users_operation(repo, workspaces):
    workspace = workspaces.create("job")
    commit(repo.path, {"mine": ""}, "Mine")
    options = {"cwd": workspace.path, "env": os.environ | workspace.env, "text": True}
    for command in (
        "undo",
        "--no-pager undo",
        "-R . --color never --config=ui.paginate=never undo",
        "--quiet op --config ui.paginate=never restore @-",
    ):
        done = subprocess.run(["jj", *command.split()], capture_output=True, **options)
        assert (done.returncode, "jj op revert" in done.stderr) == (1, True)
    subprocess.run(["jj", "--quiet", "describe", "-m", "undo"], check=True, **options)
    assert repo.log("@-") == ["Mine"]
    assert subprocess.check_output(["jj", "root"], **options).strip() == str(workspace.path)


def test_agents_that_commit_at_once_leave_nothing_divergent(repo, workspaces):
    script = "for n in 1 2 3; do echo $n > own && jj commit --quiet -m $n || exit; done"
    made = [workspaces.create(f"agent{number}") for number in range(6)]
    agents = [
        subprocess.Popen(["sh", "-c", script], cwd=it.path, env=os.environ | it.env) for it in made
    ]
    assert [agent.wait() for agent in agents] == [0] * 6
    assert repo.log("divergent()", "change_id") == []
    assert sorted(repo.log("main.. ~ working_copies()")) == sorted("123" * 6)
    assert "reconcile" not in repo.jj("operation", "log")


def test_an_agents_commit_leaves_out_links_and_what_setup_made(repo):
    write(repo.path, {"node_modules/package": ""})
    workspace = repo.open(setup="touch 'by \"setup\"'").create("job", symlink=["node_modules"])
    commit(workspace.path, {"own": ""})
    assert jj(workspace.path, "diff", "--summary", "-r", "@-") == "A own"


def test_a_workspace_inside_the_checkout_is_seen_by_neither_jj_nor_git(repo):
    repo.open(root="agents [1]").create("job")
    assert (repo.jj("diff", "--summary"), repo.git("status", "--porcelain")) == ("", "")


def test_a_chosen_branch_that_git_would_refuse_gets_no_other_name(workspaces):
    with pytest.raises(UsageError, match="does not allow"):
        workspaces.create("job", branch="a..b")


def test_a_chosen_branch_is_made_anew_in_an_outage(repo, workspaces, caplog):
    repo.jj("git", "remote", "set-url", "origin", "http://127.0.0.1:1/repo.git")
    assert workspaces.create(branch="login", base="head").branch == "login"
    assert "made anew" in caplog.text


def test_one_branch_serves_one_workspace(workspaces):
    workspaces.create("one", branch="login")
    with pytest.raises(NameTaken, match="checked out"):
        workspaces.create("other", branch="login")


def test_a_users_bookmark_gets_the_commits_at_the_removal(repo, workspaces):
    repo.jj("bookmark", "create", "login", "-r", "@-")
    commit(repo.path, {"mine": ""})
    commit(workspaces.create(branch="login").path, {"own": ""}, "Own")
    workspaces.remove("login")
    assert repo.log("login") == ["Own"]


def test_the_main_checkouts_bookmarks_count_as_checked_out(repo, workspaces):
    commit(repo.path, {"mine": ""})
    repo.jj("bookmark", "create", "login", "-r", "@-")
    for branch in ("login", "main"):
        with pytest.raises(NameTaken, match="checked out"):
            workspaces.create(branch=branch)
    repo.jj("bookmark", "forget", "main")
    repo.jj("config", "unset", "--repo", 'revset-aliases."trunk()"')
    with pytest.raises(NameTaken, match="checked out"):
        workspaces.create(branch="main")


def test_a_removal_moves_no_bookmark_that_the_user_has_gone_to(repo, workspaces):
    commit(repo.path, {"mine": ""}, "Mine")
    repo.jj("bookmark", "create", "login", "-r", "@-")
    repo.jj("new", "main")
    workspace = workspaces.create(branch="login")
    commit(workspace.path, {"own": ""}, "Own")
    repo.jj("new", "login")
    workspaces.remove(workspace)
    assert (repo.log("login"), repo.log(f"login-{workspace.id}")) == (["Mine"], ["Own"])


def test_workspaces_follow_a_move(repo, workspaces, tmp_path):
    commit(workspaces.create("job").path, {"own": ""}, "Own")
    (moved := tmp_path / "moved").mkdir()
    for name in ("repo", "repo.worktrees"):
        shutil.move(tmp_path / name, moved)
    workspaces = Workspaces(moved / "repo", background=False)
    assert log(workspaces.get("job").path, "@-") == ["Own"]
    assert workspaces.merge("job", remove=True).files == ["own"]
