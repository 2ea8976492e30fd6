"""The main checkout, and what we remember about it and its workspaces."""

import os
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TypedDict, cast

from workpen import Scope, Workspace, delete_tree, platform
from workpen_backends.hg import MercurialBackend, kept, layout, migration
from workpen_backends.hg.runner import Hg


class Stored(TypedDict, total=False):
    pushed: dict[str, list[str]]
    """Each name that the work has on the remote, with the commits here that it stands for."""
    squashed: dict[str, str]
    """Each tip that `merge` or `publish` has delivered as copies, with the last of those."""
    merged_into: dict[str, str]
    """The id of each workspace that this one was merged into, with the tip that it was given."""
    last_merge: list[str]
    """Where the main checkout stood before the latest merge, and after it."""
    bases: list[str]
    """The commits that `sync` has brought the workspace to."""
    fetched_as: str
    """If it goes on from a branch on the remote: whether that is a topic, branch or bookmark."""
    kept: str
    """The tip that a removal has kept as a branch."""


def stored(workspace: Workspace) -> Stored:
    return cast(Stored, workspace.data)


class HgRepository(MercurialBackend):
    """What all the backend's jobs have in common."""

    @cached_property
    def hg(self) -> Hg:
        return Hg(self.context.source)

    @property
    def makes_secrets(self) -> bool:
        return bool(self.context.options["secret"])

    def close(self) -> None:
        self.hg.server.close()
        for folder in self._reading_folders:
            delete_tree(folder)

    @cached_property
    def _reading_folders(self) -> list[Path]:
        return []

    def near_store(self, scope: Scope) -> Path:
        """A scratch folder into which the history can be linked. The temp folder may not do."""
        state = self.context.state
        if scope.scratch.stat().st_dev == state.stat().st_dev or not os.access(state, os.W_OK):
            return scope.scratch
        for left in state.glob("reading-*"):
            if platform.has_ended(int(left.name.split("-")[1])):
                delete_tree(left)
        folder = Path(tempfile.mkdtemp(prefix=f"reading-{os.getpid()}-", dir=state))
        self._reading_folders.append(folder)
        return folder

    def recognises(self, workspace: Workspace) -> bool:
        return layout.is_marked(workspace)

    def clone(self, workspace: Workspace) -> Hg:
        """The workspace's own repository."""
        migration.convert(self.context, self.hg, workspace)
        return self.hg.at(workspace.path)

    def migrate(self) -> None:
        """The first step of an operation that changes something."""
        migration.complete(self.context, self.hg)

    def lasting_tip(self, branch: str) -> str | None:
        """Where a branch stands outside the workspaces: kept, or as the user's bookmark."""
        return kept.tip(self.kept_folder(branch)) or layout.bookmarks(self.hg.root).get(branch)

    def kept_folder(self, branch: str) -> Path:
        return kept.folder(self.context, branch)
