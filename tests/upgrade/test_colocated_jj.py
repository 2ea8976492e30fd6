from pathlib import Path

from support.jj import JjCheckout, commit
from support.shell import write


def test_a_released_workspace_in_a_colocated_repository_lands_for_good(released, tmp_path):
    repo = JjCheckout.make(tmp_path)
    commit(repo.path, {"mine": "the user's\n"})
    path = Path(released(repo.path, "create", "job", "--base", "head"))
    write(path, {"own": "work\n"})
    workspaces = repo.open()
    workspaces.merge("job", message="Own")
    repo.jj("status")
    workspaces.remove("job")
    repo.jj("status")
    assert {"mine", "own"} <= set(repo.files(repo.path))
    assert (workspaces.restore("job").path / "own").read_text() == "work\n"
    assert workspaces.create("next").backend == "jj"
