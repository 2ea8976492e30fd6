"""The delivery commands, whatever the backend: their output, their exit status and `check`."""

import asyncio
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.git import commit
from support.mounts import with_mounts
from support.shell import WORKPEN, cli, sh, write
from workpen import CheckFailed, Conflict, aio
from workpen.testing.checkout import readme_with


@pytest.fixture
def three(workspaces):
    for name, line in (("a", 2), ("b", 2), ("c", 19)):
        write(workspaces.create(name).path, readme_with({line: name}))


def test_several_merges_end_with_a_table(repo, workspaces, three):
    assert cli(repo.path, "conflicts").stdout == "a\tb\tREADME\n"
    done = cli(repo.path, "merge", "a", "b", "nobody", "c", "-m", "Land", "--remove", expect=3)
    assert [row.split("\t")[:2] for row in done.stdout.splitlines()] == [
        ["a", "merged"],
        ["b", "conflict"],
        ["nobody", "failed"],
        ["c", "merged"],
    ]
    assert "merged a into main" in done.stderr
    assert "1 conflict, 3 behind" in cli(repo.path, "list").stdout
    (listed,) = json.loads(cli(repo.path, "list", "--json").stdout)
    assert (listed["name"], listed["behind"], listed["conflicts"]) == ("b", 3, ["README"])
    clashes = json.loads(cli(repo.path, "conflicts", "--json").stdout)
    assert clashes == [{"name": "b", "with": None, "files": ["README"]}]
    cli(repo.path, "merge", "nobody", "!", expect=1)
    cli(repo.path, "merge", "b", "--squash", "--rebase", expect=2)


def test_json(repo, three):
    env = os.environ | {"WORKPEN_CHECK": "echo out; echo err >&2; ! grep -qx c README"}
    done = cli(repo.path, "merge", "a", "c", "-m", "Land", "--json", env=env, expect=1)
    merged, failed = json.loads(done.stdout)
    head = repo.git("rev-parse", "HEAD")
    facts = [merged[key] for key in ("name", "outcome", "into", "revision", "files")]
    assert facts == ["a", "merged", "main", head, ["README"]]
    assert (failed["outcome"], failed["output"]) == ("failed", "out\nerr\n")
    checked = json.loads(cli(repo.path, "check", "c", "--json", env=env, expect=1).stdout)
    assert (checked["passed"], checked["output"]) == (False, "out\nerr\n")
    synced = json.loads(cli(repo.path, "sync", "--all", "--json", expect=3).stdout)
    assert [it["outcome"] for it in synced] == ["nothing", "conflict", "synced"]
    published = json.loads(cli(repo.path, "publish", "a", "--json").stdout)
    assert [published[key] for key in ("branch", "revision", "url")] == ["worktree-a", head, None]


def test_inside_a_workspace_the_name_may_be_left_out(repo, workspaces):
    job = workspaces.create("job")
    write(job.path, {"src/app.txt": "x\n", "src/*": "x\n", "README": "x\n"})
    assert cli(job.path / "src", "diff", "--stat", "--", "*").stdout == "src/*\t+1 -0\n"
    assert cli(repo.path / "src", "diff", "job", "--stat", "--", "../README").stdout[:6] == "README"
    assert "inside the checkout" in cli(job.path, "diff", "--", "..", expect=2).stderr
    assert "NAME" in cli(repo.path, "diff", expect=2).stderr
    cli(job.path, "merge", "-m", "Land")
    assert (repo.path / "README").read_text() == "x\n"


def test_an_agent_may_sync_its_own_workspace_but_nobody_else_may(repo, workspaces):
    job = workspaces.create("job")
    commit(repo.path, {"new": "x"})
    script = f"sleep 60 & echo; read go; {WORKPEN} sync | cat; kill $!"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", script], cwd=job.path, **pipes) as agent:
        agent.stdout.readline()
        for folder in (repo.path, job.path):
            assert "in use by" in cli(folder, "sync", "job", expect=3).stderr
    assert (job.path / "new").exists()


def test_merges_at_the_same_time_are_each_checked_on_the_last(repo):
    workspaces = repo.open(check='test "$(ls new-* | wc -l)" -le 2')
    for name in "abcd":
        write(workspaces.create(name).path, {f"new-{name}": "x"})
    with ThreadPoolExecutor() as pool:
        done = pool.map(lambda name: workspaces.merge_each([name], message=name)[0], "abcd")
    assert sorted(it.outcome for it in done) == ["failed", "failed", "merged", "merged"]


