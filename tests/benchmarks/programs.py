"""Running programs under a throwaway home, and waiting for what they leave in the background."""

import os
import subprocess
import time
from contextlib import suppress

import psutil

USERS_ENVIRONMENT = dict(os.environ)
"""For pip, which needs the user's index, and for servers, which nobody should wait for."""

PATIENCE = 900


def sh(*argv, cwd=None, **options):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, argv))}: {done.stdout}{done.stderr}")
    return done.stdout.strip()


def isolate(home):
    """From here on every tool has its default settings."""
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
    (home / ".hgrc").write_text("[ui]\nusername = Bench\n")
    (home / ".jjconfig.toml").write_text('user = {name = "Bench", email = "b@example.invalid"}\n')
    inherited = ("XDG_", "WORKPEN_", "WORKTRUNK_", "CLAUDE", "GIT_", "HG", "JJ_", "VIRTUAL_ENV")
    for name in list(os.environ):
        if name.startswith(inherited) or name == "PYTHONDONTWRITEBYTECODE":
            del os.environ[name]
    os.environ |= {"HOME": str(home), "BENCHMARK_RUN": os.urandom(8).hex()}


def _background():
    """The processes that this run has started. They detach, but keep its variable."""
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("BENCHMARK_RUN") == os.environ["BENCHMARK_RUN"]
    ]


def settle():
    """Wait for janitors, deletions and the disk, so that no contender pays for another."""
    deadline = time.monotonic() + PATIENCE
    # Twice, because one look can miss a process that forks and exits.
    while running := _background() or _background():
        if time.monotonic() > deadline:
            raise RuntimeError(f"still running after {PATIENCE} s: {running}")
        time.sleep(0.1)
    os.sync()


def end_background():
    while running := _background() or _background():
        for process in running:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.1)
