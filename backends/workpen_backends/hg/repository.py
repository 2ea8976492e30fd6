"""The main checkout, and what we remember about it."""

import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TypedDict, cast

from workpen import Workspace, checkpoint, failure, read_json
from workpen_backends.hg import MercurialBackend, layout
from workpen_backends.hg.runner import Hg, nodes

PUBLISHED = "published.json"

_LOCK_TIMEOUT = 600.0
"""How long hg itself waits for a lock."""


class Stored(TypedDict, total=False):
    pushed: dict[str, list[str]]
    """The remote's bookmarks and branches, as the workspace last saw them."""
    squashed: dict[str, str]
    """Each tip that `merge --squash` has merged, with the commit that it made."""
    bundled: list[str]
    """The heads in the trash's bundle."""


def stored(workspace: Workspace) -> Stored:
    return cast(Stored, workspace.data)


class HgRepository(MercurialBackend):
    """What all the backend's jobs have in common."""

    @cached_property
    def hg(self) -> Hg:
        return Hg(self.context.source)

    def close(self) -> None:
        self.hg.server.close()

    def recognises(self, workspace: Workspace) -> bool:
        return layout.is_marked(workspace)

    @cached_property
    def owner(self) -> Hg:
        """Where shares keep their bookmarks. The main checkout may itself be a share."""
        root = layout.store_owner(self.context.source)
        return self.hg if root == self.context.source else self.hg.at(root)

    def change_bookmarks(self, *args: str, hg: Hg | None = None) -> None:
        """Run `hg bookmarks`, backing off while somebody holds Mercurial's locks.

        A commit in a share takes those locks in the opposite order, so waiting could deadlock.
        """
        deadline = time.monotonic() + _LOCK_TIMEOUT
        while True:
            result = (hg or self.owner)("bookmarks", *args, config={"ui.timeout": "2"}, ok=None)
            if result.status == 0:
                return
            if "timed out waiting for lock" not in result.stderr or time.monotonic() > deadline:
                raise failure("hg bookmarks", result)
            checkpoint()
            time.sleep(1.5)  # the other side tries once a second

    @property
    def forks(self) -> dict[str, str]:
        """Our bookmarks, also those that now exist only on the remote; see `Context.forks`."""
        return dict(read_json(self.context.state / PUBLISHED, {})) | self.context.forks

    def agents_commits(self, bookmarks: Mapping[str, Iterable[str]]) -> str:
        """A revision set for the main checkout: what only our bookmarks among these lead to."""
        forks = self.forks
        tips = nodes(node for name in forks for node in bookmarks.get(name, ()))
        return f"only({tips}, {nodes({*forks.values(), self.context.last_known_tip})} + parents())"
