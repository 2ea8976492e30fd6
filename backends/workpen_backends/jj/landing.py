"""Moving a checkout onto a result that is worked out already, by one `jj rebase`.

jj records the operation, writes the files, and then notes that they are up to date. That last step
is the point of no return. Before it, the operation is reverted and the core puts the files back.
"""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from workpen import (
    CommandFailed,
    Trial,
    Workspace,
    delete_tree,
    overlapping,
    refusals,
)
from workpen_backends.jj.checkout import Checkout
from workpen_backends.jj.colocation import git_operation
from workpen_backends.jj.runner import Commit, exact
from workpen_backends.jj.trash import Trash

if TYPE_CHECKING:
    from workpen_backends.jj.changes import JjChanges

_OPERATIONS_SEARCHED = 1000


class Note(TypedDict):
    token: str
    """Among the arguments of the rebase, by which its operation is found."""
    before: str
    destination: str
    bookmark: str | None
    """One that goes along from `before` to `destination`."""
    leaves_commits: bool
    """Whether a sync leaves behind the commits up to `before`, because copies have landed."""


class JjTrial(Trial):
    """What merge and sync have in common."""

    note: Note
    result: Commit
    """Has the checkout's files after `land`, apart from the edits that a merge lands beside."""
    _roots = "@"
    """The commits that are rebased, with all above them."""
    _is_drafted = True
    """Whether the destination is a commit that only the draft has."""

    def __init__(self, changes: "JjChanges", checkout: Checkout, workspace: Workspace | None):
        self._changes, self._checkout, self._workspace = changes, checkout, workspace
        self._backend, self._trees = changes.backend, changes.backend.trees

    def _arrive_at(self, old: str, result: Commit, destination: str) -> None:
        self.result, self.revision = result, destination
        differences = self._trees.differing(old, result.id)
        self._added = [path for path, it in differences.items() if it.is_added]
        self.conflicts = set(result.conflicts)
        self.paths = {*differences, *self.conflicts}
        self.edited = self._checkout.in_the_way(self._added, self.paths)
        self.note = Note(
            token=os.urandom(8).hex(),
            before=self._checkout.head,
            destination=destination,
            bookmark=None,
            leaves_commits=False,
        )

    def stage(self, folder: Path) -> None:
        self._changes.draft.check_out(self.result.id, folder, self.paths)
        delete_tree(folder / ".jj")

    def land(self, staged: Path) -> None:
        if self._is_drafted:
            self._changes.draft.share()
        seen, now = self._checkout, self._backend.checkout_to_land_in(self._workspace)
        now.require_git_idle()
        if (now.top.change, now.top.parents, now.unfinished) != (seen.top.change, [seen.head], []):
            raise refusals.moved(now.name)
        written = self._trees.differing(seen.top.id, now.top.id)
        if paths := overlapping({*written, *now.in_the_way(self._added, self.paths)}, self.paths):
            raise refusals.edited(paths)
        self._before_rebase(now)
        now.jj(
            "rebase",
            "--source",
            self._roots,
            "--onto",
            self.note["destination"],
            _marked(self.note),
        )
        _finish(self._backend, self._workspace, self.note)

    def _before_rebase(self, checkout: Checkout) -> None: ...


def recover(backend: Trash, workspace: Workspace | None, note: Note) -> bool | None:
    checkout, limit = backend.checkout_to_land_in(workspace), f"--limit={_OPERATIONS_SEARCHED}"
    jj = checkout.jj.without_snapshot
    operations = (it for (it,) in jj.rows(["self"], "operation", "log", limit))
    ours = [it for it in operations if note["token"] in str(it)]
    # The snapshot and the import that a command begins with have the same arguments.
    if not (ours and ours[0]["description"].startswith("rebase")):
        if jj.ids("@-") != [note["before"]]:
            return None
        _reset_git_head(backend, checkout, note)
        return False
    if git_operation(checkout.path):
        return None
    try:
        stands = checkout.jj.ids(f"{note['destination']} & ::@")
    except CommandFailed as error:
        if "working copy is stale" not in error.stderr:
            raise
        checkout.jj("operation", "revert", "--ignore-working-copy", ours[0]["id"], _marked(note))
        # Within the same second, a new attempt would make the same commit, which jj refuses.
        time.sleep(1)
        return False
    if not stands:
        return None
    _finish(backend, workspace, note)
    return True


def _marked(note: Note) -> str:
    return f"--config=workpen.landing='{note['token']}'"


def _reset_git_head(backend: Trash, checkout: Checkout, note: Note) -> None:
    """Where git is colocated, jj moves its HEAD first, and would later take that for a checkout."""
    git = backend.git
    is_colocated = git.git_dir == (checkout.path / ".git").resolve()
    if is_colocated and git("rev-parse", "HEAD", ok=None).text == note["destination"]:
        git.with_index(git.git_dir / "index")("reset", "--quiet", note["before"])


def _finish(backend: Trash, workspace: Workspace | None, note: Note) -> None:
    if note["bookmark"]:
        places = ("--from", note["before"], "--to", note["destination"])
        jj = backend.checkout_to_land_in(workspace).jj
        jj("bookmark", "move", *places, exact(note["bookmark"]))
    if workspace and note["leaves_commits"]:
        backend.abandon_own(workspace, note["before"])
