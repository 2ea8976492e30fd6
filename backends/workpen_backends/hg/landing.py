"""Moving a real checkout by a command that was tried in a scratch clone, and recovering from it."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypedDict

from workpen import (
    Trial,
    delete_tree,
    is_folder,
    link_or_copy,
    overlapping,
    refusals,
)
from workpen_backends.hg import commits, layout, scratch, store, uncommitted, work
from workpen_backends.hg.runner import Hg, literal, nodes

CLONE = "clone"
"""The name of the scratch clone in the delivery's scratch folder, where `recover` finds it."""
_REFUSED = "refused"


class Note(TypedDict):
    before: str
    after: list[str]
    """The checkout's parents once it has landed."""
    bookmark: str
    added: dict[str, list[str]]
    """The commits that the checkout and each of its subrepositories are given."""
    subrepositories: dict[str, str | None]
    """The commit that each of those is on. None if the landing makes it."""
    inherited: list[str]
    """The user's commits that a workspace is given."""
    replaced: list[str]
    """Commits that a sync has copied to the new base."""
    taken: list[str]
    """Files in which hg sees a conflict, although the checkout has changed only their mode."""


class Landing(Trial):
    """What a merge and a sync have in common. `tried` is the scratch clone."""

    note: Note
    paths: set[str]

    def __init__(self, checkout: Hg, head: str, tried: Hg, folder: Path) -> None:
        self._checkout, self._head, self.tried, self._folder = checkout, head, tried, folder
        self.paths = set()

    def stage(self, folder: Path) -> None:
        for path in self.paths:
            file = self.tried.root / path
            if uncommitted.is_file(self.tried.root, path):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                link_or_copy(file, folder / path)

    def _write_note(self, after: list[str], bookmark: str) -> None:
        root, plan = self._checkout.root, commits.plan(self.tried, self._checkout, after)
        inner = (path for path in {*self.paths, *plan} - {"."} if is_folder(self.tried.root / path))
        self.note = Note(
            before=self._head,
            after=after,
            bookmark=bookmark,
            added=plan,
            subrepositories={
                path: self._checkout.at(path).checked_out()
                if layout.is_checkout(root / path)
                else None
                for path in inner
                if layout.is_checkout(self.tried.root / path)
            },
            inherited=[],
            replaced=[],
            taken=[],
        )

    def _begin(self, edited: Collection[str]) -> None:
        """Asked again, because somebody may have gone on working during `check`."""
        has_moved = self._checkout.parents() != [self._head]
        if (in_the_way := overlapping(edited, self.paths)) or has_moved:
            (self._folder / _REFUSED).touch()
            place = str(self._checkout.root)
            raise refusals.moved(place) if has_moved else refusals.edited(in_the_way)
        commits.copy(self.tried, self._checkout, self.note["after"])

    def _complete(self, command: Sequence[str]) -> None:
        config = scratch.MERGING | {"commands.update.check": "noconflict"}
        ok = (0, 1) if self.conflicts or self.note["taken"] else (0,)
        self._checkout.alone(*command, "--quiet", config=config, ok=ok, finish=True)
        _finish(self._checkout, self.note)


def recover(checkout: Hg, note: Note, folder: Path) -> bool | None:
    """The point of no return is hg's own: it replaces the dirstate after the last file."""
    if (folder / _REFUSED).exists():
        return False
    for path in (".", *note["subrepositories"]):
        if layout.requirements(checkout.root / path):
            _clear_interruption(checkout.at(path))
    parents = layout.parents(checkout.root)
    if layout.read(state := checkout.root / ".hg/updatestate") == note["after"][-1]:
        state.unlink()
    if parents == note["after"]:
        if note["replaced"]:
            _mend_strip(checkout, note, checkout.at(folder / CLONE))
        _finish(checkout, note)
        return True
    if parents == [note["before"]]:
        delete_tree(folder / CLONE)  # on a full disk, this makes room for the rest
        _undo(checkout, note)
        return False
    return None


def _clear_interruption(hg: Hg) -> None:
    """What a killed hg leaves. While another hg is alive in there, it is left alone."""
    folder = layout.store_owner(hg.root) / ".hg/store"
    for lock in (hg.root / ".hg/wlock", folder / "lock"):
        if os.path.lexists(lock) and not store.is_held(lock):
            lock.unlink(missing_ok=True)
    if (folder / "journal").exists() and not store.is_held(folder / "lock"):
        hg("recover")


def take_other(hg: Hg, files: Collection[str]) -> None:
    """Resolve these files to the other side's content, and keep their mode."""
    for path in set(files).intersection(work.unresolved(hg)) if files else ():
        mode = (file := hg.root / path).lstat().st_mode
        hg("resolve", "--tool=:other", *literal([path]), config=scratch.MERGING)
        if file.is_file() and not file.is_symlink():
            file.chmod(mode)


def _finish(checkout: Hg, note: Note) -> None:
    root, name = checkout.root, note["bookmark"]
    take_other(checkout, note["taken"])
    if note["inherited"]:
        layout.set_inherited(root, [*layout.inherited(root), *note["inherited"]])
    if name and layout.bookmarks(root).get(name) in (note["before"], note["after"][0]):
        checkout("bookmarks", "--force", "--", name)
    if note["replaced"]:
        unmarked = f"{nodes(note['replaced'])} - ::bookmark()"
        if going := checkout.log(commits.not_built_upon(unmarked)):
            commits.strip(checkout, nodes(going), backup=True)
        for bundle in _bundles(root, note, "backup"):  # named as `hg rebase` names its own
            bundle.rename(bundle.with_name(bundle.name.replace("-backup.", "-rebase.")))


def _mend_strip(checkout: Hg, note: Note, tried: Hg) -> None:
    """A strip takes out all later commits too, and puts them back from a bundle."""
    if bundles := _bundles(checkout.root, note, "temp"):
        gone = f"{nodes(note['replaced'])}::"
        commits.copy(tried, checkout, [*note["after"], *tried.log(f"heads(all() - {gone})")])
        for bundle in bundles:
            bundle.unlink()


def _bundles(root: Path, note: Note, kind: str) -> list[Path]:
    ours = {node[:12] for node in note["replaced"]}
    return [it for it in root.glob(f".hg/strip-backup/*-{kind}.hg") if it.name[:12] in ours]


def _undo(checkout: Hg, note: Note) -> None:
    _drop_merge_state(checkout.root, note["before"], note["after"])
    for path, node in note["subrepositories"].items():
        inner = checkout.at(path)
        if node is None:
            delete_tree(inner.root / ".hg")
            continue
        (inner.root / ".hg/updatestate").unlink(missing_ok=True)
        if inner.checked_out() != node:  # it had no edits to lose
            inner("debugrebuilddirstate", "--rev", node)
    for path, added in note["added"].items():
        if layout.is_checkout(checkout.root / path):
            inner = checkout.at(path)
            if going := inner.log(commits.not_built_upon(f"{nodes(added)} - ::bookmark()")):
                commits.strip(inner, nodes(going))


def _drop_merge_state(root: Path, before: str, after: list[str]) -> None:
    """It names the two commits, so one from a merge that the user has begun since is kept."""
    state = layout.read(root / ".hg/merge/state2")
    if not state or (before in state and after[-1] in state):
        delete_tree(root / ".hg/merge")
