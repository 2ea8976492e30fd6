"""Filling a workspace's folder: from a spare, from a local clone, or from the server."""

import os
from collections.abc import Sequence
from contextlib import suppress

from workpen import (
    CommandFailed,
    ConfigError,
    StaleSpare,
    Unreachable,
    Workspace,
    log,
    redact,
    write_json,
)
from workpen_backends.svn import database, guard, paths, position
from workpen_backends.svn.branches import Branches
from workpen_backends.svn.checkout import check_out
from workpen_backends.svn.position import Position
from workpen_backends.svn.repository import ID_FILE, START_FILE, stored


class Create(Branches):
    def plan(self, workspace: Workspace, reuse: bool) -> None:
        if workspace.path.is_relative_to(self.context.source):
            raise ConfigError(
                f"root cannot be inside {self.context.source}, where `svn cleanup"
                " --remove-unversioned` would delete the workspaces; set it to a folder outside"
            )
        name = str(workspace.branch)
        if workspace.branch_state.is_chosen:
            self.require_own_folder(workspace, name)
        is_wanted = self.context.options["server_branch"] or workspace.branch_state.is_chosen
        was_published = reuse and name in self.context.forks
        if is_wanted or (was_published and self.branch_tip(workspace, name)):
            stored(workspace)["branch"] = self.branch_url(workspace)
        else:
            workspace.branch = None  # until it is published

    def create(self, workspace: Workspace) -> None:
        start = self.start(workspace.requested)
        check_out(self.svn.at(workspace.path), start.position, start.source, workspace.sparse)

    def finish(self, workspace: Workspace) -> None:
        (workspace.path / ID_FILE).write_text(workspace.id)
        start = self.start(workspace.requested).position
        stored(workspace)["origin"] = start.url
        if workspace.branch:
            self.enter_branch(workspace)
            url = redact(self.branch_url(workspace))
            log.warning("`svn commit` in %s lands on its own branch %s", workspace.name, url)
        else:
            write_json(workspace.home / START_FILE, start)
            log.warning(
                "`svn commit` in %s is refused, as it would change %s. To commit, run: %s",
                *(workspace.name, redact(start.url), guard.publish_command(workspace)),
            )
        guard.install(workspace)

    def ignore_links(self, workspace: Workspace, paths: Sequence[str]) -> None:
        guard.keep_unversioned(workspace, paths)

    def mark_held(self, workspace: Workspace, held: bool) -> None:
        self.relink(workspace)

    def relink(self, workspace: Workspace) -> None:
        """Guard a workspace that an earlier release made, before it is used again."""
        if self.recognises(workspace) and not guard.is_installed(workspace):
            with suppress(database.Unreadable):  # then svn cannot commit from it either
                guard.install(workspace)

    def recognises(self, workspace: Workspace) -> bool:
        with suppress(OSError):
            return (workspace.path / ID_FILE).read_bytes() == workspace.id.encode()
        return False

    def spare_key(self) -> str:
        # Keywords expand to the repository's address and to dates in the local time zone.
        return repr((self.origin.repository, os.environ.get("TZ")))

    def prepare(self, spare: Workspace) -> list[str]:
        """Return the pristine stores: a file's change time moves when another clone links it."""
        self.create(spare)
        stored(spare)["position"] = Position.of(spare.path)
        return [paths.join(top, ".svn/pristine") for top in database.working_copies(spare.path)]

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        start, now = self.start(workspace.requested), Position.from_json(stored(spare)["position"])
        wanted = start.position.narrowed(spare.sparse, start.source)
        if now != wanted and (start.offline or (start.local and wanted.externals)):
            raise StaleSpare("only a clone can reproduce the checkout's own state")
        spare.path.rename(workspace.path)
        try:
            position.move(self.svn.at(workspace.path), now, wanted)
        except (Unreachable, CommandFailed) as error:
            if start.local:
                raise StaleSpare(f"it needs the server, and a clone does not: {error}") from error
            raise
