"""Publishing a workspace that has no branch yet."""

import shutil
from functools import partial
from itertools import count

import pytest

from support.shell import write
from support.svn import SvnCheckout, commit, sabotage, svn
from workpen import CommandFailed, ConfigError, Refused, Workspaces
from workpen.testing import FILES
from workpen.testing.faults import interrupt


def changed(workspaces, name):
    return [change.path for change in workspaces.diff(name).files]


def revisions(checkout):
    return checkout.svn("log", "--quiet", "^/").count("\nr")


def test_without_work_the_server_gets_no_revision(repo, workspaces):
    before, workspace = revisions(repo), workspaces.create("job")
    assert "nothing to publish" in workspaces.publish(workspace, message="Nothing")
    write(workspace.path, {"README": "work\n"})
    with pytest.raises(Refused, match="-m"):
        workspaces.publish(workspace)
    workspaces.remove(workspace, force=True)
    workspaces.remove(workspaces.restore("job"), force=True)
    assert revisions(repo) == before


def test_the_whole_life_of_a_late_branch(rich):
    workspaces = rich.open()
    path = workspaces.create("job").path
    rich.advance({"src/app.txt": "the team's\n"})
    svn(path, "update")
    rich.advance({"src/deep/util.txt": "later still\n"})
    write(path, {"README": "work\n", "new/file": "new\n"})
    (path / "crlf.txt").unlink()
    svn(path, "move", "docs", "manual")
    workspaces.publish("job", message="Publish")

    workspace = workspaces.get("job")
    assert workspace.branch == "worktree-job"
    assert svn(path, "status", "--quiet", "--ignore-externals") == ""
    assert rich.published(workspace, "src/app.txt") == "the team's\n"
    assert rich.published(workspace, "src/deep/util.txt") == FILES["src/deep/util.txt"]
    work = ["README", "crlf.txt", "docs/guide.txt", "manual/guide.txt", "new/file"]
    assert changed(workspaces, "job") == work
    workspaces.remove("job")
    workspaces.restore("job")
    commit(path, {"second": "second\n"})
    assert changed(workspaces, "job") == [*work, "second"]

    rich.svn("update")
    workspaces.merge("job")
    svn(path, "merge", "--allow-mixed-revisions", "^/trunk")
    differing = rich.files(rich.path).items() ^ rich.files(path).items()
    assert {name for name, _ in differing} == {"keywords.txt"}
    svn(path, "revert", "--recursive", ".")
    assert workspaces.sweep(merged=True) == [workspace]
    assert rich.leftovers() == ["worktree-job/"]


@pytest.mark.parametrize("sparse", [[], ["src"]])
def test_mixed_revisions_are_copied_without_what_setup_changed(repo, sparse):
    repo.advance({"docs/guide.txt": "not updated to\n"})
    commit(repo.path, {"src/app.txt": "mine\n"})
    workspaces = repo.open(setup="echo secret > README")
    path = workspaces.create("job", base="head", sparse=sparse).path
    write(path, {"src/new": "new\n"})
    files = repo.files(path)
    workspaces.publish("job", message="Publish")
    assert repo.files(path) == files
    expected = FILES | {"src/app.txt": "mine\n", "src/new": "new\n"}
    assert {name: repo.published(workspaces.get("job"), name) for name in expected} == expected
    assert changed(workspaces, "job") == ["src/new"]


def test_a_lock_on_the_trunk_does_not_outlive_a_published_workspace(repo, workspaces):
    path = workspaces.create("job").path
    svn(path, "lock", "README")
    write(path, {"README": "work\n"})
    workspaces.publish("job", message="Publish")
    workspaces.remove("job", force=True)
    assert repo.leftovers() == ["worktree-job/"]


def test_an_earlier_branch_of_the_same_name_is_left_alone(repo, workspaces):
    published = []
    for text in ("first\n", "second\n"):
        write(workspaces.create("job").path, {"README": text})
        workspaces.publish("job", message="Publish")
        published.append(workspaces.get("job"))
        workspaces.remove("job")
    assert published[1].branch == f"worktree-job-{published[1].id}"
    assert [repo.published(it, "README") for it in published] == ["first\n", "second\n"]


