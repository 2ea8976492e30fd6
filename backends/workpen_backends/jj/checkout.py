"""One look at a jj workspace: its working-copy commit, and the files that jj has not recorded."""

import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from workpen import CommandFailed, Refused, ancestors, batches, in_parallel, is_folder, walk
from workpen_backends.jj.runner import Commit, Git, Jj, fileset
from workpen_backends.jj.trees import Trees

_STALE = r"(?:not updated since|sibling of the working copy's) operation (\w+)"
_MARKS = (".git", ".jj")


class Checkout:
    """`top` is jj's `@`, and holds what workpen calls uncommitted work. `head` is its parent."""

    def __init__(self, jj: Jj, name: str, git: Git, trees: Trees) -> None:
        self.jj, self.path, self.name = jj, jj.folder, name
        self._git, self._trees = replace(git, folder=jj.folder), trees
        self._recorded: str | None = None

    @cached_property
    def _top_and_children(self) -> list[Commit]:
        return self.jj.log("@ | @+")

    @property
    def top(self) -> Commit:
        return self._top_and_children[-1]

    @property
    def head(self) -> str:
        return self.top.parents[0]

    def read_even_if_stale(self) -> None:
        """A workspace is stale once its commit is rewritten from elsewhere, and jj will not look.

        If no file has changed since the last snapshot, the new commit stands for them all.
        """
        try:
            _ = self.top
        except CommandFailed as error:
            if not (stale := re.search(_STALE, error.stderr)):
                raise
            (self._recorded,) = self.jj.with_options(f"--at-op={stale[1]}").ids("@")
            with tempfile.TemporaryDirectory() as scratch:
                index = Path(scratch, "index")
                self._git("read-tree", self._recorded, index=index)
                edited = self._git("ls-files", "-z", "--modified", index=index).fields
            if any(map(self._is_checked_out, edited)):
                raise
            self._top_and_children = self.jj.without_snapshot.log("@ | @+")

    @property
    def unfinished(self) -> list[str]:
        """The states in which no commit can be put below `top`."""
        states = {
            "a merge that is not committed": len(self.top.parents) > 1,
            "an edit of a commit that others build on": len(self._top_and_children) > 1,
        }
        return [state for state, holds in states.items() if holds]

    def require_idle(self) -> None:
        if self.unfinished:
            raise Refused(
                f"{self.name} is in the middle of {self.unfinished[0]}; run there: jj new"
            )

    @cached_property
    def changed(self) -> set[str]:
        if self.top.is_empty:
            return set()
        return {*self._trees.differing(self.head, self.top.id), *self.top.conflicts}

    @cached_property
    def sparse_patterns(self) -> set[str]:
        return set(self.jj.without_snapshot("sparse", "list").text.split("\n"))

    def _is_checked_out(self, path: str) -> bool:
        patterns = self.sparse_patterns
        return "." in patterns or not patterns.isdisjoint((path, *ancestors(path)))

    @cached_property
    def _tracked(self) -> set[str]:
        return self._trees.files(self._recorded or self.top.id)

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
