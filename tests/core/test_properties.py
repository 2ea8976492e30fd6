"""Seeded property tests."""

import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from support.git import GitCheckout, commit, git
from support.shell import write
from workpen import Cone, NameTaken, UsageError, WouldLoseWork
from workpen.backend import names
from workpen.cli.output import plain

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
choices = st.integers(0, 99)


class Agents(RuleBasedStateMachine):
    """Whatever is done, all that was written stays within reach, and main stays as it is."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.repo = GitCheckout.make(Path(self.scratch.name).resolve())
        self.workspaces = self.repo.open(base="head", trash_max_size="0")
        self.main = self.repo.state(), self.repo.files(self.repo.path)
        self.live, self.removed = [], []
        self.files, self.commits, self.has_work = {}, {}, set()
        self.numbers = count()

    @rule(name=st.sampled_from(["a", "b", "c/d"]), ephemeral=st.booleans())
    def create(self, name, ephemeral):
        if any(workspace.name == name for workspace in self.live):
            with pytest.raises(NameTaken):
                self.workspaces.create(name)
            return
        workspace = self.workspaces.create(name, ephemeral=ephemeral)
        self.live.append(workspace)
        self.files[workspace], self.commits[workspace] = {}, []

    @precondition(lambda self: self.live)
    @rule(choice=choices, path=st.sampled_from(["README", "src/new", "notes.db"]))
    def edit(self, choice, path):
        workspace = self.live[choice % len(self.live)]
        self.files[workspace][path] = f"text {next(self.numbers)}"
        write(workspace.path, self.files[workspace])
        if path != "notes.db":
            self.has_work.add(workspace)

    @precondition(lambda self: self.live)
    @rule(choice=choices, detached=st.booleans())
    def commit(self, choice, detached):
        workspace = self.live[choice % len(self.live)]
        if detached:
            git(workspace.path, "switch", "-q", "--detach")
        self.commits[workspace].append(commit(workspace.path, {"log": str(next(self.numbers))}))
        self.has_work.add(workspace)

    @precondition(lambda self: self.live)
    @rule(choice=choices, force=st.booleans())
    def remove(self, choice, force):
        workspace = self.live[choice % len(self.live)]
        if workspace in self.has_work and not force:
            with pytest.raises(WouldLoseWork):
                self.workspaces.remove(workspace)
            return
        self.workspaces.remove(workspace, force=force)
        self.live.remove(workspace)
        self.removed.append(workspace)

    @precondition(lambda self: self.removed)
    @rule(choice=choices)
    def restore(self, choice):
        workspace = self.removed[choice % len(self.removed)]
        if any(other.name == workspace.name for other in self.live):
            with pytest.raises(NameTaken):
                self.workspaces.restore(workspace)
            return
        self.live.append(self.workspaces.restore(workspace))
        self.removed.remove(workspace)

    @rule()
    def sweep_and_collect_garbage(self):
        expected = {w for w in self.live if w.ephemeral} - self.has_work
        assert set(self.workspaces.sweep(older_than="0s", merged=True)) == expected
        self.live = [workspace for workspace in self.live if workspace not in expected]
        self.removed += sorted(expected, key=lambda workspace: workspace.name)
        self.repo.git("gc", "-q", "--prune=now")

    @invariant()
    def nothing_is_out_of_reach(self):
        assert set(self.workspaces) == set(self.live)
        folders = {workspace.id: workspace.path for workspace in self.live}
        folders |= {entry.id: entry.files for entry in self.workspaces.trash()}
        reachable = self.repo.git("rev-list", "--all").split()
        for workspace, files in self.files.items():
            assert {path: (folders[workspace.id] / path).read_text() for path in files} == files
            assert set(self.commits[workspace]) <= set(reachable)

    @invariant()
    def main_never_changes(self):
        assert (self.repo.state(), self.repo.files(self.repo.path)) == self.main

    def teardown(self):
        self.scratch.cleanup()


TestAgents = Agents.TestCase
TestAgents.settings = settings(seeded, max_examples=12, stateful_step_count=25)


@settings(seeded, max_examples=300)
@given(st.text("aZ0._-/+ \n\\é", max_size=8) | st.text(max_size=70))
def test_a_valid_name_is_one_folder_below_the_root(name):
    try:
        names.validate(name)
    except UsageError:
        return
    assert Path("/root", names.folder(name)).resolve().parent == Path("/root")
    assert names.folder(name).replace("+", "/") == name


@settings(seeded, max_examples=300)
@given(st.text())
def test_no_text_can_steer_the_terminal(text):
    assert not set(plain(text)) & set("\x1b\x9b\r\x07\x08")


@seeded
@given(st.lists(st.lists(st.sampled_from(["a", "b", "a-b"]), min_size=1, max_size=3), max_size=4))
def test_a_cone_has_each_folder_once(paths):
    folders = ["/".join(path) for path in paths]
    whole, above = Cone.of(folders)
    for folder in folders:
        assert sum(f"{folder}/".startswith(f"{top}/") for top in whole) == 1
    assert set(whole) <= set(folders) - set(above)
    assert {it.rpartition("/")[0] for it in (*whole, *above) if it} == set(above)
