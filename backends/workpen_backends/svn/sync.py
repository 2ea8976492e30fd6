"""Bringing a workspace up to a revision: by `svn update`, or on its own branch by `svn merge`."""

import tempfile
from pathlib import Path

from workpen import ancestors, overlapping, redact, write_json
from workpen_backends.svn import ancestry, guard, paths, position
from workpen_backends.svn.ancestry import FOLLOWS
from workpen_backends.svn.apply import apply, deleted_for_now, replace_obstructed
from workpen_backends.svn.draft import FOLDER, Draft, signature
from workpen_backends.svn.excerpt import excerpt
from workpen_backends.svn.landing import DraftTrial
from workpen_backends.svn.own_work import OwnWork
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import START_FILE
from workpen_backends.svn.scan import Scan
from workpen_backends.svn.sent import Sent
from workpen_backends.svn.status import Entry
from workpen_backends.svn.three_way import decide
from workpen_backends.svn.tree import Tree

_POSTPONE = "--accept=postpone"


class SyncTrial(DraftTrial):
    advice = "Edit them, then run there: svn resolve --accept working --recursive ."

    def __init__(self, own: OwnWork, onto: Position, may_go_back: bool) -> None:
        self._own, self._onto = own, onto
        self.revision = str(onto.revision)
        self._followed = own.fork.followed(own.top) if own.is_on_branch else own.here
        self.into = f"r{onto.revision}" if self._followed.url == onto.url else redact(onto.address)
        if self._is_up_to_date(may_go_back):
            self.is_empty = True
            return
        scan = own.scan
        folder = Path(tempfile.mkdtemp(dir=own.scratch))
        self._draft = Draft(own.svn, folder, scan.files, is_whole=True)
        svn = self._draft.svn
        replace_obstructed(svn, scan.obstructed)
        with deleted_for_now(svn, scan.missing):
            conflicts = self._merge_parent() if own.is_on_branch else self._update()
        self._keep_executable()

        self.paths = {path or "." for path in self._draft.changed}
        self.conflicts = {path or "." for path in conflicts}
        self.edited = set(filter(self._is_in_the_way, self._draft.written))
        if not self.paths and self._followed.url == onto.url:
            self.is_empty = not ancestry.revisions(svn, onto, self._followed.revision)

    @property
    def draft(self) -> Draft:
        return self._draft

    def land(self, staged: Path) -> None:
        super().land(staged)
        workspace = self._own.workspace
        guard.install(workspace)  # there may be new externals
        if not self._own.is_on_branch:
            write_json(workspace.home / START_FILE, self._onto)

    def _is_up_to_date(self, may_go_back: bool) -> bool:
        own, now, onto = self._own, self._followed, self._onto
        if now.url != onto.url:
            return False
        if own.is_on_branch:
            return not ancestry.revisions(own.svn, onto, now.revision)
        if now.revision > onto.revision:
            return not may_go_back
        return Position.of(own.svn.folder).revisions == [onto.revision]

    def _update(self) -> set[str]:
        svn, onto = self._draft.svn, self._onto
        if self._own.here.url == onto.url:
            svn.online("update", _POSTPONE, f"--revision={onto.revision}", ".")
        else:
            position.switch(svn, "", onto.address, _POSTPONE)
        return self._settle()

    def _merge_parent(self) -> set[str]:
        """The merge stays uncommitted, so nothing on the server changes."""
        own, svn = self._own, self._draft.svn
        # A merge needs one revision. The workspace has all of its branch, so no file changes.
        svn.online("update", "--ignore-externals", f"--revision={own.here.revision}", ".")
        self._add_obstructions()
        level, onto = own.fork.level(own.top), self._onto
        if level.url == onto.url:
            sources = (f"--revision={level.revision}:{onto.revision}", onto.address)
            while not svn.merge(*sources):
                if conflicts := self._settle():
                    return conflicts
            return self._settle()
        svn.merge("--ignore-ancestry", own.fork.base(own.top).address, onto.address)
        folder = "^" + onto.address.removeprefix(own.fork.repository)
        svn("propset", "--", FOLLOWS, folder, ".")
        return self._settle()

    def _add_obstructions(self) -> None:
        """A merge skips what an unversioned file is in the way of. An added one is a conflict."""
        own, svn, tree = self._own, self._draft.svn, self._own.scan.tree
        if loose := own.scan.files.difference(tree.versioned, tree.base):
            arriving = ancestry.differences(svn, own.fork.base(own.top), self._onto)
            found = overlapping(loose, {it.path for it in arriving if it.item == "added"})
            svn.each("add", "--parents", "--depth=empty", "--no-ignore", paths=sorted(found))

    def _settle(self) -> set[str]:
        """Resolve the conflicts that the work has with its own merged self. Return the others."""
        own, svn = self._own, self._draft.svn
        found = Scan(svn)
        conflicts = set(found.conflicted)
        whole = paths.outermost({it.path for it in found.entries if _may_settle(found.tree, it)})
        if not whole:
            return conflicts
        incoming = Scan(excerpt(svn, own.scratch, self._onto, whole=whole))
        changes = {path: it for path, it in own.changes.items() if paths.within(path, whole)}
        pending = Sent(own.workspace).pending(changes, incoming, own.scratch)
        outcome, clashes = decide(incoming, pending, own.scan.moved_apart(incoming))
        settled = {top for top in whole if not any(paths.within(it, [top]) for it in clashes)}
        svn.each("revert", "--recursive", paths=sorted(settled))
        known = {*changes, *incoming.tree.versioned, *Tree(svn).versioned}
        wanted = {it: incoming.tree.original(it) for it in known if paths.within(it, settled)}
        apply(svn, wanted | {it: outcome[it].new for it in outcome if it in wanted})
        return {path for path in conflicts if not paths.within(path, settled)}

    def _keep_executable(self) -> None:
        """When svn updates a file whose `svn:executable` is uncommitted, it drops the mode."""
        rows, root = self._own.scan.tree.versioned, self._draft.svn.folder
        marked = [
            it.path
            for it in self._own.scan.entries
            if it.props == "modified" and "svn:executable" in rows[it.path].properties
        ]
        for path in marked:
            if (root / path).is_file() and not (mode := (root / path).stat().st_mode) & 0o100:
                (root / path).chmod(mode | (mode & 0o444) >> 2)

    def _is_in_the_way(self, path: str) -> bool:
        """Whether it is ignored or in a nested repository, so that svn has not seen it."""
        draft, found = self._draft, signature(self._draft.original, path)
        is_folder = found == FOLDER == signature(draft.svn.folder, path)
        return found is not None and path not in draft.seen and not is_folder


def _may_settle(tree: Tree, entry: Entry) -> bool:
    """Not a folder's properties, and nothing that is switched or comes from an external."""
    if not entry.conflicted:
        return False
    nearest = next(it for it in (entry.path, *ancestors(entry.path)) if it in tree.base)
    if tree.base[nearest].url != paths.url(tree.base[""].url, nearest):
        return False
    return not (entry.props == "conflicted" and tree.versioned[entry.path].is_folder)
