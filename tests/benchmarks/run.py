"""Time workpen beside the native tools, worktrunk and warmtree, and print a Markdown table.

docs/performance.md explains the method.
"""

import argparse
import fcntl
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

import creating
import scaling
import working
from fixtures import LARGE, MEDIUM, Fixtures
from programs import isolate
from results import HEADING, Skipped
from tools import Api, CommandLine

DEFAULT = {
    "first-import": creating.first_import,
    "small": creating.small,
    "small-api": creating.small_api,
    "large": creating.large,
    "no-spare": creating.no_spare,
    "disk-xfs": partial(creating.disk, filesystem="xfs"),
    "disk-btrfs": partial(creating.disk, filesystem="btrfs"),
    "burst": partial(creating.burst, front=CommandLine),
    "burst-api": partial(creating.burst, front=Api),
    "hg": creating.hg,
    "status": partial(working.status, system="git", size=MEDIUM),
    "status-large": partial(working.status, system="git", size=LARGE),
    "status-hg": partial(working.status, system="hg", size=MEDIUM),
    "list": working.listing,
    "landing": partial(working.landing, system="git"),
    "jj": creating.jj,
    "status-jj": partial(working.status, system="jj", size=MEDIUM),
}
EXTRA = {
    "svn": creating.svn,
    "status-svn": partial(working.status, system="svn", size=MEDIUM),
    "landing-hg": partial(working.landing, system="hg"),
    "landing-svn": partial(working.landing, system="svn"),
    "hooks": working.hooks,
    "crowding": scaling.crowding,
    "memory": scaling.memory,
}
CASES = DEFAULT | EXTRA


def parse_arguments():
    def program(name):
        if not (found := shutil.which(name)):
            raise argparse.ArgumentTypeError(f"{name} is not a program")
        return Path(found).absolute()

    def folder(name):
        return Path(name).resolve()

    epilog = f"Default cases: {' '.join(DEFAULT)}. By name, or as `extra`: {' '.join(EXTRA)}."
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(DEFAULT))
    parser.add_argument("--tree", type=folder, help="a large source tree; else one is generated")
    parser.add_argument("--worktrunk", type=program, default=shutil.which("wt"), metavar="PROGRAM")
    parser.add_argument(
        "--warmtree", type=program, default=shutil.which("warmtree"), metavar="PROGRAM"
    )
    parser.add_argument(
        "--keep", type=folder, metavar="DIR", help="work here, and keep remotes and the venv"
    )
    parser.add_argument("--rounds", type=int, default=3, help="quick cases take more (default: 3)")
    options = parser.parse_args()
    options.cases = [it for name in options.cases for it in (EXTRA if name == "extra" else [name])]
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case {min(unknown)!r}; there are: {' '.join(CASES)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.tree and not options.tree.is_dir():
        parser.error(f"{options.tree} is not a folder")
    return options


def run(name, fixtures):
    """Print the rows of one case, and return whether it ran without an error."""
    started, worked = time.monotonic(), True
    try:
        with fixtures.case():
            for row in CASES[name](fixtures):
                print(row, flush=True)
    except Skipped as reason:
        print(f"| {name} | | | | | skipped | {reason} |", flush=True)
    except Exception:
        traceback.print_exc()
        print(f"| {name} | | | | | **failed** | |", flush=True)
        worked = False
    print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return worked


def main():
    options = parse_arguments()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so as to unmount
    with tempfile.TemporaryDirectory() as temporary:
        keep = options.keep or Path(temporary).resolve()
        keep.mkdir(parents=True, exist_ok=True)
        try:
            fcntl.flock(os.open(keep, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"another run is using {keep}")
        isolate(Path(temporary, "home"))
        fixtures = Fixtures(keep, options)
        print(HEADING, flush=True)
        failed = [name for name in options.cases if not run(name, fixtures)]
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
