"""Finding what exists only in a workspace."""

import os
from collections.abc import Iterator
from pathlib import Path

from workpen import Status, Work, Workspace, children
from workpen_backends.hg import foreign_subrepositories, hidden_files, history, kept, layout
from workpen_backends.hg.history import History
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import Hg, nodes

_OPERATIONS = {
    "rebasestate": "a rebase",
    "graftstate": "a graft",
    "histedit-state": "a histedit",
    "shelvedstate": "an unshelve",
    "updatestate": "an interrupted update",
    "bisect.state": "a bisection",
    "transplant/journal": "a transplant",
    "evolvestate": "an evolve",
    "pickstate": "a pick",
}

# The backups of commits that live on in a newer version. `hg strip` leaves no successor.
_REWRITES = ("amend", "rebase", "histedit", "absorb", "fix", "uncommit", "unamend")


class Inspect(HgRepository):
    def inspect(self, workspace: Workspace) -> Status:
        state, name = workspace.branch_state, str(workspace.branch)
        if not os.path.lexists(workspace.path):
            branch = self.kept_folder(name)
            if state.stays or not kept.tip(branch):
                return Status()
            return Status(History(self, workspace, self.hg.at(branch)).at_risk())
        if damage := next(iter(self.damage(workspace)), None):
            advice = "run: workpen doctor --repair"
            return Status.unknown(f"{damage.file} is empty or missing; {advice}")
        if not layout.is_marked(workspace):
            return Status.unknown(f"{workspace.path} has lost its .hg folder")

        clone = self.clone(workspace)
        work = [*file_work(clone), *operations(clone, clone.parents())]
        work += _in_private_folder(clone.root)
        work += _in_subrepositories(clone, self.hg)
        work += foreign_subrepositories.work(clone.root)
        past = History(self, workspace, clone)
        commits = past.at_risk(layout.bookmarks(clone.root).get(name) if state.keep else None)
        made = layout.has_committed(clone.root) or history.goes_on(workspace)
        landed = made and not commits and past.has_landed()
        unmerged = past.unmerged() if made and not landed else []
        return Status(
            work + commits,
            landed,
            branch=history.current_branch(workspace, clone, self.hg)[0],
            unmerged=len(unmerged),
            published=bool(unmerged) and unmerged[-1] in history.published(workspace),
        )


def file_work(hg: Hg) -> list[Work]:
    codes = hg.status()
    subrepositories = layout.subrepositories(hg.root)
    for prefix in ("", *(f"{path}/" for path in subrepositories)):
        inner = hg.at(hg.root / prefix)
        found = hidden_files.scan(inner)
        hidden = (*found.repositories, *hidden_files.beyond_sparse(inner, found.files))
        codes |= {prefix + path: "?" for path in hidden if prefix + path not in subrepositories}
    return [Work("untracked" if code == "?" else "changed", path) for path, code in codes.items()]


def operations(hg: Hg, parents: list[str]) -> list[Work]:
    """Read from the state files, because `hg status` does not show them under HGPLAIN."""
    found = [what for name, what in _OPERATIONS.items() if (hg.root / ".hg" / name).exists()]
    if len(parents) > 1:
        found.append("a merge")
    elif (hg.root / ".hg/merge").exists() and unresolved(hg):
        found.append("an update with conflicts")
    return [Work("operation", what) for what in found]


def unresolved(hg: Hg) -> list[str]:
    entries = hg("resolve", "--list", "--template", r"{mergestatus}{path}\0").fields
    return [entry[1:] for entry in entries if entry[0] in "UP"]


def _in_private_folder(root: Path) -> Iterator[Work]:
    """What hg keeps in `.hg` apart from the history."""
    private = root / ".hg"
    for name in sorted({file.stem for file in children(private / "shelved")}):
        yield Work("shelf", name)
    for queue in sorted(private.glob("patches*")):
        for patch in children(queue):
            if patch.name not in ("series", "status", "guards", ".hgignore"):
                yield Work("shelf", f"the mq patch {patch.name}")
    for bundle in children(private / "strip-backup"):
        if bundle.stem.rpartition("-")[2] not in _REWRITES:
            yield Work("commit", f"stripped into .hg/strip-backup/{bundle.name}")
    tags = (line.partition(" ") for line in layout.read(private / "localtags").splitlines())
    for name, node in {name: node for node, _, name in tags}.items():  # the last line counts
        if node != layout.NULL:
            yield Work("commit", f"the local tag {name}")


def _in_subrepositories(clone: Hg, main: Hg) -> Iterator[Work]:
    """Their work, apart from files. A commit that the parent records counts as the parent's."""
    for path, recorded in layout.subrepositories(clone.root).items():
        inner, theirs = clone.at(path), main.at(path)
        found = [*operations(inner, inner.parents()), *_in_private_folder(inner.root)]
        if own := inner.log(f"{history.unpushed(inner.root)} - ::id({recorded})"):
            held = history.held_by(theirs, own) if layout.is_checkout(theirs.root) else []
            lines = inner.log(f"{nodes(own)} - {nodes(held)}", history.SUMMARY)
            found += (Work("commit", line) for line in lines)
        yield from (Work(work.kind, f"{work.subject} in {path}") for work in found)
