"""What the jobs have in common: the repository, and the facts that are stored for a workspace."""

from functools import cached_property, partial
from pathlib import Path
from typing import NotRequired, TypedDict, cast

from workpen import Landed, Workspace
from workpen_backends.git_common.requests import StoredRequest
from workpen_backends.jj import JujutsuBackend, layout
from workpen_backends.jj.checkout import Checkout, MainCheckout
from workpen_backends.jj.colocation import Colocation
from workpen_backends.jj.runner import SCRATCH_NAME, Commit, Git, Jj, quoted
from workpen_backends.jj.trees import Trees

TURN = "operations"
"""The name of the lock on jj's operation log."""
_MAIN = "the main checkout"


class Stored(TypedDict):
    name: str
    """What jj calls the workspace."""
    bases: list[str]
    """The change ids of what it was made from or synced with, which is other people's work."""
    followed: NotRequired[list[str]]
    """The bookmarks that the last of those may have been taken from."""
    landed: list[Landed]
    request: NotRequired[StoredRequest]
    pushed: NotRequired[str | None]
    """The commit that was last published, if it had any work."""
    settings_file: NotRequired[str]
    saved: NotRequired[str]
    """The working-copy commit at the last removal."""


def stored(workspace: Workspace) -> Stored:
    return cast(Stored, workspace.data)


def note_base(workspace: Workspace, base: Commit, revision: str) -> None:
    """`revision` is how the user has named it."""
    facts, named = stored(workspace), revision.partition("@")[0].strip('"')
    facts["bases"].append(base.change)
    facts["followed"] = {"head": base.bookmarks, "fresh": []}.get(revision, [named])


class JjRepository(JujutsuBackend):
    @cached_property
    def folder(self) -> Path:
        return layout.repository_of(self.context.source)

    @cached_property
    def git(self) -> Git:
        return Git(self.context.source, layout.git_dir(self.folder))

    @cached_property
    def trees(self) -> Trees:
        return Trees(self.git)

    @cached_property
    def reader(self) -> Jj:
        """For questions about the history, in which `@` is the main checkout."""
        return Jj(self.context.source).without_snapshot

    @cached_property
    def outside(self) -> Jj:
        """For changes that concern no checkout. In the main one, jj would reset git's index."""
        return self.jj_in(layout.make_stub(self.context.state / "stub", self.folder, SCRATCH_NAME))

    @cached_property
    def settings(self) -> list[str]:
        return self.reader.repository_settings()

    @cached_property
    def colocation(self) -> Colocation:
        return Colocation(self.context.source)

    def jj_in(self, folder: Path) -> Jj:
        """Commands take turns, ours and through `wrapper.sh` the agents'.

        jj allows them to overlap, but then several at once leave divergent commits, and
        workspaces that it takes for stale.
        """
        return Jj(folder, turn=partial(self.context.lock, TURN))

    def checkout(self, workspace: Workspace | None) -> Checkout:
        """A new look at a workspace, or at the main checkout, which that leaves as it is."""
        if workspace:
            return self.checkout_at(workspace.path, workspace.name)
        return MainCheckout(self.reader, _MAIN, self.git, self.trees, self._moved_head)

    def checkout_at(self, folder: Path, name: str = "") -> Checkout:
        if folder == self.context.source:
            return self.checkout(None)
        return Checkout(self.jj_in(folder), name or str(folder), self.git, self.trees)

    def checkout_to_land_in(self, workspace: Workspace | None) -> Checkout:
        """The only look that has jj snapshot the main checkout."""
        if workspace:
            return self.checkout(workspace)
        return Checkout(self.jj_in(self.context.source), _MAIN, self.git, self.trees)

    def _moved_head(self, below: str) -> str | None:
        if head := self.colocation.moved_head(below):
            self.introduce(head)
        return head

    def registered(self, workspace: Workspace) -> Commit | None:
        """Its working-copy commit as of the last snapshot, unless jj has forgotten it."""
        return next(iter(self.reader.log(f"present({quoted(stored(workspace)['name'])}@)")), None)

    def import_refs(self) -> None:
        with self.context.lock(TURN):
            self.colocation.import_refs()

    def introduce(self, commit: str) -> None:
        """Make sure that jj knows a commit that git has."""
        with self.context.lock(TURN):
            if not self.reader.ids(f"present({commit})"):
                self.colocation.introduce(commit)
