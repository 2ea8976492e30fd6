"""The backend's part in diff, check, conflicts, merge, sync and publish."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from workpen import Changes, Scope, Unreachable, Workspace, read_json, write_json
from workpen_backends.svn import ancestry, database, landing, publish
from workpen_backends.svn.ancestry import Fork
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import own_branch
from workpen_backends.svn.scan import Scan
from workpen_backends.svn.work import Inspect


class Deliver(Inspect):
    def changes(self, workspace: Workspace, scope: Scope) -> Changes:
        from workpen_backends.svn.changes import (
            SvnChanges,
        )  # only now, so that `create` starts sooner

        return SvnChanges(self, workspace, scope)

    def recover(self, workspace: Workspace | None, note: Any, scratch: Path) -> bool | None:
        return landing.recover(workspace.path if workspace else self.context.source, note, scratch)

    def needs_branch(
        self, workspace: Workspace, skip: Collection[str], message: str | None
    ) -> bool:
        if own_branch(workspace):
            return False
        self.branch_url(workspace)  # fails if the settings allow no branch
        scan = Scan(self.svn.at(workspace.path))
        has_work = publish.require_committable(scan, workspace, skip, message)
        publish.schedule(scan, skip)  # now, or the switch to the branch brings back missing files
        return has_work or bool(workspace.branch)  # an interrupted publish is finished too

    def behind(self, workspace: Workspace) -> int | None:
        main, here = (Position.newest_in(it) for it in (self.context.source, workspace.path))
        try:
            if here.url == own_branch(workspace):
                fork = Fork.of(self.svn, workspace, here, self.origin.repository)
                here = fork.followed(database.top_properties(workspace.path))
            return len(self._revisions(main, here.revision)) if here.url == main.url else None
        except Unreachable:
            return None

    def _revisions(self, main: Position, after: int) -> list[int]:
        """History does not change, so the server is asked once for each revision of `main`."""
        if main.revision <= after:
            return []
        cache = self.context.state / "revisions.json"
        address, since, known = read_json(cache, [None, 0, []])
        if address != main.address or since > after:
            known = ancestry.revisions(self.svn, main, after)
            write_json(cache, [main.address, after, known])
        return [revision for revision in known if revision > after]