@pytest.mark.parametrize("refused", ["Create", "Publish"])
def test_a_hook_that_refuses_leaves_the_work_and_in_the_end_no_branch(
    repo, workspaces, tmp_path, refused
):
    hook = f'#!/bin/sh\nPATH=/usr/bin:/bin:$PATH\n! svnlook log -t "$2" "$1" | grep {refused}\n'
    write(tmp_path, {"remote.svn/hooks/pre-commit": hook})
    (tmp_path / "remote.svn/hooks/pre-commit").chmod(0o755)
    write(workspaces.create("job").path, {"README": "work\n"})
    with pytest.raises(CommandFailed, match="hook"):
        workspaces.publish("job", message="Publish")
    assert workspaces.status("job").reasons == ["changed files: README"]
    workspaces.merge("job")
    workspaces.remove("job")
    assert ((repo.path / "README").read_text(), repo.leftovers()) == ("work\n", [])


def test_a_checkout_of_the_whole_repository_has_no_place_for_a_branch(tmp_path):
    repo = SvnCheckout.make(tmp_path)
    svn(tmp_path, "checkout", repo.url, "whole")
    workspaces = Workspaces(tmp_path / "whole")
    write(workspaces.create("job").path, {"trunk/README": "work\n"})
    with pytest.raises(ConfigError, match="workpen merge"):
        workspaces.publish("job", message="Publish")
    assert repo.leftovers() == []


@pytest.mark.parametrize("fault", ["kill", "ctrl-c", "full disk"])
@pytest.mark.parametrize("then", ["publish", "remove"])
def test_a_fault_in_publish_loses_nothing(repo, workspaces, fault, then):
    for step in count():
        name = f"job{step}"
        path = workspaces.create(name).path
        write(path, {"README": "work\n", "new": "new\n"})
        (path / "src/app.txt").unlink()
        files = repo.files(path)
        publish = partial(workspaces.publish, name, message="Publish")
        was_interrupted = interrupt(publish, step, fault)
        assert changed(workspaces, name) == ["README", "new", "src/app.txt"], step
        if then == "remove":
            is_published = not workspaces.status(name).holds_work
            workspaces.remove(name, force=True)
            assert (f"worktree-{name}/" in repo.leftovers()) == is_published, step
            workspaces.restore(name)
        publish()
        assert repo.files(path) == files, step
        assert changed(workspaces, name) == ["README", "new", "src/app.txt"], step
        assert repo.published(workspaces.get(name), "README") == "work\n", step
        workspaces.remove(name)
        assert len(repo.leftovers()) == step + 1, step
        if not was_interrupted:
            assert step > 10
            break
    assert repo.svn("cat", "^/trunk/README") + "\n" == FILES["README"]


def test_a_slow_hook_is_no_outage(repo, tmp_path):
    write(tmp_path, {"remote.svn/hooks/pre-commit": "#!/bin/sh\n/bin/sleep 2\n"})
    (tmp_path / "remote.svn/hooks/pre-commit").chmod(0o755)
    workspaces = repo.open(timeout="1s")
    write(workspaces.create("job").path, {"README": "work\n"})
    workspaces.publish("job", message="Publish")
    assert repo.published(workspaces.get("job"), "README") == "work\n"


def test_a_commit_whose_answer_is_lost_is_found(repo, tmp_path, monkeypatch):
    workspaces = repo.open(svn_server_branch=True)
    path = workspaces.create("job").path
    write(path, {"README": "work\n", "new/file": "new\n"})
    svn(path, "move", "docs", "manual")
    files = repo.files(path)
    elsewhere = f'cp -a . {tmp_path}/twin; cd {tmp_path}/twin; {shutil.which("svn")} "$@"'
    sabotage(
        tmp_path, monkeypatch, "commit", f"{elsewhere}; echo 'svn: E210002: closed' >&2; exit 1"
    )
    assert workspaces.publish("job", message="Publish").revision == "4"
    assert (repo.files(path), svn(path, "status")) == (files, "")
