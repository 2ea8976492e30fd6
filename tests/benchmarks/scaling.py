"""Cases that show what does not grow: time in a crowded repository, and memory."""

import os
import sys

import trees
from fixtures import LARGE, MEDIUM
from results import Clock, Row, megabytes
from tools import WORKPEN, Api


def crowding(fixtures):
    """Create and remove with 150,000 ignored files, and with 200 workspaces."""
    # The janitor would shed the ignored files, which go from one workspace to the next.
    ours = Api(fixtures.checkout("git", MEDIUM), background=False, trash_max_size="1TB")
    source, workspaces, clock = ours.source, ours.open(), Clock()
    bulk = trees.generate(source.with_name("bulk"), 150_000, size=1)
    (source / ".worktreeinclude").write_text(".env\n")
    (source / ".env").write_text("secret\n")

    def cycle(label, bulky=False):
        for _ in range(2 * fixtures.rounds):
            workspaces.warm()
            name = os.urandom(4).hex()
            with clock("Create", label):
                ours.create(name)
            if bulky:
                bulk.rename(ours.path(name) / "node_modules")
            with clock("Remove", label):
                ours.remove(name)
            if bulky:
                (workspaces.trash()[0].files / "node_modules").rename(bulk)

    inside, beside = (f"150,000 ignored files in the {it}" for it in ("workspace", "main checkout"))
    cycle("plain")
    cycle(inside, bulky=True)
    bulk.rename(source / "node_modules")
    cycle(beside)
    for _ in range(200):
        workspaces.create(sparse=["none"])
    cycle("200 workspaces")
    for verb, label in (("Remove", inside), ("Create", beside), ("Create", "200 workspaces")):
        yield Row(f"{verb} with {label}, API", clock[verb, label], "without", clock[verb, "plain"])


def memory(fixtures):
    """Peak memory over a workspace's life, and in the diff of a 2 GB file."""
    ours = Api(fixtures.checkout("git", LARGE), background=False)
    life = (
        "import re, workpen; w = workpen.Workspaces(trash_max_size='0', background=False);"
        " w.warm(); w.remove(w.create()); w.sweep(); w.empty_trash();"
        " print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    title = f"Python's memory from spare to empty trash, {trees.files(ours.source)}"
    yield Row(title, 1024 * int(ours.run(sys.executable, "-c", life)), unit=megabytes)

    ours = Api(fixtures.checkout("git", MEDIUM), background=False)
    with (ours.open().create("large").path / "large.bin").open("wb") as file:
        file.writelines(os.urandom(1 << 20) for _ in range(2048))
    watcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    said = ours.run(sys.executable, "-c", watcher, WORKPEN, "diff", "large")
    yield Row("Memory for the `diff` of a 2 GB file", 1024 * int(said.split()[-1]), unit=megabytes)
