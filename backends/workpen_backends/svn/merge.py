"""Merging a workspace into a checkout, as uncommitted changes.

svn merges the commits of a branch. It cannot merge from one working copy into another, so
`three_way` decides each path that has uncommitted work, or that an earlier merge has sent.
"""

import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from workpen import Scope, delete_tree, log, refusals, summary
from workpen_backends.svn import locks, origins, paths
from workpen_backends.svn.apply import Wanted, apply, deleted_for_now
from workpen_backends.svn.draft import Draft, duplicate, signature
from workpen_backends.svn.landing import DraftTrial
from workpen_backends.svn.node import MERGEINFO
from workpen_backends.svn.own_work import OwnWork
from workpen_backends.svn.scan import Scan
from workpen_backends.svn.sent import Sent
from workpen_backends.svn.three_way import decide
from workpen_backends.svn.tree import Tree


class MergeTrial(DraftTrial):
    def __init__(
        self,
        own: OwnWork,
        target: Scan,
        scope: Scope,
        held: Sequence[locks.Lock],
        *,
        by_svn: bool,
    ) -> None:
        self._own, self._target, self._scope = own, target, scope
        self.into = scope.into.name if scope.into else f"^/{target.tree.base[''].place}"
        self.onto = scope.into.branch if scope.into else None
        self._sent = Sent(own.workspace)
        self._seen = {path: signature(target.root, path) for path in own.changes}
        pending = self._sent.pending(own.changes, target, own.scratch)
        self._outcome, clashes = decide(target, pending, own.scan.moved_apart(target))
        self._has_commits = by_svn and bool(own.committed)
        self._by_svn = set(filter(self._is_for_svn, own.committed)) if by_svn else set()
        self._locks = locks.by_path(target.tree, held)

        changed, conflicts = set(self._outcome), clashes - self._by_svn
        if doubtful := clashes & self._by_svn:
            conflicts |= {path for path in doubtful if paths.within(path, self._disputed)}
        if self._has_commits and not conflicts and (doubtful or not scope.only_reads):
            changed = self.draft.changed - ({""} - changed)  # the top always gets mergeinfo
        self.paths = {path or "." for path in changed}
        self.conflicts = {path or "." for path in conflicts}
        self.edited = set(filter(self._is_edited, changed | conflicts))
        self.is_empty = not (changed or conflicts or self._locks)

    @cached_property
    def draft(self) -> Draft:
        draft, made = self._copy, self._origins
        wanted: Wanted = {path: change.new for path, change in self._outcome.items()}
        if self._has_commits:
            disputed, merged = self._disputed, Tree(draft.svn)
            wanted = self._corrections(merged, disputed)
            made = {
                path: origin
                for path, origin in made.items()
                if origin.source in merged.versioned and path not in merged.versioned
            }
        apply(draft.svn, wanted, made)
        for path, lock in self._locks.items():
            locks.give(draft.svn.folder, self._target.tree.base[path].top, path, lock)
        return draft

    def check_out(self, folder: Path) -> None:
        target = self._target
        # In another workspace, untracked files are work that will go wherever this does.
        duplicate(target.root, folder, target.files if self._scope.into else target.tree.versioned)
        self.carry_to(folder)

    def prepare(self, checkout: Callable[[], Path]) -> None:
        super().prepare(checkout)
        self._sent.add(self._own.changes)
        if plain := origins.left_out(self._own.scan, self._outcome, self._origins):
            log.warning("moved or copied, but will be added without history: %s", summary(plain))

    @cached_property
    def _origins(self) -> dict[str, origins.Origin]:
        return origins.repeatable(self._own.scan, self._target, self._outcome)

    @cached_property
    def _copy(self) -> Draft:
        """For uncommitted work, svn needs only the files that change."""
        sources = {""} if self._has_commits else {it.source for it in self._origins.values()}
        versioned = self._target.tree.versioned if sources else ()
        files = {*self._outcome, *(path for path in versioned if paths.within(path, sources))}
        folder = Path(tempfile.mkdtemp(dir=self._scope.scratch))
        draft = Draft(self._target.svn, folder, files, is_whole=self._has_commits)
        for path in self._outcome:
            if draft.seen[path] != self._seen[path]:
                raise refusals.edited([path])
        return draft

    @cached_property
    def _disputed(self) -> set[str]:
        """Have svn merge the commits into the draft, and return where it found conflicts."""
        own, svn = self._own, self._copy.svn
        base = own.committed_base
        if base == own.fork.start:
            sources = (f"--revision={base.revision}:{own.here.revision}", own.here.address)
        else:
            sources = (base.address, own.here.address)
        for path in self._outcome.keys() - self._target.tree.versioned.keys():
            if signature(svn.folder, path) is not None:  # svn skips what this is in the way of
                delete_tree(svn.folder / path)
        disputed: set[str] = set()
        with deleted_for_now(svn, self._target.missing):
            while True:
                is_finished = svn.merge(*sources)
                disputed.update(conflicted := Scan(svn).conflicted)
                svn.each("resolve", "--accept=working", "--depth=empty", paths=conflicted)
                if is_finished or not conflicted:
                    return disputed

    def _corrections(self, merged: Tree, disputed: set[str]) -> Wanted:
        """What `three_way` has decided, wherever svn did not know enough. Its mergeinfo stays."""
        before, own = self._target.tree, self._own
        wanted = {}
        for path in {*own.committed, *own.uncommitted, *own.changes, *disputed}:
            is_merged = path in self._by_svn and merged.current(path) != before.current(path)
            if is_merged and not paths.within(path, disputed):
                continue
            node = self._outcome[path].new if path in self._outcome else before.current(path)
            if node and (row := merged.versioned.get(path)):
                node = node.with_mergeinfo(row.properties.get(MERGEINFO))
            if node != merged.current(path):
                wanted[path] = node
        return wanted

    def _is_for_svn(self, path: str) -> bool:
        own, change = self._own, self._own.changes.get(path)
        if not change or path in own.uncommitted or path in self._sent:
            return False
        if not path:  # svn would give the top the branch's `FOLLOWS`
            return False
        # It would skip a file that the target lacks, and report no conflict.
        return not change.keeps_kind or self._target.tree.current(path) is not None

    def _is_edited(self, path: str) -> bool:
        """The only edit in the target that is never in the way is to a folder's properties."""
        tree, change = self._target.tree, self._outcome.get(path)
        found, result = tree.on_disk(path), change.new if change else None
        if found and found.kind == "folder" and (result is None or result.kind == "folder"):
            return False
        if path in tree.versioned:
            return found != tree.original(path)
        return not (result and tree.shows(path, result)) if found else path in tree.base
