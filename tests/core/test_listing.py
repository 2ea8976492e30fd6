"""What `list`, `status` and `diff` show, and the ways to name a workspace."""

import json
import os
import shutil
import time

import click
import pytest

from support.git import GitCheckout, commit
from support.needs import require_program
from support.shell import WORKPEN, cli, sh, write
from support.terminal import on_terminal, screen
from workpen.delivery import outlook
from workpen.testing.checkout import readme_with

LINK = "https://forge.example.invalid/team/shop/pull/12"


def listed(folder, *options):
    return json.loads(cli(folder, "list", "--json", *options).stdout)


def offer_link(repo, link):
    hook = repo.path / repo.git("remote", "get-url", "origin") / "hooks/post-receive"
    hook.write_text(f"#!/bin/sh\necho 'Visit {link}'\n")
    hook.chmod(0o755)


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_list_fits_and_loses_nothing_that_needs_the_user(repo, workspaces, columns):
    offer_link(repo, LINK)
    write(workspaces.create("clash", task="Rewrite " * 20).path, {"src/app.txt": "mine\nmore\n"})
    workspaces.create("held", owner_pid=os.getpid(), owner_name="teammate 花子")
    sent = workspaces.create("sent", branch="fix/the-login-form")
    commit(sent.path, {"one": "1\n"})
    workspaces.publish(sent)
    commit(repo.path, {"src/app.txt": "theirs\n"})

    shown = click.unstyle(on_terminal(repo.path, "list", COLUMNS=str(columns)))
    facts = ("+2 -1", "conflicts in src/app.txt", "teammate 花子", "fix/the-login-form", LINK)
    assert [
        it for it in (*facts, "Rewrite", "published") if it not in " ".join(shown.split())
    ] == []
    assert [it for it in shown.splitlines() if len(it) > columns and it.strip() != LINK] == []
    assert "\x1b" not in on_terminal(repo.path, "list", NO_COLOR="1")


def test_the_fields_in_a_pipe_keep_their_places(repo, workspaces):
    job = workspaces.create("job", task="Mend it")
    write(job.path, {"new": "x"})
    *first, age, base, branch, task = cli(repo.path, "list").stdout.rstrip("\n").split("\t")
    assert (first, age[-1]) == (["job", "has work", "1 file"], "s")
    assert (base, branch, task) == (job.base[:10], job.branch, "Mend it")


def test_lines_are_those_of_gits_own_diff(repo, workspaces):
    commit(repo.path, {"long": "".join(f"{n}\n" for n in range(50)), "gone": "1\n2\n"})
    job = workspaces.create("job", base="head")
    commit(job.path, {"src/app.txt": "one\ntwo\n"})
    (job.path / "long").rename(job.path / "moved")
    (job.path / "gone").unlink()
    write(job.path, {"new/*": "a\nb\nc", "binary": "\0\n", "src/app.txt": "one\n", "-x": "1\n"})
    counted = workspaces.status(job, count_lines=True).lines
    many = {f"many/{n}": "x\n" for n in range(300)}
    write(job.path, many)
    more = workspaces.status(job, count_lines=True).lines
    assert more == (counted.added + len(many), counted.removed)
    sh("git", "add", "--all", cwd=job.path)
    summed = sh("git", "diff", "--cached", "--shortstat", "-M", job.base, cwd=job.path)
    assert f"{more.added} insertions(+), {more.removed} deletions(-)" in summed


def test_what_list_remembers_follows_each_change(repo, workspaces, monkeypatch, caplog):
    monkeypatch.setattr(outlook, "SETTLING", -1)
    caplog.set_level("DEBUG", "workpen")
    job, seen = workspaces.create("job"), []
    for step in (
        lambda: write(job.path, readme_with({1: "agent"})),
        lambda: write(job.path, readme_with({1: "agent", 2: "agent"})),
        lambda: write(repo.path, readme_with({15: "user"})),
        lambda: repo.git("commit", "-qam", "Apart"),
        lambda: repo.git("mv", "README", "docs/MOVED"),
        lambda: repo.git("commit", "-qm", "Move"),
        lambda: (repo.path / "docs/MOVED").write_text("edited\n"),
        lambda: repo.git("commit", "-qam", "Clash"),
        lambda: commit(job.path, {"new": "1\n"}),
        lambda: repo.git("reset", "-q", "--hard", job.base),
        lambda: (job.path / "README").unlink(),
    ):
        step()
        seen.append(workspaces.status(job, count_lines=True))
        assert workspaces.survey(count_lines=True)[job] == seen[-1]
        caplog.clear()
        assert workspaces.survey(count_lines=True)[job] == seen[-1]
        assert "diff-index" not in caplog.text
        assert len(seen) == 1 or seen[-1] != seen[-2]


