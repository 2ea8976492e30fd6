"""Running programs and writing files, as a user would."""

import os
import subprocess
import sys
import time
from pathlib import Path

WORKPEN = str(Path(sys.executable).with_name("workpen"))


def sh(*argv, cwd=None, check=True, **options):
    """Return a program's output."""
    done = subprocess.run(
        list(map(str, argv)), cwd=cwd, capture_output=True, text=True, timeout=300, **options
    )
    assert not check or done.returncode == 0, f"{argv}: {done.stdout}{done.stderr}"
    return done.stdout.strip()


def cli(folder, *args, expect=0, **options):
    """Run the installed `workpen` command, and check its exit status unless `expect` is None."""
    done = subprocess.run(
        [WORKPEN, *map(str, args)],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert expect in (done.returncode, None), f"exit {done.returncode}: {done.stdout}{done.stderr}"
    return done


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def backdate(folder):
    """Make it look as if nothing in a checkout had been written for years."""
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (1e9, 1e9), follow_symlinks=False)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result
