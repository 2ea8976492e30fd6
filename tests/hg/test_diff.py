"""What `diff` shows is the workspace's own work, and large files stay out of memory."""

import sys
import time

import pytest

from support.hg import commit, configure, hg
from support.shell import WORKPEN, sh, write
from workpen import LARGE_FILE

PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.parametrize("how", ["rebase", "merge"])
def test_what_the_agent_has_pulled_is_left_out(repo, workspaces, how):
    configure(repo.path, "[extensions]\nrebase =")
    workspace = workspaces.create("agent")
    commit(workspace.path, {"own": "work\n"})
    repo.advance({"theirs": "a colleague's\n"})
    commit(repo.path, {"mine": "mine\n"})
    for source in ("default", repo.path)[: 1 + (how == "merge")]:
        hg(workspace.path, "pull", source)
        hg(workspace.path, *(("rebase", "-d") if how == "rebase" else ("merge",)), "tip")
        hg(workspace.path, "commit", "-m", "Merge", check=False)
    assert workspaces.diff(workspace).files == [("own", 1, 0, False)]
    assert len(workspaces.merge(workspace).others) == 1


def test_the_workspace_that_it_started_from_is_left_out(repo, workspaces):
    lead = workspaces.create("lead")
    helper = workspaces.create("helper", base=commit(lead.path, {"file": "lead\n"}, "Lead"))
    commit(helper.path, {"file": "helper\n"}, "Helper")
    assert workspaces.diff(helper).files == [("file", 1, 1, False)]
    assert workspaces.conflicts() == []
    workspaces.merge(lead, squash=True, message="Squashed")
    assert workspaces.merge(helper).others == []
    assert repo.hg("log", "-T", "{desc} ") == "Helper Squashed Begin"


def test_lfs_files_show_their_content(repo, workspaces):
    configure(repo.path, "[extensions]\nlfs =\n[lfs]\ntrack = **.dat")
    commit(repo.path, {"a.dat": "old\n", "b.dat": "old\n", "large.dat": "x" * (LARGE_FILE + 1)})
    workspace = workspaces.create("agent", base="head")
    commit(workspace.path, {"a.dat": "new\n"})
    write(workspace.path, {"b.dat": "new\n", "large.dat": "small\n"})
    diff = workspaces.diff(workspace)
    assert diff.files == [("a.dat", 1, 1, False), ("b.dat", 1, 1, False), ("large.dat", 0, 0, True)]
    workspaces.merge(workspace, message="Data")
    assert repo.files(repo.path) == repo.files(workspace.path)


def test_large_files_are_never_loaded(repo, workspaces):
    size = 100 << 20
    commit(repo.path, {"Data_Sets/.gone": "x" * size})
    path = workspaces.create("agent", base="head").path
    commit(path, {"committed": "y" * size})
    (path / "Data_Sets/.gone").unlink()
    time.sleep(1)
    hg(path, "status")  # until hg can trust a file's time, any status reads the file
    write(path, {"loose": "z" * size, "small": "text\n"})
    *patch, peak = sh(sys.executable, "-c", PEAK, WORKPEN, "diff", "agent", cwd=repo.path).split(
        "\n"
    )
    assert sum(line.startswith("Binary files") for line in patch) == 3
    assert int(peak) << 10 < size
