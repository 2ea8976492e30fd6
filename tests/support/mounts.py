"""Running commands under mounts that nobody else sees."""

import subprocess

import pytest

from support.shell import WORKPEN, sh


def with_mounts(mounts, script, **options):
    """Run the shell lines `mounts`, then `script`, and return its output."""
    if subprocess.run(["unshare", "-m", "sh", "-ec", mounts], capture_output=True).returncode:
        pytest.skip("this user may not mount")
    script = f"{mounts}; {script}".replace("workpen ", f"{WORKPEN} ")
    return sh("unshare", "-m", "sh", "-ec", script, **options)
