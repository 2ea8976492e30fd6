"""Filling a workspace's folder: from a spare, from a local clone, or from the server."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from workpen import (
    CommandFailed,
    Cone,
    ConfigError,
    StaleSpare,
    Unreachable,
    Workspace,
    delete_tree,
    log,
    redact,
    write_json,
)
from workpen_backends.svn import database, paths, position
from workpen_backends.svn.position import Position
from workpen_backends.svn.remote import Bases
from workpen_backends.svn.repository import START_FILE, stored
from workpen_backends.svn.runner import Svn, target

_ID_FILE = ".svn/workpen-id"


class Create(Bases):
    def plan(self, workspace: Workspace, reuse: bool) -> None:
        if workspace.path.is_relative_to(self.context.source):
            raise ConfigError(
                f"root cannot be inside {self.context.source}, where `svn cleanup"
                " --remove-unversioned` would delete the workspaces; set it to a folder outside"
            )
        if not self.context.options["server_branch"]:
            workspace.branch = None
            return
        url = paths.url(self._branches_folder(), str(workspace.branch))
        if url.startswith(f"{self.origin.url}/"):
            raise ConfigError(f"{url} would lie inside the checkout; change svn.branches")
        stored(workspace).update({"branch": url, "parent": self.origin.url})

    def _branches_folder(self) -> str:
        """As set, or else beside the trunk."""
        origin, setting = self.origin, self.context.options["branches"]
        if setting and (not setting.startswith("^/") or ".." in setting.split("/")):
            raise ConfigError(f"svn.branches = {setting!r}: write it like ^/project/branches")
        if setting:
            return paths.url(origin.repository, setting[2:].strip("/"))
        inside = origin.url.removeprefix(origin.repository)
        project = re.match(r"(.*?)/(trunk|branches|tags)(/|$)", inside)
        return f"{origin.repository}{project[1] if project else ''}/branches"

    def create(self, workspace: Workspace) -> None:
        from workpen_backends.svn.clone import NotCloneable, clone

        svn, start = self.svn.at(workspace.path), self.start(workspace.requested)
        wanted = start.position.narrowed(workspace.sparse, start.source)
        try:
            clone(start.source, svn, workspace.sparse)
        except NotCloneable as why:
            log.debug("checking out, since %s cannot be cloned: %s", start.source, why)
            delete_tree(svn.folder)
            _download(svn, wanted, workspace.sparse)
        else:
            position.move(svn, Position.of(svn.folder), wanted)

    def finish(self, workspace: Workspace) -> None:
        (workspace.path / _ID_FILE).write_text(workspace.id)
        start, data = self.start(workspace.requested).position, stored(workspace)
        data["origin"] = start.url
        if workspace.branch:
            start = Position(data["branch"], data["created"])
            position.switch(self.svn.at(workspace.path), "", f"{start.url}@HEAD")
        write_json(workspace.home / START_FILE, start)
        where = "its own branch" if workspace.branch else "the shared"
        log.warning("`svn commit` in %s lands on %s %s", workspace.name, where, redact(start.url))

    def recognises(self, workspace: Workspace) -> bool:
        with suppress(OSError):
            return (workspace.path / _ID_FILE).read_bytes() == workspace.id.encode()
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


def _download(svn: Svn, wanted: Position, sparse: Sequence[str]) -> None:
    svn.folder.mkdir()
    depth = "files" if sparse else "infinity"
    svn.online("checkout", f"--depth={depth}", f"{wanted.url}@{wanted.revision}", ".")
    whole, above = Cone.of(sparse)
    for folder in sorted({*above, *whole} - {""}):
        depth = "files" if folder in above else "infinity"
        svn.online("update", f"--set-depth={depth}", f"-r{wanted.revision}", target(folder))
    position.set_pins(svn, wanted.pins)
