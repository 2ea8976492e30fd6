"""Finding what exists only in a workspace."""

import os
from collections.abc import Iterator
from pathlib import Path

from workpen import Status, Work, Workspace, children
from workpen_backends.hg import hidden_files, history, layout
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
        work: list[Work] = []
        visited: set[str] = set()
        if os.path.lexists(workspace.path):
            if not layout.is_marked(workspace):
                return Status.unknown(f"{workspace.path} has lost its .hg folder")
            hg = self.hg.at(workspace.path)
            parents = hg.parents()
            visited = {*parents, *history.visited(hg.root)}
            work += file_work(hg)
            work += operations(hg, parents)
            work += _in_private_folder(hg.root)
            work += _in_subrepositories(hg, workspace)

        bookmarks = self.owner.bookmarks()
        tips = visited | {bookmarks.get(str(workspace.branch), workspace.fork)}
        past = History(self, workspace, bookmarks)
        commits = past.at_risk(tips)
        made = history.has_committed(workspace.path) or workspace.branch_state.reused
        return Status(work + commits, landed=made and not commits and past.has_landed(tips))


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
    """What a share keeps in its own `.hg`, and not in the store."""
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


def _in_subrepositories(hg: Hg, workspace: Workspace) -> Iterator[Work]:
    """Their work, apart from files. A commit that the parent records counts as the parent's."""
    for path, recorded in layout.subrepositories(hg.root).items():
        inner, theirs = hg.at(hg.root / path), hg.at(workspace.source / path)
        parents = inner.parents()
        found = [*operations(inner, parents), *_in_private_folder(inner.root)]
        if tips := {*parents, *history.visited(inner.root)} - {recorded}:
            held = [recorded, *(theirs.parents() if layout.is_checkout(theirs.root) else ())]
            alone = f"only({nodes(tips)} - obsolete(), {nodes(held)}) - public()"
            found += (Work("commit", line) for line in inner.log(alone, history.SUMMARY))
        yield from (Work(work.kind, f"{work.subject} in {path}") for work in found)
