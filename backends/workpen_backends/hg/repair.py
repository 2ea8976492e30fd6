"""Rewriting the files that a power cut has emptied, because hg does not flush them."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from workpen import Damage, Workspace
from workpen_backends.hg import commits, history, layout, settings, store
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import HgRepository, stored
from workpen_backends.hg.runner import Hg, nodes


class Repair(HgRepository):
    def damage(self, workspace: Workspace) -> Iterator[Damage]:
        root = workspace.path
        if not (root / ".hg/store").is_dir() or (root / ".hg/sharedpath").exists():
            return
        if _is_lost(root / layout.MARK):
            yield Damage(root / layout.MARK, partial(layout.mark, workspace))
        yield from self._in_settings(workspace, ".")
        yield from self._in_state(workspace, self.hg.at(root))
        for path, pinned in layout.subrepositories(root).items():
            if layout.is_checkout(self.hg.root / path) and (root / path / ".hg/store").is_dir():
                yield from self._in_settings(workspace, path)
                if _is_empty(file := root / path / ".hg/dirstate"):
                    yield Damage(file, partial(_rebuild_dirstate, self.hg.at(root / path), pinned))

    def _in_settings(self, workspace: Workspace, path: str) -> Iterator[Damage]:
        """The files without which hg cannot open the repository as it should."""
        origin, root = self.hg.at(path), workspace.path / path
        private, sparse = root / ".hg", workspace.sparse if path == "." else ()
        configure = partial(settings.configure, origin, root, secret=self.makes_secrets)

        def rewrite_requirements() -> None:
            store.write_requirements(origin.root, root, sparse=(private / "sparse").exists())

        if _is_lost(private / "requires"):
            yield Damage(private / "requires", rewrite_requirements)
        if sparse and _is_lost(private / "sparse"):
            yield Damage(private / "sparse", partial(settings.narrow_to_cone, root, sparse))
        for name in (settings.FILE, "hgrc"):
            if _is_lost(private / name):
                yield Damage(private / name, configure)

    def _in_state(self, workspace: Workspace, clone: Hg) -> Iterator[Damage]:
        root, private, name = clone.root, clone.root / ".hg", str(workspace.branch)
        if _is_lost(root / layout.INHERITED):
            yield Damage(
                root / layout.INHERITED, partial(self._rewrite_inherited, clone, workspace)
            )
        # Without this file every commit is public, and so none is work.
        phases = private / "store/phaseroots"
        may_have_had_some = layout.has_committed(root) and _is_lost(phases)
        can_open = layout.requirements(root)
        if may_have_had_some and (not can_open or self._only_here(clone, workspace)):
            yield Damage(phases, partial(self._rewrite_phases, clone, workspace))
        if _is_empty(private / "bookmarks.current"):
            yield Damage(private / "bookmarks.current", partial(layout.activate, root, name))
        if _is_lost(private / "dirstate"):
            yield Damage(
                private / "dirstate", lambda: _rebuild_dirstate(clone, _last_tip(clone, workspace))
            )
        marks = layout.bookmarks_file(root)
        if (private / "bookmarks.current").exists() and _is_lost(marks):
            yield Damage(marks, partial(_rewrite_bookmark, clone, workspace))
        if _is_empty(private / "branch"):
            yield Damage(private / "branch", partial(_rewrite_branch, clone))

    def _rewrite_inherited(self, clone: Hg, workspace: Workspace) -> None:
        given = nodes([workspace.fork, *stored(workspace).get("bases", ())])
        drafts = clone.log(f"not public() and (::{given} or not secret())")
        layout.set_inherited(clone.root, self.hg.log(nodes(drafts)))

    def _only_here(self, clone: Hg, workspace: Workspace) -> list[str]:
        """The commits that neither the user nor the remote is known to have."""
        known = nodes(
            [workspace.fork, *history.on_remote(clone.root), *layout.inherited(clone.root)]
        )
        found = clone.log(f"heads(all()) - ::{known}")
        for holder in (self.hg, *Remote(self).mirror()):
            lacking = commits.lacking(clone, holder, found) if found else []
            found = clone.log(f"{nodes(lacking)} - ::{known}")
        return found

    def _rewrite_phases(self, clone: Hg, workspace: Workspace) -> None:
        phase = "--secret" if self.makes_secrets else "--draft"
        if own := self._only_here(clone, workspace):
            clone("phase", "--force", phase, f"--rev={nodes(own)}", config=clone.hooks_off())


def _last_tip(clone: Hg, workspace: Workspace) -> str:
    """Where the checkout most likely was: on its bookmark, or else on its newest commit."""
    marks = layout.bookmarks(clone.root)
    mark = marks.get(layout.active_bookmark(clone.root)) or marks.get(str(workspace.branch))
    bases = nodes([workspace.base, *stored(workspace).get("bases", ())])
    newest = f"{history.made_in(clone.root)} + {bases}"
    return clone.node(nodes([mark])) or clone.node(newest) or layout.NULL


def _rebuild_dirstate(clone: Hg, node: str) -> None:
    """Which files were added, removed or renamed is lost, but the files are not touched."""
    clone("debugrebuilddirstate", "--rev", node)


def _rewrite_bookmark(clone: Hg, workspace: Workspace) -> None:
    tip = (clone.parents() or [workspace.base])[0]
    layout.set_bookmarks(clone.root, {layout.active_bookmark(clone.root): tip})


def _rewrite_branch(clone: Hg) -> None:
    layout.write(clone.root / ".hg/branch", clone.log(".", "{branch}")[0] + "\n")


def _is_empty(file: Path) -> bool:
    return file.is_file() and file.stat().st_size == 0


def _is_lost(file: Path) -> bool:
    return _is_empty(file) or not os.path.lexists(file)
