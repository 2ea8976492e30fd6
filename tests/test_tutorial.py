"""The tutorial and the README's picture are true, and the reference lacks no name."""

import os
import re
import sys
from pathlib import Path

import workpen
from support.shell import WORKPEN, cli, sh

ROOT = Path(__file__).parents[1]


def test_the_tutorial_lands_three_agents(tmp_path):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text())
    env = os.environ | {"PATH": f"{Path(WORKPEN).parent}{os.pathsep}{os.environ['PATH']}"}
    said = sh("bash", "-e", "-c", "".join(blocks), cwd=tmp_path, env=env)
    assert re.search(r"(loud\tworld|world\tloud)\tgreet.sh", said)  # either may be the older
    assert "\nHELLO WORLD\n" in said.partition("<<<<<<<")[2]
    project = tmp_path / "greeter"
    subjects = sh("git", "log", "--format=%s", cwd=project).splitlines()
    assert {"Add a manual", "Greet loudly", "Greet the world"} <= set(subjects)
    assert sh("git", "status", "--porcelain", cwd=project) == cli(project, "list").stdout == ""


def test_the_readme_shows_what_list_prints():
    picture = sh(sys.executable, ROOT / "docs/list_picture.py")
    ageless = [
        re.sub(r" +\d+[smhd] ", " ", it) for it in (picture, (ROOT / "README.md").read_text())
    ]
    assert f"```text\n{ageless[0]}\n```" in ageless[1]


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs/reference.md").read_text()
    assert [name for name in workpen.__all__ if not re.search(rf"`{name}[`(.]", reference)] == []