def test_last_activity_follows_the_work(repo, workspaces):
    job = workspaces.create("job")
    commit(job.path, {"src/new": "x"})
    for file in (job.home / "record.json", job.path / "src/new"):
        os.utime(file, (1e9, 1e9))
    assert listed(repo.path)[0]["active"] == 1e9
    os.utime(job.path / "src/new", (2e8 + 1e9,) * 2)
    assert listed(repo.path)[0]["active"] == 2e8 + 1e9
    (job.path / "README").unlink()
    assert job.created - 1 < listed(repo.path)[0]["active"] <= time.time()


def test_only_a_request_is_remembered_and_only_for_its_branch(repo, workspaces):
    job = workspaces.create("job")

    def publish(link):
        offer_link(repo, link)
        commit(job.path, {"one": os.urandom(4).hex()})
        workspaces.publish(job)
        return workspaces.status(job).request

    assert publish("https://forge.example.invalid/team/shop/pull/new/job") is None
    assert publish(LINK) == publish("") == LINK
    workspaces.remove(job, force=True)
    assert workspaces.status(workspaces.restore(job)).request == LINK
    sh("git", "switch", "-qc", "other", cwd=job.path)
    assert publish("") is None


def test_list_all_covers_every_repository_with_its_disk(repo, workspaces, tmp_path):
    others = {}
    for name in ("spare", "deleted", "broken"):
        (tmp_path / name).mkdir()
        others[name] = GitCheckout.make(tmp_path / name)
        others[name].open().warm()
    shutil.rmtree(tmp_path / "deleted")
    job, old = workspaces.create("job"), workspaces.create("old")
    write(job.path, {"large": "x" * 3_000_000})
    os.link(job.path / "large", job.path / "same")
    write(old.path, {"large": "x" * 2_000_000})
    workspaces.remove(old, force=True)

    def du(*folders):
        return int(sh("du", "-scB1", *folders).splitlines()[-1].split()[0])

    found = {it["source"]: it for it in listed(tmp_path, "--all")}
    assert set(found) == {str(it.path) for it in (repo, others["spare"], others["broken"])}
    assert found[str(repo.path)]["workspaces"] == listed(repo.path)
    sizes, trash = found[str(repo.path)]["disk"], du(*repo.path.glob(".git/workpen/trash/*"))
    assert sizes["workspaces"] == pytest.approx(du(job.path, job.home), rel=0.02)
    assert (sizes["spares"], sizes["trash"]) == (0, pytest.approx(trash, rel=0.02))
    spare = others["spare"].path
    assert 0 < found[str(spare)]["disk"]["spares"] <= du(spare / ".git/workpen/spares")

    write(others["broken"].path, {".workpen.toml": "not toml"})
    done = cli(tmp_path, "list", "--all", expect=1)
    assert done.stdout.split("\t")[:3] == [str(repo.path), "job", "has work"]
    assert f"{others['broken'].path} is left out" in done.stderr
    assert "on disk: workspaces 3." in on_terminal(tmp_path, "list", "--all")


def test_a_moved_repository_is_listed_once_it_is_used(repo, workspaces, tmp_path):
    workspaces.warm()
    moved = repo.path.rename(tmp_path / "moved")
    assert listed(tmp_path, "--all") == []
    cli(moved, "create", "job")
    assert [it["source"] for it in listed(tmp_path, "--all")] == [str(moved)]


def test_a_name_may_be_left_out_or_be_a_path(repo, workspaces, tmp_path):
    job, other = workspaces.create("job"), workspaces.create("other")
    for folder, *word in (
        [job.path / "src"],
        [job.path / "src", "."],
        [other.path, "../job/src"],
        [tmp_path, job.path],
        [job.path.parent, "job"],
    ):
        assert cli(folder, "path", *word).stdout == f"{job.path}\n"
    assert cli(job.path / "src", "status").stdout.startswith("job: disposable")
    assert cli(tmp_path, "run", job.path, "--", "pwd").stdout == f"{job.path}\n"
    commit(job.path, {"new": "x\n"})
    assert "+x" in cli(job.path, "diff", "--against", "../other").stdout
    cli(job.path, "merge", "--into", other.path)
    assert ((other.path / "new").exists(), (repo.path / "new").exists()) == (True, False)
    cli(job.path, "remove", "--force")
    assert cli(workspaces.trash()[0].files, "restore").stdout == f"{job.path}\n"
    for command in ("path", "status", "remove", "restore"):
        assert "NAME" in cli(repo.path, command, expect=2).stderr
    assert "in no workspace" in cli(repo.path, "status", "./src", expect=2).stderr


def test_a_word_never_removes_the_wrong_workspace(repo, workspaces, tmp_path):
    (tmp_path / "second").mkdir()
    second = GitCheckout.make(tmp_path / "second").open()
    job, theirs, src = workspaces.create("job"), second.create("job"), workspaces.create("src")
    for word, status in (("docs", 1), ("./README", 2), ("docs/", 2), ("", 2)):
        cli(job.path, "remove", word, expect=status)
    cli(job.path, "remove", "src", theirs.path, expect=2)
    assert list(workspaces) == [job, src]
    cli(job.path, "remove", "src")
    cli(job.path, "remove", theirs.path)
    assert (list(workspaces), list(second)) == ([job], [])


