from pathlib import Path

import pytest

from support.hg import HgCheckout, commit, configure, hg, topics
from support.shell import write
from workpen import CommandFailed, ConfigError, Refused

LOG = ("log", "-T", "{desc}:{branch}:{phase}:{get(extras, 'topic')} ")
TOPIC_SERVER = "[phases]\npublish = false\n[experimental]\ntopic.publish-bare-branch = true"


@pytest.fixture
def workspaces(repo):
    return repo.open(hg={"publish_as": "bookmark"})


@pytest.fixture
def workspace(workspaces):
    return workspaces.create("agent")


@pytest.fixture(params=["topic", "branch"])
def kind(request, repo, home):
    if request.param == "topic":
        with (home / ".hgrc").open("a") as hgrc:
            hgrc.write(topics())
        configure(Path(repo.url), TOPIC_SERVER)
    return request.param


def test_nobody_meets_what_is_published(repo, kind, tmp_path):
    hg(tmp_path, "clone", repo.url, "colleague")
    commit(repo.path, {"draft": "mine\n"}, "Mine")
    workspaces = repo.open(hg={"publish_as": kind})
    workspace = workspaces.create("agent", base="head")
    commit(workspace.path, {"work": "first\n"}, "First")
    before = repo.store()
    assert f"{kind} worktree-agent" in workspaces.publish(workspace)
    write(workspace.path, {"work": "second\n"})
    workspaces.publish(workspace, message="Second")
    workspaces.publish(workspace)
    assert hg(repo.url, "log", "-T", "{desc} ") == "Second First Mine Begin"
    assert repo.published(workspace, "work") == "second\n"
    assert (repo.store(), workspaces.status(workspace).holds_work) == (before, False)

    hg(tmp_path / "colleague", "pull", "--update")
    hg(tmp_path, "clone", repo.url, "new")
    for folder in (tmp_path / "colleague", tmp_path / "new", workspaces.create("later").path):
        assert hg(folder, "log", "-r", ".", "-T", "{desc}") == "Begin"
    repo.hg("push")

    workspaces.merge(workspace)
    repo.hg("push")
    hg(tmp_path / "colleague", "pull", "--update")
    assert hg(tmp_path / "colleague", *LOG, "-r", ".") == "Second:default:public:"


def test_published_work_is_never_replaced(repo, kind):
    workspaces = repo.open(hg={"publish_as": kind})
    workspace = workspaces.create("agent")
    assert "nothing to publish" in workspaces.publish(workspace)
    commit(workspace.path, {"work": "work\n"}, "First")
    workspaces.publish(workspace)
    hg(workspace.path, "commit", "--amend", "-m", "Amended")
    with pytest.raises(Refused, match="other commits"):
        workspaces.publish(workspace)
    assert hg(repo.url, "log", "-T", "{desc} ") == "First Begin"


def test_work_that_has_merged_the_teams_is_published(repo, kind):
    workspaces = repo.open(hg={"publish_as": kind})
    workspace = workspaces.create("agent")
    commit(workspace.path, {"work": "work\n"})
    workspaces.publish(workspace)
    newer = repo.advance({"README": "newer\n"})
    hg(workspace.path, "pull")
    hg(workspace.path, "merge", newer)
    hg(workspace.path, "commit", "-m", "Merge")
    workspaces.publish(workspace)
    assert repo.published(workspace, "README") == "newer\n"
    assert repo.published(workspace, "work") == "work\n"
    assert workspaces.create("later").base == newer


def test_the_server_is_asked_about_topics_with_the_repositorys_login(tmp_path, hg_server):
    url = hg_server.create_repository()
    repo = HgCheckout.make(tmp_path, hg_server.with_credentials(url))
    login = f"a.prefix = {url}\na.username = {hg_server.user}\na.password = {hg_server.password}"
    configure(repo.path, f"[paths]\ndefault = {url}\n[auth]\n{login}\n{topics()}")
    with pytest.raises(Refused, match="the server lacks"):
        repo.open().publish(repo.open().create("agent"))


