"""One look at a jj workspace: its working-copy commit, and the files that jj has not recorded."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from workpen import (
    CommandFailed,
    Refused,
    ancestors,
    batches,
    in_parallel,
    is_folder,
    refusals,
    walk,
)
from workpen_backends.jj import layout
from workpen_backends.jj.colocation import git_operation
from workpen_backends.jj.runner import Commit, Git, Jj, fileset
from workpen_backends.jj.trees import CONFLICT_PARTS, Trees

_STALE = r"not updated since operation|sibling of the working copy's operation"
_MARKS = (".git", ".jj")


class Checkout:
    """`top` is jj's `@`, and holds what workpen calls uncommitted work. `head` is its parent."""

    def __init__(self, jj: Jj, name: str, git: Git, trees: Trees) -> None:
        self.jj, self.path, self.name = jj, jj.folder, name
        self._git, self._trees = replace(git, folder=jj.folder), trees
        self._is_stale = False

    @cached_property
    def _top_and_children(self) -> list[Commit]:
        """A workspace is stale once its commit is rewritten from elsewhere, and jj will not look.

        If no file has changed since the last snapshot, the new commit stands for them all.
        """
        try:
            return self.jj.log("@ | @+")
        except CommandFailed as error:
            if not re.search(_STALE, error.stderr):
                raise
        if self._edited(self._recorded.id):
            raise Refused(
                f"{self.name} was rewritten from elsewhere, and has edits that jj has not recorded"
                "\nTo keep them, run there: jj workspace update-stale &&"
                f" {squash_command(f'change_id({self._recorded.change[:12]}) ~ @')}"
            )
        self._is_stale = True
        return self.jj.without_snapshot.log("@ | @+")

    @property
    def top(self) -> Commit:
        return self._top_and_children[-1]

    @property
    def head(self) -> str:
        return self.top.parents[0]

    @cached_property
    def _recorded(self) -> Commit:
        return self.jj.with_options(f"--at-op={layout.operation_seen(self.path)}").log("@")[0]

    @property
    def outdated(self) -> Commit | None:
        """In a stale checkout, what `top` was when its files were last recorded."""
        return self._recorded if self.top and self._is_stale else None

    def update(self) -> None:
        """Give a stale checkout the files of `top`."""
        if self.outdated:
            self.jj("workspace", "update-stale")
            self._is_stale = False
            vars(self).pop("_tracked", None)

    def _edited(self, commit: str, among: Iterable[str] = (".",)) -> set[str]:
        """The commit's files, at or below these paths, that are different on the disk."""
        found: list[str] = []
        with self._trees.index_of(commit) as index:
            git = self._git.with_index(index)
            for batch in batches(f":(literal){path}" for path in among):
                found += git("ls-files", "-z", "--modified", "--", *batch).fields
        files = (it for it in found if not it.startswith(CONFLICT_PARTS))
        return set(filter(self._is_checked_out, files))

    @property
    def unfinished(self) -> list[str]:
        """The states in which no commit can be put below `top`."""
        states = {
            "a merge that is not committed": len(self.top.parents) > 1,
            "an edit of a commit that others build on": len(self._top_and_children) > 1,
        }
        return [state for state, holds in states.items() if holds]

    def require_git_idle(self) -> None:
        """Ask before the first look, because a snapshot would end it."""
        if operation := git_operation(self.path):
            raise refusals.busy(self.name, f"a git {operation}")

    def require_idle(self) -> None:
        self.require_git_idle()
        if self.unfinished:
            raise refusals.busy(self.name, self.unfinished[0], "jj new")

    @cached_property
    def changed(self) -> set[str]:
        if self.top.is_empty:
            return set()
        return {*self._trees.differing(self.head, self.top.id), *self.top.conflicts}

    def changed_among(self, paths: Collection[str]) -> set[str]:
        """What is `changed` at or below these paths, or more."""
        return self.changed

    @cached_property
    def sparse_patterns(self) -> set[str]:
        return set(self.jj.without_snapshot("sparse", "list").text.split("\n"))

    def _is_checked_out(self, path: str) -> bool:
        patterns = self.sparse_patterns
        return "." in patterns or not patterns.isdisjoint((path, *ancestors(path)))

    @cached_property
    def _tracked(self) -> set[str]:
        return self._trees.files((self.outdated or self.top).id)

    def untracked(self) -> set[str]:
        """New files, nested repositories, and whatever lies outside the sparse patterns.

        jj says nothing of the last two, so git lists what is on the disk.
        """
        steps: list[Callable[[], Collection[str]]] = [self._listing, self.ignored]
        found, ignored = in_parallel(lambda step: step(), steps)
        inner = {it.partition("/.jj/")[0] for it in found if "/.jj/" in it}
        loose = (it for it in found if it not in self._tracked or not self._is_checked_out(it))
        folders = (it for it in ignored if it.endswith("/"))
        return {
            *(it.rstrip("/") for it in loose if inner.isdisjoint(ancestors(it))),
            *(it[:-1] for it in folders if any(is_folder(self.path / it / f) for f in _MARKS)),
            *inner,
        }

    def ignored(self) -> list[str]:
        found = self._listing("--ignored", "--directory")
        return [it for it in found if it != ".jj/" and it not in self._tracked]

    def _listing(self, *options: str) -> list[str]:
        ignores = ("--exclude-standard", "--exclude=/.jj")
        return self._git("ls-files", "-z", "--others", *ignores, *options).fields

    def in_the_way(self, added: Iterable[str], replaced: Collection[str]) -> set[str]:
        """What lies untracked or ignored where files are to be added. jj would skip those."""
        found = set()
        for path in added:
            places = (it for it in (path, *ancestors(path)) if os.path.lexists(self.path / it))
            if not is_folder(self.path / (nearest := next(places))):
                found |= {nearest} if nearest == path else {nearest}.difference(replaced)
            elif nearest == path:
                inside = (name for name, it in walk(self.path / path) if not is_folder(Path(it)))
                found |= {f"{path}/{name}" for name in inside}.difference(replaced)
        return found

    def track(self, paths: Collection[str]) -> None:
        """Add files to `top`, whatever their size, and wherever they lie."""
        for batch in batches(it for it in paths if not self._is_checked_out(it)):
            self.jj("sparse", "set", *(f"--add={path}" for path in batch))
        for batch in batches(paths):
            self.jj("file", "track", "--include-ignored", *(fileset([path]) for path in batch))