def test_a_mistyped_path_is_not_the_workspace_that_one_stands_in(repo, workspaces):
    job = workspaces.create("job")
    workspaces.create("other")
    commit(job.path, {"new": "x\n"})
    for command in ("merge", "publish", "sync", "path"):
        assert "./other does not exist" in cli(job.path, command, "./other", expect=2).stderr
    assert not (repo.path / "new").exists()


def test_a_deleted_current_folder_is_named_and_stops_only_what_needs_it(workspaces, tmp_path):
    job = workspaces.create("job")
    script = 'mkdir gone && cd gone && rmdir ../gone && "$@" 2>&1; echo "status $?"'

    def said(*args):
        return sh("sh", "-c", script, "sh", WORKPEN, *args, cwd=tmp_path)

    for command in ("list", "status"):
        assert "the current folder has been deleted" in said(command)
    assert said("path", job.path).split() == [str(job.path), "status", "0"]
    assert "\tjob\t" in said("list", "--all")


def test_a_folder_that_cannot_be_read_is_not_taken_for_gone(repo, workspaces):
    job = workspaces.create("job")
    write(job.path, {"new": "x"})
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    script = '"$0" list; "$0" remove job; echo "status $?"'
    job.path.chmod(0)
    said = sh(*as_a_user, "sh", "-c", script, WORKPEN, cwd=repo.path)
    job.path.chmod(0o755)
    assert said.startswith("job\thas work\tunknown") and "status 3" in said
    assert workspaces.status(job).reasons == ["untracked files: new"]


def test_diff_has_colour_on_a_terminal_and_is_a_patch_in_a_pipe(repo, workspaces):
    job = workspaces.create("job")
    write(job.path, {"src/app.txt": "++ new\n", "picture": "\0", "odd": "\x1b[8mhidden\n"})
    shown = on_terminal(job.path, "diff")
    assert click.style("+++ new", fg="green") in shown
    assert click.style("-app", fg="red") in shown
    assert ("Binary files differ" in shown, "literal" in shown) == (True, False)
    assert "\\x1b[8mhidden" in shown
    assert "\x1b" not in on_terminal(job.path, "diff", NO_COLOR="1")
    assert "3 files changed, +2 -1" in on_terminal(job.path, "diff", "--stat")
    assert cli(job.path, "diff", "--color=always").stdout == shown.replace("\r\n", "\n")
    assert cli(job.path, "diff").stdout == str(workspaces.diff(job))


def test_diff_goes_through_the_users_pager(repo, workspaces):
    write(workspaces.create("job").path, {"long": "line\n" * 50_000})

    def shown(*options, **variables):
        return on_terminal(repo.path, "diff", "job", *options, **variables)

    assert shown(PAGER="head -1 | sed s/diff/paged/").count("paged") == 1
    assert shown(PAGER="no-such-pager").count("+line") == 50_000
    assert "paged" not in shown("--no-pager", PAGER="echo paged")
    repo.git("config", "core.pager", "echo gits")
    assert shown(PAGER="echo paged").strip() == "gits"


def test_less_is_the_default_and_ctrl_c_is_its_own(repo, workspaces, monkeypatch):
    require_program("less")
    for name in ("PAGER", "LESS"):
        monkeypatch.delenv(name, raising=False)
    write(workspaces.create("job").path, {"long": "".join(f"line {n}\n" for n in range(500))})
    script = f"trap : INT; {WORKPEN} diff job; echo ended $?; read line"
    with screen(repo.path, "sh", "-c", script) as terminal:
        terminal.wait_for("+line 3")
        assert "line 499" not in terminal.text()
        assert "ESC" not in terminal.text()
        terminal.tmux("send-keys", "C-c")
        terminal.wait_for("+line 3")
        terminal.type("qq")
        terminal.wait_for("ended 0")


def test_an_edited_included_file_is_listed_once_and_no_merge_is_advised(repo, workspaces):
    write(repo.path, {"notes.txt": "mine\n"})
    job = workspaces.create("job")
    workspaces.provide(job, ["notes.txt"])
    write(job.path, {"notes.txt": "edited\n"})
    sh("git", "add", "--force", "notes.txt", cwd=job.path)
    for said in (cli(job.path, "status").stdout, cli(job.path, "remove", expect=3).stderr):
        assert (said.count("notes.txt"), "workpen merge" in said) == (1, False)
        assert "never land" in said
    write(job.path, {"work": "x"})
    assert "workpen merge -m MESSAGE job" in cli(job.path, "status").stdout
    sh("git", "reset", "--quiet", cwd=job.path)
    repo.commit(job, {"work": "y"})
    assert "workpen merge job" in cli(job.path, "status").stdout