@pytest.mark.parametrize("lacking", ["user", "server", "drafts"])
def test_without_topics_the_refusal_names_the_setting(repo, lacking):
    if lacking != "user":
        configure(repo.path, topics())
    if lacking != "server":
        configure(Path(repo.url), topics())
    if lacking != "drafts":
        configure(Path(repo.url), TOPIC_SERVER)
    workspaces = repo.open()
    workspace = workspaces.create("agent")
    write(workspace.path, {"work": "work\n"})
    with pytest.raises(Refused, match=r'(?s)publish_as = "branch".*publish_as = "bookmark"'):
        workspaces.publish(workspace, message="Work")
    assert hg(repo.url, "log", "-T", "{rev}") == "0"
    assert hg(workspace.path, "status") == "? work"


def test_an_unknown_way_to_publish_is_an_error(repo, workspace):
    with pytest.raises(ConfigError, match="topic, branch or bookmark"):
        repo.open(hg={"publish_as": "tag"}).publish(workspace)


def test_the_users_secret_commit_is_not_published(repo, workspaces):
    write(repo.path, {"private": "mine\n"})
    repo.hg("commit", "--secret", "-Am", "Private")
    workspace = workspaces.create("agent", base="head")
    with pytest.raises(Refused, match="hg phase --draft"):
        workspaces.publish(workspace)
    repo.hg("phase", "--draft", ".")
    workspaces.publish(workspace)


def test_a_push_hook_sees_all_the_files(repo, workspaces, workspace):
    commit(workspace.path, {"work": "work\n"})
    configure(repo.path, "[hooks]\npre-push = test ! -e src/app.txt")
    with pytest.raises(CommandFailed, match="hook"):
        workspaces.publish(workspace)


def test_publish_moves_no_other_bookmark(repo, workspaces):
    hg(repo.url, "bookmark", "--inactive", "@")
    repo.hg("bookmark", "@")
    commit(repo.path, {"theirs": "not ready\n"})
    workspace = workspaces.create("agent", base="head")
    commit(workspace.path, {"work": "work\n"})
    workspaces.publish(workspace)
    workspaces.publish(workspace)
    assert hg(repo.url, "bookmarks", "-T", "{bookmark}={rev} ") == "@=0 worktree-agent=2"
    assert repo.leftovers() == ["@"]


def test_publish_never_takes_a_bookmark_back(repo, workspaces, workspace):
    commit(workspace.path, {"work": "work\n"})
    workspaces.publish(workspace)
    theirs = repo.advance({"review": "fix\n"})
    hg(repo.url, "bookmark", "--force", "--rev", theirs, workspace.branch)
    with pytest.raises(Refused, match="other commits"):
        workspaces.publish(workspace)


def test_a_rejected_publish_leaves_the_commits_secret(repo, workspaces, workspace):
    configure(repo.path.with_name("remote"), "[hooks]\nprechangegroup = false")
    commit(workspace.path, {"work": "work\n"})
    with pytest.raises(CommandFailed, match="hook"):
        workspaces.publish(workspace)
    assert hg(workspace.path, "log", "-r", ".", "-T", "{phase}") == "secret"
    assert workspaces.status(workspace).holds_work


def test_a_bookmark_never_creates_a_named_branch(workspaces, workspace):
    hg(workspace.path, "branch", "feature")
    commit(workspace.path, {"work": "work\n"})
    with pytest.raises(Refused, match='publish_as = "branch"'):
        workspaces.publish(workspace)


def test_publish_warns_that_clones_may_start_from_a_bookmark(workspaces, workspace, caplog):
    commit(workspace.path, {"work": "work\n"})
    workspaces.publish(workspace)
    assert "new clones may start from worktree-agent" in caplog.text


