"""Worktrees that `git worktree add` has made."""

import json

import pytest

from support.git import commit, git
from support.shell import cli, write
from workpen import UsageError, WouldLoseWork

PLACES = {
    "by hand": ("feature", "feature", ["-b", "feature"]),
    "Claude Code": ("repo/.claude/worktrees/fix", "fix", ["-b", "worktree-fix"]),
    "Codex": ("home/.codex/worktrees/a1b2/repo", "a1b2", ["--detach"]),
    "Cursor": ("home/.cursor/worktrees/repo/né w", "n-w", ["-b", "feat-1"]),
}


def add(repo, path, *options):
    repo.git("worktree", "add", "-q", *options, path)
    commit(path, {"committed": "x"})
    write(path, {"README": "edited\n", "notes.db": "ignored"})
    return path


@pytest.mark.parametrize("tool", PLACES)
def test_it_gets_status_ports_undo_and_merge(repo, workspaces, tmp_path, tool):
    place, name, options = PLACES[tool]
    path = add(repo, tmp_path / place, *options)
    before = repo.files(path), git(path, "status", "--branch", "--porcelain")
    assert "adopt --all" in cli(repo.path, "list").stderr
    for _ in range(2):  # as a setup script would, each time
        (adopted,) = json.loads(cli(path / "src", "adopt", ".", "--json").stdout)
    assert (adopted["name"], adopted["path"]) == (name, str(path))
    assert adopted["env"]["WORKPEN_PORT"]
    assert cli(repo.path, "list").stderr == ""
    assert [it.path for it in workspaces.diff(name).files] == ["README", "committed"]

    with pytest.raises(WouldLoseWork):
        workspaces.remove(name)
    workspaces.remove(name, force=True)
    repo.git("gc", "-q", "--prune=now")
    workspaces.restore(name)
    assert (repo.files(path), git(path, "status", "--branch", "--porcelain")) == before

    published = workspaces.publish(name, message="Share")
    assert published.branch == (options[1] if options[1:] else f"worktree-{name}")
    assert workspaces.merge(name, remove=True).error is None
    assert ((repo.path / "committed").exists(), path.exists()) == (True, False)
    assert set(repo.git("branch", "--format=%(refname:short)").split()) == {"main", *options[1:]}
    assert not (path.parent / ".workpen").exists()


def test_a_later_worktree_of_the_same_name_is_not_taken_for_it(repo, workspaces, tmp_path):
    first = workspaces.adopt(add(repo, tmp_path / "one/fix", "-b", "first"))
    workspaces.remove(first, force=True)
    second = add(repo, tmp_path / "two/fix", "-b", "second")
    workspaces.restore(first)
    assert workspaces.adoptable() == [second]
    assert workspaces.adopt(second).name == "fix-2"
    branches = [git(path, "branch", "--show-current") for path in (first.path, second)]
    assert branches == ["first", "second"]
    assert not workspaces.doctor()["problems"]


def test_what_is_no_worktree_is_refused(repo, workspaces, tmp_path):
    for path in (repo.path, repo.path / "src", tmp_path):
        with pytest.raises(UsageError, match="no linked worktree"):
            workspaces.adopt(path)
    cli(repo.path, "adopt", expect=2)
    cli(repo.path, "adopt", "absent", expect=2)


def test_one_inside_another(repo, workspaces, tmp_path):
    outer = tmp_path / "outer"
    repo.git("worktree", "add", "-q", outer)
    inner = add(repo, outer / "build/inner")
    cli(repo.path, "adopt", "--all")
    assert workspaces.around(inner).name == "inner"
    with pytest.raises(WouldLoseWork, match="inner"):
        workspaces.remove("outer")
    assert list((outer / "build").iterdir()) == [inner]