class MainCheckout(Checkout):
    """A look without a snapshot, which would disturb a colocated git. So git reads the files."""

    def __init__(
        self, jj: Jj, name: str, git: Git, trees: Trees, moved_head: Callable[[str], str | None]
    ) -> None:
        super().__init__(jj, name, git, trees)
        self._moved_head = moved_head

    @cached_property
    def _top_and_children(self) -> list[Commit]:
        found = self.jj.log("@ | @+")
        if head := self._moved_head(found[-1].parents[0]):
            # jj's next command there begins a new change on it.
            return [Commit(head, "", [head], "", True, [], [], [], False)]
        return found

    @property
    def outdated(self) -> Commit | None:
        is_behind = self.top.change and self._trees.differing(self._recorded.id, self.top.id)
        return self._recorded if is_behind else None

    @cached_property
    def changed(self) -> set[str]:
        return self.changed_among(["."])

    def changed_among(self, paths: Collection[str]) -> set[str]:
        recorded = (
            path
            for path, it in self._trees.differing(self.head, self.top.id).items()
            if (it.is_added and os.path.lexists(self.path / path)) or not self._is_checked_out(path)
        )
        return {*recorded, *self.top.conflicts, *self._edited(self.head, paths)}


def squash_command(revision: str) -> str:
    return f"jj squash -u --from '{revision}'"
