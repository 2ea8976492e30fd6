"""The first release took a bare repository's own folder for the main checkout."""

from pathlib import Path

import pytest

from support.git import git
from support.shell import cli, sh, write


@pytest.fixture(params=[".bare", "project.git"])
def main(request, repo, tmp_path):
    top = tmp_path / "project"
    sh("git", "clone", "--quiet", "--bare", repo.url, top / request.param)
    if request.param == ".bare":
        write(top, {".git": "gitdir: ./.bare\n"})
    git(top / request.param, "worktree", "add", "--quiet", top / "main", "main")
    return top / "main"


def test_workspaces_and_trash_stay_where_they_are(main, released):
    paths = {name: Path(released(main, "create", name)) for name in ("live", "removed")}
    for name, path in paths.items():
        write(path, {name: "work\n"})
    released(main, "remove", "--force", "removed")

    cli(main, "restore", "removed")
    for name, path in paths.items():
        assert cli(main, "path", name).stdout.strip() == str(path)
        cli(main, "merge", name, "-m", "Work")
        assert (main / name).read_text() == "work\n"


def test_its_settings_are_not_passed_over(main, released):
    file = Path(released.json(main, "doctor")["source"], ".workpen.toml")
    file.write_text('check = "false"\n')
    released(main, "trust")
    write(Path(released(main, "create", "job")), {"work": "work\n"})

    assert f"move it to {main}" in cli(main, "merge", "job", "-m", "Work", expect=2).stderr
    file.rename(main / file.name)
    cli(main, "trust")
    assert "check failed" in cli(main, "merge", "job", "-m", "Work", expect=1).stderr
