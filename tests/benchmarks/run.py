"""Time workpen through the API, the command line and the hook, beside the native tools.

Prints Markdown. docs/performance.md explains the method.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psutil
import trees
from trees import sh

from workpen import Workspaces

WORKPEN = Path(sys.executable).with_name("workpen")
FRONTS = ("API", "CLI", "hook")
NATIVE = {
    "git": {
        "create": lambda source, path: ("git", "worktree", "add", "-q", "-b", path.name, path),
        "status": lambda source, path: ("git", "-C", path, "status"),
        "remove": lambda source, path: ("git", "worktree", "remove", path),
    },
    "hg": {
        "create": lambda source, path: ("hg", "--config", "extensions.share=", "share", ".", path),
        "status": lambda source, path: ("hg", "-R", path, "status"),
        "remove": lambda source, path: ("rm", "-rf", path),
    },
    "svn": {
        "create": lambda source, path: ("svn", "checkout", "-q", svn_url(source), path),
        "status": lambda source, path: ("svn", "status", path),
        "remove": lambda source, path: ("rm", "-rf", path),
    },
}
numbers = count()


def svn_url(source):
    return sh("svn", "info", "--show-item", "url", source)


class Bench:
    def __init__(self, system, source, patience):
        self.system, self.source, self.patience = system, source, patience
        self.times = defaultdict(list)

    @contextmanager
    def timing(self, operation, front):
        os.sync()  # or one contender would pay for another's writes
        started = time.perf_counter()
        yield
        self.times[operation, front].append(time.perf_counter() - started)

    def median(self, operation, front):
        times = self.times.get((operation, front))
        return statistics.median(times) if times else None

    def rest(self):
        """ext4 is slow to make files for some seconds after many were deleted."""
        Workspaces(self.source).empty_trash()
        os.sync()
        time.sleep(self.patience)

    def native(self, operation, path):
        argv = NATIVE[self.system][operation](self.source, path)
        with self.timing(operation, "native"):
            sh(*argv, cwd=self.source)

    def call(self, label, front, verb, *arguments, **options):
        """Opening the repository is part of every time."""
        with self.timing(label, front):
            if front == "API":
                method = "survey" if verb == "list" else verb
                getattr(Workspaces(self.source), method)(*arguments, **options)
            elif front == "CLI":
                flags = [f"--{key}={value}" for key, value in options.items()]
                sh(WORKPEN, verb, *arguments, *flags, cwd=self.source)
            else:
                self.hook(verb, *arguments)

    def hook(self, verb, name):
        event = {
            "hook_event_name": f"Worktree{verb.title()}",
            "cwd": str(self.source),
            "name": name,
        }
        event["worktree_path"] = str(self.root / name)
        env = os.environ | {"CLAUDE_PID": str(os.getpid())}
        sh(WORKPEN, "claude", "hook", input=json.dumps(event), env=env)

    def create(self, label, front):
        name = f"w{next(numbers)}"
        self.call(label, front, "create", name)
        return name

    @property
    def root(self):
        return self.source.with_name(f"{self.source.name}.worktrees")

    def round(self, warmtree):
        native = self.source.with_name(f"native{next(numbers)}")
        self.native("create", native)
        names = {"cold " + front: self.create("create, no spare", front) for front in FRONTS[:2]}
        for front in FRONTS:
            self.call("warm", "API", "warm")
            names[front] = self.create("create from a spare", front)
        if warmtree:
            sh(warmtree, "fill", cwd=self.source)
            with self.timing("create", "warmtree"):
                sh(warmtree, "take", "--no-refill", native.name + "w", cwd=self.source)

        sh(
            *NATIVE[self.system]["status"](self.source, native)
        )  # settles its index, as a spare's is
        self.native("status", native)
        for front in FRONTS[:2]:
            self.call("status", front, "status", names[front])
            self.call("list of 5", front, "list")
        for front in FRONTS:
            self.call("remove", front, "remove", names[front])
        for front in FRONTS[:2]:
            self.call("restore", front, "restore", names[front])
            self.deliver(front, names[front])
        if warmtree:
            with self.timing("remove", "warmtree"):
                sh(warmtree, "release", native.name + "w", cwd=self.source)
        self.native("remove", native)
        self.clear()

    def deliver(self, front, name):
        (self.root / name / f"{name}.txt").write_text("work\n")
        self.call("diff", front, "diff", name)
        if self.system != "svn":  # which publishes only from a server branch
            self.call("publish", front, "publish", name, message="Work")
        self.call("merge", front, "merge", name, message="Work")
        self.call("sweep", front, "sweep")

    def clear(self):
        workspaces = Workspaces(self.source)
        for workspace in workspaces:
            workspaces.remove(workspace, force=True)
        if self.system == "svn":
            sh("svn", "revert", "-qR", "--remove-added", self.source)
        self.rest()

    def report(self, title):
        print(f"\n### {title}\n\n| | native | warmtree | API | command line | hook |")
        print("|---|---|---|---|---|---|")
        for operation in dict.fromkeys(op for op, front in self.times if front in FRONTS):
            verb = operation.replace(",", "").split()[0]
            native, rival = self.median(verb, "native"), self.median(verb, "warmtree")
            cells = [seconds(native), seconds(None if "no spare" in operation else rival)]
            for front in FRONTS:
                ours = self.median(operation, front)
                cells.append(
                    seconds(ours) + (f" ({native / ours:.1f}x)" if ours and native else "")
                )
            print(f"| {operation} | {' | '.join(cells)} |", flush=True)


def seconds(value):
    return "" if value is None else f"{value:.2f} s" if value >= 1 else f"{value * 1000:.0f} ms"


def start_up(bench, rounds):
    for _ in range(rounds * 5):
        with bench.timing("imports", "python"):
            sh(sys.executable, "-c", "import stevedore, click")
        bench.native("create", bench.source.with_name(f"native{next(numbers)}"))
        bench.create("start-up", "CLI")
    floor = bench.median("imports", "python") + bench.median("create", "native")
    ours = bench.median("start-up", "CLI")
    print(
        f"\nStart-up: {seconds(ours)}, {ours / floor:.2f} times imports plus git's {seconds(floor)}"
    )


def routine_events(bench, rounds):
    """What every session of Claude Code pays, beside the quickest command."""
    name = bench.create("events", "API")
    env = os.environ | {"CLAUDE_PID": str(os.getpid()), "CLAUDE_ENV_FILE": os.devnull}
    kinds = ["SessionStart", "UserPromptSubmit", "PreToolUse", "SubagentStop", "vcs.detect"]
    for _ in range(rounds * 5):
        bench.call("path", "CLI", "path", name)
        for kind in kinds:
            event = {"hook_event_name": kind, "cwd": str(bench.source), "path": str(bench.source)}
            with bench.timing(kind, "hook"):
                sh(WORKPEN, "claude", "hook", input=json.dumps(event), env=env)
    path, slowest = bench.median("path", "CLI"), max(bench.median(it, "hook") for it in kinds)
    print(
        f"\nSlowest routine event: {seconds(slowest)}, {slowest / path:.2f} times {seconds(path)}"
    )


def crowding(bench, rounds):
    """How much slower with 150,000 ignored files, and with 200 workspaces."""
    workspaces, source = Workspaces(bench.source), bench.source
    bulk = trees.generate(source.with_name("bulk"), 150_000, size=1)
    (source / ".worktreeinclude").write_text(".env\n")
    (source / ".env").write_text("secret\n")

    def cycle(label, bulky=False):
        for _ in range(rounds * 2):
            workspaces.warm()
            name = bench.create(f"create, {label}", "API")
            if bulky:
                bulk.rename(bench.root / name / "node_modules")
            bench.call(f"remove, {label}", "API", "remove", name)
            if bulky:
                (workspaces.trash()[0].files / "node_modules").rename(bulk)

    cycle("plain")
    cycle("ignored files in the workspace", bulky=True)
    bulk.rename(source / "node_modules")
    cycle("ignored files in the main checkout")
    for _ in range(200):
        workspaces.create(sparse=["none"])
    cycle("200 workspaces")
    print()
    for verb, label in (
        ("remove", "ignored files in the workspace"),
        ("create", "ignored files in the main checkout"),
        ("create", "200 workspaces"),
    ):
        plain, crowded = (bench.median(f"{verb}, {case}", "API") for case in ("plain", label))
        print(
            f"- {verb}, {label}: {seconds(crowded)}, {crowded / plain:.2f} times {seconds(plain)}"
        )


def spare_costs(bench):
    """A spare's disk and CPU, and a burst that outruns the one that is ready."""
    workspaces, before = Workspaces(bench.source), os.times()
    workspaces.warm()
    cpu = sum(os.times()[:4]) - sum(before[:4])
    size = int(sh("du", "-sm", bench.source / ".git/workpen/spares").split()[0])
    print(f"\nOne spare: {size} MB of disk, {cpu:.1f} s of CPU")

    def native(number):
        path = bench.source.with_name(f"burst{number}")
        try:
            sh("git", "worktree", "add", "-q", "--detach", path, cwd=bench.source)
        except RuntimeError:
            failures.append(number)

    failures, env = [], os.environ | {"WORKPEN_BACKGROUND": "1", "WORKPEN_SPARES": "1"}
    with ThreadPoolExecutor(20) as pool:
        with bench.timing("burst", "native"):
            list(pool.map(native, range(20)))
        with bench.timing("burst", "CLI"):
            list(pool.map(lambda _: sh(WORKPEN, "create", cwd=bench.source, env=env), range(20)))
    ours, theirs = (seconds(bench.median("burst", front)) for front in ("CLI", "native"))
    print(f"20 creates at once with one spare: {ours}; git: {theirs}, {len(failures)} failed")
    janitors = [
        process
        for process in psutil.process_iter(["environ"])
        if str(bench.source) in (process.info["environ"] or {}).get("WORKPEN_JANITOR", "")
    ]
    psutil.wait_procs(janitors)