def test_asyncio_has_it_all(repo, three):
    async def main():
        workspaces = aio.Workspaces(repo.path, check="true")
        assert await workspaces.conflicts() == [("a", "b", ["README"])]
        assert (await workspaces.check("a")).passed
        merged = await workspaces.merge("a", message="Land")
        assert (await workspaces.sync("c")).outcome == "synced"
        with pytest.raises(Conflict):
            await workspaces.sync("b")
        return merged

    merged = asyncio.run(main())
    assert str(merged) == f"merged a into main as {repo.git('rev-parse', 'HEAD')[:12]}"
    assert pickle.loads(pickle.dumps(merged)).as_json() == merged.as_json()


def test_a_read_only_folder_takes_nothing(repo, workspaces):
    job = workspaces.create("job")
    write(job.path, {"README": "x"})
    (job.path / "src/deep/util.txt").unlink()
    mount = f"mount --bind -o ro {repo.path}/src/deep {repo.path}/src/deep"
    before = repo.state()
    said = with_mounts(mount, "workpen merge job -m Land 2>&1 || true", cwd=repo.path)
    assert ("is not writable" in said, repo.state()) == (True, before)


def test_a_full_disk_takes_all_or_nothing(tmp_path):
    """With more and more room, so that the disk fills in each phase of the merge."""
    script = """
        git init -q disk/repo; cd disk/repo; echo old > f0; git add .; git commit -qm Begin
        job=$(workpen create job); for n in 0 1 2 3; do yes $n | head -c 100000 > $job/f$n; done
        git -C $job add .; git -C $job commit -qm Work
        for room in $(seq 0 60 1200); do
            cat /dev/zero > ../fill || truncate -s -${room}K ../fill
            workpen merge job && break
            test "$(git --no-optional-locks status --porcelain; cat f*)" = old
            echo refused
        done
        rm ../fill; git status --porcelain; cat f? | wc -c
    """
    (tmp_path / "disk").mkdir()
    said = with_mounts(
        f"mount -t tmpfs -o size=4m tmpfs {tmp_path}/disk", script.strip(), cwd=tmp_path
    ).split()
    assert (set(said[:-1]), len(said) > 10, said[-1]) == ({"refused"}, True, "400000")


class TestDependencies:
    """`check` has them, and none leads it back to the workspace's unmerged code."""

    @pytest.fixture
    def job(self, repo, workspaces):
        code = {"src/app.py": "print('old')", "lib/index.js": "console.log('old')"}
        commit(repo.path, code | {".gitignore": ".venv/\nnode_modules/\nbuild/\n*.db\n"})
        job = workspaces.create("job", base="head")
        commit(repo.path, {name: text.replace("old", "merged") for name, text in code.items()})
        return job

    @pytest.mark.parametrize("place", ["in the workspace", "elsewhere"])
    def test_an_editable_install(self, repo, job, tmp_path, place):
        venv = job.path / ".venv" if place == "in the workspace" else tmp_path / "venv"
        sh(sys.executable, "-m", "venv", "--without-pip", venv)
        write(next(venv.glob("lib/*/site-packages")), {"app.pth": f"{job.path}/src\n"})
        write(venv, {"bin/tool": f"#!{venv}/bin/python\nimport app\n"})
        (venv / "bin/tool").chmod(0o755)
        env = os.environ | {"WORKPEN_CHECK": "tool", "PATH": f"{venv}/bin:{os.environ['PATH']}"}
        assert cli(repo.path, "check", "job", env=env).stdout == "merged\n"

    @pytest.mark.parametrize("is_absolute", [False, True])
    def test_a_linked_node_package(self, repo, job, is_absolute):
        (job.path / "node_modules").mkdir()
        (job.path / "node_modules/lib").symlink_to(job.path / "lib" if is_absolute else "../lib")
        assert "merged" in repo.open(check="cat node_modules/lib/index.js").check(job).output

    def test_what_check_writes_does_not_reach_the_workspace(self, repo, job):
        files = {"build/rules": f"cd {job.path}/src", "test.db": "", "node_modules/.cache/x": ""}
        write(job.path, files)
        script = (
            f"for f in {' '.join(files)}; do echo >> $f; done; . build/rules; cat app.py; false"
        )
        with pytest.raises(CheckFailed, match="merged'"):
            repo.open(check=script).check(job)
        assert {name: (job.path / name).read_text() for name in files} == files
