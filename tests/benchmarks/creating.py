"""Cases that time a workspace's creation and removal."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fixtures import LARGE, MEDIUM, SMALL
from programs import settle, sh
from results import Clock, Row, megabytes, seconds
from tools import Api, CommandLine, Git, Jujutsu, Mercurial, Subversion, Warmtree, Worktrunk, turns
from trees import files

BURST = 20


def also(clock, verb, *tools):
    return ", ".join(f"{it.label}: {seconds(clock[verb, it])}" for it in tools if it)


def first_import(fixtures):
    """Create until the first import of the project's own code, with a large venv."""
    source, clock, imported = fixtures.project_with_venv(), Clock(), {}
    (source / ".workpen.toml").write_text('copy = [".venv"]\n')
    ours, worktrunk = CommandLine(source), Worktrunk(source, fixtures.worktrunk)
    for tool, name in turns(fixtures.rounds, ours, worktrunk):
        if tool is ours:
            _warm(ours)
        folder = tool.path(name)
        with clock(tool):
            tool.create(name)
            if tool is worktrunk:
                worktrunk.copy_ignored(name)
            program = "import click; print(click.__file__)"
            file = sh(folder / ".venv/bin/python", "-c", program, cwd=folder)
        imported[tool] = Path(file).is_relative_to(folder)
        if tool is ours and not imported[ours]:
            raise RuntimeError(f"the workspace imported {file}")
    notes = "" if imported.get(worktrunk, True) else "worktrunk's imports the main checkout's code"
    title = f"Create until the first import, venv of {files(source / '.venv')}, from a spare"
    yield Row(title, clock[ours], worktrunk.label, clock[worktrunk], faster=3, notes=notes)


def _warm(ours):
    """After the janitor, which may be making the same spare."""
    settle()
    ours.open().warm()


def small(fixtures):
    """About 1,000 files by the command line. No `warm`: spares are the janitor's choice."""
    source = fixtures.checkout("git", SMALL)
    ours, worktrunk, git = CommandLine(source), Worktrunk(source, fixtures.worktrunk), Git(source)
    warmtree = Warmtree(source, fixtures.warmtree)
    clock = _from_the_third_on(fixtures, ours, worktrunk, git, warmtree)
    for verb in ("create", "remove"):
        title, notes = f"{files(source)}, command line: {verb}", also(clock, verb, git, warmtree)
        theirs = clock[verb, worktrunk]
        yield Row(title, clock[verb, ours], worktrunk.label, theirs, faster=1, notes=notes)


def small_api(fixtures):
    """The same by the API."""
    source = fixtures.checkout("git", SMALL)
    ours, git = Api(source), Git(source)
    clock = _from_the_third_on(fixtures, ours, git)
    for verb, target in (("create", 3), ("remove", 5)):
        title = f"{files(source)}, API: {verb}"
        yield Row(title, clock[verb, ours], git.label, clock[verb, git], faster=target)


def _from_the_third_on(fixtures, *tools):
    """All creates come before the removals, because deleting files slows down making them."""
    clock, made = Clock(), list(turns(2 * fixtures.rounds + 1, *tools))
    for number, (tool, name) in enumerate(made):
        if isinstance(tool, Warmtree):
            tool("fill")
        with clock("create" if number >= 2 * sum(map(bool, tools)) else "first", tool):
            tool.create(name)
    for tool, name in made[2 * sum(map(bool, tools)) :]:
        with clock("remove", tool):
            tool.remove(name)
    return clock


def large(fixtures):
    """The whole tree: create from a spare, and remove."""
    source, clock = fixtures.checkout("git", LARGE), Clock()
    ours, warmtree = CommandLine(source), Warmtree(source, fixtures.warmtree)
    for tool, name in turns(fixtures.rounds, ours, warmtree):
        _warm(ours) if tool is ours else warmtree("fill")
        with clock("create from a spare", tool):
            tool.create(name)
        with clock("remove", tool):
            tool.remove(name)
    for verb, target in (("create from a spare", 2), ("remove", 1.5)):
        title = f"{files(source)}, command line: {verb}"
        yield Row(title, clock[verb, ours], warmtree.label, clock[verb, warmtree], faster=target)