def landing(bench, rounds):
    """Twenty agents. Each edits ten files of its own, and four of them the same line of another."""
    workspaces, source = Workspaces(bench.source), bench.source
    files = sorted(it for it in source.rglob("*") if it.is_file() and "/." not in str(it))
    shared, *files = (str(it.relative_to(source)) for it in files[:: len(files) // 250])
    for number in range(20):
        folder = workspaces.create(f"agent{number}").path
        for name in [*files[number * 10 :][:10], *[shared] * (number >= 16)]:
            with (folder / name).open("a") as file:
                file.write(f"agent {number}\n")
    time.sleep(1)
    for _ in range(rounds):
        for front in FRONTS[:2]:
            bench.call("list of 20", front, "list")
            bench.call("conflicts of 20", front, "conflicts")
    for number in range(10):
        bench.call("merge", FRONTS[number % 2], "merge", f"agent{number}", message="Work")
    if bench.system == "svn":
        sh("svn", "commit", "-qm", "Work", source)
        sh("svn", "update", "-q", source)
    for front in FRONTS[:2]:
        bench.call("list of 20, after 10 merges", front, "list")
        bench.call("conflicts of 20, after 10 merges", front, "conflicts")
    for number in range(10, 20):
        bench.call("sync", FRONTS[number % 2], "sync", f"agent{number}")

    with (workspaces.create("large").path / "large.bin").open("wb") as file:
        file.writelines(os.urandom(1 << 20) for _ in range(2048))
    program = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with bench.timing("diff of a 2 GB file", "CLI"):
        said = sh(sys.executable, "-c", program, WORKPEN, "diff", "large", cwd=source)
    bench.report(f"{bench.system}, landing")
    print(f"\nPeak memory of that diff, in any one process: {int(said.split()[-1]) // 1000} MB")


def peak_memory(source):
    """Of Python alone, over a spare's making, a create, a remove and the trash's shedding."""
    program = (
        "import re, workpen; w = workpen.Workspaces(trash_max_size='0'); w.warm();"
        " w.remove(w.create()); w.sweep(); w.empty_trash();"
        " print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    print(f"\nPeak memory: {int(sh(sys.executable, '-c', program, cwd=source)) // 1000} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="such as git:10000, git:all, hg:landing or extras")
    parser.add_argument("--tree", type=Path, help="a real source tree; else files are generated")
    parser.add_argument("--warmtree", default=shutil.which("warmtree"), help="its executable")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    largest = "git:all" if arguments.tree else "git:100000"
    default = ["git:200", "git:10000", largest, "hg:200", "hg:10000", "svn:200", "svn:10000"]
    default += [f"{system}:landing" for system in NATIVE]

    for case in arguments.cases or [*default, "extras"]:
        with tempfile.TemporaryDirectory() as scratch:
            isolate(Path(scratch))
            if case == "extras":
                extras(Path(scratch), arguments)
                continue
            system, _, size = case.partition(":")
            if size == "landing":
                fill(Path(scratch, "repo"), arguments.tree, 10_000)
                with getattr(trees, system)(Path(scratch, "repo")) as source:
                    landing(Bench(system, source, 0), arguments.rounds)
                continue
            files = fill(
                Path(scratch, "repo"), arguments.tree, None if size == "all" else int(size)
            )
            with getattr(trees, system)(Path(scratch, "repo")) as source:
                bench = Bench(system, source, patience=6 * (files > 1000))
                for _ in range(arguments.rounds):
                    bench.round(arguments.warmtree if system == "git" else None)
                bench.report(f"{system}, {files:,} files")
                if system == "git" and files > 1000:
                    peak_memory(source)


def extras(scratch, arguments):
    for name, size in (("small", 200), ("burst", 10_000), ("crowded", 10_000)):
        fill(scratch / name, arguments.tree, size)
    with trees.git(scratch / "small") as source:
        start_up(Bench("git", source, 0), arguments.rounds)
        routine_events(Bench("git", source, 0), arguments.rounds)
    with trees.git(scratch / "burst") as source:
        spare_costs(Bench("git", source, 0))
    with trees.git(scratch / "crowded") as source:
        crowding(Bench("git", source, 0), arguments.rounds)


def fill(folder, tree, size):
    if tree:
        trees.sample(tree, folder, size)
    else:
        trees.generate(folder, size)
    return sum(len(files) for _, _, files in os.walk(folder))


def isolate(scratch):
    (scratch / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
    (scratch / ".hgrc").write_text("[ui]\nusername = Bench\n")
    for name in [name for name in os.environ if name.startswith(("XDG_", "WORKPEN_", "CLAUDE"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= {"HOME": str(scratch), "WORKPEN_BACKGROUND": "0", "WORKPEN_TRASH_MAX_SIZE": "1TB"}
    os.environ["WORKPEN_HG_PUBLISH_AS"] = "branch"


if __name__ == "__main__":
    main()