def test_a_branch_gets_renames_modes_binaries_and_messages_unchanged(repo):
    workspaces = repo.open(**repo.publishing)
    workspace = workspaces.create("agent")
    hg(workspace.path, "move", "README", "READ ME")
    (workspace.path / "dos.txt").write_bytes(b"one\r\ntwo \xff\r\nFrom here")
    (workspace.path / "image").write_bytes(bytes(range(256)))
    (workspace.path / "empty").touch(0o755)
    (workspace.path / "link").symlink_to("image")
    hg(workspace.path, "commit", "-Am", "Né\n\n---\ndiff a b\n# HG changeset patch", "-u", "Zoë")
    workspaces.publish(workspace)
    shown = ("log", "-r", "tip", "-T", "{user} {date} {desc} {file_copies} {manifest % '{node}'}")
    assert hg(repo.url, *shown) == hg(workspace.path, *shown)


def test_a_slow_hook_on_the_server_is_no_outage(repo, workspace):
    configure(Path(repo.url), "[hooks]\npretxnchangegroup = sleep 3")
    commit(workspace.path, {"work": "work\n"})
    repo.open(**repo.publishing, timeout="2s").publish(workspace)
    assert repo.published(workspace, "work") == "work\n"


def test_a_push_that_arrives_and_then_fails_has_succeeded(repo, kind):
    configure(Path(repo.url), "[hooks]\nchangegroup = kill -9 $PPID")
    workspaces = repo.open(hg={"publish_as": kind})
    workspace = workspaces.create("agent")
    commit(workspace.path, {"work": "work\n"})
    published = workspaces.publish(workspace)
    assert published.revision == hg(repo.url, "log", "-r", "tip", "-T", "{node}")
    assert not workspaces.status(workspace).holds_work


def test_a_merge_that_kept_the_agents_side_is_published(repo, kind):
    workspaces = repo.open(hg={"publish_as": kind})
    workspace = workspaces.create("agent")
    commit(workspace.path, {"README": "the agent's\n"})
    repo.advance({"README": "a colleague's\n", "other": "new\n"})
    workspaces.sync(workspace, onto="fresh", leave_conflicts=True)
    write(workspace.path, {"README": "the agent's\n"})
    repo.resolve(workspace)
    workspaces.publish(workspace)
    assert repo.published(workspace, "README") == "the agent's\n"


@pytest.mark.parametrize("command", ["bookmark", "branch"])
def test_the_agents_own_branch_is_followed(repo, command):
    workspaces = repo.open(**repo.publishing)
    job = workspaces.create("job")
    hg(job.path, command, "fix-real")
    repo.commit(job, {"own": "x"})
    assert workspaces.status(job).branch == "fix-real"
    assert workspaces.publish(job).branch == "fix-real"
    assert workspaces.status(job).state == "published"


def test_a_named_branch_of_the_teams_is_no_place_to_publish_unless_chosen(repo):
    workspaces = repo.open(**repo.publishing)
    hg(repo.path, "branch", "stable")
    commit(repo.path, {"released": "x"})
    hg(repo.path, "push", "--new-branch")
    hg(repo.path, "update", "default")
    for options, branch in (({"base": "stable"}, "worktree-job"), ({"branch": "stable"}, "stable")):
        job = workspaces.create("job", **options)
        repo.commit(job, {"own": "x"})
        assert workspaces.publish(job).branch == branch
        workspaces.remove(job)


def test_more_work_merges_after_a_colleague_has_merged_the_published_branch(repo):
    workspaces = repo.open(**repo.publishing)
    job = workspaces.create("job")
    repo.commit(job, {"README": "first\n"})
    workspaces.publish(job)
    hg(repo.path, "pull")
    hg(repo.path, "merge", "worktree-job")
    hg(repo.path, "commit", "-m", "Merge")
    assert workspaces.status(job).landed
    repo.commit(job, {"README": "second\n"})
    assert workspaces.merge(job).files == ["README"]
    assert (repo.path / "README").read_text() == "second\n"
