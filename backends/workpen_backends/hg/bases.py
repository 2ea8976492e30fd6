"""Choosing a workspace's first commit, and finding a repository that has it."""

import re
from collections.abc import Iterator
from functools import cached_property

from workpen import Unsupported, UsageError, request_number
from workpen_backends.hg import kept, layout
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import Hg, on_branch

_NAME = re.compile(r"(?!\.$|[-+]?\d{1,11}$|tip$|null$)[\w./@+ -]+")
"""What may be a name on the remote, rather than a revision set or a local number."""
_ID = re.compile(r"[0-9a-f]{6,40}")


class Bases(HgRepository):
    def resolve(self, base: str) -> str:
        if request_number(base) is not None:
            raise Unsupported("Mercurial has no pull requests; give fresh, head or a revision")
        self.migrate()
        node = self._fresh() if base == "fresh" else self._named("." if base == "head" else base)
        if node is None or node == layout.NULL:
            raise UsageError(f"{self.context.source} has no commit checked out; commit or update")
        return node

    def holder(self, node: str) -> Hg:
        """A repository that has this commit. The main checkout is preferred."""
        if node not in self._holders:
            places = (self.hg, *self._remote.mirror())
            found = next((it for it in places if it.has(node)), None)
            found = found or next((it for it in self._agents() if it.has(node)), None)
            if found is None:
                raise UsageError(f"the commit {node[:12]} is gone; give another base")
            self._holders[node] = found
        return self._holders[node]

    @cached_property
    def _holders(self) -> dict[str, Hg]:
        return {}

    @cached_property
    def _remote(self) -> Remote:
        return Remote(self)

    def _agents(self) -> Iterator[Hg]:
        yield from map(self.hg.at, kept.branches(self.context))
        yield from (self.clone(it) for it in self.context.live() if layout.is_marked(it))

    def _fresh(self) -> str | None:
        if found := self._remote.tip(layout.named_branch(self.hg.root)):
            holder, node = found
            self._holders[node] = holder
            return node
        return self.hg.node(".")

    def _named(self, base: str) -> str:
        here = self.clone(self.context.inside) if self.context.inside else self.hg
        node, why = _one_commit(here, base)
        if node and here is self.hg:
            self._holders[node] = here
        if _NAME.fullmatch(base):
            if node is None:
                node = self._elsewhere(base)
            elif here.log(f"id({node}) and {on_branch(base)}"):
                node = self._with_pulled(here, node, base)
        if node is None:
            raise UsageError(f"{base!r} is not one commit{why}; give fresh, head or a revision")
        return node

    def _with_pulled(self, here: Hg, local: str, branch: str) -> str:
        """The remote's tip of a branch, unless the local one is ahead of it."""
        found = self._remote.tip(branch)
        return found[1] if found and not here.is_ancestor(found[1], local) else local

    def _elsewhere(self, name: str) -> str | None:
        """Another workspace's branch or commit, a kept one, or whatever the remote calls so."""
        for workspace in self.context.live():
            if workspace.branch == name and layout.is_marked(workspace):
                return _one_commit(self.clone(workspace), name)[0]
        if node := kept.tip(self.kept_folder(name)):
            return node
        for hg in (self.hg, *self._agents()) if _ID.fullmatch(name) else (self.hg,):
            if node := _one_commit(hg, name)[0]:
                return node
        found = self._remote.tip(name)
        return found[1] if found else None


def _one_commit(hg: Hg, revisions: str) -> tuple[str | None, str]:
    """The commit, if there is exactly one, and hg's complaint."""
    found = hg("log", f"--rev={revisions}", "--template", r"{node}\0", ok=None)
    is_one = len(found.fields) == 1 and found.fields[0] != "f" * 40  # the working directory
    return found.fields[0] if is_one else None, f" ({found.stderr.strip()})" * bool(found.stderr)