def no_spare(fixtures):
    """The whole tree, with `spares = 0`."""
    source, clock = fixtures.checkout("git", LARGE), Clock()
    ours, git = CommandLine(source, spares=0), Git(source)
    worktrunk = Worktrunk(source, fixtures.worktrunk)
    for tool, name in turns(fixtures.rounds, ours, git, worktrunk):
        with clock("create", tool):
            tool.create(name)
    title, notes = f"{files(source)}, command line: no spare", also(clock, "create", worktrunk)
    yield Row(title, clock["create", ours], git.label, clock["create", git], faster=2, notes=notes)


def disk(fixtures, filesystem):
    """What one more workspace of the whole tree takes, with `spares = 0`. Needs root."""
    volume, taken = fixtures.mount(filesystem), {}
    source = fixtures.checkout("git", LARGE, volume)

    def used():
        settle()
        return shutil.disk_usage(volume).used

    ours, git = CommandLine(source, spares=0), Git(source)
    for tool, name in turns(1, ours, git):
        before = used()
        tool.create(name)
        taken[tool] = used() - before
    title = f"Disk for one more workspace on {filesystem}, {files(source)}"
    yield Row(title, taken[ours], git.label, taken[git], at_most=0.1, unit=megabytes)


def burst(fixtures, front):
    """Twenty creates at once, and again when the janitor has ended. Each is timed once."""
    source, clock = fixtures.checkout("git", MEDIUM), Clock()
    ours, git = front(source), Git(source)
    for which, target in (("first", 2), ("next", 5)):
        failures = {}
        for tool in (git, ours):
            names = [f"{which}{number}-{tool is ours}" for number in range(BURST)]
            with clock(which, tool), ThreadPoolExecutor(BURST) as pool:
                creates = [pool.submit(tool.create, name) for name in names]
            failures[tool] = [it.exception() for it in creates if it.exception()]
        if failures[ours]:
            raise failures[ours][0]
        notes = f"{len(failures[git])} of git's failed" if failures[git] else ""
        title = f"{BURST} creates at once, {files(source)}, {ours.label}: the {which} burst"
        theirs = clock[which, git]
        yield Row(title, clock[which, ours], git.label, theirs, faster=target, notes=notes)


def hg(fixtures):
    """Mercurial, with no spare and from one, against a local clone."""
    yield from _with_and_without(fixtures, "hg", Mercurial, cold=1.5, warm=8)


def svn(fixtures):
    """Subversion, with no spare and from one, against a checkout over loopback."""
    yield from _with_and_without(fixtures, "svn", Subversion)


def _with_and_without(fixtures, system, native, cold=None, warm=None):
    source, clock = fixtures.checkout(system, MEDIUM), Clock()
    native = native(source)
    for how, target, settings in (("no spare", cold, {"spares": 0}), ("from a spare", warm, {})):
        fronts = [front(source, **settings) for front in (Api, CommandLine)]
        for tool, name in turns(fixtures.rounds, native, *fronts):
            if tool in fronts and not settings:
                _warm(tool)
            with clock(how, tool):
                tool.create(f"{name}-{len(settings)}")
        for ours in fronts:
            title = f"{system}, {files(source)}, {ours.label}: {how}"
            yield Row(title, clock[how, ours], native.label, clock[how, native], faster=target)


def jj(fixtures):
    """Jujutsu, against `workspace add`, and `workspace forget` with a deletion."""
    source, clock = fixtures.checkout("jj", MEDIUM), Clock()
    ours, native = CommandLine(source), Jujutsu(source)
    for verb in ("create", "remove"):
        for tool, name in turns(fixtures.rounds, ours, native):
            with clock(verb, tool):
                getattr(tool, verb)(name)
        title = f"jj, {files(source)}, command line: {verb}"
        yield Row(title, clock[verb, ours], native.label, clock[verb, native])
